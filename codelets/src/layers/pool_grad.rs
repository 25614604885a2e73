use ipusim_core::{DType, Result, Target};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    pool::PoolOp,
    windows::{self, Windows, windows},
};
use crate::dense::{
    number::{Number, narrowing, widened},
    sweep::check_len,
};

/// Hands the gradient of each window back to its taps. That of a maximum goes to every tap that equals it.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct PoolGrad<'tile, T: Number<Wide = f32> = f32> {
    /// The gradient of the pooled block, of shape `[outer, count, inner]`.
    #[codelet(align = 8)]
    grad: Input<'tile, [T]>,
    /// The block that was pooled. Only a maximum reads it.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// The pooled block. Only a maximum reads it.
    #[codelet(align = 8)]
    pooled: Input<'tile, [T]>,
    /// The gradient of the block, of shape `[outer, length, inner]`.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// What was made of a window.
    op: PoolOp,
    /// Taps in a window.
    kernel: u32,
    /// Entries from one window to the next.
    stride: u32,
    /// Entries from one tap to the next.
    dilation: u32,
    /// The entry at the first tap of the first window. Taps outside the block are left out.
    first: i32,
    /// Entries in the middle dimension of the block.
    length: u32,
    /// The number of windows.
    count: u32,
    /// The extent of the last dimension.
    inner: u32,
    /// The first entry whose taps an average divides by.
    counted_from: i32,
    /// The entry after the last such.
    counted_to: i32,
}

impl PoolGrad<'_> {
    /// The cost for a pooled block of this shape, with windows of so many `taps`.
    pub fn cost(target: &Target, op: PoolOp, dtype: DType, pooled: [usize; 3], taps: usize) -> Cost {
        // As in PopLibs: a maximum loads two more vectors, to compare them.
        windows::cost(target, pooled, taps, target.lanes(dtype), if op == PoolOp::Max { 5 } else { 3 })
    }
}

impl<T: Number<Wide = f32>> Compute for PoolGrad<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let windows = windows!(self);
        let Windows { length, count, inner, .. } = windows;
        let outer = windows.outer(self.out.len(), self.grad.len())?;
        if self.op == PoolOp::Max {
            check_len("input", self.input.len(), self.out.len())?;
            check_len("pooled", self.pooled.len(), self.grad.len())?;
        }
        if worker.needs_values() {
            let counted = self.counted_from.into()..self.counted_to.into();
            narrowing(&mut self.out, |out: &mut [f32]| {
                out.fill(0.0);
                for (row, grads) in widened(&self.grad).chunks_exact(inner).enumerate() {
                    let terms = match self.op {
                        PoolOp::Average => windows.entries(row % count, counted.clone()).len().max(1) as f32,
                        PoolOp::Max | PoolOp::Sum => 1.0,
                    };
                    for (_, tap) in windows.taps(row) {
                        for (column, (at, grad)) in tap.zip(grads).enumerate() {
                            if self.op != PoolOp::Max || self.input[at] == self.pooled[row * inner + column] {
                                out[at] += grad / terms;
                            }
                        }
                    }
                }
            });
        }
        let taps = length.min(self.kernel as usize);
        Ok(PoolGrad::cost(worker.target(), self.op, T::DTYPE, [outer, count, inner], taps))
    }
}
