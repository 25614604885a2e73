//! The gradient of a sparse layer's input, from meta-info of its own.

use ipusim_core::{DType, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::{Pass, RowLoop, Weight, bucket::Listing, forward, pass::Search};

/// Adds `r[x, y] * s[x]` to `q[y]` for each non-zero that the buckets hold of one block. The meta-info lists
/// the transpose.
#[derive(Codelet)]
#[codelet(supervisor, types(floats), apart(s, meta_info), apart(r, meta_info))]
#[allow(clippy::duplicated_attributes, reason = "`meta_info` is kept apart from two fields")]
pub struct SparseDenseMatMulGradAElementWise<'tile, T: Weight = f32> {
    /// The values of each bucket, in the forward order.
    r: List<Input<'tile, [T]>>,
    /// The GradA meta-info of each bucket.
    meta_info: List<Input<'tile, [u16]>>,
    /// The gradient of the layer's output, `[X, Z]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// Partial sums of the gradient of the layer's input, `[Y, Z]`.
    #[codelet(align = 8)]
    q: InOut<'tile, [f32]>,
    /// The id of the block that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `q`.
    zero_info: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulGradAElementWise<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let (pass, id) = (Pass::GradA, self.sub_group_id_to_process);
        let entry = pass.enter(worker.target(), &mut self.q, self.zero_info)?;
        let work = pass.search_buckets(&self.r, &self.meta_info, id, |subgroup, values| {
            forward::multiply(Listing::GradA, subgroup, values, &self.s, &mut self.q)
        })?;
        Ok(entry + work)
    }
}

pub(super) const SEARCH: Search = Search { entry: 30, hit: 46, subgroup_in_hit: 46, subgroup_in_miss: 32 };

pub(super) fn row_loop(dtype: DType, z: u64) -> RowLoop {
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 26, row: 15, value: 3 },
        (DType::Float16, 4) => RowLoop { start: 28, row: 11, value: 2 },
        (DType::Float16, _) => RowLoop { start: 32, row: 11, value: 0 }
            .with_sweeps(z / 8, 14)
            .with_tail(z & 4, 13, 2)
            .with_tail(z & 3, 10, 2 * (z & 3)),
        (_, 4) => RowLoop { start: 23, row: 13, value: 3 },
        (_, 2) => RowLoop { start: 25, row: 11, value: 2 },
        _ => RowLoop { start: 33, row: 14, value: 0 }.with_sweeps(z / 4, 10).with_float_tails(z),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sparse::testing::{self, Problem};

    #[test]
    fn cycles_follow_the_columns() {
        // Six columns, of which the first has three non-zeros.
        let problem = Problem::with_rows(DType::Float16, 8, &[6, 1, 1]);
        let cycles = problem.bench(Pass::GradA, Vec::from).run().unwrap().cycles();
        assert_eq!(cycles, 30 + (46 + 23 * 2) + 6 * (26 + 15 + 3 * 3));
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn sums_match_a_plain_loop_bit_for_bit(problem in Problem::any()) {
            let run = problem.bench(Pass::GradA, Vec::from).run()?;
            prop_assert_eq!(run.array("q"), &problem.transposed_product());
        }

        #[test]
        fn damage_never_panics(problem in Problem::any(), damage in testing::damage()) {
            testing::assert_survives(&problem.bench(Pass::GradA, |words| damage.done_to(words)));
        }
    }
}
