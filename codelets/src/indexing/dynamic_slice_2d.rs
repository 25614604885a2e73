//! Reads a window of rows that lie anywhere on the tile.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::window::{Direction, Window, copy_row};

/// Copies `num_sub_elements` rows of each region of `base_t`, from row `offset` on, wrapping at the end.
#[derive(Codelet)]
#[codelet(timed_by(offset), types(all))]
pub struct DynamicSlice2D<'tile, T: Element = f32> {
    /// The first row. If it is past the end, nothing is copied.
    offset: Input<'tile, u32>,
    /// The rows to choose from, region by region. Regions may differ in width.
    base_t: List<Input<'tile, [T]>>,
    /// The rows of the window, region by region.
    sub_t: List<InOut<'tile, [T]>>,
    /// Rows in a region of `base_t`. With bit 31 set, an offset past the end counts as 0.
    num_base_elements: u32,
    /// Rows in a region of `sub_t`.
    num_sub_elements: u16,
    /// The number of regions.
    num_regions: u16,
}

impl<T: Element> Compute for DynamicSlice2D<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let window = Window::new(*self.offset, self.num_base_elements, self.num_sub_elements.into());
        window.copy_lists((self.base_t.len(), self.sub_t.len()), self.num_regions.into(), |base, sub| {
            copy_row(worker, Direction::Slice, &self.base_t[base], &mut self.sub_t[sub])
        })
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::{Array, Code};
    use ipusim_sim::bench::Bench;

    use super::*;

    fn bench(offset: u32) -> Bench {
        Bench::of::<DynamicSlice2D>()
            .connect("offset", [offset])
            .connect_list(
                "base_t",
                [vec![1], vec![2], vec![3], vec![4, 5, 6], vec![7, 8, 9], vec![10, 11, 12]],
            )
            .connect_list("sub_t", [1, 1, 3, 3].map(|width| vec![0; width]))
            .set("num_base_elements", 3)
            .set("num_sub_elements", 2)
            .set("num_regions", 2)
    }

    #[test]
    fn each_region_wraps_at_its_own_width() {
        let run = bench(2).run().unwrap();
        let rows = [vec![3], vec![1], vec![10, 11, 12], vec![4, 5, 6]].map(Array::from);
        assert_eq!(run.list("sub_t"), rows.each_ref());
        assert_eq!(run.cycles(), 6 * (27 + 11 + 2 * (20 + 11) + 11 + 2 * (20 + 13) + 2));
        bench(u32::MAX).run().unwrap().assert_close("sub_t", [0]);
    }

    #[test]
    fn wrong_sizes_are_out_of_bounds() {
        let ragged = bench(0).connect_list("sub_t", [1, 1, 3, 2].map(|width| vec![0; width]));
        for wrong in [bench(0).set("num_regions", 3), bench(0).set("num_sub_elements", 1), ragged] {
            assert_eq!(wrong.run().unwrap_err().code(), Code::OutOfBounds);
        }
    }
}
