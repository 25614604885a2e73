//! The types of element that a file may hold, and how they become the device's.

use std::fmt::Debug;

use ipusim_core::{
    Array, Buffer, Code, DType, Element, Error, Result, rounding::to_odd_double, with_element,
};

/// The type of the elements in a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stored {
    Device(DType),
    Float64,
    Int64,
    Uint64,
    /// What NumPy saves 8-bit floats as, since a file has no name for either format.
    Void,
}

/// What `numpy.dtype` takes for each type on a 64-bit Unix. The first spelling is the one that NumPy writes.
const SPELLINGS: &[(Stored, &str)] = &[
    (Stored::Device(DType::Float32), "f4 f float32 single"),
    (Stored::Device(DType::Float16), "f2 e float16 half"),
    (Stored::Device(DType::Int32), "i4 i int32 intc"),
    (Stored::Device(DType::Uint32), "u4 I uint32 uintc"),
    (Stored::Device(DType::Int16), "i2 h int16 short"),
    (Stored::Device(DType::Uint16), "u2 H uint16 ushort"),
    (Stored::Device(DType::Int8), "i1 b int8 byte"),
    (Stored::Device(DType::Uint8), "u1 B uint8 ubyte"),
    (Stored::Device(DType::Bool), "b1 ? bool bool_"),
    (Stored::Float64, "f8 d float64 double float"),
    (Stored::Int64, "i8 l q n p int64 long longlong intp int_ int"),
    (Stored::Uint64, "u8 L Q N P uint64 ulong ulonglong uintp uint"),
    (Stored::Void, "V1"),
    (Stored::Device(DType::Float8E4M3Fnuz), "V1 float8_e4m3fnuz"),
    (Stored::Device(DType::Float8E5M2Fnuz), "V1 float8_e5m2fnuz"),
];

impl Stored {
    /// The type that NumPy spells so, with no mark of byte order.
    pub fn spelled(spelling: &str) -> Option<Self> {
        SPELLINGS.iter().find(|(_, all)| all.split(' ').any(|one| one == spelling)).map(|&(stored, _)| stored)
    }

    /// How NumPy writes the type, if it has it.
    pub fn spelling(self) -> Option<&'static str> {
        SPELLINGS.iter().find(|&&(stored, _)| stored == self)?.1.split(' ').next()
    }

    pub fn size(self) -> usize {
        if let Self::Device(_) | Self::Void = self { self.dtype().size() } else { 8 }
    }

    /// The device's nearest type.
    pub fn dtype(self) -> DType {
        match self {
            Self::Device(dtype) => dtype,
            Self::Float64 => DType::Float32,
            Self::Int64 => DType::Int32,
            Self::Uint64 => DType::Uint32,
            Self::Void => DType::Uint8,
        }
    }

    /// Whether it may stand for `dtype`. The 64-bit types are what NumPy makes when nobody chose one.
    pub fn suits(self, dtype: DType) -> bool {
        let Self::Device(stored) = self else {
            return self != Self::Void || dtype.is_float8() || dtype == self.dtype();
        };
        let widens = stored == DType::Float16 && dtype == DType::Float32;
        stored == dtype || widens || stored.is_integer() && dtype.is_integer()
    }

    /// An array of `dtype` from little-endian elements of this type.
    pub fn convert(self, bytes: Buffer, shape: &[usize], dtype: DType) -> Result<Array> {
        match self {
            Self::Device(stored) if stored == dtype => Array::from_buffer(dtype, shape, bytes),
            Self::Void => Array::from_buffer(dtype, shape, bytes),
            _ => narrowed(self, &bytes, shape, dtype),
        }
    }
}

/// As [`Stored::convert`], with a copy.
pub fn narrowed(stored: Stored, bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Array> {
    match stored {
        Stored::Device(own) => with_element!(own, T => narrow(bytes, <T as Element>::to_f64, shape, dtype)),
        Stored::Void => Array::from_bytes(dtype, shape, bytes.to_vec()),
        Stored::Float64 => narrow(bytes, |value: f64| value, shape, dtype),
        Stored::Int64 => narrow(bytes, |value: i64| to_odd_double(value.into()), shape, dtype),
        Stored::Uint64 => narrow(bytes, |value: u64| to_odd_double(value.into()), shape, dtype),
    }
}

/// Floats may round, but not overflow. Other types must hold each value exactly.
fn narrow<T: bytemuck::Pod + Debug>(
    bytes: &[u8],
    widen: impl Fn(T) -> f64,
    shape: &[usize],
    dtype: DType,
) -> Result<Array> {
    let values: &[T] = bytemuck::cast_slice(bytes);
    // Behind `dyn`, the loop below is compiled for each type and not for each pair.
    let wide: &dyn Fn(usize) -> f64 = &|position| widen(values[position]);
    let array = Array::from_fn(dtype, shape, wide)?;
    let Some(position) = first_misfit(&array, wide) else { return Ok(array) };
    let message = format!("element {position} is {:?}, which does not fit in {dtype}", values[position]);
    Err(Error::new(Code::TypeMismatch, message))
}

fn first_misfit(array: &Array, wide: &dyn Fn(usize) -> f64) -> Option<usize> {
    let is_float = array.dtype().rounds();
    with_element!(array.dtype(), T => {
        let values = bytemuck::cast_slice::<u8, T>(array.bytes()).iter().map(|&value| Element::to_f64(value));
        values.enumerate().position(|(position, value)| match is_float {
            true => value.is_infinite() && wide(position).is_finite(),
            false => value != wide(position),
        })
    })
}
