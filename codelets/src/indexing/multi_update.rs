//! Overwrites rows of a table.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::lookups::{ScanCost, Share, lookups};

/// Copies each row of `sub_t` over the row of `base_t` that its offset names. The last duplicate wins.
#[derive(Codelet)]
#[codelet(multi_worker, timed_by(offsets), types(all))]
pub struct MultiUpdate<'tile, T: Element = f32> {
    /// The row for each lookup. Those outside this vertex's rows are passed over.
    offsets: Input<'tile, [u32]>,
    /// A block of a table. It may be several of one size, among which the offsets are divided in order.
    #[codelet(align = 4)]
    base_t: InOut<'tile, [T]>,
    /// A row for each lookup.
    #[codelet(align = 4)]
    sub_t: Input<'tile, [T]>,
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
    /// Whether the workers share the columns of a lone lookup, `max_elements_per_worker` each.
    split_single_region: bool,
}

impl<T: Element> Compute for MultiUpdate<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let cost = |width| ScanCost::copy(worker.target(), T::DTYPE, width);
        lookups!(self, self.split_single_region).scan(worker, Share::BaseRows, cost, |base, sub| {
            self.base_t[base].copy_from_slice(&self.sub_t[sub]);
        })
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;
    use crate::indexing::lookups;

    fn bench(offsets: &[u32]) -> Bench {
        let sub: Vec<i16> = (1..=offsets.len() as i16).collect();
        lookups::bench::<MultiUpdate, i16>(offsets, (&[0; 5], &sub), 1, 2).set("split_single_region", false)
    }

    #[test]
    fn the_last_duplicate_wins_and_every_worker_scans_all() {
        let run = bench(&[4, 1, 5, 1]).run_at_every_alignment().unwrap();
        run.assert_close("base_t", [0, 4, 0, 0, 1]);
        // A lone half is merged into its word, which takes a slot more in the upper half.
        assert_eq!(run.worker_cycles()[..3], [2 * 28 + 2 * 8, 4 * 8, 27 + 3 * 8].map(|scan| 6 * (33 + scan)));
    }

    #[test]
    fn sorted_offsets_give_the_same_rows_sooner() {
        let offsets: Vec<u32> = (0..700).map(|at| at / 100).collect();
        let [plain, sorted] =
            [false, true].map(|on| bench(&offsets).set("indices_are_sorted", on).run().unwrap());
        sorted.assert_close("base_t", [100, 200, 300, 400, 500]);
        assert_eq!(plain.array("base_t"), sorted.array("base_t"));
        // The first worker passes over 400 of its 500 misses, but walks over the next row's twice.
        assert!((2000..400 * 8 - 100 * 8).contains(&((plain.cycles() - sorted.cycles()) / 6)));
    }
}
