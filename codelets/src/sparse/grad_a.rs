//! The gradient of a sparse layer's input, from meta-info of its own.

use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::{Pass, Weight, bucket::Listing, forward};

/// Adds `r[x, y] * s[x]` to `q[y]` for each non-zero that the buckets hold of one region. The meta-info lists
/// the transpose.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info), types(floats), apart(s, meta_info), apart(r, meta_info))]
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
    /// The id of the region that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `q`.
    zero_info: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulGradAElementWise<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let pass = Pass::GradA;
        let id = self.sub_group_id_to_process;
        let entry = pass.search().enter(&mut self.q, self.zero_info)?;
        let work = pass.search().in_buckets(
            worker.target(),
            &self.r,
            &self.meta_info,
            id,
            1,
            |subgroup, values| {
                forward::multiply(worker, Listing::GradA, subgroup, values, &self.s, &mut self.q)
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
    fn cycles_follow_the_columns() {
        // Six columns, of which the first has three non-zeros.
        let problem = Problem::with_rows(DType::Float16, 8, &[6, 1, 1]);
        let cycles = problem.bench(Pass::GradA, Vec::from).run().unwrap().cycles();
        assert_eq!(cycles, 59 + 33 + (28 - 14) + 6 * (27 + 15 + 3 * 3));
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
