use ipusim_core::{DType, Element, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::order::{key, swap_slots};
use crate::dense::sweep::{SETUP_SLOTS, check_len};

/// Merges each sorted row with another tile's, and keeps as many elements as it had: the first, or the last.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(all))]
pub struct MergeSplit<'tile, T: Element = f32> {
    /// This tile's rows.
    input: Input<'tile, [T]>,
    /// Their indices, which order equal elements.
    indices: Input<'tile, [u32]>,
    /// The other tile's rows, which may be empty.
    other: Input<'tile, [T]>,
    /// Their indices.
    other_indices: Input<'tile, [u32]>,
    /// What is kept.
    #[codelet(align = 4)]
    out: Output<'tile, [T]>,
    /// The indices of that.
    out_indices: Output<'tile, [u32]>,
    /// Elements in one of this tile's rows.
    width: u32,
    /// Whether the greatest come first.
    largest: bool,
    /// Whether the last elements are kept.
    keeps_last: bool,
}

impl MergeSplit<'_> {
    /// The cost for so many `rows` of `width` elements. Each worker bisects for where its share of a row starts,
    /// and then makes a comparison for each result.
    pub fn cost(target: &Target, dtype: DType, rows: usize, width: usize) -> Cost {
        let comparisons = width.next_power_of_two().ilog2() as usize + width.div_ceil(target.workers);
        Cost::slots(SETUP_SLOTS) + Cost::slots(swap_slots(dtype)) * (rows * comparisons)
    }
}

impl<T: Element> Compute for MergeSplit<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let len = self.out.len();
        let others = self.other.len();
        let width = self.width as usize;
        ensure!(
            len > 0 && len.is_multiple_of(width) && others.is_multiple_of(len / width),
            ShapeMismatch,
            "{len} elements in rows of {width} cannot be merged with {others}"
        );
        check_len("input", self.input.len(), len)?;
        check_len("indices", self.indices.len(), len)?;
        check_len("out_indices", self.out_indices.len(), len)?;
        check_len("other_indices", self.other_indices.len(), others)?;
        let rows = len / width;
        let other_width = others / rows;
        if worker.needs_values() {
            let mut merged = Vec::with_capacity(width + other_width);
            for row in 0..rows {
                let own = (row * width..).take(width).map(|at| (self.input[at], self.indices[at]));
                let other = (row * other_width..)
                    .take(other_width)
                    .map(|at| (self.other[at], self.other_indices[at]));
                merged.clear();
                merged.extend(own.chain(other));
                // The stable sort finds the two runs, and only merges them.
                merged.sort_by_key(|&(element, index)| key(element, index, self.largest));
                let kept = &merged[if self.keeps_last { other_width } else { 0 }..][..width];
                for (place, &(element, index)) in (row * width..).zip(kept) {
                    self.out[place] = element;
                    self.out_indices[place] = index;
                }
            }
        }
        Ok(MergeSplit::cost(worker.target(), T::DTYPE, rows, width))
    }
}
