//! Sparse matrices on the host.

use rand::{RngExt, SeedableRng, seq::index};
use rand_chacha::ChaCha8Rng;

use crate::{Result, ensure, limits};

/// A sparse matrix on the host: `(row, column, value)` entries in row-major order, one for each position.
///
/// An entry whose value is zero is still part of the pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    shape: [usize; 2],
    entries: Vec<(u32, u32, f32)>,
}

impl SparseMatrix {
    /// A matrix with these entries, in any order and counted from 0. Duplicates add.
    pub fn new(shape: [usize; 2], mut entries: Vec<(u32, u32, f32)>) -> Result<Self> {
        let fits = shape.iter().all(|&extent| extent < limits::ELEMENTS);
        ensure!(fits, Limit, "a side of a {shape:?} matrix is not below {}", limits::ELEMENTS);
        for &(row, column, _) in &entries {
            let inside = (row as usize) < shape[0] && (column as usize) < shape[1];
            ensure!(inside, OutOfBounds, "entry ({row}, {column}) is outside a {shape:?} matrix");
        }
        entries.sort_by_key(|&(row, column, _)| u64::from(row) << 32 | u64::from(column));
        entries.dedup_by(|later, kept| {
            let same = (later.0, later.1) == (kept.0, kept.1);
            if same {
                kept.2 += later.2;
            }
            same
        });
        Ok(Self { shape, entries })
    }

    /// A matrix in which `density` of the positions, chosen evenly, hold values between -1 and 1. A seed
    /// gives the same matrix on every host.
    pub fn random(shape: [usize; 2], density: f64, seed: u64) -> Result<Self> {
        const MOST_ENTRIES: usize = 1 << 28;
        ensure!((0.0..=1.0).contains(&density), InvalidArgument, "density {density} is not between 0 and 1");
        let positions = shape[0].saturating_mul(shape[1]);
        let count = (positions as f64 * density) as usize;
        ensure!(count <= MOST_ENTRIES, Limit, "{count} random entries are more than {MOST_ENTRIES}");
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        let entries = index::sample(&mut generator, positions, count.min(positions))
            .into_iter()
            .map(|at| ((at / shape[1]) as u32, (at % shape[1]) as u32, generator.random_range(-1.0..1.0)))
            .collect();
        Self::new(shape, entries)
    }

    /// Rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The stored entries, in row-major order.
    pub fn entries(&self) -> &[(u32, u32, f32)] {
        &self.entries
    }

    /// The share of positions that are stored.
    pub fn density(&self) -> f64 {
        self.entries.len() as f64 / (self.shape[0] as f64 * self.shape[1] as f64).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_sorted_and_duplicates_add() {
        let matrix = SparseMatrix::new([2, 3], vec![(1, 0, 1.0), (0, 2, 5.0), (1, 0, -1.0)]).unwrap();
        assert_eq!(matrix.entries(), [(0, 2, 5.0), (1, 0, 0.0)]);
    }

    #[test]
    fn a_random_matrix_has_its_density() {
        assert_eq!(SparseMatrix::random([40, 50], 0.25, 7).unwrap().entries().len(), 500);
    }
}
