//! Tensors whose values are known while the graph is built.

use std::sync::Arc;

use ipusim_core::{Array, Code, DType, Error, Result, element_count, ensure};

use super::{Number, Type};

/// A row-major tensor on the host. Clones share their data.
#[derive(Clone)]
pub enum Constant {
    Device(Array),
    Int64 { shape: Vec<usize>, values: Arc<[i64]> },
}

impl Constant {
    pub fn integers(shape: &[usize], values: &[i64]) -> Result<Self> {
        Self::from_fn(Type::Int64, shape, |at| Number::Whole(values[at]))
    }

    /// The constant whose element at each position is `number(position)`, converted as `Cast` does.
    pub fn from_fn(element: Type, shape: &[usize], mut number: impl FnMut(usize) -> Number) -> Result<Self> {
        match element {
            Type::Device(dtype) => {
                let wrapped: &mut dyn FnMut(usize) -> f64 = &mut |at| number(at).wrapped(dtype);
                Array::from_fn(dtype, shape, wrapped).map(Self::Device)
            }
            Type::Int64 => {
                let values = (0..element_count(shape)?).map(|at| number(at).whole()).collect();
                Ok(Self::Int64 { shape: shape.to_vec(), values })
            }
        }
    }

    pub fn element(&self) -> Type {
        match self {
            Self::Device(array) => Type::Device(array.dtype()),
            Self::Int64 { .. } => Type::Int64,
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Device(array) => array.shape(),
            Self::Int64 { shape, .. } => shape,
        }
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn get(&self, position: usize) -> Number {
        match self {
            Self::Device(array) if array.dtype().is_float() => Number::Real(array.get(position)),
            Self::Device(array) => Number::Whole(array.get(position) as i64),
            Self::Int64 { values, .. } => Number::Whole(values[position]),
        }
    }

    /// Its one element.
    pub fn only(&self) -> Result<Number> {
        ensure!(self.len() == 1, ShapeMismatch, "a single value is needed, not shape {:?}", self.shape());
        Ok(self.get(0))
    }

    pub fn to_integers(&self) -> Result<Vec<i64>> {
        ensure!(
            self.element().dtype().is_integer(),
            TypeMismatch,
            "integers are needed, not {}",
            self.element()
        );
        Ok((0..self.len()).map(|at| self.get(at).whole()).collect())
    }

    /// The values as tiles hold them.
    pub fn to_array(&self) -> Result<Array> {
        match self {
            Self::Device(array) => Ok(array.clone()),
            Self::Int64 { shape, values } => {
                match values.iter().find(|&&value| i32::try_from(value).is_err()) {
                    None => Array::from_fn(DType::Int32, shape, |at| values[at] as f64),
                    Some(value) => Err(Error::new(
                        Code::TypeMismatch,
                        format!("the constant {value} does not fit in int32"),
                    )
                    .help("int64 has 32 bits on the device: keep what reaches tiles within those")),
                }
            }
        }
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        ensure!(
            element_count(shape)? == self.len(),
            ShapeMismatch,
            "cannot reshape {:?} to {shape:?}",
            self.shape()
        );
        match self {
            Self::Device(array) => array.reshape(shape).map(Self::Device),
            Self::Int64 { values, .. } => Ok(Self::Int64 { shape: shape.to_vec(), values: values.clone() }),
        }
    }

    /// The constant of `shape` whose element at each position is this one's at `source(position)`.
    pub fn pick(&self, shape: &[usize], source: impl Fn(usize) -> usize) -> Result<Self> {
        Self::from_fn(self.element(), shape, |at| self.get(source(at)))
    }

    pub fn transpose(&self, permutation: &[usize]) -> Result<Self> {
        let permuted = |list: &[usize]| permutation.iter().map(|&dim| list[dim]).collect::<Vec<_>>();
        let (shape, strides) = (permuted(self.shape()), permuted(&strides(self.shape())));
        self.pick(&shape, |at| offset(at, &shape, &strides))
    }

    /// Its element for each position in `shape`, which it broadcasts to.
    pub fn stretched(&self, shape: &[usize]) -> impl Fn(usize) -> Number {
        let own = self.shape().iter().zip(strides(self.shape()));
        let mut steps = vec![0; shape.len() - self.shape().len()];
        steps.extend(own.map(|(&extent, stride)| if extent == 1 { 0 } else { stride }));
        let same = self.shape() == shape;
        move |at| self.get(if same { at } else { offset(at, shape, &steps) })
    }
}

impl From<Array> for Constant {
    fn from(array: Array) -> Self {
        Self::Device(array)
    }
}

/// The row-major strides of `shape`.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|dim| shape[dim + 1..].iter().product()).collect()
}

/// Where row-major `position` of `shape` leads, if a step in each dimension moves by its entry of `strides`.
pub fn offset(mut position: usize, shape: &[usize], strides: &[usize]) -> usize {
    let mut offset = 0;
    for (extent, stride) in shape.iter().zip(strides).rev() {
        offset += position % extent * stride;
        position /= extent;
    }
    offset
}

/// A model's integers as a shape.
pub fn extents(integers: &[i64]) -> Result<Vec<usize>> {
    let shape: Result<Vec<_>, _> = integers.iter().map(|&extent| usize::try_from(extent)).collect();
    shape.map_err(|_| Error::new(Code::ShapeMismatch, format!("{integers:?} has a negative extent")))
}
