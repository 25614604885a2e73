//! The IPU's 8-bit floats.
//!
//! Both formats have subnormals, one zero and no infinity, and their only NaN has the bits of a negative zero.

use std::{cmp::Ordering, fmt, ops::RangeInclusive};

use bytemuck::{Pod, Zeroable};

use crate::{DType, Result, ensure};

const SIGN: u8 = 0x80;
const LARGEST: u8 = 0x7f;

/// What the bits of 8-bit floats stand for: a format, and a power of two that multiplies its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    is_e4m3: bool,
    scale: i8,
}

impl Encoding {
    /// The only NaN.
    pub const NAN: u8 = SIGN;
    /// What the chip's six bits hold.
    pub const SCALES: RangeInclusive<i32> = -32..=31;

    /// The format of `dtype`, which is an 8-bit float, at this scale.
    pub fn new(dtype: DType, scale: i32) -> Result<Self> {
        ensure!(dtype.is_float8(), TypeMismatch, "only 8-bit floats have a scale, and not {dtype}");
        let (least, most) = Self::SCALES.into_inner();
        ensure!(
            Self::SCALES.contains(&scale),
            InvalidArgument,
            "a scale is from {least} to {most}, not {scale}"
        );
        Ok(Self { is_e4m3: dtype == DType::Float8E4M3Fnuz, scale: scale as i8 })
    }

    /// From Poplar's metadata: the format in bit 7, and a signed scale in the low six.
    #[inline]
    pub fn from_metadata(byte: u8) -> Self {
        Self { is_e4m3: byte & 0x80 != 0, scale: (byte << 2).cast_signed() >> 2 }
    }

    /// As Poplar's metadata.
    pub fn metadata(self) -> u8 {
        u8::from(self.is_e4m3) << 7 | self.scale.cast_unsigned() & 0x3f
    }

    /// The width of the fraction, and the power of two that the least subnormal is.
    #[inline]
    fn shape(self) -> (i32, i32) {
        let (width, least_power) = if self.is_e4m3 { (3, -10) } else { (2, -17) };
        (width, least_power + i32::from(self.scale))
    }

    /// The value, exactly.
    #[inline]
    pub fn decode(self, bits: u8) -> f32 {
        let (width, least_power) = self.shape();
        let magnitude = i32::from(bits & LARGEST);
        // Steps are alike up to the second binade of normals, and double with each one from there.
        let doublings = ((magnitude >> width) - 1).max(0);
        let value = f64::from(magnitude - (doublings << width)) * power_of_two(least_power + doublings);
        match bits {
            Self::NAN => f32::NAN,
            _ if bits > SIGN => -value as f32,
            _ => value as f32,
        }
    }

    /// The nearest, with ties to even. What is too large saturates, and gives `true` too.
    #[inline]
    pub fn encode(self, value: f64) -> (u8, bool) {
        let (width, least_power) = self.shape();
        let power = (value.abs().to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - (f64::MAX_EXP - 1);
        let doublings = (power - width - least_power).clamp(0, LARGEST.into());
        let steps = (value.abs() * power_of_two(-least_power - doublings)).round_ties_even();
        let magnitude = steps + f64::from(doublings << width);
        let bits = magnitude.min(LARGEST.into()) as u8;
        let sign = if value < 0.0 && bits != 0 { SIGN } else { 0 };
        (if value.is_nan() { Self::NAN } else { sign | bits }, magnitude > LARGEST.into())
    }
}

#[inline]
fn power_of_two(power: i32) -> f64 {
    f64::from_bits(((power + f64::MAX_EXP - 1) as u64) << (f64::MANTISSA_DIGITS - 1))
}

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident = $is_e4m3:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            const ENCODING: Encoding = Encoding { is_e4m3: $is_e4m3, scale: 0 };

            /// The nearest, with ties to even. What is too large saturates.
            #[inline]
            pub fn from_f32(value: f32) -> Self {
                Self::nearest(value.into())
            }

            /// Widens, exactly.
            #[inline]
            pub fn to_f32(self) -> f32 {
                Self::ENCODING.decode(self.0)
            }

            /// The one that has these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// Its bits.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            #[inline]
            pub(crate) fn nearest(value: f64) -> Self {
                Self(Self::ENCODING.encode(value).0)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f32().fmt(f)
            }
        }
    )*};
}

formats! {
    /// An 8-bit float with four bits of exponent and three of fraction, up to 240. Poplar calls it F143.
    Float8E4M3Fnuz = true;
    /// An 8-bit float with five bits of exponent and two of fraction, up to 57,344. Poplar calls it F152.
    Float8E5M2Fnuz = false;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encodings() -> impl Iterator<Item = Encoding> {
        let formats = [DType::Float8E4M3Fnuz, DType::Float8E5M2Fnuz].into_iter();
        formats.flat_map(|dtype| Encoding::SCALES.map(move |scale| Encoding::new(dtype, scale).unwrap()))
    }

    #[test]
    fn bits_mean_what_their_fields_say() {
        for encoding in encodings() {
            assert_eq!(Encoding::from_metadata(encoding.metadata()), encoding);
            let (width, bias) = if encoding.is_e4m3 { (3, 8) } else { (2, 16) };
            for bits in 0..=LARGEST {
                let exponent = i32::from(bits >> width);
                let significand =
                    f32::from(bits % (1 << width)) / f32::from(1_u8 << width) + exponent.min(1) as f32;
                let expected = significand * 2_f32.powi(exponent.max(1) - bias + i32::from(encoding.scale));
                assert_eq!(encoding.decode(bits), expected);
                assert!(bits == 0 || encoding.decode(SIGN | bits) == -expected);
            }
            assert!(encoding.decode(SIGN).is_nan());
        }
    }

    #[test]
    fn values_on_and_beside_every_midpoint_go_to_the_right_bits() {
        for encoding in encodings() {
            for below in 0..LARGEST {
                let [low, high] = [below, below + 1].map(|bits| f64::from(encoding.decode(bits)));
                let midpoint = low.midpoint(high);
                let even = below.next_multiple_of(2);
                for (value, bits) in [
                    (low, below),
                    (midpoint.next_down(), below),
                    (midpoint, even),
                    (midpoint.next_up(), below + 1),
                ] {
                    assert_eq!(encoding.encode(value), (bits, false));
                    assert_eq!(encoding.encode(-value).0, if bits == 0 { 0 } else { SIGN | bits });
                }
            }
            let edges = [f64::MAX, f64::NEG_INFINITY, f64::NAN].map(|value| encoding.encode(value));
            assert_eq!(edges, [(LARGEST, true), (SIGN | LARGEST, true), (Encoding::NAN, false)]);
        }
    }
}
