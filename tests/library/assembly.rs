//! The example of GradW in assembly, against the library's codelet.

use ipusim::{CxxCodelets, add_codelets, prelude::*};
use ipusim_codelets::sparse::{
    SparseDenseMatMulGradWElementWise,
    bucket::{END, Listing, Region, Writer},
};
use proptest::{collection, prelude::*, test_runner::RngSeed};

use crate::cxx::compiler;

const SHAPE: [usize; 2] = [9, 13];
const WANTED: u16 = 2;

fn example() -> Option<CxxCodelets> {
    (!compiler::is_missing()).then(|| {
        let mut codelets = add_codelets("../../examples/assembly_gradw.cpp", &[]).unwrap();
        codelets.add("../../examples/assembly_gradw.S", &[]).unwrap();
        codelets
    })
}

/// Small whole numbers, whose sums are the same in any order.
fn whole(dtype: DType, len: usize, seed: u64) -> Array {
    Array::random(DType::Int32, &[len], -9.0..9.0, seed).unwrap().cast(dtype).unwrap()
}

/// Connects a bucket that has these subgroups, each with its id and its positions.
fn connect(bench: Bench, dtype: DType, num_z: usize, subgroups: &[(u16, Vec<[usize; 2]>)]) -> Bench {
    let writer = Writer::new(&Target::mk2(), dtype, num_z);
    let mut meta_info = Vec::new();
    for (id, positions) in subgroups {
        let region = Region { id: usize::from(*id), place: [0, 0] };
        writer.append(&mut meta_info, Listing::Forward, region, positions).unwrap();
    }
    meta_info.push(END);
    let values = subgroups.iter().map(|(_, positions)| positions.len()).sum::<usize>() + 1;
    bench
        .connect("q_grad", whole(dtype, SHAPE[0] * num_z, 1))
        .connect("s", whole(dtype, SHAPE[1] * num_z, 2))
        .connect("r_grad", whole(DType::Float32, values, 3))
        .connect("meta_info", meta_info)
        .connect("sub_group_id_to_process", [WANTED])
        .set("zero_info", values as u32 / 4)
        .set("num_z", num_z as u32)
}

#[test]
fn gradw_in_assembly_equals_the_librarys() {
    let Some(codelets) = example() else { return };
    let positions = collection::btree_set([0..SHAPE[0], 0..SHAPE[1]], 1..60).prop_map(Vec::from_iter);
    let buckets = collection::vec((WANTED..=WANTED + 1, positions), 0..4);
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(30)
    };
    proptest!(config, |(num_z in 1..13_usize, subgroups in buckets)| {
        for (dtype, class) in [(DType::Float32, "GradW<float>"), (DType::Float16, "GradW<half>")] {
            let ours = connect(Bench::new(codelets.get(class)?), dtype, num_z, &subgroups).run()?;
            let library = connect(Bench::of::<SparseDenseMatMulGradWElementWise>(), dtype, num_z, &subgroups);
            let expected = library.run()?;
            prop_assert_eq!(ours.array("r_grad"), expected.array("r_grad"));
        }
    });
}

#[test]
fn a_non_zero_of_gradw_takes_the_slots_that_the_manual_counts() {
    let Some(codelets) = example() else { return };
    for (dtype, class, lanes) in [(DType::Float32, "GradW<float>", 2), (DType::Float16, "GradW<half>", 4)] {
        // Six full rows are a row for each worker. The other subgroup keeps the number of pairs to clear the same.
        let [short, long] = [[4, 5], [5, 4]].map(|lengths| {
            let rows = |columns| Vec::from_iter((0..6).flat_map(|x| (0..columns).map(move |y| [x, y])));
            let subgroups = [(WANTED + 1, rows(lengths[1])), (WANTED, rows(lengths[0]))];
            connect(Bench::new(codelets.get(class).unwrap()), dtype, 24, &subgroups).run().unwrap().cycles()
        });
        assert_eq!(long - short, 6 * (10 + 24 / lanes));
    }
}
