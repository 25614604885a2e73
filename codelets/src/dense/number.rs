//! Arithmetic is done in three 32-bit types. Narrower elements are widened on the way in and narrowed on the
//! way out, which for one half operation rounds exactly as half hardware does.

use std::borrow::Cow;

use half::slice::HalfFloatSliceExt;
use ipusim_core::{Bool, Element, Float8E4M3Fnuz, Float8E5M2Fnuz, f16};
use ipusim_sim::floats;

use super::ReduceOp;

/// Elements widened at a time, on the stack.
pub const BLOCK: usize = 256;

/// A type in which arithmetic is done.
pub trait Wide: Element {
    /// Converts to any element type, as [`Number`] describes.
    fn narrow<T: Number>(wide: &[Self], out: &mut [T]);

    /// Joins two terms of a reduction.
    fn join(self, op: ReduceOp, other: Self) -> Self;
}

impl Wide for f32 {
    fn narrow<T: Number>(wide: &[Self], out: &mut [T]) {
        T::from_floats(wide, out);
    }

    #[inline(always)]
    fn join(self, op: ReduceOp, other: Self) -> Self {
        let keep = match op {
            ReduceOp::Add => return self + other,
            ReduceOp::Mul => return self * other,
            ReduceOp::Max => self >= other,
            ReduceOp::Min => self <= other,
        };
        if keep | self.is_nan() { self } else { other }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Wide for $type {
            fn narrow<T: Number>(wide: &[Self], out: &mut [T]) {
                map(wide, out, |value| T::from_integer(value.into()));
            }

            #[inline(always)]
            fn join(self, op: ReduceOp, other: Self) -> Self {
                match op {
                    ReduceOp::Add => self.wrapping_add(other),
                    ReduceOp::Mul => self.wrapping_mul(other),
                    ReduceOp::Max => self.max(other),
                    ReduceOp::Min => self.min(other),
                }
            }
        }
    )*};
}

integers!(i32, u32);

/// An element type, and its conversions. Halves round as the tile's float controls say, and other floats to nearest
/// even. Floats become integers by truncating and saturating. Integers wrap. Anything but zero is true.
pub trait Number: Element {
    /// The type that holds every value of this one.
    type Wide: Wide;

    /// Converts exactly.
    fn widen(values: &[Self], out: &mut [Self::Wide]);
    /// Converts floats.
    fn from_floats(values: &[f32], out: &mut [Self]);
    /// Converts an integer, signed or not.
    fn from_integer(value: i64) -> Self;
}

/// Runs an `#[inline(always)]` closure, compiled for the best instructions that the host has.
///
/// The bound matters: a closure that is inferred to be `FnMut` is called through a shim that is not inlined.
#[inline(always)]
pub fn vectorized<R>(loops: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(loops)
}

/// Writes `function` of each input.
#[inline(always)]
pub fn map<In: Copy, Out>(input: &[In], out: &mut [Out], function: impl Fn(In) -> Out) {
    for (out, &value) in out.iter_mut().zip(input) {
        *out = function(value);
    }
}

macro_rules! primitives {
    ($($type:ty => $wide:ty),*) => {$(
        impl Number for $type {
            type Wide = $wide;

            fn widen(values: &[Self], out: &mut [$wide]) {
                map(values, out, <$wide>::from);
            }

            fn from_floats(values: &[f32], out: &mut [Self]) {
                map(values, out, |value| value as Self);
            }

            #[inline]
            fn from_integer(value: i64) -> Self {
                value as Self
            }
        }
    )*};
}

primitives!(f32 => f32, i32 => i32, i16 => i32, i8 => i32, u32 => u32, u16 => u32, u8 => u32);

impl Number for f16 {
    type Wide = f32;

    fn widen(values: &[Self], out: &mut [f32]) {
        values.convert_to_f32_slice(out);
    }

    fn from_floats(values: &[f32], out: &mut [Self]) {
        floats::narrow_all(values, out);
    }

    fn from_integer(value: i64) -> Self {
        // An integer that a float rounds is far beyond half's range, so rounding twice does no harm.
        floats::narrow(value as f32, 0)
    }
}

macro_rules! float8 {
    ($($type:ty),*) => {$(
        impl Number for $type {
            type Wide = f32;

            fn widen(values: &[Self], out: &mut [f32]) {
                map(values, out, Self::to_f32);
            }

            fn from_floats(values: &[f32], out: &mut [Self]) {
                map(values, out, Self::from_f32);
            }

            fn from_integer(value: i64) -> Self {
                Self::from_f32(value as f32)
            }
        }
    )*};
}

float8!(Float8E4M3Fnuz, Float8E5M2Fnuz);

impl Number for Bool {
    type Wide = u32;

    fn widen(values: &[Self], out: &mut [u32]) {
        map(values, out, |value| value.get().into());
    }

    fn from_floats(values: &[f32], out: &mut [Self]) {
        map(values, out, |value| (value != 0.0).into());
    }

    #[inline]
    fn from_integer(value: i64) -> Self {
        (value != 0).into()
    }
}

/// The elements in their wide type: as they are, or converted into `buffer`.
#[inline]
pub fn widen_into<'a, T: Number>(values: &'a [T], buffer: &'a mut [T::Wide]) -> &'a [T::Wide] {
    if T::DTYPE == T::Wide::DTYPE {
        return bytemuck::cast_slice(values);
    }
    let buffer = &mut buffer[..values.len()];
    T::widen(values, buffer);
    buffer
}

/// All the elements in their wide type, for kernels that pass over them more than once.
pub fn widened<T: Number>(values: &[T]) -> Cow<'_, [T::Wide]> {
    if T::DTYPE == T::Wide::DTYPE {
        return bytemuck::cast_slice(values).into();
    }
    let mut wide = vec![T::Wide::default(); values.len()];
    T::widen(values, &mut wide);
    wide.into()
}

/// Has `write` produce all of `out` in a wide type.
#[inline]
pub fn narrowing<W: Wide, T: Number, R>(out: &mut [T], write: impl FnOnce(&mut [W]) -> R) -> R {
    if T::DTYPE == W::DTYPE {
        return write(bytemuck::cast_slice_mut(out));
    }
    let mut wide = vec![W::default(); out.len()];
    let result = write(&mut wide);
    floats::relocate(&wide, out, out.len());
    W::narrow(&wide, out);
    result
}
