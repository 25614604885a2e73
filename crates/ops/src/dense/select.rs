//! Choosing between operands, element by element.

use ipusim_codelets::dense::{Select, SelectNumber};
use ipusim_core::{Code, DType, Error, Result, Scalar};
use ipusim_graph::{Graph, Op, Tensor, Vertices, op};

use super::{
    fill,
    operand::{Operand, check_number, common_shape, common_type, working_layout},
};

/// `a` where `condition` is true, and otherwise `b`, as `numpy.where` does.
///
/// Two numbers give `float32` if either is a float, `bool` if both are truth values, and otherwise `int32`.
#[track_caller]
pub fn select(
    graph: &mut Graph,
    condition: &Tensor,
    a: impl Into<Operand>,
    b: impl Into<Operand>,
) -> Result<Tensor> {
    let operands = (a.into(), b.into());
    op(graph, "select", |op| choose(op, condition, operands))
}

fn choose(op: &mut Op, condition: &Tensor, operands: (Operand, Operand)) -> Result<Tensor> {
    if condition.dtype() != DType::Bool {
        return Err(Error::new(
            Code::TypeMismatch,
            format!("the condition is {}, not bool", condition.dtype()),
        )
        .help("it comes first, and a comparison such as `not_equal(x, 0)` makes one"));
    }
    match operands {
        (Operand::Tensor(a), Operand::Tensor(b)) => between_tensors(op, condition, &a, &b),
        (Operand::Tensor(a), Operand::Number(b)) => with_number(op, condition, &a, b, false),
        (Operand::Number(a), Operand::Tensor(b)) => with_number(op, condition, &b, a, true),
        (Operand::Number(a), Operand::Number(b)) => {
            let dtype = match (a, b) {
                (Scalar::Float(_), _) | (_, Scalar::Float(_)) => DType::Float32,
                (Scalar::Bool(_), Scalar::Bool(_)) => DType::Bool,
                _ => DType::Int32,
            };
            let layout = working_layout(op, &[condition])?;
            let filled = op.temporary("select", dtype, condition.shape(), &layout)?;
            fill(op, &filled, a)?;
            with_number(op, condition, &filled, b, false)
        }
    }
}

fn between_tensors(op: &mut Op, condition: &Tensor, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let dtype = common_type(a, b)?;
    let shape = common_shape(condition.shape(), &common_shape(a.shape(), b.shape())?)?;
    let (condition, a, b) =
        (condition.broadcast_to(&shape)?, a.broadcast_to(&shape)?, b.broadcast_to(&shape)?);
    let layout = working_layout(op, &[&a, &b, &condition])?;
    let out = op.temporary("select", dtype, &shape, &layout)?;
    let vertices = Vertices::of::<Select>(&layout)
        .connect("condition", &condition, &layout)
        .connect("a", &a, &layout)
        .connect("b", &b, &layout)
        .connect("out", &out, &layout);
    op.run("select", [vertices])?;
    Ok(out)
}

fn with_number(op: &mut Op, condition: &Tensor, a: &Tensor, b: Scalar, swapped: bool) -> Result<Tensor> {
    check_number(b, a.dtype())?;
    let shape = common_shape(condition.shape(), a.shape())?;
    let (condition, a) = (condition.broadcast_to(&shape)?, a.broadcast_to(&shape)?);
    let layout = working_layout(op, &[&a, &condition])?;
    let out = op.temporary("select", a.dtype(), &shape, &layout)?;
    let vertices = Vertices::of::<SelectNumber>(&layout)
        .connect("condition", &condition, &layout)
        .connect("a", &a, &layout)
        .connect("out", &out, &layout);
    op.run("select", [vertices.set("b", b).set("swapped", swapped)])?;
    Ok(out)
}
