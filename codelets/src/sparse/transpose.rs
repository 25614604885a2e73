//! The gradient of a sparse layer's input, from the forward meta-info.

use ipusim_core::{DType, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::{Pass, RowLoop, Weight, bucket::Dense, kernel, pass::Search};

/// Adds `r[x, y] * q[x]` to `s[y]` for each non-zero that the buckets hold of one block.
#[derive(Codelet)]
#[codelet(supervisor, types(floats))]
pub struct SparseDenseMatMulElementWiseTranspose<'tile, T: Weight = f32> {
    /// The values of each bucket.
    r: List<Input<'tile, [T]>>,
    /// The forward meta-info of each bucket.
    meta_info: List<Input<'tile, [u16]>>,
    /// Partial sums of the gradient of the layer's input, `[Y, Z]`.
    #[codelet(align = 16, interleaved)]
    s: InOut<'tile, [f32]>,
    /// The gradient of the layer's output, `[X, Z]`.
    #[codelet(align = 8)]
    q: Input<'tile, [T]>,
    /// The id of the block that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `s`.
    zero_info: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulElementWiseTranspose<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let (pass, id) = (Pass::Transpose, self.sub_group_id_to_process);
        let entry = pass.enter(worker.target(), &mut self.s, self.zero_info)?;
        let (q, mut s) =
            (Dense { name: "q", elements: &*self.q }, Dense { name: "s", elements: &mut *self.s });
        let work = pass.search_buckets(&self.r, &self.meta_info, id, |subgroup, values| {
            let (num_z, mut rows, mut rounds) = (subgroup.num_z()?, 0, 0);
            for row in subgroup.rows()? {
                let (row, own_values) = row?;
                let q_row = q.run(row.index * num_z, num_z)?;
                for (&column, &value) in row.columns.iter().zip(&values[own_values]) {
                    kernel::add_scaled(s.run_mut(usize::from(column) / size_of::<T>(), num_z)?, value, q_row);
                }
                // Two rows may share a column, so the workers deal out each row and wait for one another.
                rows += 1;
                rounds += row.columns.len().div_ceil(worker.count());
            }
            Ok(Cost::slots(row_loop(T::DTYPE, num_z as u64).slots(rows, rounds)))
        })?;
        Ok(entry + work)
    }
}

pub(super) const SEARCH: Search = Search { entry: 30, hit: 68, subgroup_in_hit: 44, subgroup_in_miss: 32 };

pub(super) fn row_loop(dtype: DType, z: u64) -> RowLoop {
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 20, row: 18, value: 10 },
        (DType::Float16, 4) => RowLoop { start: 20, row: 21, value: 7 },
        (DType::Float16, _) => RowLoop { start: 26, row: 22 + 8, value: 0 }
            .with_tail(z / 4, 0, 2 + 5 * (z / 4))
            .with_tail(z & 3, 0, 5 + 3 * (z & 3)),
        _ => RowLoop { start: 23, row: 24 + 8, value: 0 }.with_tail(z / 2, 0, 2 + 3 * (z / 2)).with_tail(
            z & 1,
            0,
            4,
        ),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sparse::testing::{self, Problem};

    #[test]
    fn all_workers_wait_for_each_row() {
        let problem = Problem::with_rows(DType::Float32, 5, &[1, 7]);
        let cycles = problem.bench(Pass::Transpose, Vec::from).run().unwrap().cycles();
        assert_eq!(cycles, 30 + (68 + 22 * 2) + 6 * (23 + 2 * (24 + 8) + (1 + 2) * (2 + 3 * 2 + 4)));
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn sums_match_a_plain_loop_bit_for_bit(problem in Problem::any()) {
            let run = problem.bench(Pass::Transpose, Vec::from).run()?;
            prop_assert_eq!(run.array("s"), &problem.transposed_product());
        }

        #[test]
        fn damage_never_panics(problem in Problem::any(), damage in testing::damage()) {
            testing::assert_survives(&problem.bench(Pass::Transpose, |words| damage.done_to(words)));
        }
    }
}
