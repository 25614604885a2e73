//! What the portable kernels and the SIMD ones both work on.

use ipusim_core::f16;
use ipusim_sim::floats;

use crate::dense::number::Number;

/// Non-zeros whose dot products are taken side by side.
pub const LANES: usize = 8;

/// An element type of sparse weights.
pub trait Weight: Number<Wide = f32> {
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
        floats::narrow(self.to_f32() * other.to_f32(), 0).to_f32()
    }
}
