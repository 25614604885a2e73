//! Numbers that have no element type yet.

use std::fmt;

use half::f16;

use crate::{Code, DType, Element, Error, Result, rounding, with_element};

/// A number as a program wrote it. It adopts the type of the tensor or the field that it meets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A whole number.
    Int(i64),
    /// A real number.
    Float(f64),
    /// A truth value.
    Bool(bool),
}

impl Scalar {
    /// The value as a real number.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
            Self::Bool(value) => value.into(),
        }
    }

    /// The value as a `T`. Floats round, once; an integer type must hold it exactly.
    pub fn to<T: Element>(self) -> Result<T> {
        let wide =
            if let Self::Int(value) = self { rounding::to_odd_double(value.into()) } else { self.to_f64() };
        let element = T::from_f64(wide);
        if T::DTYPE.rounds() || element.to_f64() == wide {
            Ok(element)
        } else {
            Err(Error::new(Code::TypeMismatch, format!("{self} does not fit in {}", T::DTYPE)))
        }
    }

    /// The bytes of [`Scalar::to`], as the low end of a little-endian word.
    #[doc(hidden)]
    pub fn to_bits(self, dtype: DType) -> Result<u32> {
        let mut word = [0; 4];
        with_element!(dtype, T => word[..dtype.size()].copy_from_slice(bytemuck::bytes_of(&self.to::<T>()?)));
        Ok(u32::from_le_bytes(word))
    }
}

/// A value that [`Scalar::to_bits`] can stand for: an element, or Rust's `bool`.
pub trait Word {
    /// The type of its bits.
    const STORED_AS: DType;

    /// Reads the low end of a little-endian word.
    fn from_word(word: u32) -> Self;
}

impl<T: Element> Word for T {
    const STORED_AS: DType = T::DTYPE;

    #[inline]
    fn from_word(word: u32) -> Self {
        bytemuck::pod_read_unaligned(&word.to_le_bytes()[..size_of::<T>()])
    }
}

impl Word for bool {
    const STORED_AS: DType = DType::Bool;

    #[inline]
    fn from_word(word: u32) -> Self {
        word != 0
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bool(value) => value.fmt(f),
        }
    }
}

macro_rules! conversions {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(Int: i64, i32, u32, i16, u16, i8, u8);
conversions!(Float: f64, f32, f16);
conversions!(Bool: bool);

impl From<usize> for Scalar {
    fn from(value: usize) -> Self {
        Self::Int(value.try_into().unwrap_or(i64::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_must_fit_and_floats_round() {
        assert_eq!(Scalar::from(-1).to_bits(DType::Int16).unwrap(), 0xffff);
        assert_eq!(Scalar::from(2.0).to::<u8>().unwrap(), 2);
        assert_eq!(Scalar::from(2049).to::<f16>().unwrap(), f16::from_f32(2048.0));
        assert_eq!(Scalar::from(2049.000001).to::<f16>().unwrap(), f16::from_f32(2050.0));
        let above_a_midpoint = (1_i64 << 60) + (1 << 36) + 1;
        assert_eq!(Scalar::from(above_a_midpoint).to::<f32>().unwrap(), 2_f32.powi(60).next_up());
        for misfit in [Scalar::from(256), Scalar::from(-1), Scalar::from(0.5), Scalar::from(f64::NAN)] {
            assert_eq!(misfit.to::<u8>().unwrap_err().code(), Code::TypeMismatch);
        }
    }
}
