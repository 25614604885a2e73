//! Floats side by side, at the host's full width or a part of it.

use pulp::Simd;

pub trait Lanes: Copy {
    /// Nothing but its floats.
    type Vector: Copy;
    const COUNT: usize = size_of::<Self::Vector>() / size_of::<f32>();

    fn splat(self, value: f32) -> Self::Vector;
    fn mul_add(self, a: Self::Vector, b: Self::Vector, sum: Self::Vector) -> Self::Vector;
}

/// The host's own vectors.
#[derive(Clone, Copy)]
pub struct Wide<S>(pub S);

impl<S: Simd> Lanes for Wide<S> {
    type Vector = S::f32s;

    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        self.0.splat_f32s(value)
    }

    #[inline(always)]
    fn mul_add(self, a: S::f32s, b: S::f32s, sum: S::f32s) -> S::f32s {
        self.0.mul_add_f32s(a, b, sum)
    }
}

/// For rows that would not fill one of those.
#[derive(Clone, Copy)]
pub struct Narrow<const COUNT: usize>;

impl<const COUNT: usize> Lanes for Narrow<COUNT> {
    type Vector = [f32; COUNT];

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Vector {
        [value; COUNT]
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Vector, b: Self::Vector, mut sum: Self::Vector) -> Self::Vector {
        for lane in 0..COUNT {
            sum[lane] = a[lane].mul_add(b[lane], sum[lane]);
        }
        sum
    }
}
