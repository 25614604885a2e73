//! A model's element types, and single elements of its constants.

use std::fmt;

use ipusim_core::{Code, DType, Error, Result};

use crate::proto::DataType;

/// The type of a value's elements. The long types have all their 64 bits while they are known, and 32 on tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Device(DType),
    Int64,
    Float64,
}

impl Type {
    pub const FLOAT32: Self = Self::Device(DType::Float32);
    pub const FLOAT16: Self = Self::Device(DType::Float16);
    pub const INT32: Self = Self::Device(DType::Int32);
    pub const BOOL: Self = Self::Device(DType::Bool);

    /// The type that has this number in a file.
    pub fn from_onnx(number: i64) -> Result<Self> {
        let unsupported = |name: String| {
            Error::new(Code::Unsupported, format!("an IPU has no element type {name}"))
                .help("use the model's float32, float16 or 8-bit file")
        };
        let stored = i32::try_from(number).ok().and_then(|number| DataType::try_from(number).ok());
        Ok(Self::Device(match stored.ok_or_else(|| unsupported(number.to_string()))? {
            DataType::Int64 => return Ok(Self::Int64),
            DataType::Double => return Ok(Self::Float64),
            DataType::Float => DType::Float32,
            DataType::Float16 => DType::Float16,
            DataType::Int32 => DType::Int32,
            DataType::Uint32 => DType::Uint32,
            DataType::Int16 => DType::Int16,
            DataType::Uint16 => DType::Uint16,
            DataType::Int8 => DType::Int8,
            DataType::Uint8 => DType::Uint8,
            DataType::Bool => DType::Bool,
            DataType::Float8E4M3Fnuz => DType::Float8E4M3Fnuz,
            DataType::Float8E5M2Fnuz => DType::Float8E5M2Fnuz,
            DataType::Undefined => return Err(Error::new(Code::BadFile, "it has no element type")),
            other => return Err(unsupported(format!("{other:?}").to_lowercase())),
        }))
    }

    /// The type on tiles.
    pub fn dtype(self) -> DType {
        match self {
            Self::Device(dtype) => dtype,
            Self::Int64 => DType::Int32,
            Self::Float64 => DType::Float32,
        }
    }

    /// Bytes in one element of a file.
    pub fn size(self) -> usize {
        match self {
            Self::Device(dtype) => dtype.size(),
            Self::Int64 | Self::Float64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        self.dtype().is_float()
    }

    pub fn is_integer(self) -> bool {
        self.dtype().is_integer()
    }

    /// The type of its kind that has at least 32 bits.
    pub fn widened(self) -> Self {
        match self {
            _ if self.size() >= 4 => self,
            _ if self.dtype().rounds() => Self::FLOAT32,
            _ => Self::INT32,
        }
    }

    /// The type of two operands, which must agree.
    pub fn common(self, other: Self) -> Result<Self> {
        if self == other {
            return Ok(self);
        }
        Err(Error::new(Code::TypeMismatch, format!("the operands are {self} and {other}"))
            .help("the model is not valid ONNX: export it again, or ask `onnx.checker`"))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(dtype) => dtype.fmt(f),
            Self::Int64 => f.pad("int64"),
            Self::Float64 => f.pad("float64"),
        }
    }
}

/// An element, widened. Truth values are 0 and 1.
#[derive(Clone, Copy)]
pub enum Number {
    Whole(i64),
    Real(f64),
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Whole(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    pub fn whole(self) -> i64 {
        match self {
            Self::Whole(value) => value,
            Self::Real(value) => value as i64,
        }
    }

    /// The float from which `dtype` narrows to what a cast of this gives: integers wrap, and round only once.
    pub fn for_narrowing(self, dtype: DType) -> f64 {
        let spare = 64 - 8 * dtype.size();
        match self {
            Self::Whole(value) if dtype.is_integer() && dtype.is_signed() => (value << spare >> spare) as f64,
            Self::Whole(value) if dtype.is_integer() => ((value as u64) << spare >> spare) as f64,
            Self::Whole(value) if dtype == DType::Float32 => (value as f32).into(),
            _ => self.real(),
        }
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self::Whole(value)
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}
