//! What the four dynamic slice codelets share: a window of rows that wraps, and what copying it costs.

use std::ops::Range;

use ipusim_core::{DType, Element, Result, Target, ensure};
use ipusim_sim::codelet::{Cost, Worker};

use super::checks::expect_rows;
use super::copy_cycles::RowCopy;

/// Set in `num_base_elements`, it makes a window whose offset is past the end start at row 0.
pub const REMAP_BAD_START: u32 = 1 << 31;

// The counts are those of PopLibs' assembly, as the interpreter runs it.
const LIST_SETUP_SLOTS: u64 = 27;
const REGION_SLOTS: u64 = 11;
const LIST_ROW_SLOTS: usize = 20;
/// To find that the offset is past the end.
const LIST_REFUSAL_SLOTS: u64 = 10;

/// Whether a window is read or written. Writing takes a slot more to set up.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Slice = 0,
    Update = 1,
}

/// Sub row `k` pairs with base row `(start + k) % base_rows`.
pub struct Window {
    /// `None` if nothing is to be copied.
    start: Option<usize>,
    base_rows: usize,
    sub_rows: usize,
}

impl Window {
    pub fn new(offset: u32, num_base_elements: u32, sub_rows: usize) -> Self {
        let base_rows = num_base_elements & !REMAP_BAD_START;
        let remaps = num_base_elements & REMAP_BAD_START != 0 && base_rows > 0;
        let start = if offset < base_rows { Some(offset as usize) } else { remaps.then_some(0) };
        Self { start, base_rows: base_rows as usize, sub_rows }
    }

    /// Calls `copy(base, sub)` with each run of elements of flat tensors of these lengths.
    pub fn copy_flat(
        &self,
        (base_len, sub_len): (usize, usize),
        width: usize,
        mut copy: impl FnMut(Range<usize>, Range<usize>),
    ) -> Result<()> {
        expect_rows("base_t", base_len, self.base_rows, width)?;
        expect_rows("sub_t", sub_len, self.sub_rows, width)?;
        let Some(start) = self.start else { return Ok(()) };
        let mut from = start * width;
        let mut done = 0;
        while done < sub_len {
            let count = (base_len - from).min(sub_len - done);
            copy(from..from + count, done..done + count);
            (from, done) = (0, done + count);
        }
        Ok(())
    }

    /// The cost of [`Window::copy_flat`], with the columns shared among the workers.
    pub fn flat_cost(&self, target: &Target, direction: Direction, dtype: DType, width: usize) -> Cost {
        let copy = RowCopy::new(dtype.size(), width);
        let rows = self.start.into_iter().flat_map(|start| {
            (0..self.sub_rows).map(move |row| [(start + row) % self.base_rows, row].map(|row| row * width))
        });
        let slots = rows.map(|[base, sub]| match direction {
            Direction::Slice => copy.between(base, sub).shared_slots(target),
            Direction::Update => copy.between(sub, base).shared_slots(target) + 2,
        });
        Cost::slots((flat_setup_slots(dtype) + direction as usize + slots.sum::<usize>()) as u64)
    }

    /// Calls `copy(base, sub)` with each pair of entries in lists of these lengths, and returns the cost.
    /// `copy` returns what its row cost.
    pub fn copy_lists(
        &self,
        (base_len, sub_len): (usize, usize),
        regions: usize,
        mut copy: impl FnMut(usize, usize) -> Result<Cost>,
    ) -> Result<Cost> {
        for (field, len, rows) in [("base_t", base_len, self.base_rows), ("sub_t", sub_len, self.sub_rows)] {
            let fits = len == regions * rows;
            ensure!(
                fits,
                OutOfBounds,
                "`{field}` lists {len} rows, not {rows} for each of {regions} regions"
            );
        }
        let Some(start) = self.start else { return Ok(Cost::slots(LIST_REFUSAL_SLOTS)) };
        let mut cost = Cost::slots(LIST_SETUP_SLOTS);
        for region in 0..regions {
            cost += Cost::slots(REGION_SLOTS);
            for row in 0..self.sub_rows {
                let base_row = (start + row) % self.base_rows;
                cost += copy(region * self.base_rows + base_row, region * self.sub_rows + row)?;
                cost += Cost::slots((base_row + 1 == self.base_rows).into());
            }
        }
        Ok(cost)
    }
}

/// What the `1D` codelets take to copy so many `rows` of `width` that start on whole vectors.
pub fn flat_window_cost(target: &Target, dtype: DType, rows: usize, width: usize) -> Cost {
    let row = RowCopy::new(dtype.size(), width).shared_slots(target);
    Cost::slots((flat_setup_slots(dtype) + rows * row) as u64)
}

fn flat_setup_slots(dtype: DType) -> usize {
    match dtype.size() {
        1 => 71,
        2 => 38,
        _ => 40,
    }
}

/// Copies one row of a list, and returns the cost.
pub fn copy_row<T: Element>(
    worker: Worker,
    direction: Direction,
    source: &[T],
    destination: &mut [T],
) -> Result<Cost> {
    let width = source.len();
    let room = destination.len();
    ensure!(width == room, OutOfBounds, "a row of {width} elements is paired with one of {room}");
    if worker.needs_values() {
        destination.copy_from_slice(source);
    }
    let copy = RowCopy::new(T::DTYPE.size(), width).slots(worker.target());
    Ok(Cost::slots((LIST_ROW_SLOTS + direction as usize + copy) as u64))
}
