//! The host's kernel for a block of a matrix product.
//!
//! Every output is one chain of fused multiply-adds in order of depth. Vectors run across outputs, so the
//! result does not depend on their width.

use std::{cell::RefCell, ops::Range};

use pulp::{Arch, Simd, WithSimd};

/// Rows of outputs that stay in registers. With two vectors to a row, they fill twelve of sixteen.
const BLOCK_ROWS: usize = 6;
/// Rows of `b` in a panel, which stays in the first-level cache.
const PANEL_DEPTH: usize = 256;

/// `out = a × b` over part of the depth, for row-major matrices with no empty dimension.
pub struct Product<'block> {
    pub a: &'block [f32],
    pub b: &'block [f32],
    pub out: &'block mut [f32],
    /// Columns of `a`.
    pub depth: usize,
    /// Columns of `b` and of `out`.
    pub columns: usize,
    /// The columns of `a`, and rows of `b`, to use.
    pub terms: Range<usize>,
    /// Whether to go on from the sums in `out`.
    pub accumulate: bool,
}

impl Product<'_> {
    pub fn run(self) {
        PANEL.with_borrow_mut(|panel| Arch::new().dispatch(Kernel(Product { ..self }, panel)));
    }

    /// Computes up to `VECTORS` vectors of columns, from `first_column` on.
    #[inline(always)]
    fn strip<S: Simd, const VECTORS: usize>(&mut self, simd: S, first_column: usize, panel: &mut [S::f32s]) {
        let width = (VECTORS * S::F32_LANES).min(self.columns - first_column);
        let rows = self.out.len() / self.columns;
        let (panel, _) = panel.as_chunks_mut::<VECTORS>();
        for first_term in self.terms.clone().step_by(PANEL_DEPTH) {
            let panel = &mut panel[..PANEL_DEPTH.min(self.terms.end - first_term)];
            let mut done = 0;
            let place = |first_row| Place { first_row, first_term, first_column, width };
            // The first block fills the panel as it goes, so that its arithmetic hides the wait for `b`.
            if rows >= BLOCK_ROWS && width == VECTORS * S::F32_LANES {
                self.block::<S, BLOCK_ROWS, VECTORS, true>(simd, panel, place(0));
                done = BLOCK_ROWS;
            } else {
                for (term, vectors) in (first_term..).zip(panel.iter_mut()) {
                    *vectors = load(simd, &self.b[term * self.columns + first_column..][..width]);
                }
            }
            for first_row in (done..rows).step_by(BLOCK_ROWS) {
                let place = place(first_row);
                match rows - first_row {
                    1 => self.block::<S, 1, VECTORS, false>(simd, panel, place),
                    2 => self.block::<S, 2, VECTORS, false>(simd, panel, place),
                    3 => self.block::<S, 3, VECTORS, false>(simd, panel, place),
                    4 => self.block::<S, 4, VECTORS, false>(simd, panel, place),
                    5 => self.block::<S, 5, VECTORS, false>(simd, panel, place),
                    _ => self.block::<S, BLOCK_ROWS, VECTORS, false>(simd, panel, place),
                }
            }
        }
    }

    #[inline(always)]
    fn block<S: Simd, const ROWS: usize, const VECTORS: usize, const FILLS: bool>(
        &mut self,
        simd: S,
        panel: &mut [[S::f32s; VECTORS]],
        Place { first_row, first_term, first_column, width }: Place,
    ) {
        let resume = self.accumulate || first_term > self.terms.start;
        let out = &mut self.out[first_row * self.columns + first_column..];
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        let mut factors: [&[f32]; ROWS] = [&[]; ROWS];
        for row in 0..ROWS {
            factors[row] = &self.a[(first_row + row) * self.depth + first_term..][..panel.len()];
            if resume {
                sums[row] = load(simd, &out[row * self.columns..][..width]);
            }
        }
        // Terms go four at a time, so that finding each row is a small part of the work.
        let (fours, rest) = panel.as_chunks_mut::<4>();
        let b = &self.b[first_term * self.columns + first_column..];
        let columns = self.columns;
        let mut groups: [&[[f32; 4]]; ROWS] = [&[]; ROWS];
        for row in 0..ROWS {
            groups[row] = &factors[row].as_chunks().0[..fours.len()];
        }
        for (group, four) in fours.iter_mut().enumerate() {
            for term in 0..4 {
                if FILLS {
                    four[term] = load(simd, &b[(4 * group + term) * columns..][..VECTORS * S::F32_LANES]);
                }
                let vectors = four[term];
                for row in 0..ROWS {
                    add_scaled(simd, &mut sums[row], groups[row][group][term], vectors);
                }
            }
        }
        for (term, vectors) in (4 * fours.len()..).zip(rest) {
            if FILLS {
                *vectors = load(simd, &b[term * columns..][..VECTORS * S::F32_LANES]);
            }
            for row in 0..ROWS {
                add_scaled(simd, &mut sums[row], factors[row][term], *vectors);
            }
        }
        for row in 0..ROWS {
            store(simd, sums[row], &mut out[row * self.columns..][..width]);
        }
    }
}

#[derive(Clone, Copy)]
struct Place {
    first_row: usize,
    first_term: usize,
    first_column: usize,
    width: usize,
}

#[inline(always)]
pub(super) fn add_scaled<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: &mut [S::f32s; VECTORS],
    factor: f32,
    vectors: [S::f32s; VECTORS],
) {
    let factor = simd.splat_f32s(factor);
    for vector in 0..VECTORS {
        sums[vector] = simd.mul_add_f32s(factor, vectors[vector], sums[vector]);
    }
}

/// Only the last vector may be partly filled.
#[inline(always)]
pub(super) fn load<S: Simd, const VECTORS: usize>(simd: S, values: &[f32]) -> [S::f32s; VECTORS] {
    let (whole, rest) = S::as_simd_f32s(values);
    let mut vectors = [simd.splat_f32s(0.0); VECTORS];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = if index < whole.len() { whole[index] } else { simd.partial_load_f32s(rest) };
    }
    vectors
}

#[inline(always)]
pub(super) fn store<S: Simd, const VECTORS: usize>(simd: S, vectors: [S::f32s; VECTORS], values: &mut [f32]) {
    let (whole, rest) = S::as_mut_simd_f32s(values);
    for (index, &vector) in vectors.iter().enumerate() {
        match whole.get_mut(index) {
            Some(slot) => *slot = vector,
            None => simd.partial_store_f32s(rest, vector),
        }
    }
}

/// Room for a panel, two of the widest vectors across.
#[repr(align(64))]
struct Panel([f32; 2 * 16 * PANEL_DEPTH]);

thread_local! {
    /// Clearing one on the stack would take longer than a small product.
    static PANEL: RefCell<Panel> = const { RefCell::new(Panel([0.0; _])) };
}

struct Kernel<'block>(Product<'block>, &'block mut Panel);

impl WithSimd for Kernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (panel, _) = S::as_mut_simd_f32s(&mut self.1.0);
        let mut product = self.0;
        for first_column in (0..product.columns).step_by(2 * S::F32_LANES) {
            if product.columns - first_column > S::F32_LANES {
                product.strip::<S, 2>(simd, first_column, panel);
            } else {
                product.strip::<S, 1>(simd, first_column, panel);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_vector_width_gives_the_bits_of_a_plain_loop() {
        let values = |len: usize| (0..len).map(|at| (at as f32 * 0.37).sin()).collect::<Vec<_>>();
        for (rows, depth, columns) in
            [(1, 1, 1), (13, 300, 21), (8, 7, 16), (9, 3, 41), (10, 5, 8), (5, 2, 12)]
        {
            let a = values(rows * depth);
            let b = values(depth * columns);
            let dot = |row: usize, column: usize| {
                (0..depth)
                    .fold(0.0, |sum, term| a[row * depth + term].mul_add(b[term * columns + column], sum))
            };
            let expected: Vec<f32> = (0..rows * columns).map(|at| dot(at / columns, at % columns)).collect();
            let with = |dispatch: fn(Kernel)| {
                let mut out = vec![f32::NAN; rows * columns];
                let product = Product {
                    a: &a,
                    b: &b,
                    out: &mut out,
                    depth,
                    columns,
                    terms: 0..depth,
                    accumulate: false,
                };
                PANEL.with_borrow_mut(|panel| dispatch(Kernel(product, panel)));
                out
            };
            assert_eq!(with(|kernel| Arch::Scalar.dispatch(kernel)), expected);
            assert_eq!(with(|kernel| Arch::new().dispatch(kernel)), expected);
            // As wide as AVX-512, on any host.
            assert_eq!(with(|kernel| pulp::Scalar512b.vectorize(kernel)), expected);
        }
    }
}
