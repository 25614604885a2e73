//! One or two vectors of columns, in blocks of rows whose sums stay in registers.

#![expect(clippy::needless_range_loop, reason = "plain loops unroll even where little is optimised")]

use std::ops::Range;

use ipusim_core::cache;

use super::{Product, Term, lanes::Lanes, places::Places};

/// Some columns of a product that is [in bounds](Product::is_in_bounds).
pub struct Strip<'a, 'block, P, L, const VECTORS: usize> {
    product: &'a mut Product<'block, P>,
    lanes: L,
    /// The first column of each vector.
    starts: [usize; VECTORS],
    /// Whether a block asks for its outputs' lines before it works them out.
    prefetches: bool,
}

impl<'a, 'block, P: Places, L: Lanes, const VECTORS: usize> Strip<'a, 'block, P, L, VECTORS> {
    /// # Safety
    ///
    /// The product must be in bounds.
    #[inline(always)]
    pub unsafe fn new(product: &'a mut Product<'block, P>, lanes: L, columns: Range<usize>) -> Self {
        assert!(columns.end <= product.columns && columns.len() >= (VECTORS - 1).max(1) * L::COUNT);
        // Masks are slow, so the last vector overlaps the one before. Both work out the same sums there.
        let mut starts = [columns.end - L::COUNT; VECTORS];
        for vector in 0..VECTORS - 1 {
            starts[vector] = columns.start + vector * L::COUNT;
        }
        Self { product, lanes, starts, prefetches: false }
    }

    /// Computes it, so many `ROWS` at a time.
    #[inline(always)]
    pub fn run<const ROWS: usize>(self) {
        self.blocks::<ROWS>(
            0,
            #[inline(always)]
            |strip, _, term| strip.factors(term),
        );
    }

    /// The same for at least a block of rows. The first copies its vectors of `b` to the `panel`, where the others find
    /// them aligned and in the first-level cache.
    #[inline(always)]
    pub fn run_with_panel<const ROWS: usize>(mut self, panel: &mut [f32]) {
        let places = self.product.places;
        assert!(places.rows() >= ROWS && places.terms().len() * VECTORS * L::COUNT <= panel.len());
        self.prefetches = true;
        let panel = panel.as_mut_ptr().cast::<[L::Vector; VECTORS]>();
        self.block::<ROWS>(
            0,
            #[inline(always)]
            |strip, number, term| {
                let vectors = strip.factors(term);
                // SAFETY: the panel has room for every term.
                unsafe { panel.add(number).write_unaligned(vectors) };
                vectors
            },
        );
        self.blocks::<ROWS>(
            ROWS,
            #[inline(always)]
            // SAFETY: likewise.
            |_, number, _| unsafe { panel.add(number).read_unaligned() },
        );
    }

    /// Every block from the row `first` on.
    #[inline(always)]
    fn blocks<const ROWS: usize>(
        mut self,
        mut first: usize,
        b: impl Copy + Fn(&Self, usize, Term) -> [L::Vector; VECTORS],
    ) {
        let rows = self.product.places.rows();
        while first < rows {
            first += match rows - first {
                left if left >= ROWS => self.block::<ROWS>(first, b),
                4.. => self.block::<4>(first, b),
                2.. => self.block::<2>(first, b),
                _ => self.block::<1>(first, b),
            };
        }
    }

    /// Computes so many `ROWS`, which the product must have, and returns that number. `b` gives the vectors of a term.
    #[inline(always)]
    fn block<const ROWS: usize>(
        &mut self,
        first: usize,
        b: impl Fn(&Self, usize, Term) -> [L::Vector; VECTORS],
    ) -> usize {
        let Self { lanes, starts, .. } = *self;
        let places = self.product.places;
        let out = self.product.out.as_mut_ptr();
        let mut sums = [[lanes.splat(0.0); VECTORS]; ROWS];
        let mut factors = [self.product.a.as_ptr(); ROWS];
        // SAFETY: no place is beyond the farthest, which is in bounds, and the vectors are within the columns.
        unsafe {
            for row in 0..ROWS {
                factors[row] = factors[row].wrapping_add(places.row(first + row).a);
            }
            for row in 0..if self.prefetches { ROWS } else { 0 } {
                let last = places.row(first + row).out + starts[VECTORS - 1] + L::COUNT - 1;
                cache::prefetch_line(out.add(last).addr(), true);
            }
            if self.product.accumulate {
                for row in 0..ROWS {
                    sums[row] = self.load(out.add(places.row(first + row).out));
                }
            }
            for (number, term) in places.terms().enumerate() {
                let vectors = b(self, number, term);
                for row in 0..ROWS {
                    let factor = lanes.splat(*factors[row].add(term.a));
                    for vector in 0..VECTORS {
                        sums[row][vector] = lanes.mul_add(factor, vectors[vector], sums[row][vector]);
                    }
                }
            }
            for row in 0..ROWS {
                let out = out.add(places.row(first + row).out);
                for vector in 0..VECTORS {
                    out.add(starts[vector]).cast::<L::Vector>().write_unaligned(sums[row][vector]);
                }
            }
        }
        ROWS
    }

    /// The vectors of `b` for one of the product's own terms.
    #[inline(always)]
    fn factors(&self, term: Term) -> [L::Vector; VECTORS] {
        // SAFETY: no term is beyond the farthest, which is in bounds.
        unsafe { self.load(self.product.b.as_ptr().add(term.b)) }
    }

    /// # Safety
    ///
    /// The `row` must have all of the product's columns.
    #[inline(always)]
    unsafe fn load(&self, row: *const f32) -> [L::Vector; VECTORS] {
        let mut vectors = [self.lanes.splat(0.0); VECTORS];
        for vector in 0..VECTORS {
            // SAFETY: the vectors are within the columns.
            vectors[vector] = unsafe { row.add(self.starts[vector]).cast::<L::Vector>().read_unaligned() };
        }
        vectors
    }
}
