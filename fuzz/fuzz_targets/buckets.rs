//! The sparse codelets on damaged meta-info: each run ends in a result or in the walkers' own diagnostic.

#![no_main]

use ipusim::{Array, Bench, DType, Target};
use ipusim_codelets::sparse::{
    SparseDenseMatMulElementWise, SparseDenseMatMulElementWiseTranspose, SparseDenseMatMulGradAElementWise,
    SparseDenseMatMulGradWElementWise,
    bucket::{END, Listing, Region, Writer},
};

const SIDE: usize = 16;
const ID: u16 = 1;

/// Sound subgroups to start from, by id and positions, and then words to overwrite.
type Bucket = (Vec<(bool, Vec<u8>)>, Vec<(u16, u16)>);

libfuzzer_sys::fuzz_target!(|input: (u8, bool, u8, Bucket)| {
    let (codelet, half, batch, (subgroups, damage)) = input;
    let codelet = codelet % 4;
    let num_z = usize::from(batch % 20);
    let dtype = if half { DType::Float16 } else { DType::Float32 };

    let listing = if codelet == 1 { Listing::GradA } else { Listing::Forward };
    let writer = Writer::new(&Target::mk2(), dtype, num_z);
    let mut meta_info = Vec::new();
    let mut values = 0;
    for (other, places) in subgroups {
        let positions: Vec<_> =
            places.iter().map(|&at| [usize::from(at) / SIDE, usize::from(at) % SIDE]).collect();
        let region = Region { id: usize::from(ID) + usize::from(other), place: [0, 0] };
        if writer.append(&mut meta_info, listing, region, &positions).is_ok() {
            values += positions.len();
        }
    }
    meta_info.push(END);
    for (place, word) in damage {
        let place = usize::from(place) % meta_info.len();
        meta_info[place] = word;
    }

    let zeros = |dtype, len| Array::zeros(dtype, &[len]).unwrap();
    let dense = zeros(dtype, SIDE * num_z);
    let sums = zeros(DType::Float32, SIDE * num_z);
    let product = |bench: Bench, s: &Array, q: &Array| {
        (bench.connect("s", s).connect("q", q))
            .connect_list("r", [zeros(dtype, values)])
            .connect_list("meta_info", [&meta_info[..]])
            .set("sub_group_id_to_process", u32::from(ID))
    };
    let bench = match codelet {
        0 => product(Bench::of::<SparseDenseMatMulElementWise>(), &dense, &sums),
        1 => product(Bench::of::<SparseDenseMatMulGradAElementWise>(), &dense, &sums),
        2 => product(Bench::of::<SparseDenseMatMulElementWiseTranspose>(), &sums, &dense),
        _ => {
            (Bench::of::<SparseDenseMatMulGradWElementWise>().connect("q_grad", &dense).connect("s", &dense))
                .connect("r_grad", zeros(DType::Float32, values))
                .connect("meta_info", &meta_info[..])
                .connect("sub_group_id_to_process", [ID])
                .set("num_z", num_z as u32)
        }
    };
    // The bench turns a panic into an error too.
    if let Err(error) = bench.set("zero_info", 0).run() {
        assert!(error.message().contains("corrupt sparse meta-info"), "{error}");
    }
});
