//! The gradient of a sparse layer's input, from the forward meta-info.

use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::{Pass, Weight, bucket::Dense, kernel, search::Shares};

/// Adds `r[x, y] * q[x]` to `s[y]` for each non-zero that the buckets hold of one region.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info), types(floats))]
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
    /// The id of the region that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `s`.
    zero_info: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulElementWiseTranspose<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let pass = Pass::Transpose;
        let id = self.sub_group_id_to_process;
        let entry = pass.search().enter(&mut self.s, self.zero_info)?;
        let q = Dense { name: "q", elements: &*self.q };
        let mut s = Dense { name: "s", elements: &mut *self.s };
        let work = pass.search().in_buckets(
            worker.target(),
            &self.r,
            &self.meta_info,
            id,
            1,
            |subgroup, values| {
                let num_z = subgroup.num_z()?;
                let mut rows = 0;
                let mut rounds = 0;
                for row in subgroup.rows()? {
                    let (row, own_values) = row?;
                    let q_row = q.run(row.index * num_z, num_z)?;
                    for (&column, &value) in
                        row.columns.iter().zip(&values[own_values]).take_while(|_| worker.needs_values())
                    {
                        kernel::add_scaled(
                            s.run_mut(usize::from(column) / size_of::<T>(), num_z)?,
                            value,
                            q_row,
                        );
                    }
                    // Two rows may share a column, so the workers deal out each row and wait for one another.
                    rows += 1;
                    rounds += row.columns.len().div_ceil(worker.count());
                }
                Ok(Shares::default().with(pass.row_loop(T::DTYPE, num_z).slots(rows, rounds)))
            },
        )?;
        Ok(entry + work)
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::DType;
    use proptest::prelude::*;

    use super::*;
    use crate::sparse::testing::{self, Problem};

    #[test]
    fn all_workers_wait_for_each_row() {
        let problem = Problem::with_rows(DType::Float32, 5, &[1, 7]);
        let cycles = problem.bench(Pass::Transpose, Vec::from).run().unwrap().cycles();
        assert_eq!(cycles, 59 + 25 + 45 + 6 * (23 + 2 * 24 + (1 + 2) * (10 + 3 * 2 + 4)));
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
