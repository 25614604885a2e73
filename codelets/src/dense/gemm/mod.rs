//! The host's kernel for a block of a matrix product, or of a convolution.
//!
//! Every output is one chain of fused multiply-adds in order of its terms. Vectors run across outputs, so the
//! result does not depend on their width.

#![expect(
    unsafe_code,
    reason = "bounds are checked once, since checks in the loops take a third of the time"
)]

mod lanes;
mod places;
mod strip;

use std::cell::RefCell;

use lanes::{Narrow, Wide};
use places::Places;
pub use places::{Listed, Row, RowMajor, Term};
use pulp::{Arch, Simd, WithSimd};
use strip::Strip;

/// With two vectors to each, the sums of so many rows fill twelve of sixteen registers.
const BLOCK_ROWS: usize = 6;
/// From so many rows, terms and columns on, it pays to copy each strip of `b` to a panel.
const PANEL_FROM: [usize; 3] = [32, 128, 64];
const PANEL_TERMS: usize = 512;

/// Room for two of the widest vectors for each term.
#[repr(align(64))]
struct Panel([f32; 2 * 16 * PANEL_TERMS]);

thread_local! {
    static PANEL: RefCell<Panel> = const { RefCell::new(Panel([0.0; _])) };
}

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
    #[inline]
    pub fn run(self) {
        if self.wants_a_panel() { self.run_with_panel() } else { dispatch(self) }
    }

    #[inline(never)]
    fn run_with_panel(self) {
        PANEL.with_borrow_mut(|panel| dispatch(WithPanel(Product { ..self }, panel)));
    }

    #[inline(always)]
    fn is_in_bounds(&self) -> bool {
        let (row, term) = self.places.farthest();
        let has_columns = |values: &[f32], start| values.len().saturating_sub(start) >= self.columns;
        let has_terms = self.a.len().saturating_sub(row.a) > term.a && has_columns(self.b, term.b);
        let has_rows = has_columns(self.out, row.out) && (has_terms || self.places.terms().len() == 0);
        self.columns > 0 && (has_rows || self.places.rows() == 0)
    }

    #[inline(always)]
    fn wants_a_panel(&self) -> bool {
        let [rows, terms, columns] = PANEL_FROM;
        self.places.rows() >= rows
            && (terms..=PANEL_TERMS).contains(&self.places.terms().len())
            && self.columns >= columns
    }

    /// Gives `run` the columns in strips of two vectors. They must fill at least one.
    ///
    /// # Safety
    ///
    /// It must be in bounds.
    #[inline(always)]
    unsafe fn in_strips<S: Simd>(&mut self, simd: S, mut run: impl FnMut(Strip<P, Wide<S>, 2>)) {
        let lanes = S::F32_LANES;
        let columns = self.columns;
        // An odd vector goes first, so that the last always has one to overlap.
        let odd = columns.div_ceil(lanes) % 2 * lanes;
        // SAFETY: the caller vouches for it.
        unsafe {
            if odd > 0 {
                Strip::<_, _, 1>::new(self, Wide(simd), 0..odd).run::<8>();
            }
            for first in (odd..columns).step_by(2 * lanes) {
                run(Strip::new(self, Wide(simd), first..columns.min(first + 2 * lanes)));
            }
        }
    }
}

#[inline(always)]
fn dispatch(kernel: impl WithSimd<Output = ()>) {
    /// In its caller, this would prepare for every shape of block even where it is not taken.
    #[inline(never)]
    fn without_vectors(kernel: impl WithSimd<Output = ()>) {
        Arch::Scalar.dispatch(kernel);
    }
    match Arch::new() {
        Arch::Scalar => without_vectors(kernel),
        arch => arch.dispatch(kernel),
    }
}

impl<P: Places> WithSimd for Product<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        assert!(self.is_in_bounds());
        let lanes = S::F32_LANES;
        let columns = self.columns;
        let product = &mut self;
        // SAFETY: it is in bounds.
        unsafe {
            match columns {
                _ if columns >= lanes => {}
                8.. => return Strip::<_, _, 2>::new(product, Narrow::<8>, 0..columns).run::<4>(),
                4.. => return Strip::<_, _, 2>::new(product, Narrow::<4>, 0..columns).run::<4>(),
                3 => return Strip::<_, _, 3>::new(product, Narrow::<1>, 0..columns).run::<4>(),
                2 => return Strip::<_, _, 2>::new(product, Narrow::<1>, 0..columns).run::<4>(),
                _ => return Strip::<_, _, 1>::new(product, Narrow::<1>, 0..columns).run::<8>(),
            }
            product.in_strips(
                simd,
                #[inline(always)]
                |strip| strip.run::<BLOCK_ROWS>(),
            );
        }
    }
}

struct WithPanel<'block, P>(Product<'block, P>, &'block mut Panel);

impl<P: Places> WithSimd for WithPanel<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(mut product, Panel(panel)) = self;
        assert!(product.is_in_bounds());
        // SAFETY: it is in bounds.
        unsafe {
            product.in_strips(
                simd,
                #[inline(always)]
                |strip| strip.run_with_panel::<BLOCK_ROWS>(panel),
            )
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_vector_width_gives_the_bits_of_a_plain_loop() {
        let values = |len: usize| Vec::from_iter((0..len).map(|at| (at as f32 * 0.37).sin()));
        let small = [1, 7, 15].into_iter().flat_map(|rows| (1..52).map(move |columns| [rows, 5, columns]));
        for [rows, depth, columns] in small.chain([[35, 131, 67], [32, 514, 64], [33, 600, 90]]) {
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
            let widest = |product: Product<RowMajor>| match product.wants_a_panel() {
                true => pulp::Scalar512b.vectorize(WithPanel(Product { ..product }, &mut Panel([0.0; _]))),
                false => pulp::Scalar512b.vectorize(product),
            };
            assert_eq!(with(widest), expected);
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
