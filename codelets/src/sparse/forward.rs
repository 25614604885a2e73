//! The forward pass of a sparse layer.

use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::{
    Pass, Weight,
    bucket::{Dense, Listing, Subgroup},
    kernel,
    search::Shares,
};

/// Adds `r[x, y] * s[y]` to `q[x]` for each non-zero that the buckets hold of one region.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info), types(floats), apart(s, meta_info))]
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
    /// The id of the region that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `q`.
    zero_info: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulElementWise<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let pass = Pass::Forward;
        let id = self.sub_group_id_to_process;
        let entry = pass.search().enter(&mut self.q, self.zero_info)?;
        let work = pass.search().in_buckets(
            worker.target(),
            &self.r,
            &self.meta_info,
            id,
            1,
            |subgroup, values| multiply(worker, Listing::Forward, subgroup, values, &self.s, &mut self.q),
        )?;
        Ok(entry + work)
    }
}

/// Has each forward worker of a subgroup do its rectangle.
pub(super) fn multiply<T: Weight>(
    context: Worker,
    listing: Listing,
    subgroup: &Subgroup,
    values: &[T],
    s: &[T],
    q: &mut [f32],
) -> Result<Shares> {
    let s = Dense { name: "s", elements: s };
    let mut q = Dense { name: "q", elements: q };
    let num_z = subgroup.num_z()?;
    subgroup.forward_workers()?.try_fold(Shares::default(), |shares, worker| {
        let worker = worker?;
        let first_z = worker.batch.start;
        let width = worker.batch.len();
        let mut cursor = worker.rows_start;
        let mut done = 0;
        for _ in 0..worker.rows {
            let row = subgroup.next_row(&mut cursor, listing)?;
            if !context.needs_values() {
                done += row.columns.len() / listing.value_words();
                continue;
            }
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
        Ok(shares.with(listing.pass().row_loop(T::DTYPE, width).slots(worker.rows, done)))
    })
}

#[cfg(test)]
mod tests {
    use ipusim_core::DType;
    use proptest::prelude::*;

    use super::*;
    use crate::sparse::testing::{self, Problem};

    #[test]
    fn cycles_are_those_of_the_slowest_worker() {
        let problem = Problem::with_rows(DType::Float32, 4, &[1, 1, 1, 1, 9, 1]);
        let cycles = problem.bench(Pass::Forward, Vec::from).set("zero_info", 12).run().unwrap().cycles();
        assert_eq!(cycles, 59 + (42 + 12) + 33 + (28 - 14) + 6 * (25 + 13 + 3 * 9));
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
