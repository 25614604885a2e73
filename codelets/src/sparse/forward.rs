//! The forward pass of a sparse layer.

use ipusim_core::{DType, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::{
    Pass, RowLoop, Weight,
    bucket::{Dense, Listing, Subgroup},
    kernel,
    pass::Search,
};

/// Adds `r[x, y] * s[y]` to `q[x]` for each non-zero that the buckets hold of one block.
#[derive(Codelet)]
#[codelet(supervisor, types(floats), apart(s, meta_info))]
pub struct SparseDenseMatMulElementWise<'tile, T: Weight = f32> {
    /// The values of each bucket.
    r: List<Input<'tile, [T]>>,
    /// The meta-info of each bucket.
    meta_info: List<Input<'tile, [u16]>>,
    /// The layer's input, `[Y, Z]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// Partial sums of the layer's output, `[X, Z]`.
    #[codelet(align = 8)]
    q: InOut<'tile, [f32]>,
    /// The id of the block that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `q`.
    zero_info: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulElementWise<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let (pass, id) = (Pass::Forward, self.sub_group_id_to_process);
        let entry = pass.enter(worker.target(), &mut self.q, self.zero_info)?;
        let work = pass.search_buckets(&self.r, &self.meta_info, id, |subgroup, values| {
            multiply(Listing::Forward, subgroup, values, &self.s, &mut self.q)
        })?;
        Ok(entry + work)
    }
}

/// Has each forward worker of a subgroup do its rectangle, and returns the cost of the slowest.
pub(super) fn multiply<T: Weight>(
    listing: Listing,
    subgroup: &Subgroup,
    values: &[T],
    s: &[T],
    q: &mut [f32],
) -> Result<Cost> {
    let (s, mut q) = (Dense { name: "s", elements: s }, Dense { name: "q", elements: q });
    let num_z = subgroup.num_z()?;
    subgroup.forward_workers()?.try_fold(Cost::default(), |slowest, worker| {
        let worker = worker?;
        let (first_z, width) = (worker.batch.start, worker.batch.len());
        let (mut cursor, mut done) = (worker.rows_start, 0);
        for _ in 0..worker.rows {
            let row = subgroup.next_row(&mut cursor, listing)?;
            let sums = q.run_mut(row.index * num_z + first_z, width)?;
            for words in row.columns.chunks_exact(listing.value_words()) {
                let (value, column) = match *words {
                    [value, column] => (usize::from(value) / size_of::<T>(), column),
                    _ => (done, words[0]),
                };
                let value = values[subgroup.own_values(worker.first_value + value, 1)?.start];
                kernel::add_scaled(
                    sums,
                    value,
                    s.run(usize::from(column) / size_of::<T>() + first_z, width)?,
                );
                done += 1;
            }
        }
        Ok(slowest.max(Cost::slots(listing.pass().row_loop(T::DTYPE, width).slots(worker.rows, done))))
    })
}

pub(super) const SEARCH: Search = Search { entry: 30, hit: 46, subgroup_in_hit: 47, subgroup_in_miss: 32 };

/// Slots for each sweep of a row after its first. **Fitted**; see `docs/sparse.md`.
///
/// A worker sums 16 bytes' worth of the batch at a time, so it sweeps a row's columns once for each such piece,
/// and each sweep loads its sums, fills and drains the pipeline, and stores them. PopLibs' estimate pays for
/// that only once, and so misses how much slower the silicon gets as rows get shorter.
const FURTHER_SWEEP_SLOTS: u64 = 56;

impl RowLoop {
    /// The same loop with so many full-width `sweeps` of each row, the first of which takes `first` slots.
    pub(super) fn with_sweeps(self, sweeps: u64, first: u64) -> Self {
        self.with_tail(sweeps, first + sweeps.saturating_sub(1) * FURTHER_SWEEP_SLOTS, 3 * sweeps)
    }

    /// The same loop with the forward and GradA kernels' tails for a batch of `z` floats.
    pub(super) fn with_float_tails(self, z: u64) -> Self {
        self.with_tail(z & 2, 8, 2 * (z / 2)).with_tail(z & 1, 8, 2).with_tail(z & 3, 2, 0)
    }
}

pub(super) fn row_loop(dtype: DType, z: u64) -> RowLoop {
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 28, row: 15, value: 3 },
        (DType::Float16, 4) => RowLoop { start: 30, row: 11, value: 2 },
        (DType::Float16, _) => RowLoop { start: 33, row: 12, value: 0 }
            .with_sweeps(z / 8, 16)
            .with_tail(z & 4, 13, 2)
            .with_tail(z & 3, 11, 2 * (z & 3)),
        (_, 4) => RowLoop { start: 25, row: 13, value: 3 },
        (_, 2) => RowLoop { start: 27, row: 11, value: 2 },
        _ => RowLoop { start: 30, row: 14, value: 0 }.with_sweeps(z / 4, 12).with_float_tails(z),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sparse::testing::{self, Problem};

    #[test]
    fn cycles_are_those_of_the_slowest_worker() {
        let problem = Problem::with_rows(DType::Float32, 4, &[1, 1, 1, 1, 9, 1]);
        let cycles = problem.bench(Pass::Forward, Vec::from).set("zero_info", 12).run().unwrap().cycles();
        assert_eq!(cycles, 24 + 30 + (46 + 47) + 6 * (25 + 13 + 3 * 9));
    }

    #[test]
    fn every_tail_of_the_batch_is_paid_for() {
        assert_eq!(row_loop(DType::Float32, 7).slots(1, 1), 30 + 13 + (12 + 3) + (8 + 6) + (8 + 2) + 1 + 2);
        assert_eq!(row_loop(DType::Float16, 15).slots(1, 1), 33 + 12 + (16 + 3) + (13 + 2) + (11 + 6));
        assert_eq!(row_loop(DType::Float16, 24).slots(1, 1), 33 + 12 + 16 + 9 + 2 * FURTHER_SWEEP_SLOTS);
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn sums_match_a_plain_loop_bit_for_bit(problem in Problem::any()) {
            let run = problem.bench(Pass::Forward, Vec::from).run()?;
            prop_assert_eq!(run.array("q"), &problem.product());
        }

        #[test]
        fn damage_never_panics(problem in Problem::any(), damage in testing::damage()) {
            testing::assert_survives(&problem.bench(Pass::Forward, |words| damage.done_to(words)));
        }
    }
}
