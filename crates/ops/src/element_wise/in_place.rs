//! Element-wise ops that change a tensor where it is.

use ipusim_codelets::element_wise::{Fill, ScaledAdd};
use ipusim_core::{Code, DType, Encoding, Error, Result, Scalar};
use ipusim_graph::{Graph, Op, Tensor, Vertices, op};

use super::operand::{common_type, number_bits, working_layout};

/// Sets every element of `tensor` to `value`.
#[track_caller]
pub fn fill(graph: &mut Graph, tensor: &Tensor, value: impl Into<Scalar>) -> Result<()> {
    let value = value.into();
    op(graph, "fill", |op| fill_with(op, tensor, value))
}

fn fill_with(op: &mut Op, tensor: &Tensor, value: Scalar) -> Result<()> {
    if tensor.dtype().is_float8() {
        let (bits, _) = Encoding::new(tensor.dtype(), tensor.scale())?.encode(value.to_f64());
        return fill_with(op, &tensor.float8_as_bytes(), bits.into());
    }
    number_bits(value, tensor.dtype())?;
    let layout = op.layout_of(tensor)?;
    op.run("fill", [Vertices::of::<Fill>(&layout).connect("out", tensor, &layout).set("value", value)])
}

/// Adds `scale * b` to `a`, in place. `b` is broadcast to the shape of `a`.
#[track_caller]
pub fn scaled_add(graph: &mut Graph, a: &Tensor, b: &Tensor, scale: impl Into<Scalar>) -> Result<()> {
    let scale = scale.into();
    op(graph, "scaled_add", |op| add_scaled(op, a, b, scale))
}

fn add_scaled(op: &mut Op, a: &Tensor, b: &Tensor, scale: Scalar) -> Result<()> {
    if common_type(a, b)? == DType::Bool {
        return Err(
            Error::new(Code::TypeMismatch, "`scaled_add` takes numbers, not bool").help("use `logical_or`")
        );
    }
    number_bits(scale, a.dtype())?;
    let b = b.broadcast_to(a.shape())?;
    let layout = working_layout(op, &[a, &b])?;
    let vertices = Vertices::of::<ScaledAdd>(&layout).connect("a", a, &layout).connect("b", &b, &layout);
    op.run("scaled_add", [vertices.set("scale", scale)])
}
