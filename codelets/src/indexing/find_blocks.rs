//! The first step towards the second stage of a slice, as PopLibs takes it.

use ipusim_core::{Result, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::checks::expect_rows;
use crate::dense::sweep;

/// PopLibs' estimator gives these to a vertex that applies a number to integers, and to each of its elements.
const SETUP_SLOTS: u64 = 20;
const ELEMENT_SLOTS: u64 = 6;

// A tile has no instruction to divide integers. These count the operations of the routine that the compiler calls
// (graphcore/llvm-project-fork, `udivsi3_impl.h`), which takes a trip of its loop for each bit of the quotient.
const CALL_SLOTS: u64 = 9;
const LOOP_SETUP_SLOTS: u64 = 9;
const BIT_SLOTS: u64 = 12;

/// Finds the block of a table that holds each row. A row past the table's end gets the number of blocks.
#[derive(Codelet)]
#[codelet(multi_worker)]
pub struct FindBlocks<'tile> {
    /// The row of the table for each lookup.
    rows: Input<'tile, [u32]>,
    /// The block for each lookup.
    blocks: Output<'tile, [u32]>,
    /// Rows in the table.
    table_rows: u32,
    /// Rows in each block but the last.
    block_rows: u32,
}

impl FindBlocks<'_> {
    /// The cost for a worker of so many `lookups` of one `row`.
    pub fn cost(row: u32, block_rows: u32, lookups: usize) -> Cost {
        Cost::slots(SETUP_SLOTS) + Cost::slots(division_slots(row, block_rows)) * lookups
    }
}

impl Compute for FindBlocks<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        expect_rows("blocks", self.blocks.len(), self.rows.len(), 1)?;
        ensure!(self.block_rows > 0, OutOfBounds, "`block_rows` cannot be 0");
        let none = self.table_rows.div_ceil(self.block_rows);
        let mut slots = SETUP_SLOTS;
        for at in sweep::own_words(worker, self.rows.len()) {
            let row = self.rows[at];
            self.blocks[at] = if row < self.table_rows { row / self.block_rows } else { none };
            slots += division_slots(row, self.block_rows);
        }
        Ok(Cost::slots(slots))
    }
}

/// The slots for one element. PopLibs turns a division by a power of two into a shift.
fn division_slots(dividend: u32, divisor: u32) -> u64 {
    if divisor.is_power_of_two() {
        return ELEMENT_SLOTS;
    }
    let further_bits = divisor.leading_zeros().checked_sub(dividend.leading_zeros());
    let in_loop = further_bits.map_or(0, |bits| LOOP_SETUP_SLOTS + BIT_SLOTS * u64::from(bits + 1));
    ELEMENT_SLOTS + CALL_SLOTS + in_loop
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    fn bench(rows: [u32; 6], block_rows: u32) -> Bench {
        let bench = Bench::of::<FindBlocks>().connect("rows", rows).output::<u32>("blocks", 6);
        bench.set("table_rows", 100).set("block_rows", block_rows)
    }

    #[test]
    fn a_row_in_the_gap_after_a_short_last_block_is_in_none() {
        let run = bench([0, 29, 30, 99, 100, u32::MAX], 30).run().unwrap();
        assert_eq!(run.values::<u32>("blocks"), [0, 0, 1, 3, 4, 4]);
    }

    #[test]
    fn a_division_takes_longer_for_each_bit_unless_it_is_a_shift() {
        let rows = [0, 3, 4, 8, 16, 99];
        assert_eq!(bench(rows, 4).run().unwrap().worker_cycles(), [6 * 26; 6]);
        assert_eq!(bench(rows, 5).run().unwrap().worker_cycles(), [35, 35, 56, 68, 80, 104].map(|it| 6 * it));
    }
}
