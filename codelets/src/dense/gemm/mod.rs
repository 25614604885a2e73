//! The host's kernel for a block of a matrix product, or of a convolution.
//!
//! Every output is one chain of fused multiply-adds in order of its terms. Vectors run across outputs, so the
//! result does not depend on their width.

#![expect(
    unsafe_code,
    reason = "bounds are checked once, since checks in the loops take a third of the time"
)]
#![expect(clippy::needless_range_loop, reason = "plain loops unroll even where little is optimised")]

mod lanes;
mod places;

use std::ops::Range;

use lanes::{Lanes, Narrow, Wide};
use places::Places;
pub use places::{Listed, Row, RowMajor, Term};
use pulp::{Arch, Simd, WithSimd};

/// `out = a × b`.
pub struct Product<'block, P> {
    pub a: &'block [f32],
    pub b: &'block [f32],
    pub out: &'block mut [f32],
    pub places: &'block P,
    /// The outputs in a row.
    pub columns: usize,
    /// Whether to go on from the sums in `out`.
    pub accumulate: bool,
}

impl<P: Places> Product<'_, P> {
    // In a caller's loop, it would prepare for every shape of block before it chose one.
    #[inline(never)]
    pub fn run(self) {
        Arch::new().dispatch(self);
    }

    #[inline(always)]
    fn is_in_bounds(&self) -> bool {
        let (row, term) = self.places.farthest();
        let has_columns = |values: &[f32], start| values.len().saturating_sub(start) >= self.columns;
        let has_terms = self.a.len().saturating_sub(row.a) > term.a && has_columns(self.b, term.b);
        let has_rows = has_columns(self.out, row.out) && (has_terms || self.places.terms().next().is_none());
        self.columns > 0 && (has_rows || self.places.rows() == 0)
    }

    /// Computes some `columns`, in blocks of `ROWS` whose sums stay in registers.
    #[inline(always)]
    fn strip<L: Lanes, const ROWS: usize, const VECTORS: usize>(&mut self, lanes: L, columns: Range<usize>) {
        assert!(columns.end <= self.columns && columns.len() >= (VECTORS - 1).max(1) * L::COUNT);
        // Masks are slow, so the last vector overlaps the one before. Both work out the same sums there.
        let mut starts = [columns.end - L::COUNT; VECTORS];
        for vector in 0..VECTORS - 1 {
            starts[vector] = columns.start + vector * L::COUNT;
        }
        let rows = self.places.rows();
        let mut first = 0;
        while first < rows {
            // SAFETY: `with_simd` has checked the bounds, the block has its rows, and its vectors are within the columns.
            first += unsafe {
                match rows - first {
                    left if left >= ROWS => self.block::<L, ROWS, VECTORS>(lanes, first, starts),
                    4.. => self.block::<L, 4, VECTORS>(lanes, first, starts),
                    2.. => self.block::<L, 2, VECTORS>(lanes, first, starts),
                    _ => self.block::<L, 1, VECTORS>(lanes, first, starts),
                }
            };
        }
    }

    /// Computes the vectors with these `starts` in so many `ROWS`, and returns that number.
    ///
    /// # Safety
    ///
    /// The product must be [in bounds](Self::is_in_bounds), and have those rows and columns.
    #[inline(always)]
    unsafe fn block<L: Lanes, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        lanes: L,
        first_row: usize,
        starts: [usize; VECTORS],
    ) -> usize {
        let places = self.places;
        let out = self.out.as_mut_ptr();
        let mut sums = [[lanes.splat(0.0); VECTORS]; ROWS];
        let mut factors = [self.a.as_ptr(); ROWS];
        // SAFETY: no place is beyond the farthest, which is in bounds.
        unsafe {
            let sum_at = |row: usize, vector: usize| {
                out.add(places.row(first_row + row).out + starts[vector]).cast::<L::Vector>()
            };
            for row in 0..ROWS {
                factors[row] = factors[row].wrapping_add(places.row(first_row + row).a);
            }
            if self.accumulate {
                for row in 0..ROWS {
                    for vector in 0..VECTORS {
                        sums[row][vector] = sum_at(row, vector).read_unaligned();
                    }
                }
            }
            for term in places.terms() {
                let b = self.b.as_ptr().add(term.b);
                let mut vectors = [lanes.splat(0.0); VECTORS];
                for vector in 0..VECTORS {
                    vectors[vector] = b.add(starts[vector]).cast::<L::Vector>().read_unaligned();
                }
                for row in 0..ROWS {
                    let factor = lanes.splat(*factors[row].add(term.a));
                    for vector in 0..VECTORS {
                        sums[row][vector] = lanes.mul_add(factor, vectors[vector], sums[row][vector]);
                    }
                }
            }
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    sum_at(row, vector).write_unaligned(sums[row][vector]);
                }
            }
        }
        ROWS
    }
}

impl<P: Places> WithSimd for Product<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        assert!(self.is_in_bounds());
        let lanes = S::F32_LANES;
        let columns = self.columns;
        if columns < lanes {
            return match columns {
                8.. => self.strip::<_, 4, 2>(Narrow::<8>, 0..columns),
                4.. => self.strip::<_, 4, 2>(Narrow::<4>, 0..columns),
                3 => self.strip::<_, 4, 3>(Narrow::<1>, 0..columns),
                2 => self.strip::<_, 4, 2>(Narrow::<1>, 0..columns),
                _ => self.strip::<_, 8, 1>(Narrow::<1>, 0..columns),
            };
        }
        // An odd vector goes first, so that the last always has one to overlap.
        let odd = columns.div_ceil(lanes) % 2 * lanes;
        if odd > 0 {
            self.strip::<_, 8, 1>(Wide(simd), 0..odd);
        }
        // Such a block fills twelve of sixteen registers.
        for first in (odd..columns).step_by(2 * lanes) {
            self.strip::<_, 6, 2>(Wide(simd), first..columns.min(first + 2 * lanes));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_vector_width_gives_the_bits_of_a_plain_loop() {
        let values = |len: usize| Vec::from_iter((0..len).map(|at| (at as f32 * 0.37).sin()));
        for (rows, columns) in [1, 7, 15].into_iter().flat_map(|rows| (1..52).map(move |it| (rows, it))) {
            let depth = 5;
            let [a, b] = [rows * depth, depth * columns].map(values);
            let dot = |row: usize, column: usize| {
                (0..depth)
                    .fold(0.0, |sum, term| a[row * depth + term].mul_add(b[term * columns + column], sum))
            };
            let expected = Vec::from_iter((0..rows * columns).map(|at| dot(at / columns, at % columns)));
            let with = |dispatch: fn(Product<RowMajor>)| {
                let mut out = vec![f32::NAN; rows * columns];
                for terms in [0..2, 2..depth] {
                    let accumulate = terms.start > 0;
                    let places = &RowMajor::new([rows, depth, columns], terms);
                    dispatch(Product { a: &a, b: &b, out: &mut out, places, columns, accumulate });
                }
                out
            };
            assert_eq!(with(|product| Arch::Scalar.dispatch(product)), expected);
            assert_eq!(with(|product| product.run()), expected);
            // As wide as AVX-512, on any host.
            assert_eq!(with(|product| pulp::Scalar512b.vectorize(product)), expected);
        }
    }

    #[test]
    fn an_operand_that_is_one_short_is_out_of_bounds() {
        let places = &RowMajor::new([2, 3, 4], 0..3);
        for (lens, fits) in
            [([6, 12, 8], true), ([5, 12, 8], false), ([6, 11, 8], false), ([6, 12, 7], false)]
        {
            let [a, b, mut out] = lens.map(|len| vec![0.0; len]);
            let product = Product { a: &a, b: &b, out: &mut out, places, columns: 4, accumulate: false };
            assert_eq!(product.is_in_bounds(), fits);
        }
    }
}
