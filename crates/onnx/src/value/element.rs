//! A model's element types, and single elements of its constants.

use std::fmt;

use ipusim_core::{Code, DType, Error, Result, Scalar};
use rten_onnx::onnx::DataType;

/// The type of a value's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Device(DType),
    /// It has all its 64 bits while it is known, and 32 on tiles.
    Int64,
}

impl Type {
    pub const FLOAT: Self = Self::Device(DType::Float32);
    pub const BOOL: Self = Self::Device(DType::Bool);

    pub fn from_onnx(stored: DataType) -> Result<Self> {
        Ok(Self::Device(match stored {
            DataType::INT64 => return Ok(Self::Int64),
            DataType::FLOAT | DataType::DOUBLE => DType::Float32,
            DataType::FLOAT16 => DType::Float16,
            DataType::INT32 => DType::Int32,
            DataType::UINT32 => DType::Uint32,
            DataType::INT16 => DType::Int16,
            DataType::UINT16 => DType::Uint16,
            DataType::INT8 => DType::Int8,
            DataType::UINT8 => DType::Uint8,
            DataType::BOOL => DType::Bool,
            _ => {
                let name = stored.to_string().to_lowercase();
                return Err(Error::new(Code::Unsupported, format!("an IPU has no element type {name}"))
                    .help(
                        "export the model with float32 or float16, and integers of up to 32 bits or int64",
                    ));
            }
        }))
    }

    /// The type on tiles.
    pub fn dtype(self) -> DType {
        match self {
            Self::Device(dtype) => dtype,
            Self::Int64 => DType::Int32,
        }
    }

    /// The type of two operands, which must agree.
    pub fn common(self, other: Self) -> Result<Self> {
        if self == other {
            return Ok(self);
        }
        Err(Error::new(Code::TypeMismatch, format!("the operands are {self} and {other}"))
            .help("`Cast` one of them"))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(dtype) => dtype.fmt(f),
            Self::Int64 => f.pad("int64"),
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

    /// What `dtype` makes of it, short of rounding: integers wrap, as they do on tiles.
    pub fn wrapped(self, dtype: DType) -> f64 {
        let spare = 64 - 8 * dtype.size();
        match self {
            Self::Whole(value) if dtype.is_integer() && dtype.is_signed() => (value << spare >> spare) as f64,
            Self::Whole(value) if dtype.is_integer() => ((value as u64) << spare >> spare) as f64,
            _ => self.real(),
        }
    }
}

impl From<Number> for Scalar {
    fn from(number: Number) -> Self {
        match number {
            Number::Whole(value) => value.into(),
            Number::Real(value) => value.into(),
        }
    }
}
