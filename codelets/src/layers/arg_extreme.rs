use ipusim_core::{DType, Element, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::order::{MEETING_SLOTS, rank};
use crate::dense::sweep::check_len;

// The counts of PopLibs' `ReduceMaxClassGather`, which is assembly for floats and C++ for integers.
const SUPERVISOR_CYCLES: u64 = 9;
const ENTRY_SLOTS: u64 = 13;
const ROW_SLOTS: u64 = 17;
const FLOAT_SLOTS: u64 = 3;
const INTEGER_SLOTS: u64 = 6;

/// Finds the greatest or the least element of each row, and its index. A NaN wins either way.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(all))]
pub struct ArgExtreme<'tile, T: Element = f32> {
    /// The rows.
    input: Input<'tile, [T]>,
    /// The index of each element. If it is empty, those of a row count from `first`.
    indices: Input<'tile, [u32]>,
    /// The winner of each row.
    #[codelet(align = 4)]
    out: Output<'tile, [T]>,
    /// Its index.
    out_indices: Output<'tile, [u32]>,
    /// The index of a row's first element.
    first: u32,
    /// Whether the greatest wins, rather than the least.
    largest: bool,
    /// Whether the last of equal elements wins, rather than the first.
    last: bool,
}

impl ArgExtreme<'_> {
    /// The cost for so many `rows` of `width` elements. Workers take whole rows, or share each if that is quicker.
    pub fn cost(target: &Target, dtype: DType, rows: usize, width: usize) -> Cost {
        let each = Cost::slots(if dtype.is_float() { FLOAT_SLOTS } else { INTEGER_SLOTS });
        let row = |len: usize| Cost::slots(ROW_SLOTS) + each * len;
        let apart = row(width) * rows.div_ceil(target.workers);
        let shared =
            (row(width.div_ceil(target.workers)) + Cost::slots(MEETING_SLOTS) + row(target.workers)) * rows;
        let quicker = if shared.cycles(target) < apart.cycles(target) { shared } else { apart };
        Cost::supervisor(SUPERVISOR_CYCLES) + Cost::slots(ENTRY_SLOTS) + quicker
    }
}

impl<T: Element> Compute for ArgExtreme<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let len = self.input.len();
        let rows = self.out.len();
        ensure!(len > 0 && len.is_multiple_of(rows), ShapeMismatch, "{len} elements are not {rows} rows");
        check_len("out_indices", self.out_indices.len(), rows)?;
        if !self.indices.is_empty() {
            check_len("indices", self.indices.len(), len)?;
        }
        let width = len / rows;
        if worker.needs_values() {
            for (row, elements) in self.input.chunks_exact(width).enumerate() {
                let merit = |&column: &usize| {
                    let element = elements[column];
                    let is_upright = self.largest || element.to_f64().is_nan();
                    (
                        if is_upright { rank(element) } else { !rank(element) },
                        if self.last { column } else { !column },
                    )
                };
                let column = (0..width).max_by_key(merit).expect("a row has elements");
                self.out[row] = elements[column];
                let given = self.indices.get(row * width + column).copied();
                self.out_indices[row] = given.unwrap_or(self.first.wrapping_add(column as u32));
            }
        }
        Ok(ArgExtreme::cost(worker.target(), T::DTYPE, rows, width))
    }
}
