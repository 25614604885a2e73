//! Element types, as values ([`DType`]) and as Rust types ([`Element`]).

use std::{fmt, str::FromStr};

use bytemuck::{Pod, Zeroable};
use half::f16;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Float8E4M3Fnuz, Float8E5M2Fnuz, rounding, text};

/// The type of a tensor's elements. It prints and parses as NumPy's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are NumPy's")]
pub enum DType {
    Float32,
    Float16,
    Int32,
    Uint32,
    Int16,
    Uint16,
    Int8,
    Uint8,
    Bool,
    #[serde(rename = "float8_e4m3fnuz")]
    Float8E4M3Fnuz,
    #[serde(rename = "float8_e5m2fnuz")]
    Float8E5M2Fnuz,
}

impl DType {
    /// Every type that tiles compute in.
    pub const ALL: &[DType] = {
        use DType::*;
        &[Float32, Float16, Int32, Uint32, Int16, Uint16, Int8, Uint8, Bool]
    };

    /// The 8-bit floats, which are only cast, moved, and multiplied on the matrix unit.
    pub const FLOAT8: &[DType] = &[Self::Float8E4M3Fnuz, Self::Float8E5M2Fnuz];

    /// Bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Float32 | Self::Int32 | Self::Uint32 => 4,
            Self::Float16 | Self::Int16 | Self::Uint16 => 2,
            Self::Int8 | Self::Uint8 | Self::Bool | Self::Float8E4M3Fnuz | Self::Float8E5M2Fnuz => 1,
        }
    }

    /// NumPy's name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Float32 => "float32",
            Self::Float16 => "float16",
            Self::Int32 => "int32",
            Self::Uint32 => "uint32",
            Self::Int16 => "int16",
            Self::Uint16 => "uint16",
            Self::Int8 => "int8",
            Self::Uint8 => "uint8",
            Self::Bool => "bool",
            Self::Float8E4M3Fnuz => "float8_e4m3fnuz",
            Self::Float8E5M2Fnuz => "float8_e5m2fnuz",
        }
    }

    /// Whether this is `float32` or `float16`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float16)
    }

    /// Whether this is one of [`DType::FLOAT8`].
    #[inline]
    pub const fn is_float8(self) -> bool {
        matches!(self, Self::Float8E4M3Fnuz | Self::Float8E5M2Fnuz)
    }

    /// Whether this is a signed or unsigned integer. `bool` is neither.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.rounds() && !matches!(self, Self::Bool)
    }

    /// Whether it holds negative values.
    pub const fn is_signed(self) -> bool {
        self.rounds() || matches!(self, Self::Int32 | Self::Int16 | Self::Int8)
    }

    /// Whether this is a float of any width.
    #[doc(hidden)]
    pub const fn rounds(self) -> bool {
        self.is_float() || self.is_float8()
    }
}

/// [`DType`], for other crates to match with no catch-all arm, so that a new type breaks their build.
#[doc(hidden)]
pub enum ExhaustiveDType {
    Float32,
    Float16,
    Int32,
    Uint32,
    Int16,
    Uint16,
    Int8,
    Uint8,
    Bool,
    Float8E4M3Fnuz,
    Float8E5M2Fnuz,
}

impl DType {
    #[doc(hidden)]
    pub const fn exhaustive(self) -> ExhaustiveDType {
        match self {
            Self::Float32 => ExhaustiveDType::Float32,
            Self::Float16 => ExhaustiveDType::Float16,
            Self::Int32 => ExhaustiveDType::Int32,
            Self::Uint32 => ExhaustiveDType::Uint32,
            Self::Int16 => ExhaustiveDType::Int16,
            Self::Uint16 => ExhaustiveDType::Uint16,
            Self::Int8 => ExhaustiveDType::Int8,
            Self::Uint8 => ExhaustiveDType::Uint8,
            Self::Bool => ExhaustiveDType::Bool,
            Self::Float8E4M3Fnuz => ExhaustiveDType::Float8E4M3Fnuz,
            Self::Float8E5M2Fnuz => ExhaustiveDType::Float8E5M2Fnuz,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().chain(Self::FLOAT8);
        known.clone().copied().find(|dtype| dtype.name() == name).ok_or_else(|| {
            let narrowed =
                |dtype| format!("the device has no 64-bit types: use `{dtype}`, to which files are narrowed");
            // The nearest spelling is the wrong type for these.
            let remedy = match name {
                "float64" | "double" => narrowed(Self::Float32),
                "int64" | "long" => narrowed(Self::Int32),
                "uint64" => narrowed(Self::Uint32),
                "quarter" | "float8" | "float8_e4m3fn" | "float8_e4m3" | "float8_e5m2" => {
                    "the IPU's 8-bit floats are `float8_e4m3fnuz` and `float8_e5m2fnuz`".to_owned()
                }
                "half" => "did you mean `float16`?".to_owned(),
                _ => text::suggest(name, known.map(|dtype| dtype.name())),
            };
            Error::new(Code::TypeMismatch, format!("there is no element type `{name}`")).help(remedy)
        })
    }
}

/// A truth value in tile memory: one byte, true unless it is zero.
///
/// Rust's `bool` cannot stand in, since tile memory may hold any byte.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bool(u8);

impl Bool {
    /// The value as Rust's `bool`.
    #[inline]
    pub const fn get(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Bool {
    #[inline]
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl PartialEq for Bool {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl PartialOrd for Bool {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl fmt::Debug for Bool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// A Rust type that tile memory can hold. There is one for each [`DType`], and no others.
pub trait Element: Pod + Default + PartialOrd + fmt::Debug + Send + Sync + sealed::Sealed {
    /// The type as a value.
    const DTYPE: DType;

    /// Widens, exactly.
    fn to_f64(self) -> f64;

    /// Narrows. Floats round to nearest even, and integers truncate. Integers and 8-bit floats saturate.
    fn from_f64(value: f64) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($type:ty => $dtype:ident, $widen:expr, $narrow:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn to_f64(self) -> f64 {
                $widen(self)
            }

            #[inline]
            fn from_f64(value: f64) -> Self {
                $narrow(value)
            }
        }
    )*};
}

elements! {
    f32 => Float32, f64::from, |x| x as f32;
    f16 => Float16, f64::from, rounding::to_half;
    i32 => Int32, f64::from, |x| x as i32;
    u32 => Uint32, f64::from, |x| x as u32;
    i16 => Int16, f64::from, |x| x as i16;
    u16 => Uint16, f64::from, |x| x as u16;
    i8 => Int8, f64::from, |x| x as i8;
    u8 => Uint8, f64::from, |x| x as u8;
    Bool => Bool, |x: Bool| f64::from(x.get()), |x| Bool::from(x != 0.0);
    Float8E4M3Fnuz => Float8E4M3Fnuz, |x: Self| f64::from(x.to_f32()), Self::nearest;
    Float8E5M2Fnuz => Float8E5M2Fnuz, |x: Self| f64::from(x.to_f32()), Self::nearest;
}

/// Evaluates an expression with a name bound to the [`Element`] type of a [`DType`].
///
/// ```
/// # use ipusim_core::{DType, with_element};
/// assert_eq!(with_element!(DType::Float16, T => size_of::<T>()), 2);
/// ```
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $name:ident => $body:expr) => {
        $crate::with_element!(@arms $dtype, $name, $body, Float32 f32, Float16 $crate::f16, Int32 i32,
            Uint32 u32, Int16 i16, Uint16 u16, Int8 i8, Uint8 u8, Bool $crate::Bool,
            Float8E4M3Fnuz $crate::Float8E4M3Fnuz, Float8E5M2Fnuz $crate::Float8E5M2Fnuz)
    };
    (@arms $dtype:expr, $name:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $crate::DType::exhaustive($dtype) {
            $($crate::ExhaustiveDType::$variant => {
                type $name = $type;
                $body
            })*
        }
    };
}
