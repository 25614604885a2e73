//! Sparse matrices on the host.

use rand::{RngExt, SeedableRng, seq::index};
use rand_chacha::ChaCha8Rng;

use crate::{Result, ensure, limits};

type Entry = (u32, u32, f32);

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
        if !entries.is_sorted_by_key(|&(row, column, _)| (row, column)) {
            sort(&mut entries, shape);
        }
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

/// A stable sort into row-major order. Counting is several times faster than comparing, unless the matrix is
/// so empty that the counts would outweigh it.
fn sort(entries: &mut [Entry], [rows, columns]: [usize; 2]) {
    fn distribute(from: &[Entry], to: &mut [Entry], keys: usize, key: impl Fn(&Entry) -> u32) {
        let mut next = vec![0; keys + 1];
        from.iter().for_each(|entry| next[key(entry) as usize + 1] += 1);
        (1..keys).for_each(|key| next[key] += next[key - 1]);
        for entry in from {
            let place = &mut next[key(entry) as usize];
            to[*place] = *entry;
            *place += 1;
        }
    }
    if rows.max(columns) > 4 * entries.len() {
        return entries.sort_by_key(|&(row, column, _)| (row, column));
    }
    let mut by_column = vec![(0, 0, 0.0); entries.len()];
    distribute(entries, &mut by_column, columns, |entry| entry.1);
    distribute(&by_column, entries, rows, |entry| entry.0);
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
    fn full_and_nearly_empty_matrices_sort_alike() {
        let sorted = SparseMatrix::random([20, 30], 0.3, 1).unwrap().entries;
        assert!(sorted.is_sorted_by_key(|&(row, column, _)| (row, column)));
        for shape in [[20, 30], [1 << 30, 30]] {
            let reversed = sorted.iter().rev().copied().collect();
            assert_eq!(SparseMatrix::new(shape, reversed).unwrap().entries, sorted);
        }
    }

    #[test]
    fn a_random_matrix_has_its_density() {
        assert_eq!(SparseMatrix::random([40, 50], 0.25, 7).unwrap().entries().len(), 500);
    }
}
