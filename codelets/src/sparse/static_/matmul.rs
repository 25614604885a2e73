//! The forward pass of a static pattern.

use ipusim_core::{Code, DType, Error, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::cost;
use crate::{
    dense::number::widened,
    sparse::{
        BLOCK_SIDES, Weight,
        bucket::{Dense, corrupt},
        kernel,
        pass::static_loop,
    },
};

/// The work list for blocks at these rows and columns. The rows come in order, and none is left out.
pub fn work_list(positions: &[[usize; 2]]) -> Result<Vec<u16>> {
    let rows = positions.chunk_by(|a, b| a[0] == b[0]);
    let words = rows.flat_map(|row| [row.len()].into_iter().chain(row.iter().map(|&[_, column]| column)));
    words.map(u16::try_from).collect::<Result<_, _>>().map_err(|_| {
        Error::new(
            Code::Limit,
            format!("a tile would have more than {} columns of a static pattern", u16::MAX),
        )
        .help("use more tiles")
    })
}

/// Sets each row `x` of `q` to the sum of `r[x, y] · s[y]` over the blocks that a list gives it.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(work_list), types(floats), apart(s, q))]
pub struct StaticSparseDenseMatMul<'tile, T: Weight = f32> {
    /// The blocks in the order of the list, each row by row.
    r: Input<'tile, [T]>,
    /// For each row of blocks, how many it has, and then their columns.
    work_list: Input<'tile, [u16]>,
    /// The layer's input, `[Y / block, Z, block]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// Partial sums of the layer's output, `[X / block, Z, block]`.
    #[codelet(align = 8)]
    q: Output<'tile, [T]>,
    /// Z.
    num_z: u32,
    /// The side of a block, which may be 1.
    block: u16,
}

impl StaticSparseDenseMatMul<'_> {
    /// The cost of so many `rows` that all have so many blocks of this `side`.
    pub fn even_cost(
        target: &Target,
        dtype: DType,
        side: usize,
        num_z: usize,
        [rows, length]: [usize; 2],
    ) -> Cost {
        let own_rows = rows.div_ceil(target.workers);
        match side {
            1 => Cost::slots(static_loop(dtype, num_z as u64).slots(own_rows, own_rows * length)),
            _ => cost::blocks(target, dtype, side, num_z, [rows, rows * length]),
        }
    }
}

impl<T: Weight> Compute for StaticSparseDenseMatMul<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let side = usize::from(self.block);
        ensure!(
            side == 1 || BLOCK_SIDES.contains(&side),
            InvalidArgument,
            "`block` is {side}, not 1, 4, 8 or 16"
        );
        let num_z = self.num_z as usize;
        let line = num_z * side;
        let area = side * side;
        let results = self.q.len();
        ensure!(
            line > 0 && results >= line && results.is_multiple_of(line),
            ShapeMismatch,
            "`q` has {results} elements, which are not rows of {line}"
        );
        let r = Dense { name: "r", elements: &*self.r };
        let s = Dense { name: "s", elements: &*self.s };
        let mut words = &*self.work_list;
        let mut lengths = Vec::new();
        let mut done = 0;
        let mut sums = vec![0.0; line];
        for q in self.q.chunks_exact_mut(line) {
            let row = words.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into()));
            let (columns, rest) =
                row.ok_or_else(|| corrupt("the work list ends before the rows of `q` do"))?;
            sums.fill(0.0);
            for (number, &column) in columns.iter().enumerate().take_while(|_| worker.needs_values()) {
                let block = r.run((done + number) * area, area)?;
                let samples = s.run(usize::from(column) * line, line)?;
                if side == 1 {
                    kernel::add_scaled(&mut sums, block[0], samples);
                    continue;
                }
                // The matrix unit takes its sums from memory, so they are rounded between blocks.
                if number > 0 && T::DTYPE != DType::Float32 {
                    T::from_floats(&sums, q);
                    T::widen(q, &mut sums);
                }
                kernel::add_block_product(&mut sums, &widened(block), &widened(samples), side);
            }
            T::from_floats(&sums, q);
            lengths.push(columns.len());
            done += columns.len();
            words = rest;
        }
        Ok(match side {
            1 => cost::elements(worker.target(), T::DTYPE, num_z, &lengths),
            _ => cost::blocks(worker.target(), T::DTYPE, side, num_z, [lengths.len(), done]),
        })
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::{
        Array,
        DType::{Float16, Float32},
        f16,
    };
    use ipusim_sim::bench::Bench;
    use proptest::prelude::*;

    use super::*;
    use crate::sparse::testing;

    /// Rows that have their first so many columns, with ones everywhere.
    fn bench(
        dtype: DType,
        side: usize,
        num_z: usize,
        lengths: &[usize],
        edit: impl FnOnce(Vec<u16>) -> Vec<u16>,
    ) -> Bench {
        let rows = lengths.iter().enumerate().flat_map(|(x, &length)| (0..length).map(move |y| [x, y]));
        let positions = Vec::from_iter(rows);
        let ones = |len| Array::from_fn(dtype, &[len], |_| 1.0).unwrap();
        let bench = Bench::of::<StaticSparseDenseMatMul>()
            .connect("r", ones(positions.len() * side * side))
            .connect("work_list", edit(work_list(&positions).unwrap()))
            .connect("s", ones(4 * num_z * side))
            .set("num_z", num_z)
            .set("block", side);
        let results = lengths.len() * num_z * side;
        if dtype == Float16 { bench.output::<f16>("q", results) } else { bench.output::<f32>("q", results) }
    }

    /// PopLibs' kernels took these cycles in the interpreter, on rows of two, one and four blocks, so many times over.
    #[test]
    fn cycles_are_those_of_the_assembly() {
        for (dtype, side, num_z, times, measured) in [
            (Float16, 1, 4, 1, 264),
            (Float16, 1, 16, 1, 318),
            (Float16, 1, 20, 5, 1272),
            (Float32, 1, 4, 2, 288),
            (Float32, 1, 10, 5, 1308),
            (Float16, 4, 8, 1, 729),
            (Float16, 8, 32, 1, 1419),
            (Float16, 16, 64, 1, 3207),
            (Float32, 4, 2, 1, 862),
            (Float32, 8, 24, 1, 2741),
            (Float32, 16, 20, 1, 6403),
        ] {
            let run = bench(dtype, side, num_z, &[2, 1, 4].repeat(times), Vec::from).run().unwrap();
            assert_eq!(run.cycles(), measured, "{dtype} blocks of {side}, with a batch of {num_z}");
        }
    }

    #[test]
    fn half_sums_are_rounded_between_blocks_but_not_between_elements() {
        let first_sum = |side: usize| {
            // The row has three blocks, which add 2048, 1 and 1.
            let mut r = vec![f16::ZERO; 3 * side * side];
            for (block, value) in r.chunks_mut(side * side).zip([2048.0, 1.0, 1.0]) {
                block[0] = f16::from_f32(value);
            }
            bench(Float16, side, 4, &[3], Vec::from).connect("r", r).run().unwrap().array("q").get(0)
        };
        assert_eq!([1, 4].map(first_sum), [2050.0, 2048.0]);
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn damage_never_panics(side in prop_oneof![Just(1_usize), Just(4)], damage in testing::damage()) {
            testing::assert_survives(&bench(Float32, side, 2, &[2, 1, 4], |words| damage.done_to(words)));
        }
    }
}
