//! Combines rows into a table.

use ipusim_core::{Result, f16};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::{
    Accumulator, UpdateOp,
    lookups::{ScanCost, Share, lookups},
};

/// Combines each row of `sub_t`, in order, with the row of `base_t` that its offset names.
#[derive(Codelet)]
#[codelet(multi_worker, timed_by(offsets), types(f32, f16, i32, u32))]
pub struct MultiUpdateOp<'tile, T: Accumulator = f32> {
    /// The row for each lookup. Those outside this vertex's rows are passed over.
    offsets: Input<'tile, [u32]>,
    /// A block of a table. It may be several of one size, among which the offsets are divided in order.
    #[codelet(align = 8)]
    base_t: InOut<'tile, [T]>,
    /// A row for each lookup.
    #[codelet(align = 8)]
    sub_t: Input<'tile, [T]>,
    /// How a row is combined.
    op: UpdateOp,
    /// The table's number for the block's first row.
    base_offset: u32,
    /// Rows in the block.
    num_base_elements: u32,
    /// Elements in a row.
    region_size: u32,
    /// Rows of `base_t` that each worker takes. They must come to whole words.
    max_elements_per_worker: u32,
    /// Whether the offsets ascend, so that a binary search can find those in range.
    indices_are_sorted: bool,
}

impl<T: Accumulator> Compute for MultiUpdateOp<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let cost = |width| ScanCost::combine(T::DTYPE, width, None);
        lookups!(self, false).scan(worker, Share::BaseRows, cost, |base, sub| {
            for (old, update) in self.base_t[base].iter_mut().zip(&self.sub_t[sub]) {
                *old = T::narrow(self.op.apply(old.widen(), update.widen()));
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::indexing::lookups;

    #[test]
    fn every_duplicate_counts() {
        let bench = lookups::bench::<MultiUpdateOp, i32>(&[1, 7, 1], (&[-9, -3], &[-2, 50, -5]), 1, 1);
        for (op, combined) in [("add", -10), ("max", -2), ("min", -5), ("mul", -30)] {
            let run = bench.clone().set("op", op).run().unwrap();
            assert_eq!(run.assert_close("base_t", [-9, combined]).cycles(), 6 * (28 + 2 * 11 + 5));
        }
    }

    #[test]
    fn a_maximum_keeps_nan_from_either_side() {
        let bench = lookups::bench::<MultiUpdateOp, f32>(&[0], (&[f32::NAN, 1.0], &[1.0, f32::NAN]), 2, 1);
        bench.set("op", "max").run().unwrap().assert_close("base_t", [f32::NAN; 2]);
    }
}
