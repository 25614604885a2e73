//! The timing of a product as dot products, which PopLibs calls the horizontal multiply-accumulate (HMAC).
//!
//! The counts are those of PopLibs' assembly for `ConvPartialHorizontalMac`, and for its `1x1` form where halves have
//! float sums, as the interpreter runs it. None is fitted.

use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

/// Of the supervisor's cycles for a pass, those that hide behind the workers if one of them is idle.
const OVERLAP_CYCLES: u64 = 17;

/// The workers' loops of dot products, for one choice of types.
///
/// In a *pass*, the workers share out the rows of one operand, and multiply each by a column or two of the other.
#[derive(Clone, Copy, Debug)]
pub struct DotProducts<'target> {
    target: &'target Target,
    /// Columns in a pass. Half sums are made in pairs, to fill a word.
    pub columns: usize,
    lanes: usize,
    /// Cycles for the vertex, for each matrix, and for each pass.
    entry: u64,
    matrix: u64,
    pass: u64,
    /// Slots for a row besides its loop: if it is whole vectors, and if it is not.
    row_slots: [usize; 2],
    /// The bytes of a row's sums that are cleared beforehand.
    cleared_bytes: usize,
}

impl<'target> DotProducts<'target> {
    /// The loops for operands of `dtype` and sums of type `partials`.
    pub fn new(target: &'target Target, dtype: DType, partials: DType) -> Self {
        let floats = Self {
            target,
            columns: 1,
            lanes: target.lanes(dtype),
            entry: 117,
            matrix: 36,
            pass: 279,
            row_slots: [13, 12],
            cleared_bytes: 4,
        };
        match (dtype, partials) {
            (DType::Float16, DType::Float16) => {
                Self { columns: 2, entry: 162, pass: 220, row_slots: [13, 16], ..floats }
            }
            (DType::Float16, _) => {
                Self { entry: 158, matrix: 11, pass: 94, row_slots: [6, 14], cleared_bytes: 0, ..floats }
            }
            _ => floats,
        }
    }

    /// The cost of `batch` products of `[m, k]` and `[k, n]`.
    pub fn cost(&self, [batch, m, k, n]: [usize; 4]) -> Cost {
        let workers = self.target.workers;
        // One slot loads a vector of each operand. Anything narrower takes a slot for each.
        let row = match k.is_multiple_of(self.lanes) {
            true => self.row_slots[0] + self.columns * k / self.lanes,
            false => self.row_slots[1] + self.columns * 2 * k.div_ceil(self.lanes.div_ceil(2)),
        };
        let clearing = (m * self.cleared_bytes / self.target.vector_bytes) as u64;
        let own = self.pass + clearing - if m < workers { OVERLAP_CYCLES } else { 0 };
        let pass = Cost::supervisor(own) + Cost::slots(row as u64) * m.div_ceil(workers);
        let matrix = Cost::supervisor(self.matrix) + pass * n.div_ceil(self.columns);
        Cost::supervisor(self.entry) + matrix * batch
    }
}

#[cfg(test)]
mod tests {
    use DType::{Float16, Float32};

    use super::*;

    /// The expected cycles are those of PopLibs' assembly in the interpreter.
    #[test]
    fn cycles_are_those_of_poplibs() {
        let target = Target::mk2();
        // Matrices, rows, terms and passes.
        let shapes = [[1, 12, 8, 1], [1, 4, 8, 5], [1, 60, 72, 5], [2, 6, 8, 5], [1, 60, 70, 1]];
        for (dtype, partials, expected) in [
            (Float32, Float32, [642, 1990, 16_398, 4029, 3342]),
            (Float16, Float16, [628, 1735, 16_148, 3484, 9809]),
            (Float16, Float32, [359, 838, 7839, 1600, 5330]),
        ] {
            let loops = DotProducts::new(&target, dtype, partials);
            for ([batch, m, k, passes], expected) in shapes.into_iter().zip(expected) {
                let cycles = loops.cost([batch, m, k, passes * loops.columns]).cycles(&target);
                assert!(cycles.abs_diff(expected) <= 45, "{cycles} cycles, against {expected}, on {loops:?}");
            }
        }
    }
}
