//! Products with a block's side of columns. As in a dense product, each sum is one chain of fused multiply-adds.

use pulp::{Arch, Simd, WithSimd};

/// The largest side of a block, and the rows of `right` that are kept as vectors.
const PANEL: usize = 16;

/// Adds `left × right` to `sums`. The last two are row-major, with `side` columns.
pub struct Product<'a> {
    pub sums: &'a mut [f32],
    pub left: &'a [f32],
    /// From one row of `left` to the next, and from one column.
    pub strides: [usize; 2],
    pub right: &'a [f32],
    pub side: usize,
}

impl Product<'_> {
    pub fn run(self) {
        Arch::new().dispatch(self);
    }
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { sums, left, strides: [row_stride, term_stride], right, side } = self;
        let mut vectors = [simd.splat_f32s(0.0); PANEL];
        for first in (0..side).step_by(S::F32_LANES) {
            let width = S::F32_LANES.min(side - first);
            for (panel, rows) in right.chunks(PANEL * side).enumerate() {
                let vectors = &mut vectors[..rows.len() / side];
                for (term, vector) in vectors.iter_mut().enumerate() {
                    *vector = simd.partial_load_f32s(&rows[term * side + first..][..width]);
                }
                for (row, sums) in sums.chunks_exact_mut(side).enumerate() {
                    let sums = &mut sums[first..][..width];
                    let mut total = simd.partial_load_f32s(sums);
                    let mut at = row * row_stride + panel * PANEL * term_stride;
                    for &vector in &*vectors {
                        total = simd.mul_add_f32s(simd.splat_f32s(left[at]), vector, total);
                        at += term_stride;
                    }
                    simd.partial_store_f32s(sums, total);
                }
            }
        }
    }
}

/// Multiplies each group of `side` elements of `samples` by a row-major `block`, and adds that to its group of `sums`.
pub fn add_block_product(sums: &mut [f32], block: &[f32], samples: &[f32], side: usize) {
    let mut columns = [0.0; PANEL * PANEL];
    for (row, values) in block.chunks_exact(side).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            columns[column * side + row] = value;
        }
    }
    Product { sums, left: samples, strides: [side, 1], right: &columns[..block.len()], side }.run();
}
