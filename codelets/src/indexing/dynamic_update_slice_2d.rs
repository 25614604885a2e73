//! Writes a window of rows that lie anywhere on the tile.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::window::{Direction, Window, copy_row};

/// Copies the rows of `sub_t` into each region of `base_t`, from row `offset` on, wrapping at the end.
#[derive(Codelet)]
#[codelet(timed_by(offset), types(all))]
pub struct DynamicUpdateSlice2D<'tile, T: Element = f32> {
    /// The first row. If it is past the end, nothing is copied.
    offset: Input<'tile, u32>,
    /// The rows to write to, region by region. Regions may differ in width.
    base_t: List<InOut<'tile, [T]>>,
    /// The rows of the window, region by region.
    sub_t: List<Input<'tile, [T]>>,
    /// Rows in a region of `base_t`. With bit 31 set, an offset past the end counts as 0.
    num_base_elements: u32,
    /// Rows in a region of `sub_t`.
    num_sub_elements: u16,
    /// The number of regions.
    num_regions: u16,
}

impl<T: Element> Compute for DynamicUpdateSlice2D<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let window = Window::new(*self.offset, self.num_base_elements, self.num_sub_elements.into());
        window.copy_lists((self.base_t.len(), self.sub_t.len()), self.num_regions.into(), |base, sub| {
            copy_row(worker, Direction::Update, &self.sub_t[sub], &mut self.base_t[base])
        })
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::Array;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn the_window_wraps_and_other_rows_survive() {
        let bench = Bench::of::<DynamicUpdateSlice2D>()
            .connect("offset", [2_u32])
            .connect_list("base_t", [[9_i8; 3]; 3])
            .connect_list("sub_t", [[1_i8, 2, 3], [4, 5, 6]])
            .set("num_base_elements", 3)
            .set("num_sub_elements", 2)
            .set("num_regions", 1);
        let run = bench.run_at_every_alignment().unwrap();
        assert_eq!(run.list("base_t"), [[4_i8, 5, 6], [9; 3], [1, 2, 3]].map(Array::from).each_ref());
        assert_eq!(run.cycles(), 6 * (27 + 11 + 2 * (21 + 16 + 11 + 3 * 3) + 1));
    }
}
