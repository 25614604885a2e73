//! Looks up rows of a table.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::lookups::{ScanCost, Share, lookups};

/// Copies the row of `base_t` that each offset names to `sub_t`. A miss leaves its row as it was.
#[derive(Codelet)]
#[codelet(multi_worker, timed_by(offsets), types(all))]
pub struct MultiSlice<'tile, T: Element = f32> {
    /// The row for each lookup. Those outside this vertex's rows are passed over.
    offsets: Input<'tile, [u32]>,
    /// A block of a table. It may be several of one size, among which the offsets are divided in order.
    #[codelet(align = 4)]
    base_t: Input<'tile, [T]>,
    /// A row for each lookup.
    #[codelet(align = 4)]
    sub_t: InOut<'tile, [T]>,
    /// The table's number for the block's first row.
    base_offset: u32,
    /// Rows in the block.
    num_base_elements: u32,
    /// Elements in a row.
    region_size: u32,
    /// Lookups that each worker takes. They must come to whole words.
    max_elements_per_worker: u32,
    /// Whether the offsets ascend. As in PopLibs, a lookup makes no use of that.
    indices_are_sorted: bool,
    /// Whether the workers share the columns of a lone lookup, `max_elements_per_worker` each.
    split_single_region: bool,
}

impl<T: Element> Compute for MultiSlice<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let cost = |width| ScanCost::copy(worker.target(), T::DTYPE, width);
        lookups!(self, self.split_single_region).scan(worker, Share::Offsets, cost, |base, sub| {
            self.sub_t[sub].copy_from_slice(&self.base_t[base]);
        })
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::{Code, DType, Target};
    use ipusim_sim::bench::Bench;

    use super::*;
    use crate::indexing::{lookups, rows_per_worker};

    fn bench<T: Element>(offsets: &[u32], base: &[T], width: usize) -> Bench {
        let each = rows_per_worker(&Target::mk2(), T::DTYPE, offsets.len(), width);
        let sub = vec![T::from_f64(99.0); offsets.len() * width];
        lookups::bench::<MultiSlice, T>(offsets, (base, &sub), width, each).set("split_single_region", false)
    }

    #[test]
    fn only_offsets_inside_the_block_are_served() {
        let run =
            bench(&[9, 10, 12, 13, u32::MAX], &[1, 2, 3, 4, 5, 6], 2).set("base_offset", 10).run().unwrap();
        run.assert_close("sub_t", [99, 99, 1, 2, 5, 6, 99, 99, 99, 99]);
        let hit = 6 * (33 + 14 + 11);
        let miss = 6 * (33 + 8);
        let idle = 6 * 23;
        assert_eq!(run.worker_cycles(), [miss, hit, hit, miss, miss, idle]);
    }

    #[test]
    fn workers_keep_out_of_each_others_words() {
        let base: Vec<u8> = (0..15).collect();
        for lookups in 7..=13 {
            let offsets: Vec<u32> = (0..lookups).map(|at| at % 5).collect();
            let run = bench(&offsets, &base, 3).run_at_every_alignment().unwrap();
            run.assert_close("sub_t", (0..lookups * 3).map(|at| at % 15));
        }
        let careless = bench(&[0, 1], &base, 3).set("max_elements_per_worker", 1);
        assert_eq!(careless.run().unwrap_err().code(), Code::Race);
        assert_eq!(rows_per_worker(&Target::mk2(), DType::Float16, 13, 5), 4);
    }

    #[test]
    fn each_table_has_its_own_offsets() {
        let tables = bench(&[1, 0, 2, 0, 1, 1], &[1, 2, 3, 4], 1).set("num_base_elements", 2);
        tables.set("max_elements_per_worker", 2).run().unwrap().assert_close("sub_t", [2, 1, 99, 3, 4, 4]);
    }

    #[test]
    fn a_lone_lookup_is_shared_by_columns() {
        let base: Vec<i32> = (0..120).collect();
        let shared =
            bench(&[1], &base, 60).set("split_single_region", true).set("max_elements_per_worker", 10);
        assert_eq!(shared.run().unwrap().assert_close("sub_t", 60..120).cycles(), 6 * (26 + 14 + 9 + 10));
    }

    #[test]
    fn wrong_sizes_are_out_of_bounds() {
        for (field, value) in [("num_base_elements", 4), ("region_size", 3), ("max_elements_per_worker", 0)] {
            let error = bench(&[0], &[1, 2, 3, 4, 5, 6], 2).set(field, value).run().unwrap_err();
            assert_eq!(error.code(), Code::OutOfBounds);
        }
    }
}
