//! The arithmetic of the sparse codelets.
//!
//! Each product is rounded to the input type and then added to a float, with no fused multiply-add, as in
//! PopLibs' C++. SIMD lanes hold different sums and never parts of one, so every host gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx;

use ipusim_core::{Element, f16};

/// Non-zeros whose dot products are taken side by side.
pub const LANES: usize = 8;

/// An element type of sparse weights.
pub trait Weight: Element {
    /// The product, rounded to this type and widened again.
    fn times(self, other: Self) -> f32;
}

impl Weight for f32 {
    #[inline]
    fn times(self, other: Self) -> f32 {
        self * other
    }
}

impl Weight for f16 {
    #[inline]
    fn times(self, other: Self) -> f32 {
        // The product of two halves is exact as a float, so this rounds once.
        f16::from_f32(self.to_f32() * other.to_f32()).to_f32()
    }
}

/// Adds `scale * row[z]` to each `sums[z]`.
#[inline]
pub fn add_scaled<T: Weight>(sums: &mut [f32], scale: T, row: &[T]) {
    let done = cfg_select! {
        target_arch = "x86_64" => avx::add_scaled(sums, scale, row),
        _ => 0,
    };
    for (sum, &element) in sums[done..].iter_mut().zip(&row[done..]) {
        *sum += scale.times(element);
    }
}

/// Adds the dot product of each pair of rows to its own sum, first element first. The rows have one length.
#[inline]
pub fn add_dot_products<T: Weight>(sums: &mut [f32; LANES], pairs: &[[&[T]; 2]; LANES]) {
    let done = cfg_select! {
        target_arch = "x86_64" => avx::add_dot_products(sums, pairs),
        _ => 0,
    };
    if done == pairs[0][0].len() {
        return;
    }
    for (sum, [left, right]) in sums.iter_mut().zip(pairs) {
        *sum = left[done..].iter().zip(&right[done..]).fold(*sum, |sum, (&a, &b)| sum + a.times(b));
    }
}
