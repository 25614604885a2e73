//! Tensors whose values are known while the graph is built.

use std::{borrow::Cow, fmt::Debug, sync::Arc};

use ipusim_core::{Array, Buffer, Code, DType, Error, Result, element_count, ensure};

use super::{
    element::{Number, Type},
    shapes::{offset, strides},
};

/// A row-major tensor on the host. Clones share their data.
#[derive(Clone)]
pub enum Constant {
    Device(Array),
    Int64 {
        shape: Vec<usize>,
        values: Arc<Vec<i64>>,
    },
    Float64 {
        shape: Vec<usize>,
        values: Arc<Vec<f64>>,
    },
    /// `float64` that is bound for tiles, and is already as they hold it.
    Narrowed(Array),
}

impl Constant {
    pub fn integers(shape: &[usize], values: &[i64]) -> Result<Self> {
        Self::from_fn(Type::Int64, shape, |at| Number::Whole(values[at]))
    }

    /// The constant whose element at each position is `number(position)`, converted as `Cast` does.
    pub fn from_fn(element: Type, shape: &[usize], mut number: impl FnMut(usize) -> Number) -> Result<Self> {
        let positions = 0..element_count(shape)?;
        Ok(match element {
            Type::Device(dtype) => {
                let value: &mut dyn FnMut(usize) -> f64 = &mut |at| number(at).for_narrowing(dtype);
                Self::Device(Array::from_fn(dtype, shape, value)?)
            }
            Type::Int64 => Self::Int64 {
                shape: shape.to_vec(),
                values: Arc::new(positions.map(|at| number(at).whole()).collect()),
            },
            Type::Float64 => Self::Float64 {
                shape: shape.to_vec(),
                values: Arc::new(positions.map(|at| number(at).real()).collect()),
            },
        })
    }

    /// The constant with these little-endian `bytes`, which must fill its shape.
    pub fn from_bytes(element: Type, shape: &[usize], bytes: Buffer) -> Result<Self> {
        let (words, _) = bytes.as_chunks();
        match element {
            Type::Device(dtype) => Array::from_buffer(dtype, shape, bytes).map(Self::Device),
            Type::Int64 => Self::from_fn(element, shape, |at| i64::from_le_bytes(words[at]).into()),
            Type::Float64 => Self::from_fn(element, shape, |at| f64::from_le_bytes(words[at]).into()),
        }
    }

    pub fn element(&self) -> Type {
        match self {
            Self::Device(array) => Type::Device(array.dtype()),
            Self::Int64 { .. } => Type::Int64,
            Self::Float64 { .. } | Self::Narrowed(_) => Type::Float64,
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Device(array) | Self::Narrowed(array) => array.shape(),
            Self::Int64 { shape, .. } | Self::Float64 { shape, .. } => shape,
        }
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn get(&self, position: usize) -> Number {
        match self {
            Self::Device(array) if array.dtype().rounds() => Number::Real(array.get(position)),
            Self::Device(array) => Number::Whole(array.get(position) as i64),
            Self::Int64 { values, .. } => Number::Whole(values[position]),
            Self::Float64 { values, .. } => Number::Real(values[position]),
            Self::Narrowed(array) => Number::Real(array.get(position)),
        }
    }

    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        (0..self.len()).map(|at| self.get(at))
    }

    pub fn to_int64(&self) -> Cow<'_, [i64]> {
        match self {
            Self::Int64 { values, .. } => values.as_slice().into(),
            _ => self.numbers().map(Number::whole).collect(),
        }
    }

    pub fn to_float64(&self) -> Cow<'_, [f64]> {
        match self {
            Self::Float64 { values, .. } => values.as_slice().into(),
            _ => self.numbers().map(Number::real).collect(),
        }
    }

    /// Its one element.
    pub fn only(&self) -> Result<Number> {
        ensure!(self.len() == 1, ShapeMismatch, "a single value is needed, not shape {:?}", self.shape());
        Ok(self.get(0))
    }

    pub fn to_integers(&self) -> Result<Vec<i64>> {
        ensure!(self.element().is_integer(), TypeMismatch, "integers are needed, not {}", self.element());
        Ok(self.to_int64().into_owned())
    }

    /// Checks that no value is beyond the range of its type on tiles.
    pub fn check_range(&self) -> Result<()> {
        let element = self.element();
        let misfit = |value: &dyn Debug| {
            let message = format!("the constant {value:?} does not fit in {}", element.dtype());
            Err(Error::new(Code::TypeMismatch, message)
                .help(format!("{element} has 32 bits on the device: keep what reaches tiles within those")))
        };
        match self {
            Self::Device(_) | Self::Narrowed(_) => Ok(()),
            Self::Int64 { values, .. } => {
                values.iter().find(|&&value| i32::try_from(value).is_err()).map_or(Ok(()), |it| misfit(it))
            }
            Self::Float64 { values, .. } => {
                let overflows = |value: &&f64| value.is_finite() && (**value as f32).is_infinite();
                values.iter().find(overflows).map_or(Ok(()), |it| misfit(it))
            }
        }
    }

    /// The values as tiles hold them.
    pub fn to_array(&self) -> Result<Array> {
        match self {
            Self::Device(array) | Self::Narrowed(array) => Ok(array.clone()),
            Self::Int64 { shape, values } => {
                self.check_range()?;
                Array::from_fn(DType::Int32, shape, |at| values[at] as f64)
            }
            Self::Float64 { shape, values } => {
                Array::from_fn(DType::Float32, shape, |at| within_float32(values[at]))
            }
        }
    }

    pub fn cast(&self, element: Type) -> Result<Self> {
        if element == self.element() {
            return Ok(self.clone());
        }
        Self::from_fn(element, self.shape(), |at| self.get(at))
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let fits = element_count(shape)? == self.len();
        ensure!(fits, ShapeMismatch, "cannot reshape {:?} to {shape:?}", self.shape());
        Ok(match self {
            Self::Device(array) => Self::Device(array.reshape(shape)?),
            Self::Narrowed(array) => Self::Narrowed(array.reshape(shape)?),
            Self::Int64 { values, .. } => Self::Int64 { shape: shape.to_vec(), values: values.clone() },
            Self::Float64 { values, .. } => Self::Float64 { shape: shape.to_vec(), values: values.clone() },
        })
    }

    /// The constant of `shape` whose element at each position is this one's at `source(position)`.
    pub fn pick(&self, shape: &[usize], source: impl Fn(usize) -> usize) -> Result<Self> {
        Self::from_fn(self.element(), shape, |at| self.get(source(at)))
    }

    pub fn transpose(&self, permutation: &[usize]) -> Result<Self> {
        let permuted = |list: &[usize]| permutation.iter().map(|&dim| list[dim]).collect::<Vec<_>>();
        let shape = permuted(self.shape());
        let steps = permuted(&strides(self.shape()));
        self.pick(&shape, |at| offset(at, &shape, &steps))
    }

    /// `shape` must be one that it broadcasts to.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        if self.shape() == shape {
            return Ok(self.clone());
        }
        let own = self.shape().iter().zip(strides(self.shape()));
        let mut steps = vec![0; shape.len() - self.shape().len()];
        steps.extend(own.map(|(&extent, stride)| if extent == 1 { 0 } else { stride }));
        self.pick(shape, |at| offset(at, shape, &steps))
    }
}

impl From<Array> for Constant {
    fn from(array: Array) -> Self {
        Self::Device(array)
    }
}

/// Keeps a finite value finite and a nonzero one nonzero. Doubles beyond a float's range are masks and guards,
/// which would otherwise give NaN, as `0 * -inf` and `0 / 0`.
fn within_float32(value: f64) -> f64 {
    if value == 0.0 || !value.is_finite() {
        return value;
    }
    value.abs().clamp(f32::from_bits(1).into(), f32::MAX.into()).copysign(value)
}
