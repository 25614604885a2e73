//! Copies runs of rows whose places and lengths are data.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::checks::expect_rows;

// The counts are those of PopLibs' cycle estimator.
const IDLE_CYCLES: u64 = 40;
const SETUP_CYCLES: u64 = 60;
const ENTRY_CYCLES: u64 = 60;
const WORD_SLOTS: u64 = 2;

/// For each entry, copies `n_elements_t` rows from `src_offset_t` on to `dst_offset_t` on. Rows that are
/// outside either block are left out.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(src_offset_t, dst_offset_t, n_elements_t), types(all))]
pub struct SequenceSlice<'tile, T: Element = f32> {
    /// A block of the source's rows.
    #[codelet(align = 4)]
    src_t: Input<'tile, [T]>,
    /// A block of the destination's rows.
    #[codelet(align = 4)]
    dst_t: InOut<'tile, [T]>,
    /// The first source row of each entry.
    src_offset_t: Input<'tile, [u32]>,
    /// The first destination row of each entry.
    dst_offset_t: Input<'tile, [u32]>,
    /// The rows in each entry.
    n_elements_t: Input<'tile, [u32]>,
    /// The source's number for the first row of `src_t`.
    src_first: u32,
    /// The destination's number for the first row of `dst_t`.
    dst_first: u32,
    /// Rows in `src_t`.
    num_src_elements: u32,
    /// Rows in `dst_t`.
    num_dst_elements: u32,
    /// Elements in a row.
    region_size: u32,
}

impl<T: Element> Compute for SequenceSlice<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let entries = self.n_elements_t.len();
        let width = self.region_size as usize;
        expect_rows("src_t", self.src_t.len(), self.num_src_elements as usize, width)?;
        expect_rows("dst_t", self.dst_t.len(), self.num_dst_elements as usize, width)?;
        expect_rows("src_offset_t", self.src_offset_t.len(), entries, 1)?;
        expect_rows("dst_offset_t", self.dst_offset_t.len(), entries, 1)?;
        if entries == 0 {
            return Ok(Cost::supervisor(IDLE_CYCLES));
        }

        // Entries go to the workers a round at a time. Rows that split a word would let two of them store to
        // it at once, so then a round has one entry.
        let word = worker.target().atomic_store_bytes;
        let round_len = if (width * size_of::<T>()).is_multiple_of(word) { worker.count() } else { 1 };
        let mut cost = Cost::supervisor(SETUP_CYCLES) + Cost::supervisor(ENTRY_CYCLES) * entries;
        for round in (0..entries).step_by(round_len) {
            let copied = (round..entries.min(round + round_len)).map(|entry| self.copy(worker, entry, width));
            cost += Cost::slots(WORD_SLOTS) * (copied.fold(0, usize::max) * size_of::<T>()).div_ceil(word);
        }
        Ok(cost)
    }
}

impl<T: Element> SequenceSlice<'_, T> {
    /// Copies one entry, and returns how many elements that was.
    fn copy(&mut self, worker: Worker, entry: usize, width: usize) -> usize {
        let from = i64::from(self.src_offset_t[entry]) - i64::from(self.src_first);
        let to = i64::from(self.dst_offset_t[entry]) - i64::from(self.dst_first);
        let begin = 0.max(-from).max(-to);
        let room = (i64::from(self.num_src_elements) - from).min(i64::from(self.num_dst_elements) - to);
        let rows = room.min(self.n_elements_t[entry].into()) - begin;
        if rows <= 0 {
            return 0;
        }
        let [from, to, len] = [from + begin, to + begin, rows].map(|rows| rows as usize * width);
        if worker.needs_values() {
            self.dst_t[to..to + len].copy_from_slice(&self.src_t[from..from + len]);
        }
        len
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    fn bench(lengths: [u32; 3], sources: [u32; 3], destinations: [u32; 3]) -> Bench {
        Bench::of::<SequenceSlice>()
            .connect("src_t", [1_i16, 2, 3, 4, 5, 6])
            .connect("dst_t", [0_i16; 6])
            .connect("n_elements_t", lengths)
            .connect("src_offset_t", sources)
            .connect("dst_offset_t", destinations)
            .set("src_first", 0)
            .set("dst_first", 0)
            .set("num_src_elements", 6)
            .set("num_dst_elements", 6)
            .set("region_size", 1)
    }

    #[test]
    fn entries_after_an_empty_one_are_copied() {
        let run = bench([3, 0, 2], [3, 0, 0], [0, 5, 3]).run().unwrap();
        assert_eq!(run.assert_close("dst_t", [4, 5, 6, 1, 2, 0]).cycles(), 60 + 3 * 60 + 6 * 2 * (2 + 1));
    }

    #[test]
    fn entries_are_cut_to_both_blocks() {
        let run = bench([u32::MAX, 2, 4], [5, 7, 0], [12, 13, 8]).set("dst_first", 10).run().unwrap();
        run.assert_close("dst_t", [3, 4, 6, 0, 0, 0]);
    }
}
