//! Writes a window of a flat tensor.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::window::{Direction, Window};

/// Copies the rows of `sub_t` into `base_t`, from row `offset` on, wrapping at the end.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(offset), types(all))]
pub struct DynamicUpdateSlice1D<'tile, T: Element = f32> {
    /// The first row. If it is past the end, nothing is copied.
    offset: Input<'tile, u32>,
    /// The rows to write to.
    base_t: InOut<'tile, [T]>,
    /// The window.
    sub_t: Input<'tile, [T]>,
    /// Rows in `base_t`. With bit 31 set, an offset past the end counts as 0.
    num_base_elements: u32,
    /// Rows in `sub_t`.
    num_sub_elements: u32,
    /// Elements in a row.
    region_size: u32,
}

impl<T: Element> Compute for DynamicUpdateSlice1D<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let window = Window::new(*self.offset, self.num_base_elements, self.num_sub_elements as usize);
        let width = self.region_size as usize;
        window.copy_flat((self.base_t.len(), self.sub_t.len()), width, |base, sub| {
            if worker.needs_values() {
                self.base_t[base].copy_from_slice(&self.sub_t[sub]);
            }
        })?;
        Ok(window.flat_cost(worker.target(), Direction::Update, T::DTYPE, width))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    fn updated(offset: u32, sub: &[u8]) -> Vec<u8> {
        let bench = Bench::of::<DynamicUpdateSlice1D>()
            .connect("offset", [offset])
            .connect("base_t", [9_u8; 6])
            .connect("sub_t", sub)
            .set("num_base_elements", 3)
            .set("num_sub_elements", sub.len() / 2)
            .set("region_size", 2);
        bench.run_at_every_alignment().unwrap().values("base_t").to_vec()
    }

    #[test]
    fn windows_wrap_and_later_rows_win() {
        assert_eq!(updated(2, &[1, 2, 3, 4]), [3, 4, 9, 9, 1, 2]);
        assert_eq!(updated(1, &[1, 2, 3, 4, 5, 6, 7, 8]), [5, 6, 7, 8, 3, 4]);
        assert_eq!(updated(3, &[1, 2]), [9; 6]);
    }
}
