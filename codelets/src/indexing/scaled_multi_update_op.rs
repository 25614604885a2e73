//! Adds scaled rows to a table.

use ipusim_core::{Result, f16};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::{
    Accumulator,
    lookups::{ScanCost, Share, lookups},
};

/// Adds `scale` times each row of `sub_t`, in order, to the row of `base_t` that its offset names.
#[derive(Codelet)]
#[codelet(multi_worker, timed_by(offsets), types((f32, f32), (f16, f16), (f16, f32), (i32, i32), (u32, u32)))]
pub struct ScaledMultiUpdateOp<'tile, T: Accumulator = f32, S: Accumulator<Wide = T::Wide> = T> {
    /// The row for each lookup. Those outside this vertex's rows are passed over.
    offsets: Input<'tile, [u32]>,
    /// A block of a table. It may be several of one size, among which the offsets are divided in order.
    #[codelet(align = 8)]
    base_t: InOut<'tile, [T]>,
    /// A row for each lookup.
    #[codelet(align = 8)]
    sub_t: Input<'tile, [T]>,
    /// What each row is multiplied by.
    scale: Input<'tile, S>,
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

impl<T: Accumulator, S: Accumulator<Wide = T::Wide>> Compute for ScaledMultiUpdateOp<'_, T, S> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let scale = self.scale.widen();
        // The loop for rows that split a word has no fused form, so it rounds the product too.
        let rounds_twice = size_of::<T>() == 2 && self.region_size % 2 == 1;
        let cost = |width| ScanCost::combine(T::DTYPE, width, Some(S::DTYPE));
        lookups!(self, false).scan(worker, Share::BaseRows, cost, |base, sub| {
            for (old, update) in self.base_t[base].iter_mut().zip(&self.sub_t[sub]) {
                let product = scale * update.widen();
                *old =
                    T::narrow(old.widen() + if rounds_twice { T::narrow(product).widen() } else { product });
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::indexing::lookups;

    #[test]
    fn halves_are_rounded_after_each_lookup() {
        let base = [f16::from_f32(2048.0); 4];
        let sub = [f16::from_f32(2.0); 8];
        let bench = lookups::bench::<ScaledMultiUpdateOp, f16>(&[0, 0], (&base, &sub), 4, 1);
        let run = bench.clone().connect("scale", [0.5_f32]).run().unwrap();
        assert_eq!(run.assert_within("base_t", [2048; 4], 0.0).cycles(), 6 * (33 + 2 * 12));
        let run = bench.connect("scale", [f16::from_f32(2.0)]).run().unwrap();
        assert_eq!(run.assert_within("base_t", [2056; 4], 0.0).cycles(), 6 * (31 + 2 * 9));
    }

    #[test]
    fn odd_half_rows_are_slow_but_do_not_race() {
        let base = [f16::ONE; 9];
        let sub = [f16::ONE; 9];
        let bench = lookups::bench::<ScaledMultiUpdateOp, f16>(&[2, 1, 2], (&base, &sub), 3, 2);
        let run = bench.connect("scale", [-f16::ONE]).run_at_every_alignment().unwrap();
        assert_eq!(
            run.assert_close("base_t", [1, 1, 1, 0, 0, 0, -1, -1, -1]).cycles(),
            6 * (37 + 2 * 73 + 5)
        );
    }

    #[test]
    fn integers_wrap() {
        let bench = lookups::bench::<ScaledMultiUpdateOp, u32>(&[0], (&[5], &[3]), 1, 1);
        bench.connect("scale", [u32::MAX]).run().unwrap().assert_close("base_t", [2]);
    }
}
