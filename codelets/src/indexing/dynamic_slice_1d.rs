//! Reads a window of a flat tensor.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::window::{Direction, Window};

/// Copies `num_sub_elements` rows of `base_t`, from row `offset` on, wrapping at the end.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(offset), types(all))]
pub struct DynamicSlice1D<'tile, T: Element = f32> {
    /// The first row. If it is past the end, nothing is copied.
    offset: Input<'tile, u32>,
    /// The rows to choose from.
    base_t: Input<'tile, [T]>,
    /// The window.
    sub_t: InOut<'tile, [T]>,
    /// Rows in `base_t`. With bit 31 set, an offset past the end counts as 0.
    num_base_elements: u32,
    /// Rows in `sub_t`.
    num_sub_elements: u32,
    /// Elements in a row.
    region_size: u32,
}

impl<T: Element> Compute for DynamicSlice1D<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let window = Window::new(*self.offset, self.num_base_elements, self.num_sub_elements as usize);
        let width = self.region_size as usize;
        window.copy_flat((self.base_t.len(), self.sub_t.len()), width, |base, sub| {
            if worker.needs_values() {
                self.sub_t[sub].copy_from_slice(&self.base_t[base]);
            }
        })?;
        Ok(window.flat_cost(worker.target(), Direction::Slice, T::DTYPE, width))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::{Array, Code, DType};
    use ipusim_sim::bench::Bench;

    use super::*;
    use crate::indexing::REMAP_BAD_START;

    fn bench(dtype: DType, offset: u32, [base_rows, sub_rows, width]: [usize; 3]) -> Bench {
        Bench::of::<DynamicSlice1D>()
            .connect("offset", [offset])
            .connect("base_t", Array::from_fn(dtype, &[base_rows, width], |at| (at % 100) as f64).unwrap())
            .connect("sub_t", Array::from_fn(dtype, &[sub_rows, width], |_| 111.0).unwrap())
            .set("num_base_elements", base_rows)
            .set("num_sub_elements", sub_rows)
            .set("region_size", width)
    }

    #[test]
    fn windows_wrap_at_any_width_and_alignment() {
        for dtype in [DType::Float32, DType::Float16, DType::Int8] {
            for (offset, base, sub, width) in [(0, 4, 3, 27), (0, 1, 2, 1), (2, 4, 5, 9), (3, 5, 12, 13)] {
                let run = bench(dtype, offset as u32, [base, sub, width]).run_at_every_alignment().unwrap();
                let source = |at: usize| (offset + at / width) % base * width + at % width;
                run.assert_within("sub_t", (0..sub * width).map(|at| (source(at) % 100) as f64), 0.0);
            }
        }
    }

    #[test]
    fn a_bad_start_copies_nothing_unless_it_is_remapped() {
        for offset in [3, (1 << 31) - 1, 1 << 31, u32::MAX] {
            let bench = bench(DType::Int32, offset, [3, 1, 2]);
            bench.run().unwrap().assert_close("sub_t", [111, 111]);
            bench.set("num_base_elements", 3 | REMAP_BAD_START).run().unwrap().assert_close("sub_t", [0, 1]);
        }
    }

    #[test]
    fn cycles_follow_rows_and_columns() {
        assert_eq!(
            bench(DType::Float32, 0, [8, 5, 120]).run().unwrap().cycles(),
            6 * (40 + 5 * (39 + 2 * 9))
        );
        assert_eq!(bench(DType::Int8, 0, [8, 5, 120]).run().unwrap().cycles(), 6 * (71 + 5 * (32 + 2 * 5)));
    }

    #[test]
    fn wrong_sizes_are_out_of_bounds() {
        for field in ["num_base_elements", "num_sub_elements", "region_size"] {
            let error = bench(DType::Float32, 0, [2, 2, 4]).set(field, u32::MAX).run().unwrap_err();
            assert_eq!(error.code(), Code::OutOfBounds);
        }
    }
}
