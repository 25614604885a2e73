//! Tensors as Starlark values: their attributes, views and indexing.

use std::{cmp::Ordering, fmt, ops::Deref};

use allocative::Allocative;
use ipusim::{Code, DType, Error, Tensor};
use ipusim_core::{bail, ensure, limits};
use starlark::{
    environment::{Methods, MethodsBuilder},
    methods_static, starlark_module, starlark_simple_value,
    values::{Heap, NoSerialize, ProvidesStaticType, StarlarkValue, UnpackValue, Value, starlark_value},
};

use crate::{
    arguments::{Dims, Named, Size, integer, items},
    evaluate, operators,
};

/// A tensor in a program.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
pub(crate) struct TensorValue(#[allocative(skip)] pub Tensor);

starlark_simple_value!(TensorValue);

impl Deref for TensorValue {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.0
    }
}

impl fmt::Display for TensorValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<tensor {}{:?}>", self.dtype(), self.shape())
    }
}

impl TensorValue {
    /// The extent of the first dimension, which indices and slices run along.
    fn rows(&self) -> ipusim::Result<i64> {
        match self.shape().first() {
            Some(&rows) => Ok(rows as i64),
            None => bail!(ShapeMismatch, "a tensor of rank 0 has no rows to index or count"),
        }
    }

    fn row(&self, index: Value) -> ipusim::Result<Tensor> {
        let (index, rows) = (position(index)?, self.rows()?);
        ensure!(
            (-rows..rows).contains(&index),
            OutOfBounds,
            "index {index} is outside shape {:?}",
            self.shape()
        );
        self.0.index(index.rem_euclid(rows) as usize)
    }

    /// A slice as Python takes it: bounds may count from the end, and are clamped.
    fn stepped(&self, [start, stop, step]: [Option<Value>; 3]) -> ipusim::Result<Tensor> {
        let given = |bound: Option<Value>| bound.filter(|bound| !bound.is_none()).map(position).transpose();
        let rows = self.rows()?;
        let step = given(step)?.unwrap_or(1).clamp(-rows - 1, rows + 1);
        ensure!(step != 0, InvalidArgument, "the step of a slice cannot be 0");
        let (least, most) = if step > 0 { (0, rows) } else { (-1, rows - 1) };
        let (first, last) = if step > 0 { (least, most) } else { (most, least) };
        let resolve = |bound: i64| if bound < 0 { bound + rows } else { bound }.clamp(least, most);
        let (start, stop) = (given(start)?.map_or(first, resolve), given(stop)?.map_or(last, resolve));
        let count = (((stop - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs() as usize);
        match (count, step) {
            (0, _) => self.0.slice(0..0, 0),
            (_, 1) => self.0.slice(start as usize..stop as usize, 0),
            _ => self.0.step(start as usize, count, step as isize, 0),
        }
    }

    /// `shape` with its `-1`, if it has one, replaced by what is left over.
    fn complete(&self, shape: Value) -> starlark::Result<Vec<usize>> {
        let alone = [shape];
        let extents = items(shape).unwrap_or(&alone);
        let open = extents.iter().position(|extent| extent.unpack_i32() == Some(-1));
        let mut shape = Vec::new();
        for (dim, &extent) in extents.iter().enumerate() {
            shape.push(if open == Some(dim) { 1 } else { Size::unpack_value_err(extent)?.0 });
        }
        if let Some(dim) = open {
            let (all, given) = (self.len(), shape.iter().fold(1_usize, |all, &one| all.saturating_mul(one)));
            if given == 0 || !all.is_multiple_of(given) {
                let message =
                    format!("{all} elements do not divide by {given}, so no extent can stand for -1");
                return Err(starlark::Error::new_native(Error::new(Code::ShapeMismatch, message)));
            }
            shape[dim] = all / given;
        }
        Ok(shape)
    }
}

fn position(index: Value) -> ipusim::Result<i64> {
    integer(index)?.ok_or_else(|| {
        let error = format!("an index must be an integer, not a `{}`", index.get_type());
        Error::new(Code::TypeMismatch, error).help(match TensorValue::from_value(index) {
            Some(_) => "to index by data on the device, use `take`, `multi_slice` or `dynamic_slice`",
            None => "write `t[i][j]` for several dimensions, and `//` to divide integers",
        })
    })
}

fn allocate<'v>(view: ipusim::Result<Tensor>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
    Ok(heap.alloc(TensorValue(view.map_err(starlark::Error::new_native)?)))
}

methods_static!(METHODS = methods);

// `parse` turns `a + b` and the like into calls, so only `+=` and the like reach the arithmetic hooks.
#[starlark_value(type = "tensor")]
impl<'v> StarlarkValue<'v> for TensorValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn at(&self, index: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        allocate(self.row(index), heap)
    }

    fn slice(
        &self,
        start: Option<Value<'v>>,
        stop: Option<Value<'v>>,
        step: Option<Value<'v>>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        allocate(self.stepped([start, stop, step]), heap)
    }

    fn length(&self) -> starlark::Result<i32> {
        let rows = self.rows().map_err(starlark::Error::new_native)?;
        rows.try_into().map_err(starlark::Error::new_value)
    }

    fn iterate_collect(&self, heap: Heap<'v>) -> starlark::Result<Vec<Value<'v>>> {
        let rows = self.length()? as usize;
        if rows > limits::VIEW_PARTS {
            let message =
                format!("{rows} rows are too many to loop over; the limit is {}", limits::VIEW_PARTS);
            return Err(starlark::Error::new_native(Error::new(Code::Limit, message)));
        }
        (0..rows).map(|row| allocate(self.0.index(row), heap)).collect()
    }

    fn to_bool(&self) -> bool {
        evaluate::note_tested_tensor();
        false
    }

    fn compare(&self, _: Value<'v>) -> starlark::Result<Ordering> {
        Err(operators::compared())
    }

    fn minus(&self, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        allocate(operators::negate(self), heap)
    }

    fn add(&self, _: Value<'v>, _: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(Err(operators::assigned("+")))
    }

    fn radd(&self, left: Value<'v>, _: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        items(left).is_none().then(|| Err(operators::assigned("+")))
    }

    fn sub(&self, _: Value<'v>, _: Heap<'v>) -> starlark::Result<Value<'v>> {
        Err(operators::assigned("-"))
    }

    fn mul(&self, _: Value<'v>, _: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(Err(operators::assigned("*")))
    }

    fn div(&self, _: Value<'v>, _: Heap<'v>) -> starlark::Result<Value<'v>> {
        Err(operators::assigned("/"))
    }

    fn set_at(&self, _: Value<'v>, _: Value<'v>) -> starlark::Result<()> {
        let error = Error::new(Code::Program, "a part of a tensor cannot be assigned to");
        Err(starlark::Error::new_native(error.help("write `copy(source, t[i])`")))
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn shape(this: &TensorValue) -> anyhow::Result<Vec<usize>> {
        Ok(this.shape().to_vec())
    }

    #[starlark(attribute)]
    fn dtype(this: &TensorValue) -> anyhow::Result<&'static str> {
        Ok(this.dtype().name())
    }

    #[starlark(attribute)]
    fn rank(this: &TensorValue) -> anyhow::Result<usize> {
        Ok(this.rank())
    }

    #[starlark(attribute)]
    fn size(this: &TensorValue) -> anyhow::Result<usize> {
        Ok(this.len())
    }

    fn slice(
        this: &TensorValue,
        begin: Size,
        end: Size,
        #[starlark(default = Size(0))] dim: Size,
    ) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.0.slice(begin.0..end.0, dim.0)?))
    }

    fn reshape<'v>(this: &TensorValue, shape: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        allocate(this.reshape(&this.complete(shape)?), heap)
    }

    fn transpose(this: &TensorValue, permutation: Option<Dims>) -> anyhow::Result<TensorValue> {
        let permutation = permutation.unwrap_or_else(|| Dims((0..this.rank()).rev().collect()));
        Ok(TensorValue(this.transpose(&permutation)?))
    }

    fn flatten(this: &TensorValue) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.flatten()))
    }

    fn expand(this: &TensorValue, dims: Dims) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.expand(&dims)?))
    }

    fn squeeze(this: &TensorValue, dims: Dims) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.squeeze(&dims)?))
    }

    fn reinterpret(this: &TensorValue, dtype: Named<DType>) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.reinterpret(dtype.0)?))
    }

    fn broadcast(this: &TensorValue, n: Size, dim: Size) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.broadcast(n.0, dim.0)?))
    }

    fn broadcast_to(this: &TensorValue, shape: Dims) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.broadcast_to(&shape)?))
    }
}
