//! What a reduction costs on one tile.
//!
//! PopLibs has a vertex for each kind of reduction, and a block is priced as the one that it would choose. The counts
//! for `ContinuousReduce` and `ReduceAdd` are those of their assembly, as the interpreter runs it, and the others are
//! their estimators' (`lib/popops/reduction/CycleEstimationFunctions.cpp`). All are for results of the terms' type, in
//! whole vectors. None is fitted.

use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use super::ReduceOp;

/// PopLibs gathers the terms of a sum into one input while they take less than this share of a tile.
const SINGLE_INPUT_SHARE: usize = 16;

/// The loops of one of PopLibs' vertices. A *strand* is the results that the inner loop makes side by side.
struct Loops {
    entry: Cost,
    results_in_a_strand: usize,
    strand_slots: u64,
    terms_in_a_step: usize,
    step_slots: u64,
}

/// The cost of reducing the middle dimension of a block of `[outer, terms, inner]`.
pub fn cost(target: &Target, op: ReduceOp, dtype: DType, shape: [usize; 3]) -> Cost {
    let [outer, terms, inner] = shape;
    let loops = Loops::choose(target, op, dtype, shape);
    let strands = outer * inner.div_ceil(loops.results_in_a_strand);
    let apart = loops.run(strands.div_ceil(target.workers), terms);
    // With few results, each worker takes some of the terms of them all, and a second stage joins their parts.
    let shared = loops.run(strands, terms.div_ceil(target.workers))
        + loops.run(strands.div_ceil(target.workers), target.workers);
    if shared.cycles(target) < apart.cycles(target) { shared } else { apart }
}

impl Loops {
    fn choose(target: &Target, op: ReduceOp, dtype: DType, [outer, terms, inner]: [usize; 3]) -> Self {
        let lanes = target.lanes(dtype);
        let half = dtype == DType::Float16;
        let worker = |entry, results_in_a_strand, strand_slots, step_slots| Self {
            entry: Cost::slots(entry),
            results_in_a_strand,
            strand_slots,
            terms_in_a_step: 1,
            step_slots,
        };
        match op {
            // Logical reductions are compiled C++.
            _ if dtype == DType::Bool => worker(31, 1, 30, 25),
            // `ContinuousReduce` takes a vector of a row's terms in each slot.
            ReduceOp::Add | ReduceOp::Max | ReduceOp::Min if inner == 1 => {
                let row_slots = match (op, half) {
                    (ReduceOp::Add, false) => 12,
                    (_, false) => 11,
                    (ReduceOp::Add, true) => 20,
                    (_, true) => 21,
                };
                Self {
                    terms_in_a_step: if dtype.is_float() { lanes } else { 1 },
                    ..worker(6, 1, row_slots, 1)
                }
            }
            // `ReduceAdd` fills the accumulators with two loads, and a third for a pointer unless it has a single
            // input.
            ReduceOp::Add if dtype.is_float() => {
                let bytes = outer * (terms - 1) * inner * dtype.size();
                let single = inner.is_multiple_of(2 * lanes)
                    && bytes.next_multiple_of(target.element_bytes) < target.tile_bytes / SINGLE_INPUT_SHARE;
                let pointer = u64::from(!single);
                worker(20 - pointer, 2 * lanes, 6 + pointer + u64::from(half), 2 + pointer)
            }
            // The strided vertex.
            ReduceOp::Max | ReduceOp::Min if dtype.is_float() => {
                worker(16, lanes, if half { 13 } else { 9 }, 1)
            }
            // The general vertex checks the alignment of every load. Its sums of integers are scalar.
            ReduceOp::Add => worker(57, 1, 19, 8),
            _ => worker(59, lanes, 14 + 2 * lanes.min(inner) as u64, 6),
        }
    }

    /// One worker's cost for so many `strands` of so many `terms`.
    fn run(&self, strands: usize, terms: usize) -> Cost {
        let strand = Cost::slots(self.step_slots) * terms.div_ceil(self.terms_in_a_step);
        self.entry + (Cost::slots(self.strand_slots) + strand) * strands
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles(op: ReduceOp, dtype: DType, shape: [usize; 3]) -> u64 {
        cost(&Target::mk2(), op, dtype, shape).cycles(&Target::mk2())
    }

    /// The expected cycles are those of PopLibs' assembly for `ReduceAdd` in the interpreter.
    #[test]
    fn sums_of_columns_cost_what_poplibs_takes() {
        assert_eq!(cycles(ReduceOp::Add, DType::Float32, [1, 9, 240]), 1560);
        assert_eq!(cycles(ReduceOp::Add, DType::Float16, [1, 9, 480]), 1620);
        assert_eq!(cycles(ReduceOp::Add, DType::Float16, [1, 5, 56]), 324);
        // A last strand that is short rules out the single input.
        assert_eq!(cycles(ReduceOp::Add, DType::Float32, [1, 9, 239]), 2154);
    }

    /// The expected slots are those of `ContinuousReduce`, for a worker's four rows.
    #[test]
    fn rows_cost_what_poplibs_takes() {
        assert_eq!(cycles(ReduceOp::Add, DType::Float32, [24, 64, 1]), 6 * 182);
        assert_eq!(cycles(ReduceOp::Max, DType::Float32, [24, 16, 1]), 6 * 82);
        assert!(cycles(ReduceOp::Add, DType::Float16, [24, 400, 1]).abs_diff(6 * 488) <= 12);
        assert!(cycles(ReduceOp::Max, DType::Float16, [24, 400, 1]).abs_diff(6 * 492) <= 12);
    }

    #[test]
    fn workers_share_a_lone_row() {
        assert_eq!(cycles(ReduceOp::Add, DType::Float32, [1, 1200, 1]), 6 * (2 * (6 + 12) + 100 + 3));
    }
}
