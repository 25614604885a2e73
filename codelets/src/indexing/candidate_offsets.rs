//! Offsets for the second stage of a slice whose table's rows are split among tiles.

use ipusim_core::{DType, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker};

use super::{NO_ROW, checks::expect_rows};
use crate::dense::sweep::{self, SETUP_SLOTS};

/// The division is a multiplication and a shift; then come a multiplication and two additions.
const WORK: Work = Work::new().setup(SETUP_SLOTS).loads(1).integer_ops(5).stores(1).scalar();

/// Finds each lookup's row among the candidates that every block of the table gave for it.
///
/// The candidates are `[block, lookup]`. A row past the table's end gives an offset past theirs.
#[derive(Codelet)]
#[codelet(multi_worker)]
pub struct CandidateOffsets<'tile> {
    /// The row of the table for each lookup, a group after another.
    rows: Input<'tile, [u32]>,
    /// The row of the candidates for each lookup.
    offsets: Output<'tile, [u32]>,
    /// Rows in the table.
    table_rows: u32,
    /// Rows in each block but the last.
    block_rows: u32,
    /// Lookups in a group.
    lookups: u32,
}

impl Compute for CandidateOffsets<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        expect_rows("offsets", self.offsets.len(), self.rows.len(), 1)?;
        ensure!(
            self.block_rows > 0 && self.lookups > 0,
            OutOfBounds,
            "`block_rows` and `lookups` cannot be 0"
        );
        let mine = sweep::own_words(worker, self.rows.len());
        for at in mine.clone() {
            let row = self.rows[at];
            let offset =
                (row / self.block_rows).saturating_mul(self.lookups).saturating_add(at as u32 % self.lookups);
            self.offsets[at] = if row < self.table_rows { offset } else { NO_ROW };
        }
        Ok(candidate_offsets_cost(worker.target(), mine.len()))
    }
}

/// The cost for a worker of so many lookups.
pub fn candidate_offsets_cost(target: &Target, lookups: usize) -> Cost {
    WORK.cost(target, DType::Uint32, lookups)
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn a_row_in_the_gap_after_a_short_last_block_is_a_miss() {
        let bench =
            Bench::of::<CandidateOffsets>().connect("rows", [0_u32, 9, 4, 10]).output::<u32>("offsets", 4);
        let run = bench.set("table_rows", 10).set("block_rows", 4).set("lookups", 2).run().unwrap();
        assert_eq!(run.values::<u32>("offsets"), [0, 5, 2, NO_ROW]);
    }
}
