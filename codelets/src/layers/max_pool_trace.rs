use ipusim_core::{Element, Result, Target};
use ipusim_sim::{
    choices,
    codelet::{Codelet, Compute, Cost, Input, Output, Worker},
};

use super::{
    order::rank,
    windows::{self, Windows, windows},
};
use crate::dense::{ReduceOp, sweep::check_len};

/// Three loads, a comparison, a branch and two stores, an element at a time. An estimate.
const SLOTS: u64 = 7;

choices! {
    /// What is noted of the taps that have a window's maximum.
    pub enum Traced {
        /// Where the first is.
        Index = "index",
        /// How many they are.
        Ties = "ties",
    }
}

/// Finds the maximum of each window along the middle dimension of `[outer, length, inner]`, and where it came from.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(numbers))]
pub struct MaxPoolTrace<'tile, T: Element = f32> {
    /// The block.
    input: Input<'tile, [T]>,
    /// What was noted of each element when another dimension was pooled. It is empty if none was.
    notes: Input<'tile, [u32]>,
    /// The maxima, of shape `[outer, count, inner]`.
    #[codelet(align = 4)]
    out: Output<'tile, [T]>,
    /// What is noted of each. It is 0 for a window with no taps.
    out_notes: Output<'tile, [u32]>,
    /// What to note.
    traced: Traced,
    /// What the block's first entry adds to an index.
    first_index: u32,
    /// What each later entry adds to that.
    index_step: u32,
    /// Taps in a window.
    kernel: u32,
    /// Entries from one window to the next.
    stride: u32,
    /// Entries from one tap to the next.
    dilation: u32,
    /// The entry at the first tap of the first window. Taps outside the block are left out.
    first: i32,
    /// Entries in the middle dimension of the block.
    length: u32,
    /// The number of windows.
    count: u32,
    /// The extent of the last dimension.
    inner: u32,
}

impl MaxPoolTrace<'_> {
    /// The cost of results of this shape, from windows of so many `taps`.
    pub fn cost(target: &Target, pooled: [usize; 3], taps: usize) -> Cost {
        windows::cost(target, pooled, taps, 1, SLOTS)
    }
}

impl<T: Element> Compute for MaxPoolTrace<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let windows = windows!(self);
        let Windows { length, count, inner, .. } = windows;
        let outer = windows.outer(self.input.len(), self.out.len())?;
        check_len("out_notes", self.out_notes.len(), self.out.len())?;
        if !self.notes.is_empty() {
            check_len("notes", self.notes.len(), self.input.len())?;
        }
        if worker.needs_values() {
            for result in 0..self.out.len() {
                let taps = || {
                    windows
                        .taps(result / inner)
                        .map(|(entry, row)| (entry as u32, row.start + result % inner))
                };
                let greatest = taps().map(|(_, at)| self.input[at]).max_by_key(|&value| rank(value));
                let mut winners = taps().filter(|&(_, at)| Some(rank(self.input[at])) == greatest.map(rank));
                self.out[result] = greatest.unwrap_or(ReduceOp::Max.identity());
                let note = |at: usize, otherwise: u32| self.notes.get(at).copied().unwrap_or(otherwise);
                self.out_notes[result] = match self.traced {
                    Traced::Ties => winners.map(|(_, at)| note(at, 1)).fold(0, u32::wrapping_add),
                    Traced::Index => winners.next().map_or(0, |(entry, at)| {
                        entry
                            .wrapping_mul(self.index_step)
                            .wrapping_add(self.first_index)
                            .wrapping_add(note(at, 0))
                    }),
                };
            }
        }
        Ok(MaxPoolTrace::cost(worker.target(), [outer, count, inner], length.min(self.kernel as usize)))
    }
}
