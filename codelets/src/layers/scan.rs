use ipusim_core::{DType, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::windows::lanes;
use crate::dense::{
    ReduceOp,
    number::{Number, Wide, narrowing, widened},
    sweep::{SETUP_SLOTS, check_len},
};

/// To find a strand, and to load what it starts from. An estimate.
const STRAND_SLOTS: u64 = 8;
/// A load, a join and a store. Halves need as many, since their conversions issue beside the load and the store.
const STEP_SLOTS: u64 = 3;

/// Running results along the middle dimension of a block of `[outer, length, inner]`. Halves are joined as floats.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats, i32, u32))]
pub struct Scan<'tile, T: Number = f32> {
    /// The block.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// What came before the block, of shape `[outer, inner]`. It is empty if nothing did.
    carry: Input<'tile, [T::Wide]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// How terms are joined.
    op: ReduceOp,
    /// Whether each result leaves out its own element.
    exclusive: bool,
    /// The extent of the middle dimension.
    length: u32,
    /// The extent of the last.
    inner: u32,
}

impl Scan<'_> {
    /// The cost of a block of this shape. A worker takes whole *strands*: a vector of `inner`, all the way along.
    pub fn cost(target: &Target, dtype: DType, [outer, length, inner]: [usize; 3]) -> Cost {
        let strands = (outer * inner.div_ceil(lanes(target, dtype))).div_ceil(target.workers);
        Cost::slots(SETUP_SLOTS) + (Cost::slots(STRAND_SLOTS) + Cost::slots(STEP_SLOTS) * length) * strands
    }
}

impl<T: Number> Compute for Scan<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let len = self.out.len();
        let length = self.length as usize;
        let inner = self.inner as usize;
        let whole = len > 0 && len.is_multiple_of(length * inner);
        ensure!(whole, ShapeMismatch, "{len} elements are not a block of [n, {length}, {inner}]");
        check_len("input", self.input.len(), len)?;
        let mut running = vec![self.op.identity::<T::Wide>(); len / length];
        if !self.carry.is_empty() {
            check_len("carry", self.carry.len(), running.len())?;
            running.copy_from_slice(&self.carry);
        }
        if worker.needs_values() {
            let input = widened(&self.input);
            narrowing(&mut self.out, |out| {
                for (row, (terms, results)) in
                    input.chunks_exact(inner).zip(out.chunks_exact_mut(inner)).enumerate()
                {
                    for ((so_far, &term), result) in
                        running[row / length * inner..].iter_mut().zip(terms).zip(results)
                    {
                        let before = std::mem::replace(so_far, so_far.join(self.op, term));
                        *result = if self.exclusive { before } else { *so_far };
                    }
                }
            });
        }
        Ok(Scan::cost(worker.target(), T::DTYPE, [len / length / inner, length, inner]))
    }
}
