//! Turns a list of sequences into row lookups, for a source too long for `SequenceSlice`'s one tile.

use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{NO_ROW, checks::expect_rows};
use crate::dense::sweep::{self, SETUP_SLOTS};

/// To load an entry and cut it to the worker's rows.
const ENTRY_SLOTS: u64 = 10;
const ROW_SLOTS: u64 = 2;

/// Finds the source row that a list of sequences copies to each destination row.
#[derive(Codelet)]
#[codelet(multi_worker)]
pub struct SequenceRows<'tile> {
    /// The first source row of each entry.
    src_offset_t: Input<'tile, [u32]>,
    /// The first destination row of each entry.
    dst_offset_t: Input<'tile, [u32]>,
    /// The rows in each entry.
    n_elements_t: Input<'tile, [u32]>,
    /// The source row for each of a run of destination rows, or 2³² − 1 if there is none.
    offsets: Output<'tile, [u32]>,
    /// The destination row at which that run starts.
    dst_first: u32,
    /// Rows in the source.
    num_src_elements: u32,
}

impl Compute for SequenceRows<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let entries = self.n_elements_t.len();
        expect_rows("src_offset_t", self.src_offset_t.len(), entries, 1)?;
        expect_rows("dst_offset_t", self.dst_offset_t.len(), entries, 1)?;
        let mine = sweep::own_words(worker, self.offsets.len());
        let first = self.dst_first as usize;
        self.offsets[mine.clone()].fill(NO_ROW);
        let mut stored = mine.len();
        for entry in 0..entries {
            let from = self.src_offset_t[entry];
            let to = self.dst_offset_t[entry] as usize;
            let len = self.n_elements_t[entry].min(self.num_src_elements.saturating_sub(from)) as usize;
            for row in to.max(first + mine.start)..(to + len).min(first + mine.end) {
                self.offsets[row - first] = from + (row - to) as u32;
                stored += 1;
            }
        }
        Ok(Cost::slots(SETUP_SLOTS) + Cost::slots(ENTRY_SLOTS) * entries + Cost::slots(ROW_SLOTS) * stored)
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn rows_outside_every_sequence_or_the_source_have_none() {
        let bench =
            Bench::of::<SequenceRows>().connect("n_elements_t", [3_u32, 9]).output::<u32>("offsets", 6);
        let bench = bench.connect("src_offset_t", [0_u32, 18]).connect("dst_offset_t", [9_u32, 13]);
        let run = bench.set("dst_first", 10).set("num_src_elements", 20).run().unwrap();
        assert_eq!(run.values::<u32>("offsets"), [1, 2, NO_ROW, 18, 19, NO_ROW]);
    }
}
