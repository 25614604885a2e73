//! Dense arrays on the host.

use std::{fmt, ops::Range, sync::Arc};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Buffer, DType, Element, Result, Scalar, ensure, limits, with_element};

/// The number of elements in `shape`, or an error if it passes the limits.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    let rank = shape.len();
    ensure!(rank <= limits::RANK, Limit, "a tensor has {rank} dimensions; the limit is {}", limits::RANK);
    // Empty dimensions are left out, so that no part of the shape can overflow later.
    let bound = shape.iter().fold(1_usize, |product, &extent| product.saturating_mul(extent.max(1)));
    ensure!(bound <= limits::ELEMENTS, Limit, "shape {shape:?} has more than {} elements", limits::ELEMENTS);
    Ok(shape.iter().product())
}

/// A dense, row-major array on the host. Clones share their data.
#[derive(Clone)]
pub struct Array {
    dtype: DType,
    shape: Vec<usize>,
    bytes: Arc<Buffer>,
}

impl Array {
    /// An array of `shape` with a copy of `values`.
    pub fn new<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        Self::from_buffer(T::DTYPE, shape, Buffer::copy_of(bytemuck::cast_slice(values))?)
    }

    /// An array of rank 0.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::new(&[], &[value]).expect("one element fills the empty shape")
    }

    /// An array of zeros.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::from_buffer(dtype, shape, Buffer::zeroed(element_count(shape)? * dtype.size())?)
    }

    /// An array whose element at each row-major position is `value(position)`, narrowed to `dtype`.
    pub fn from_fn(dtype: DType, shape: &[usize], mut value: impl FnMut(usize) -> f64) -> Result<Self> {
        let mut buffer = Buffer::zeroed(element_count(shape)? * dtype.size())?;
        with_element!(dtype, T => {
            for (position, element) in bytemuck::cast_slice_mut(&mut buffer).iter_mut().enumerate() {
                *element = <T as Element>::from_f64(value(position));
            }
        });
        Self::from_buffer(dtype, shape, buffer)
    }

    /// An array of `numbers`, each converted as by [`Scalar::to`].
    #[doc(hidden)]
    pub fn from_scalars(dtype: DType, shape: &[usize], numbers: &[Scalar]) -> Result<Self> {
        with_element!(dtype, T => {
            Self::new(shape, &numbers.iter().map(|number| number.to::<T>()).collect::<Result<Vec<_>>>()?)
        })
    }

    /// Values drawn evenly from `range`, and rounded down unless `dtype` is a float. A seed gives the same
    /// values on every host.
    pub fn random(dtype: DType, shape: &[usize], range: Range<f64>, seed: u64) -> Result<Self> {
        let width = range.end - range.start;
        ensure!(width > 0.0 && width.is_finite(), InvalidArgument, "there are no values in {range:?}");
        let largest = range.start.abs().max(range.end.abs());
        let fits = with_element!(dtype, T => Element::to_f64(<T as Element>::from_f64(largest)).is_finite());
        ensure!(fits, TypeMismatch, "values in {range:?} do not fit in {dtype}");
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        Self::from_fn(dtype, shape, |_| {
            let value = range.start + width * generator.random::<f64>();
            if dtype.rounds() { value } else { value.floor() }
        })
    }

    /// An array over little-endian `bytes`.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: Vec<u8>) -> Result<Self> {
        Self::from_buffer(dtype, shape, Buffer::adopt(bytes)?)
    }

    #[doc(hidden)]
    pub fn from_buffer(dtype: DType, shape: &[usize], bytes: Buffer) -> Result<Self> {
        let wanted = element_count(shape)?;
        ensure!(
            bytes.len() == wanted * dtype.size(),
            ShapeMismatch,
            "shape {shape:?} has {wanted} elements, but the data has {}",
            bytes.len() as f64 / dtype.size() as f64
        );
        Ok(Self { dtype, shape: shape.to_vec(), bytes: Arc::new(bytes) })
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.dtype.size()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The elements' little-endian bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements, which must be of type `T`.
    pub fn values<T: Element>(&self) -> Result<&[T]> {
        ensure!(self.dtype == T::DTYPE, TypeMismatch, "the array holds {}, not {}", self.dtype, T::DTYPE);
        Ok(bytemuck::cast_slice(self.bytes()))
    }

    /// The element at a row-major position, widened. Panics if there is none.
    pub fn get(&self, position: usize) -> f64 {
        with_element!(self.dtype, T => Element::to_f64(bytemuck::cast_slice::<u8, T>(self.bytes())[position]))
    }

    /// Every element, widened.
    pub fn to_f64(&self) -> Vec<f64> {
        (0..self.len()).map(|position| self.get(position)).collect()
    }

    /// The same elements in another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let fits = element_count(shape)? == self.len();
        ensure!(fits, ShapeMismatch, "cannot reshape {:?} to {shape:?}", self.shape);
        Ok(Self { shape: shape.to_vec(), ..self.clone() })
    }

    /// The elements converted as by [`Element::from_f64`].
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype {
            return Ok(self.clone());
        }
        Self::from_fn(dtype, &self.shape, |position| self.get(position))
    }

    fn write_nested(&self, f: &mut fmt::Formatter<'_>, shape: &[usize], first: usize) -> fmt::Result {
        const SHOWN_IN_FULL: usize = 1000;
        const EDGE: usize = 3;
        let Some((&extent, inner)) = shape.split_first() else {
            return with_element!(self.dtype, T => write!(f, "{:?}", <T as Element>::from_f64(self.get(first))));
        };
        let stride: usize = inner.iter().product();
        let elided = extent > 2 * EDGE && self.len().max(extent) > SHOWN_IN_FULL;
        let (head, tail) = if elided { (EDGE, extent - EDGE) } else { (extent, extent) };
        f.write_str("[")?;
        for index in (0..head).chain(tail..extent) {
            f.write_str(if index == tail {
                ", ..., "
            } else if index > 0 {
                ", "
            } else {
                ""
            })?;
            self.write_nested(f, inner, first + index * stride)?;
        }
        f.write_str("]")
    }
}

/// A vector. Panics if the host has no room for it.
impl<T: Element> From<&[T]> for Array {
    fn from(values: &[T]) -> Self {
        Self::new(&[values.len()], values).expect("the values are in memory already")
    }
}

impl<T: Element> From<Vec<T>> for Array {
    fn from(values: Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Array {
    fn from(values: [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl From<&Array> for Array {
    fn from(array: &Array) -> Self {
        array.clone()
    }
}

/// Arrays are equal if their types, shapes and bits are.
impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.dtype == other.dtype && self.shape == other.shape && self.bytes() == other.bytes()
    }
}

/// Nested lists, with the middle of a large array left out.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_nested(f, &self.shape, 0)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} {self}", self.dtype, self.shape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Code;

    #[test]
    fn prints_as_nested_lists() {
        assert_eq!(Array::new(&[2, 2], &[1, 2, 3, 4]).unwrap().to_string(), "[[1, 2], [3, 4]]");
        let long = Array::from_fn(DType::Float32, &[2000], |position| position as f64).unwrap();
        assert_eq!(long.to_string(), "[0.0, 1.0, 2.0, ..., 1997.0, 1998.0, 1999.0]");
    }

    #[test]
    fn huge_shapes_are_refused_even_when_empty() {
        assert_eq!(Array::zeros(DType::Int8, &[1 << 40, 1 << 40, 0]).unwrap_err().code(), Code::Limit);
    }

    #[test]
    fn random_values_follow_the_seed_and_the_range() {
        let draw = |seed| Array::random(DType::Int32, &[200], -2.0..3.0, seed).unwrap();
        assert_eq!(draw(1), draw(1));
        assert_ne!(draw(1), draw(2));
        let values = draw(1).values::<i32>().unwrap().to_vec();
        assert_eq!(Array::random(DType::Float16, &[1], 0.0..1e5, 1).unwrap_err().code(), Code::TypeMismatch);
        assert_eq!((values.iter().min(), values.iter().max()), (Some(&-2), Some(&2)));
    }
}
