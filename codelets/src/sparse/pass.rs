//! The four passes over single elements, and what each costs. Codelets, the planner and the sharing of a bucket among workers all ask here.
//!
//! The counts are those of PopLibs' assembly (`lib/popsparse/codelets/asm`), as the interpreter runs it. A vertex applies
//! them to the rows that each worker really walks.

use ipusim_core::DType;
use ipusim_sim::codelet::Cost;

use super::search::Search;

/// One of the four matrix codelets, as a planner sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// `R·S`.
    Forward,
    /// `Rᵀ·dQ`, from meta-info that lists the transpose.
    GradA,
    /// `Rᵀ·dQ`, from the forward meta-info.
    Transpose,
    /// `dQ·Sᵀ` at the non-zeros.
    GradW,
}

/// The slots of a worker's loop over rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowLoop {
    start: u64,
    row: u64,
    value: u64,
}

impl RowLoop {
    /// The slots for one worker to handle `values` non-zeros in `rows` rows.
    #[inline]
    pub fn slots(self, rows: usize, values: usize) -> u64 {
        self.start + self.row * rows as u64 + self.value * values as u64
    }

    /// The same loop with a part that runs so many `times` in each row.
    fn with(self, times: u64, row: u64, value: u64) -> Self {
        Self { row: self.row + times * row, value: self.value + times * value, ..self }
    }

    /// The same loop with a tail for leftover elements of the batch, if there are any.
    fn with_tail(self, leftover: u64, row: u64, value: u64) -> Self {
        self.with(leftover.min(1), row, value)
    }

    /// The forward and GradA kernels sweep a row once for each four floats of the batch, and then for two and for one.
    fn with_float_sweeps(self, z: u64, sweep: u64, tail: u64) -> Self {
        self.with(z / 4, sweep, 3).with_tail(z & 3, 4, 0).with_tail(z & 2, tail, 2).with_tail(z & 1, tail, 2)
    }

    /// The same for each eight halves, then for four, and then for each that is left.
    fn with_half_sweeps(self, z: u64, [eight, four, one]: [u64; 3]) -> Self {
        let vectors = self.with(z / 8, eight, 3).with_tail(z & 7, 4, 0).with_tail(z & 4, four, 2);
        vectors.with_tail(z & 3, 1, 0).with(z & 3, one, 2)
    }
}

impl Pass {
    /// The loop of a worker that has `width` elements of the batch.
    #[inline]
    pub fn row_loop(self, dtype: DType, width: usize) -> RowLoop {
        let row_loop = match self {
            Self::Forward => forward_loop,
            Self::GradA => grad_a_loop,
            Self::Transpose => transpose_loop,
            Self::GradW => grad_w_loop,
        };
        row_loop(dtype, width as u64)
    }

    /// The supervisor's cost to enter the vertex and clear so many `floats`.
    pub fn entry_cost(self, floats: usize) -> Cost {
        self.search().entry_cost(floats)
    }

    /// The supervisor's cost for a bucket that has only the wanted subgroup.
    pub fn bucket_cost(self) -> Cost {
        self.search().bucket_cost()
    }

    pub(super) fn search(self) -> Search {
        match self {
            Self::Forward | Self::GradA => Search { entry: 59, bucket: 28, hit: 33, miss: 30, overlap: 14 },
            Self::Transpose => Search { entry: 59, bucket: 25, hit: 45, miss: 27, overlap: 0 },
            Self::GradW => Search { entry: 49, bucket: 22, hit: 37, miss: 28, overlap: u64::MAX },
        }
    }
}

fn forward_loop(dtype: DType, z: u64) -> RowLoop {
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 28, row: 15, value: 3 },
        (DType::Float16, 4) => RowLoop { start: 30, row: 11, value: 2 },
        (DType::Float16, _) => RowLoop { start: 33, row: 13, value: 0 }.with_half_sweeps(z, [17, 11, 10]),
        (_, 4) => RowLoop { start: 25, row: 13, value: 3 },
        (_, 2) => RowLoop { start: 27, row: 11, value: 2 },
        _ => RowLoop { start: 33, row: 13, value: 0 }.with_float_sweeps(z, 12, 8),
    }
}

fn grad_a_loop(dtype: DType, z: u64) -> RowLoop {
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 27, row: 15, value: 3 },
        (DType::Float16, 4) => RowLoop { start: 29, row: 11, value: 2 },
        (DType::Float16, _) => RowLoop { start: 32, row: 12, value: 0 }.with_half_sweeps(z, [13, 9, 9]),
        (_, 4) => RowLoop { start: 24, row: 14, value: 3 },
        (_, 2) => RowLoop { start: 26, row: 11, value: 2 },
        _ => RowLoop { start: 32, row: 12, value: 0 }.with_float_sweeps(z, 11, 7),
    }
}

/// The assembly cannot take a batch that is not whole vectors, so its tails are those of PopLibs' planner.
fn transpose_loop(dtype: DType, z: u64) -> RowLoop {
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 22, row: 20, value: 10 },
        (DType::Float16, 4) => RowLoop { start: 20, row: 21, value: 7 },
        (DType::Float16, _) => {
            RowLoop { start: 26, row: 22, value: 11 + 5 * (z / 4) }.with_tail(z & 3, 0, 5 + 3 * (z & 3))
        }
        _ => RowLoop { start: 23, row: 24, value: 10 + 3 * (z / 2) }.with_tail(z & 1, 0, 4),
    }
}

fn grad_w_loop(dtype: DType, z: u64) -> RowLoop {
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 28, row: 10, value: 5 },
        (DType::Float16, 4) => RowLoop { start: 30, row: 9, value: 4 },
        (DType::Float16, _) => {
            RowLoop { start: 33, row: 7, value: 12 + z / 4 }.with_tail(z & 2, 0, 3).with_tail(z & 1, 0, 3)
        }
        (_, 4) => RowLoop { start: 27, row: 10, value: 5 },
        (_, 2) => RowLoop { start: 29, row: 9, value: 4 },
        _ => RowLoop { start: 32, row: 7, value: 10 + z.div_ceil(2) },
    }
}

/// The forward pass of a static pattern, whose rows come in order and are written once.
pub(super) fn static_loop(dtype: DType, z: u64) -> RowLoop {
    let general = RowLoop { start: 33, row: 12, value: 0 };
    match (dtype, z) {
        (DType::Float16, 8) => RowLoop { start: 30, row: 7, value: 3 },
        (DType::Float16, 4) => RowLoop { start: 31, row: 5, value: 2 },
        (DType::Float16, _) => general.with(z / 8, 11, 3).with((z % 8).div_ceil(4), 7, 2),
        (_, 4) => RowLoop { start: 30, row: 6, value: 3 },
        (_, 2) => RowLoop { start: 30, row: 5, value: 2 },
        _ => general.with(z / 4, 10, 3).with((z % 4).div_ceil(2), 11, 2),
    }
}

#[cfg(test)]
mod tests {
    use DType::{Float16, Float32};

    use super::*;

    /// The slots for a row and for a non-zero are those that PopLibs' assembly takes in the interpreter.
    #[test]
    fn every_sweep_and_tail_of_the_batch_is_paid_for() {
        for (pass, dtype, z, row, value) in [
            (Pass::Forward, Float32, 7, 45, 7),
            (Pass::Forward, Float32, 16, 61, 12),
            (Pass::Forward, Float16, 15, 76, 11),
            (Pass::Forward, Float16, 32, 81, 12),
            (Pass::GradA, Float32, 10, 45, 8),
            (Pass::GradA, Float16, 13, 48, 7),
            (Pass::Transpose, Float16, 20, 22, 36),
            (Pass::GradW, Float32, 16, 7, 18),
        ] {
            let counted = pass.row_loop(dtype, z);
            assert_eq!([counted.row, counted.value], [row, value], "{pass:?} of {z} {dtype}");
        }
    }
}
