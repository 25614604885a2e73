//! Floats and halves, a lane at a time.

use std::{array, num::FpCategory};

use half::f16;

use crate::isa::{
    form::{Form, forms},
    kinds::*,
    memory::Fault,
    powers::{exp2f, expf},
};

#[inline(always)]
fn zip<T, const N: usize>(a: [f32; N], b: [f32; N], function: impl Fn(f32, f32) -> T) -> [T; N] {
    array::from_fn(|lane| function(a[lane], b[lane]))
}

/// A NaN is passed over, and of two zeros the first is taken, on any host.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if b > a || a.is_nan() { b } else { a }
}

#[inline(always)]
fn smaller(a: f32, b: f32) -> f32 {
    if b < a || a.is_nan() { b } else { a }
}

#[inline(always)]
fn clamp<const N: usize>(a: [f32; N], [low, high]: [f32; 2]) -> [f32; N] {
    a.map(|a| smaller(larger(a, low), high))
}

/// So that it is the half which overflows, as the float controls say.
fn within_floats(function: fn(f32) -> f32) -> impl Fn(f32) -> f32 {
    move |a| if a.is_finite() { function(a).min(f32::MAX) } else { function(a) }
}

fn sigmoid(a: f32) -> f32 {
    1.0 / (1.0 + expf(-a))
}

/// NaNs are 1 if they signal and else 2. Infinities, zeros, subnormals and the rest follow, negative before positive.
fn class(category: FpCategory, is_positive: bool, is_quiet: bool) -> u16 {
    match category {
        FpCategory::Nan => 1 + u16::from(is_quiet),
        FpCategory::Infinite => 3 + u16::from(is_positive),
        FpCategory::Zero => 5 + u16::from(is_positive),
        FpCategory::Subnormal => 7 + u16::from(is_positive),
        FpCategory::Normal => 9 + u16::from(is_positive),
    }
}

fn float_class(a: f32) -> u16 {
    class(a.classify(), a.is_sign_positive(), a.to_bits() & 1 << 22 != 0)
}

fn half_class(bits: u16) -> u16 {
    let half = f16::from_bits(bits);
    class(half.classify(), half.is_sign_positive(), bits & 1 << 9 != 0)
}

/// The four widths of each function of two operands. Where it says `spread`, the first may be broadcast.
macro_rules! of_every_width {
    ($($f32:ident $f32v2:ident $f16v2:ident $f16v4:ident $($spread:ident)? => $function:expr;)*) => {
        forms! { |cpu, op| $(
            Float $f32(out d: Floats<1>, a: Floats<1>, b: Floats<1>) { d = zip(a, b, $function) }
            Float $f32v2(out d: Floats<2>, a: first!(Floats<2>, false $(, $spread)?), b: Floats<2>) { d = zip(a, b, $function) }
            Float $f16v2(out d: Halves<2>, a: first!(Halves<2>, true $(, $spread)?), b: Halves<2>) { d = zip(a, b, $function) }
            Float $f16v4(out d: Halves<4>, a: first!(Halves<4>, true $(, $spread)?), b: Halves<4>) { d = zip(a, b, $function) }
        )*}
    };
}

macro_rules! first {
    ($vector:ty, $is_half:literal) => { $vector };
    ($vector:ty, $is_half:literal, spread) => { Spread<$vector, $is_half> };
}

/// The same for comparisons, which give all ones in each lane where they hold.
macro_rules! comparisons {
    ($($f32:ident $f32v2:ident $f16v2:ident $f16v4:ident => $holds:tt;)*) => {
        forms! { |cpu, op| $(
            Float $f32(out d: A, a: Float, b: Float) { d = u32::MAX * u32::from(a $holds b) }
            Float $f32v2(out d: A64, a: Spread<Floats<2>, false>, b: Floats<2>) {
                d = bytemuck::cast(zip(a, b, |a, b| u32::MAX * u32::from(a $holds b)))
            }
            Float $f16v2(out d: Shorts<2>, a: Spread<Halves<2>, true>, b: Halves<2>) {
                d = zip(a, b, |a, b| u16::MAX * u16::from(a $holds b))
            }
            Float $f16v4(out d: Shorts<4>, a: Spread<Halves<4>, true>, b: Halves<4>) {
                d = zip(a, b, |a, b| u16::MAX * u16::from(a $holds b))
            }
        )*}
    };
}

pub const FAMILIES: &[&[Form]] = &[ARITHMETIC, COMPARISONS, OTHERS];

const ARITHMETIC: &[Form] = of_every_width! {
    f32add f32v2add f16v2add f16v4add spread => |a, b| a + b;
    f32sub f32v2sub f16v2sub f16v4sub spread => |a, b| a - b;
    f32mul f32v2mul f16v2mul f16v4mul spread => |a, b| a * b;
    f32min f32v2min f16v2min f16v4min => smaller;
    f32max f32v2max f16v2max f16v4max => larger;
    f32absadd f32v2absadd f16v2absadd f16v4absadd => |a, b| a.abs() + b.abs();
    f32absmax f32v2absmax f16v2absmax f16v4absmax => |a, b| larger(a.abs(), b.abs());
};

const COMPARISONS: &[Form] = comparisons! {
    f32cmpeq f32v2cmpeq f16v2cmpeq f16v4cmpeq => ==;
    f32cmpne f32v2cmpne f16v2cmpne f16v4cmpne => !=;
    f32cmplt f32v2cmplt f16v2cmplt f16v4cmplt => <;
    f32cmple f32v2cmple f16v2cmple f16v4cmple => <=;
    f32cmpgt f32v2cmpgt f16v2cmpgt f16v4cmpgt => >;
    f32cmpge f32v2cmpge f16v2cmpge f16v4cmpge => >=;
};

const OTHERS: &[Form] = forms! { |cpu, op|
    Float f32clamp(out d: Floats<1>, a: Floats<1>, limits: Floats<2>) { d = clamp(a, limits) }
    Float f32v2clamp(out d: Floats<2>, a: Floats<2>, limits: Floats<2>) { d = clamp(a, limits) }
    Float f16v2clamp(out d: Halves<2>, a: Halves<2>, limits: Halves<2>) { d = clamp(a, limits) }
    Float f16v4clamp(out d: Halves<4>, a: Halves<4>, limits: Halves<2>) { d = clamp(a, limits) }

    // Neighbouring lanes.
    Float f16v2maxc(out d: Halves<2>, a: Halves<2>) { d = [larger(a[0], a[1]); 2] }
    Float f16v4maxc(out d: Halves<2>, a: Halves<4>) { d = [larger(a[0], a[1]), larger(a[2], a[3])] }
    Float f16v2sum(out d: Float, a: Halves<2>) { d = a[0] + a[1] }
    Float f16v4sum(out d: Floats<2>, a: Halves<4>) { d = [a[0] + a[1], a[2] + a[3]] }

    Float f32class(out d: A, a: Float) { d = float_class(a).into() }
    Float f32v2class(out d: Shorts<2>, a: Floats<2>) { d = a.map(float_class) }
    Float f16v2class(out d: Shorts<2>, a: Shorts<2>) { d = a.map(half_class) }
    Float f16v4class(out d: A, a: Shorts<4>) { d = u32::from_le_bytes(a.map(|a| half_class(a) as u8)) }

    Float f16tof32(out d: Float, a: Halves<2>) { d = a[0] }
    Float f16v2tof32(out d: Floats<2>, a: Halves<2>) { d = a }
    Float f32tof16(out d: Halves<2>, a: Float) { d = [a; 2] }
    Float f32v2tof16(out d: Halves<2>, a: Floats<2>) { d = a }
    Float f32v4tof16(out d: Halves<4>, a: Floats<4>) { d = a }
    Float f32fromi32(out d: Float, a: A) { d = a.cast_signed() as f32 }
    Float f32fromui32(out d: Float, a: A) { d = a as f32 }
    Float f32toi32(out d: A, a: Float) { d = (a.round_ties_even() as i32).cast_unsigned() }
    Float f32toui32(out d: A, a: Float) { d = a.round_ties_even() as u32 }
    Float f32int(out d: Float, a: Float, rounding: Unsigned<3>) {
        d = match rounding {
            0 => a.round_ties_even(),
            1 => a.ceil(),
            2 => a.floor(),
            3 => a.trunc(),
            4 => a.round(),
            _ => cpu.fail(Fault::Unknown("rounding mode", rounding))?,
        }
    }

    Divide f32div(out d: Float, a: Float, b: Float) { d = a / b }
    Divide f32oox(out d: Float, a: Float) { d = 1.0 / a }
    SquareRoot f32sqrt(out d: Float, a: Float) { d = a.sqrt() }
    SquareRoot f32oorx(out d: Float, a: Float) { d = (1.0 / f64::from(a).sqrt()) as f32 }
    Exponential f32exp(out d: Float, a: Float) { d = expf(a) }
    Exponential f32exp2(out d: Float, a: Float) { d = exp2f(a) }
    Exponential f32ln(out d: Float, a: Float) { d = libm::logf(a) }
    Exponential f32log2(out d: Float, a: Float) { d = libm::log2f(a) }
    Tangent f32tanh(out d: Float, a: Float) { d = libm::tanhf(a) }
    Tangent f32sigm(out d: Float, a: Float) { d = sigmoid(a) }
    HalfFunction f16v2exp(out d: Halves<2>, a: Halves<2>) { d = a.map(within_floats(expf)) }
    HalfFunction f16v2exp2(out d: Halves<2>, a: Halves<2>) { d = a.map(within_floats(exp2f)) }
    HalfFunction f16v2ln(out d: Halves<2>, a: Halves<2>) { d = a.map(libm::logf) }
    HalfFunction f16v2log2(out d: Halves<2>, a: Halves<2>) { d = a.map(libm::log2f) }
    HalfFunction f16v2sigm(out d: Halves<2>, a: Halves<2>) { d = a.map(sigmoid) }
    Float f16v2tanh(out d: Halves<2>, a: Halves<2>) { d = a.map(libm::tanhf) }
};
