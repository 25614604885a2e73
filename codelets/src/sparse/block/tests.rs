//! The four codelets for blocks, against plain loops and against the cycles of PopLibs' assembly.

use ipusim_core::{
    Array, Code,
    DType::{self, Float16, Float32},
    Target,
};
use ipusim_sim::bench::Bench;
use proptest::{collection, prelude::*};

use super::*;
use crate::sparse::{
    bucket::{END, Listing, Region, Writer},
    testing::{self, WANTED},
};

const PASSES: [BlockPass; 4] = [BlockPass::Forward, BlockPass::GradA, BlockPass::GradW, BlockPass::AmpGradW];
/// Blocks along each side of the region.
const LINES: usize = 4;

/// A bucket with one subgroup, for operands of small whole numbers.
#[derive(Clone, Debug)]
struct Problem {
    dtype: DType,
    side: usize,
    num_z: usize,
    positions: Vec<[usize; 2]>,
}

impl Problem {
    fn any() -> impl Strategy<Value = Self> {
        let positions = collection::btree_set([0..LINES, 0..LINES], 1..7).prop_map(Vec::from_iter);
        (prop_oneof![Just(Float32), Just(Float16)], 0..BLOCK_SIDES.len(), 1..20_usize, positions).prop_map(
            |(dtype, side, num_z, positions)| Self { dtype, side: BLOCK_SIDES[side], num_z, positions },
        )
    }

    /// The blocks, and two dense operands.
    fn operands(&self) -> [Array; 3] {
        let dense = LINES * self.num_z * self.side;
        [(self.positions.len() * self.side * self.side, 1), (dense, 2), (dense, 3)].map(|(len, seed)| {
            Array::random(DType::Int32, &[len], -4.0..5.0, seed).and_then(|it| it.cast(self.dtype)).unwrap()
        })
    }

    fn bench(&self, pass: BlockPass, edit: impl FnOnce(Vec<u16>) -> Vec<u16>) -> Bench {
        let mut words = Vec::new();
        let region = Region { id: WANTED.into(), place: [0, 0] };
        let writer = Writer::new(&Target::mk2(), self.dtype, self.num_z);
        writer.append(&mut words, Listing::Blocks, region, &self.positions).unwrap();
        words.push(END);
        let words = edit(words);
        let [r, s, q_grad] = self.operands();
        let product = |bench: Bench| {
            (bench.connect_list("r", [&r]).connect_list("meta_info", [&words[..]]))
                .connect("q", vec![0.0_f32; s.len()])
                .set("sub_group_id_to_process", u32::from(WANTED))
        };
        let gradient = |bench: Bench| {
            (bench.connect("q_grad", &q_grad).connect("meta_info", &words[..]))
                .connect("r_grad", vec![0.0_f32; r.len()])
                .connect("sub_group_id_to_process", [WANTED])
        };
        let bench = match pass {
            BlockPass::Forward => product(Bench::of::<SparseDenseMatMulBlock>()),
            BlockPass::GradA => product(Bench::of::<SparseDenseMatMulBlockGradA>()),
            BlockPass::GradW => gradient(Bench::of::<SparseDenseMatMulBlockGradW>()),
            BlockPass::AmpGradW => gradient(Bench::of::<SparseDenseMatMulBlockAmpGradW>()),
        };
        bench.connect("s", &s).set("zero_info", 0).set("block", self.side)
    }

    /// The field that `pass` adds to, and what it should hold.
    fn expected(&self, pass: BlockPass) -> (&'static str, Vec<f32>) {
        let Self { side, num_z, .. } = *self;
        let [r, s, q_grad] = self.operands();
        let at = |line: usize, within: usize, z: usize| match pass {
            BlockPass::AmpGradW => (line * side + within) * num_z + z,
            _ => (line * num_z + z) * side + within,
        };
        let is_product = matches!(pass, BlockPass::Forward | BlockPass::GradA);
        let mut sums = vec![0.0; if is_product { s.len() } else { r.len() }];
        for value in 0..r.len() {
            let [x, y] = self.positions[value / side / side];
            let [outer, inner] = [value / side % side, value % side];
            for z in 0..num_z {
                let (sum, term) = match pass {
                    BlockPass::Forward => (at(x, outer, z), r.get(value) * s.get(at(y, inner, z))),
                    BlockPass::GradA => (at(y, outer, z), r.get(value) * s.get(at(x, inner, z))),
                    _ => (value, q_grad.get(at(x, outer, z)) * s.get(at(y, inner, z))),
                };
                sums[sum] += term as f32;
            }
        }
        (if is_product { "q" } else { "r_grad" }, sums)
    }
}

/// PopLibs' kernels took these cycles in the interpreter, on rows of two, one and four blocks.
#[test]
fn cycles_are_those_of_the_assembly() {
    let kinds = [(Float16, 4), (Float16, 8), (Float16, 16), (Float32, 4), (Float32, 8)];
    let positions = vec![[0, 0], [0, 1], [1, 0], [2, 0], [2, 1], [2, 2], [2, 3]];
    for (pass, batches, measured) in [
        (BlockPass::Forward, [5, 12, 64, 18, 36], [1171, 1753, 6401, 1571, 3539]),
        (BlockPass::GradA, [5, 12, 64, 18, 36], [1240, 1822, 6596, 1640, 3608]),
        (BlockPass::GradW, [16, 32, 64, 8, 24], [1847, 10877, 80081, 1997, 16601]),
        (BlockPass::AmpGradW, [16, 32, 64, 8, 24], [1008, 2646, 11705, 1176, 4690]),
    ] {
        for (((dtype, side), num_z), measured) in kinds.into_iter().zip(batches).zip(measured) {
            let problem = Problem { dtype, side, num_z, positions: positions.clone() };
            let cycles = problem.bench(pass, Vec::from).run().unwrap().cycles();
            assert!(
                cycles.abs_diff(measured) <= 24,
                "{pass:?} of {problem:?} takes {cycles}, not {measured}"
            );
        }
    }
}

#[test]
fn other_sides_are_refused() {
    let problem = Problem { dtype: Float16, side: 4, num_z: 2, positions: vec![[0, 0]] };
    for pass in PASSES {
        assert_eq!(
            problem.bench(pass, Vec::from).set("block", 0).run().unwrap_err().code(),
            Code::InvalidArgument
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..testing::config() })]

    #[test]
    fn sums_match_plain_loops(problem in Problem::any()) {
        for pass in PASSES {
            let (field, expected) = problem.expected(pass);
            let run = problem.bench(pass, Vec::from).run()?;
            prop_assert_eq!(run.values::<f32>(field), expected);
        }
    }

    #[test]
    fn damage_never_panics(problem in Problem::any(), damage in testing::damage()) {
        for pass in PASSES {
            testing::assert_survives(&problem.bench(pass, |words| damage.done_to(words)));
        }
    }
}
