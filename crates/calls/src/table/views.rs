//! What a tensor is, and other views of its elements.

use ipusim::{__internal::ensure, DType, Result, Tensor};

use super::entry::calls;
use crate::{
    call::Call,
    convert::{Dims, from_either_end, size},
};

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// The extent of each dimension.
        attribute shape(_, t: Tensor) -> Vec<usize> { Ok(t.shape().to_vec()) }

        /// The element type.
        attribute dtype(_, t: Tensor) -> DType { Ok(t.dtype()) }

        /// The power of two that multiplies the values of 8-bit floats, and otherwise 0.
        attribute scale(_, t: Tensor) -> i32 { Ok(t.scale()) }

        /// The number of dimensions.
        attribute rank(_, t: Tensor) -> usize { Ok(t.rank()) }

        /// The number of elements.
        attribute size(_, t: Tensor) -> usize { Ok(t.len()) }

        /// A range along any dimension. The bounds must lie inside it.
        method slice(_, t: Tensor, begin: usize, end: usize, dim: usize = 0) -> Tensor { t.slice(begin..end, dim) }

        /// The same elements in another shape. One extent may be -1.
        method reshape(_, t: Tensor, shape: Dims<isize>) -> Tensor { t.reshape(&complete(&shape, t.len())?) }

        /// The same elements in one dimension.
        method flatten(_, t: Tensor) -> Tensor { Ok(t.flatten()) }

        /// The dimensions in another order. With no permutation, they are reversed.
        method transpose(_, t: Tensor, permutation: Option<Dims<isize>> = None) -> Tensor {
            t.transpose(&permutation.map_or_else(|| Ok((0..t.rank()).rev().collect()), |dims| dims.of(&t))?)
        }

        /// Adds dimensions of extent 1.
        method expand(_, t: Tensor, dims: Dims) -> Tensor { t.expand(&dims) }

        /// Removes dimensions of extent 1.
        method squeeze(_, t: Tensor, dims: Dims) -> Tensor { t.squeeze(&dims) }

        /// The same bits as another type of the same size.
        method reinterpret(_, t: Tensor, dtype: DType) -> Tensor { t.reinterpret(dtype) }

        /// The same 8-bit floats, standing for their values times `2**scale`.
        method with_scale(_, t: Tensor, scale: i32) -> Tensor { t.with_scale(scale) }

        /// Repeats the tensor `n` times along `dim`, as `numpy.tile` does.
        method broadcast(_, t: Tensor, n: usize, dim: usize) -> Tensor { t.broadcast(n, dim) }

        /// Stretches the tensor to `shape`, as in NumPy.
        method broadcast_to(_, t: Tensor, shape: Dims) -> Tensor { t.broadcast_to(&shape) }

        /// Joins views end to end.
        fn concat(_, tensors: Vec<Tensor>, dim: isize = 0) -> Tensor {
            ipusim::concat(&tensors, tensors.first().map_or(Ok(0), |first| from_either_end(first, dim))?)
        }
    }
}

/// `extents` with their -1, if they have one, replaced by what is left over of `elements`.
fn complete(extents: &[isize], elements: usize) -> Result<Vec<usize>> {
    let open = extents.iter().position(|&extent| extent == -1);
    let sizes =
        extents.iter().enumerate().map(|(dim, &extent)| if open == Some(dim) { Ok(1) } else { size(extent) });
    let mut shape = sizes.collect::<Result<Vec<_>>>()?;
    if let Some(dim) = open {
        let given = shape.iter().fold(1_usize, |product, &extent| product.saturating_mul(extent));
        let divides = given != 0 && elements.is_multiple_of(given);
        ensure!(
            divides,
            ShapeMismatch,
            "{elements} elements do not divide by {given}, so no extent can stand for -1"
        );
        shape[dim] = elements / given;
    }
    Ok(shape)
}
