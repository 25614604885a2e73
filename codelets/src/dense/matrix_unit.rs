//! The shape and the timing of the matrix unit.
//!
//! The counts are those of PopLibs' assembly for `ConvPartial1x1Out`, as the interpreter runs it. None is fitted.

use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

/// Vectors in a row of `a` that the unit takes at once.
const VECTORS_PER_ROW: usize = 4;
/// Vectors in one load from interleaved memory.
const INTERLEAVED_VECTORS: usize = 2;
/// The supervisor's cycles for each matrix, besides those of its first step.
const MATRIX_CYCLES: u64 = 12;

/// A tile's accumulating matrix product (AMP) unit, for one choice of types.
///
/// The unit holds a small block of `b` as weights, while the workers stream every row of `a` past it: that is
/// one *pass*. A pass costs the same however little of the block is used.
#[derive(Clone, Copy, Debug)]
pub struct MatrixUnit<'target> {
    target: &'target Target,
    /// Rows of `b` that it holds.
    pub depth: usize,
    /// Columns of `b` that it holds.
    pub columns: usize,
    pub(super) row_slots: u64,
    /// Vectors of sums in a row.
    sum_vectors: u64,
    /// Vectors of weights that the supervisor loads in a cycle.
    load_vectors: usize,
    kernel: Kernel,
}

/// The code for one choice of types and of the unit's width.
#[derive(Clone, Copy, Debug)]
struct Kernel {
    /// The supervisor's cycles for the vertex, for each step along `k`, and for each pass.
    entry: u64,
    step: u64,
    pass: u64,
    /// Of the cycles of a pass, those that hide behind the last worker if another ends before it. The second figure is
    /// for the last pass of a step.
    overlap: [u64; 2],
    /// A worker's slots for a pass of one, two and three rows. Three fill the pipeline, and fewer have code of their own.
    short_passes: [u64; 3],
    /// The same for the first pass over some sums, if it can start them as it goes. If not, a loop clears them first.
    starting_passes: Option<[u64; 3]>,
}

impl Kernel {
    /// Halves, with four vectors of sums in a row. Workers keep their state from pass to pass.
    const WIDE_HALVES: Self = Self {
        entry: 126,
        step: 21,
        pass: 27,
        overlap: [18, 13],
        short_passes: [25, 27, 26],
        starting_passes: Some([23, 24, 25]),
    };
    const HALVES: Self = Self {
        entry: 102,
        step: 23,
        pass: 28,
        overlap: [19, 17],
        short_passes: [32; 3],
        starting_passes: None,
    };
    const FLOATS: Self = Self { short_passes: [38, 41, 45], ..Self::HALVES };
    const WIDE_FLOATS: Self = Self { step: 29, short_passes: [43, 49, 51], ..Self::HALVES };
}

impl<'target> MatrixUnit<'target> {
    /// The unit for operands of `dtype` and sums of type `partials`.
    pub fn new(target: &'target Target, dtype: DType, partials: DType) -> Self {
        let (macs, row_slots) = match (dtype, partials) {
            _ if dtype.is_float8() => (target.amp_float8_macs, VECTORS_PER_ROW),
            (DType::Float16, DType::Float16) => (target.amp_half_macs, VECTORS_PER_ROW),
            (DType::Float16, _) => (target.amp_mixed_macs, VECTORS_PER_ROW),
            // A vector of floats goes in over two slots.
            _ => (target.amp_float_macs, 2 * VECTORS_PER_ROW),
        };
        let depth = VECTORS_PER_ROW * target.lanes(dtype);
        let columns = (macs * row_slots / depth).max(1);
        let sum_vectors = columns.div_ceil(target.lanes(partials));
        let kernel = match dtype {
            DType::Float32 if sum_vectors > VECTORS_PER_ROW => Kernel::WIDE_FLOATS,
            DType::Float32 => Kernel::FLOATS,
            // 8-bit floats are taken to have the loops of halves, with twice the terms in a vector.
            _ if sum_vectors >= VECTORS_PER_ROW => Kernel::WIDE_HALVES,
            _ => Kernel::HALVES,
        };
        let row_slots = (depth * columns).div_ceil(macs) as u64;
        let sum_vectors = sum_vectors as u64;
        Self { target, depth, columns, row_slots, sum_vectors, load_vectors: INTERLEAVED_VECTORS, kernel }
    }

    /// The same unit, with weights that need not be in interleaved memory and so load at half the rate.
    pub fn with_narrow_loads(self) -> Self {
        Self { load_vectors: 1, ..self }
    }

    /// The cost of `batch` products of `[m, k]` and `[k, n]`.
    pub fn cost(&self, [batch, m, k, n]: [usize; 4]) -> Cost {
        let steps = k.div_ceil(self.depth);
        let passes_in_a_step = n.div_ceil(self.columns);
        let step = |first: bool| {
            let [pass, last_pass] = self.passes(m, first);
            Cost::supervisor(self.kernel.step) + pass * passes_in_a_step.saturating_sub(1) + last_pass
        };
        let matrix = Cost::supervisor(MATRIX_CYCLES) + step(true) + step(false) * (steps - 1);
        Cost::supervisor(self.kernel.entry) + matrix * batch
    }

    /// Loading a block of weights, and streaming `m` rows past it, for each of the kernel's overlaps. The `first` pass
    /// for each column starts its sums.
    fn passes(&self, m: usize, first: bool) -> [Cost; 2] {
        let workers = self.target.workers;
        // Shares differ by at most a row, and the shorter may be the slower, since it misses the main loop.
        let [fewer, more] = [m / workers, m.div_ceil(workers)]
            .map(|rows| Cost::slots(self.worker_slots(rows as u64, first)).cycles(self.target));
        // Workers start a cycle apart, and those with more rows first.
        let longer = (m % workers) as u64;
        let first_end = more.min(fewer + longer);
        let last_end = (more + longer.saturating_sub(1)).max(fewer + workers as u64 - 1);
        let own = self.kernel.pass + self.load_cycles();
        self.kernel
            .overlap
            .map(|overlap| Cost::supervisor(own + first_end.max(last_end.saturating_sub(overlap))))
    }

    /// The supervisor's cycles to load a block of weights.
    pub fn load_cycles(&self) -> u64 {
        (VECTORS_PER_ROW * self.columns).div_ceil(self.load_vectors) as u64
    }

    fn worker_slots(&self, rows: u64, first: bool) -> u64 {
        // A worker with no rows ends long before the supervisor needs its turn.
        let Some(short) = rows.min(3).checked_sub(1).map(|rows| rows as usize) else { return 0 };
        let streaming = rows.saturating_sub(3) * self.row_slots;
        match self.kernel.starting_passes {
            Some(passes) if first => passes[short] + streaming,
            None if first => 2 + self.sum_vectors * rows + self.kernel.short_passes[short] + streaming,
            _ => self.kernel.short_passes[short] + streaming,
        }
    }
}

#[cfg(test)]
mod tests {
    use DType::{Float16, Float32};

    use super::*;

    /// The expected cycles are those of PopLibs' assembly in the interpreter.
    #[test]
    fn cycles_are_those_of_poplibs() {
        // Matrices, rows, steps along `k`, and passes in a step.
        let shapes = [[1, 1, 1, 1], [1, 13, 2, 2], [2, 23, 1, 1], [1, 12, 3, 1], [1, 60, 2, 2]];
        for (target, dtype, partials, expected) in [
            (Target::mk2(), Float16, Float16, [344, 1019, 642, 847, 1701]),
            (Target::mk2(), Float16, Float32, [328, 955, 610, 799, 1637]),
            (Target::mk2(), Float32, Float32, [504, 1890, 1394, 1371, 3964]),
            (Target::mk1(), Float16, Float16, [380, 1178, 786, 927, 2040]),
            (Target::mk1(), Float32, Float32, [428, 1512, 1086, 1113, 3264]),
        ] {
            let unit = MatrixUnit::new(&target, dtype, partials);
            for ([batch, m, steps, passes], expected) in shapes.into_iter().zip(expected) {
                let cycles = unit.cost([batch, m, steps * unit.depth, passes * unit.columns]).cycles(&target);
                assert!(cycles.abs_diff(expected) <= 2, "{cycles} cycles, against {expected}, on {unit:?}");
            }
        }
    }

    /// So are these.
    #[test]
    fn narrow_loads_add_to_each_pass() {
        let target = Target::mk2();
        let unit = MatrixUnit::new(&target, Float32, Float32).with_narrow_loads();
        for (shape, expected) in [([1, 12, 24, 16], 1467), ([1, 4, 24, 32], 2343)] {
            let cycles = unit.cost(shape).cycles(&target);
            assert!(cycles.abs_diff(expected) <= expected / 100, "{cycles} cycles, against {expected}");
        }
    }
}
