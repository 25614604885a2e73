//! Conversions between element types, with the scale of 8-bit floats.

use std::slice;

use ipusim_codelets::float8::{FromFloat8, ToFloat8};
use ipusim_core::{DType, Encoding, Result};
use ipusim_graph::{Graph, Op, Tensor, Vertices, fusible_op, op};

use super::{expr::Expr, map::map_as, operand::result_layout, trace::Trace};
use crate::chips::Demand;

/// A new tensor with the elements of `x` converted to `dtype`.
///
/// Halves round as the [float controls](crate::floating_point) say, and other floats to nearest even. Floats become
/// integers by truncating and saturating. Integers wrap. Anything but zero is true.
#[track_caller]
pub fn cast(graph: &mut Graph, x: &Tensor, dtype: DType) -> Result<Tensor> {
    cast_scaled(graph, x, dtype, 0)
}

/// As [`cast`], to 8-bit floats that hold `x / 2^scale` and saturate. The result keeps its [scale](Tensor::scale), so it
/// stands for the values of `x`.
#[track_caller]
pub fn cast_scaled(graph: &mut Graph, x: &Tensor, dtype: DType, scale: i32) -> Result<Tensor> {
    fusible_op(graph, "cast", |op| {
        if scale != 0 {
            Encoding::new(dtype, scale)?;
        }
        if Trace::is_under_way(op) || !(x.dtype().is_float8() || dtype.is_float8()) {
            as_expression(op, x, dtype, scale)
        } else if dtype.is_float8() {
            narrow(op, x, |bits| bits.reinterpret(dtype)?.with_scale(scale))
        } else {
            let wide = widen(op, x, if dtype.is_float() { dtype } else { DType::Float32 })?;
            as_type(op, &wide, dtype)
        }
    })
}

/// As [`cast_scaled`], with the format and the scale that `metadata` has when the step runs.
#[doc(hidden)]
#[track_caller]
pub fn cast_with_metadata(graph: &mut Graph, x: &Tensor, metadata: &Tensor) -> Result<Tensor> {
    op(graph, "cast", |op| {
        narrow(op, x, |bits| bits.reinterpret(DType::Float8E4M3Fnuz)?.with_metadata(metadata))
    })
}

/// `x` as `dtype`, which is `x` itself if it has that type.
pub(crate) fn as_type(op: &mut Op, x: &Tensor, dtype: DType) -> Result<Tensor> {
    if x.dtype() == dtype { Ok(x.clone()) } else { cast(op, x, dtype) }
}

/// Expressions know nothing of scales, so there those are factors.
fn as_expression(op: &mut Op, x: &Tensor, dtype: DType, scale: i32) -> Result<Tensor> {
    let value = match x.scale() - scale {
        0 => Expr::operand(0),
        power => Expr::operand(0).cast(DType::Float32) * Expr::number(2_f64.powi(power)),
    };
    let result = map_as(op, "cast", &value.cast(dtype), slice::from_ref(&x.reinterpret(x.dtype())?))?;
    if scale == 0 { Ok(result) } else { result.with_scale(scale) }
}

/// `x` as the 8-bit floats that `meaning` makes of their bits.
fn narrow(op: &mut Op, x: &Tensor, meaning: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let x = &if x.dtype().is_float() { x.clone() } else { cast(op, x, DType::Float32)? };
    let layout = Demand::of(&[x]).meet(op, |op| result_layout(op, &[x]))?;
    let bits = op.temporary("cast", DType::Uint8, x.shape(), &layout)?;
    let out = meaning(&bits)?;
    let vertices =
        Vertices::of::<ToFloat8>(&layout).connect("input", x, &layout).connect("out", &bits, &layout);
    let vertices = op.connect_metadata(vertices, "out", &out)?;
    op.run("cast", [vertices]).map(|()| out)
}

fn widen(op: &mut Op, x: &Tensor, dtype: DType) -> Result<Tensor> {
    let layout = Demand::making(&[x], dtype, x.shape()).meet(op, |op| result_layout(op, &[x]))?;
    let out = op.temporary("cast", dtype, x.shape(), &layout)?;
    let vertices = Vertices::of::<FromFloat8>(&layout).connect("input", &x.float8_as_bytes(), &layout);
    let vertices = op.connect_metadata(vertices.connect("out", &out, &layout), "input", x)?;
    op.run("cast", [vertices]).map(|()| out)
}
