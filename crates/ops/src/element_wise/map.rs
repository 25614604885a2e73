//! The ops that take an expression, or make one of a single function.

use ipusim_codelets::element_wise::ElementOp;
use ipusim_core::{Code, Error, Result, bail, ensure};
use ipusim_graph::{Graph, Op, Tensor, fusible_op, op};

use super::{
    compile::{Compiled, compile},
    expr::Expr,
    operand::{Operand, broadcast_shape, result_layout, working_layout},
    trace::Trace,
    vertices::Job,
};
use crate::chips::Demand;

/// Applies an element-wise function, as the op of its name does.
#[track_caller]
pub fn apply(graph: &mut Graph, function: ElementOp, operands: &[Operand]) -> Result<Tensor> {
    // The result goes where the first tensor is. A condition comes last, because it is the cheapest to move.
    let conditions = usize::from(function == ElementOp::Select).min(operands.len());
    let mut tensors = Vec::new();
    let mut arguments: Vec<_> = (operands[conditions..].iter().chain(&operands[..conditions]))
        .map(|operand| match operand {
            Operand::Number(number) => Expr::number(*number),
            Operand::Tensor(tensor) => {
                tensors.push(tensor.clone());
                Expr::operand(tensors.len() - 1)
            }
        })
        .collect();
    arguments.rotate_right(conditions);
    map_as(graph, function.name(), &Expr::apply(function, arguments), &tensors)
}

/// Computes `expr` for tensors that broadcast together, with one vertex on each tile and no temporaries.
#[track_caller]
pub fn map(graph: &mut Graph, expr: &Expr, operands: &[Tensor]) -> Result<Tensor> {
    map_as(graph, "map", expr, operands)
}

/// As [`map`], but writes the result to the first operand, whose type and shape it must have.
#[track_caller]
pub fn map_in_place(graph: &mut Graph, expr: &Expr, operands: &[Tensor]) -> Result<()> {
    const NAME: &str = "map_in_place";
    op(graph, NAME, |op| {
        let Some(out) = operands.first() else { bail!(InvalidArgument, "there is no operand to write to") };
        let compiled = compile_for(expr, operands)?;
        let [gives, holds] = [compiled.dtype, out.dtype()];
        ensure!(
            gives == holds,
            TypeMismatch,
            "the expression gives {gives}, but the first operand is {holds}"
        );
        let stretched = stretch(operands, out.shape())?;
        let layout = working_layout(op, &stretched.iter().collect::<Vec<_>>())?;
        let job =
            Job { target: op.target(), compiled, operands, stretched: &stretched, layout: &layout, out };
        let vertices = job.in_place();
        op.run(NAME, [vertices])
    })
}

/// [`map`] on behalf of the op `name`. Inside `fuse`, it only notes the expression.
#[track_caller]
pub(super) fn map_as(
    graph: &mut Graph,
    name: &'static str,
    expr: &Expr,
    operands: &[Tensor],
) -> Result<Tensor> {
    fusible_op(graph, name, |op| {
        let compiled = compile_for(expr, operands)?;
        let shape = broadcast_shape(operands.iter().map(Tensor::shape))?;
        if Trace::is_under_way(op) {
            return Trace::record(op, expr, operands, Tensor::unstored(compiled.dtype, &shape));
        }
        run(op, name, compiled, operands, &shape)
    })
}

pub(super) fn compile_for(expr: &Expr, operands: &[Tensor]) -> Result<Compiled> {
    let compiled = compile(expr, &operands.iter().map(Tensor::dtype).collect::<Vec<_>>())?;
    if !operands.iter().all(Tensor::is_unscaled) {
        return Err(Error::new(Code::TypeMismatch, "an expression takes no 8-bit floats that have a scale")
            .help("`cast` them first, which `fuse` can do in the same vertex"));
    }
    Ok(compiled)
}

/// Adds the step that computes a new tensor of `shape`.
pub(super) fn run(
    op: &mut Op,
    name: &str,
    compiled: Compiled,
    operands: &[Tensor],
    shape: &[usize],
) -> Result<Tensor> {
    ensure!(!operands.is_empty(), InvalidArgument, "`{name}` needs a tensor among its operands");
    let stretched = stretch(operands, shape)?;
    let given = Vec::from_iter(operands);
    let demand = Demand::making(&given, compiled.dtype, shape);
    let layout = demand.meet(op, |op| result_layout(op, &stretched.iter().collect::<Vec<_>>()))?;
    let out = op.temporary(name, compiled.dtype, shape, &layout)?;
    let job =
        Job { target: op.target(), compiled, operands, stretched: &stretched, layout: &layout, out: &out };
    let vertices = job.vertices();
    op.run(name, [vertices])?;
    Ok(out)
}

fn stretch(operands: &[Tensor], shape: &[usize]) -> Result<Vec<Tensor>> {
    let stretch = |it: &Tensor| if it.shape() == shape { Ok(it.clone()) } else { it.broadcast_to(shape) };
    operands.iter().map(stretch).collect()
}
