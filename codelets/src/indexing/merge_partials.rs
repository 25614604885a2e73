//! The last stage of an update whose lookups were split among tiles.

use ipusim_core::{DType, Result, Target, f16};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Work, Worker};

use super::{Accumulator, UpdateOp, checks::expect_rows};
use crate::dense::sweep::SETUP_SLOTS;

/// Reduces several partial tables with `op`, and combines the result with `base_t`.
#[derive(Codelet)]
#[codelet(multi_worker, timed_by())]
#[codelet(types((f32, f32, f32), (f16, floats, floats), (i32, i32, i32), (u32, u32, u32)))]
pub struct MergePartials<'tile, T = f32, P = T, S = T>
where
    T: Accumulator,
    P: Accumulator<Wide = T::Wide>,
    S: Accumulator<Wide = T::Wide>,
{
    /// A part of the table.
    #[codelet(align = 8)]
    base_t: InOut<'tile, [T]>,
    /// The same part of each partial table, one after another.
    #[codelet(align = 8)]
    partials: Input<'tile, [P]>,
    /// What the reduced partials are multiplied by.
    scale: Input<'tile, S>,
    /// How partials are reduced and combined.
    op: UpdateOp,
}

impl<T, P, S> Compute for MergePartials<'_, T, P, S>
where
    T: Accumulator,
    P: Accumulator<Wide = T::Wide>,
    S: Accumulator<Wide = T::Wide>,
{
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let len = self.base_t.len();
        let count = self.partials.len().checked_div(len).unwrap_or(0).max(1);
        expect_rows("partials", self.partials.len(), count, len)?;
        let mine = worker.elements::<T>(len);
        for at in if worker.needs_values() { mine.clone() } else { 0..0 } {
            let others = (1..count).map(|partial| self.partials[partial * len + at].widen());
            let reduced = others.fold(self.partials[at].widen(), |so_far, next| self.op.apply(so_far, next));
            self.base_t[at] = T::narrow(self.op.apply(self.base_t[at].widen(), self.scale.widen() * reduced));
        }
        Ok(merge_partials_cost(worker.target(), P::DTYPE, count, mine.len()))
    }
}

/// The cost for a worker of merging `count` partials into each of `elements` elements.
pub fn merge_partials_cost(target: &Target, partials: DType, count: usize, elements: usize) -> Cost {
    let operands = count as u64 + 1;
    let work = Work::new().setup(SETUP_SLOTS).loads(operands).stores(1);
    let work = if partials.is_float() { work.vector_ops(operands) } else { work.integer_ops(operands) };
    work.cost(target, partials, elements)
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn the_scale_and_the_rounding_come_once() {
        let bench = Bench::of::<MergePartials>()
            .connect("base_t", [2048.0, 1.0].map(f16::from_f32))
            .connect("partials", [1.0_f32, 2.0, 1.0, 4.0, 2.0, -8.0]);
        let sum = bench.clone().connect("scale", [0.5_f32]).set("op", "add").run().unwrap();
        sum.assert_within("base_t", [2050, 0], 0.0);
        bench.connect("scale", [1.0_f32]).set("op", "min").run().unwrap().assert_close("base_t", [1, -8]);
    }
}
