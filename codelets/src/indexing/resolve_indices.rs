//! Turns a program's indices into offsets that the slicing codelets can trust.

use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker};

use super::{NO_ROW, OutOfRange, checks::expect_rows, out_of_range::Starts};
use crate::dense::sweep::{self, SETUP_SLOTS};

/// A comparison and a conditional move, and as much again for a negative index.
const WORK: Work = Work::new().setup(SETUP_SLOTS).loads(1).integer_ops(2).stores(1).scalar();
const FROM_END_OPS: u64 = 2;

/// Checks indices of any integer type against `extent`, and writes them as unsigned offsets.
#[derive(Codelet)]
#[codelet(multi_worker, types(integers))]
pub struct ResolveIndices<'tile, I: Element = i32> {
    /// The indices.
    indices: Input<'tile, [I]>,
    /// The row for each index. One that is skipped gets 2³² − 1.
    offsets: Output<'tile, [u32]>,
    /// Rows to choose from.
    extent: u32,
    /// Rows taken from each index on. It matters only to clamping.
    window: u32,
    /// Whether negative indices count from the end.
    from_end: bool,
    /// What becomes of a bad index.
    out_of_range: OutOfRange,
    /// The position that a fault gives for the first index.
    first_position: u32,
}

impl<I: Element> Compute for ResolveIndices<'_, I> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        expect_rows("offsets", self.offsets.len(), self.indices.len(), 1)?;
        let starts =
            Starts { extent: self.extent, window: self.window, wraps: true, from_end: self.from_end };
        let mine = sweep::own_words(worker, self.indices.len());
        for at in mine.clone() {
            let index = self.indices[at].to_f64() as i64;
            let start = starts.resolve(index, self.out_of_range);
            if start.is_none() && self.out_of_range == OutOfRange::Error {
                return Err(
                    starts.fault(index, format_args!("position {}", self.first_position as usize + at))
                );
            }
            self.offsets[at] = start.unwrap_or(NO_ROW);
        }
        Ok(worker.cost::<u32>(WORK.integer_ops(if self.from_end { FROM_END_OPS } else { 0 }), mine.len()))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    fn bench(policy: OutOfRange) -> Bench {
        let bench =
            Bench::of::<ResolveIndices>().connect("indices", [4_i8, -1, 5, -6]).output::<u32>("offsets", 4);
        let bench = bench.set("extent", 5).set("window", 2).set("first_position", 100);
        bench.set("from_end", true).set("out_of_range", policy)
    }

    #[test]
    fn each_policy_has_its_own_answer() {
        let offsets = |bench: Bench| bench.run().unwrap().values::<u32>("offsets").to_vec();
        assert_eq!(offsets(bench(OutOfRange::Skip)), [4, 4, NO_ROW, NO_ROW]);
        assert_eq!(offsets(bench(OutOfRange::Remap).set("from_end", false)), [4, 0, 0, 0]);
        assert_eq!(offsets(bench(OutOfRange::Clamp)), [3, 3, 3, 0]);
        let error = bench(OutOfRange::Error).run().unwrap_err();
        assert!(error.message().ends_with("index 5 at position 102 is outside -5..=4"), "{error}");
    }
}
