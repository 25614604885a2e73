//! Planned convolutions. The gradients and the integer product are convolutions too, of other views.

mod convolution;
mod geometry;
mod integer;
mod options;
mod passes;
mod plan;
mod planner;
mod problem;
#[cfg(test)]
mod tests;
mod tiling;

use convolution::Convolution;
use geometry::Geometry;
pub use integer::{conv_integer, matmul_integer};
use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Op, Tensor, op};
pub use options::ConvOptions;
pub use plan::ConvPlan;

use crate::dense::types::operand_type;

/// Convolves `x`, of `[batch, channels, ..]`, with `w`, of `[filters, channels / groups, ..]`, as ONNX's `Conv`
/// does. There are 1, 2 or 3 spatial dimensions.
///
/// Inputs and constants with no tiles yet are laid out for the plan. On each tile, the result has its channels last.
#[track_caller]
pub fn conv(graph: &mut Graph, x: &Tensor, w: &Tensor, options: &ConvOptions) -> Result<Tensor> {
    op(graph, "conv", |op| {
        let geometry = Geometry::new(x.shape(), w.shape(), options)?;
        let convolution = Convolution::of_floats(op, geometry.shape, operand_type(x, w)?, options)?;
        geometry.caller_activations(&convolution.run(op, &geometry.activations(x)?, &geometry.weights(w)?)?)
    })
}

/// The transposed convolution of `x` with `w`, of `[channels, filters / groups, ..]`, as ONNX's `ConvTranspose`.
#[track_caller]
pub fn conv_transpose(graph: &mut Graph, x: &Tensor, w: &Tensor, options: &ConvOptions) -> Result<Tensor> {
    op(graph, "conv_transpose", |op| {
        backwards(op, &Geometry::from_result(x.shape(), w.shape(), options)?, x, w, options)
    })
}

/// The gradient of [`conv`] for its input, which has `x_shape`, from the gradient `dy` for its result.
#[track_caller]
pub fn conv_grad_input(
    graph: &mut Graph,
    dy: &Tensor,
    w: &Tensor,
    x_shape: &[usize],
    options: &ConvOptions,
) -> Result<Tensor> {
    op(graph, "conv_grad_input", |op| {
        let geometry = Geometry::new(x_shape, w.shape(), options)?;
        geometry.check_gradient(dy)?;
        backwards(op, &geometry, dy, w, options)
    })
}

fn backwards(
    op: &mut Op,
    geometry: &Geometry,
    y: &Tensor,
    w: &Tensor,
    options: &ConvOptions,
) -> Result<Tensor> {
    let convolution = Convolution::of_floats(op, geometry.input_gradient(), operand_type(y, w)?, options)?;
    geometry.caller_activations(&convolution.run(
        op,
        &geometry.activations(y)?,
        &geometry.reversed_weights(w)?,
    )?)
}

/// The gradient of [`conv`] for its weights, which have `w_shape`, from the gradient `dy` for its result.
#[track_caller]
pub fn conv_grad_weights(
    graph: &mut Graph,
    x: &Tensor,
    dy: &Tensor,
    w_shape: &[usize],
    options: &ConvOptions,
) -> Result<Tensor> {
    op(graph, "conv_grad_weights", |op| {
        let geometry = Geometry::new(x.shape(), w_shape, options)?;
        geometry.check_gradient(dy)?;
        let convolution =
            Convolution::of_floats(op, geometry.weights_gradient(), operand_type(x, dy)?, options)?;
        // The batch takes the place of the channels, in which the sums run, and they take its.
        let input = geometry.activations(x)?.transpose(&[5, 1, 2, 3, 4, 0])?;
        let kernel = geometry.activations(dy)?.transpose(&[1, 2, 3, 4, 0, 5])?;
        geometry.caller_weights(&convolution.run(op, &input, &kernel)?.transpose(&[1, 2, 3, 4, 0, 5])?)
    })
}

/// The plan that [`conv`] would follow for operands of these shapes, unless memory runs short there.
#[track_caller]
pub fn plan_conv(
    graph: &mut Graph,
    dtype: DType,
    x_shape: &[usize],
    w_shape: &[usize],
    options: &ConvOptions,
) -> Result<ConvPlan> {
    op(graph, "plan_conv", |op| {
        let geometry = Geometry::new(x_shape, w_shape, options)?;
        let convolution = Convolution::of_floats(op, geometry.shape, dtype, options)?;
        convolution.demand(op, &[]).meet(op, |op| Ok(convolution.plan(op, usize::MAX)?.1))
    })
}

/// A variable of `x_shape`, laid out to be the input of this convolution.
#[track_caller]
pub fn create_conv_input(
    graph: &mut Graph,
    name: &str,
    dtype: DType,
    x_shape: &[usize],
    w_shape: &[usize],
    options: &ConvOptions,
) -> Result<Tensor> {
    op(graph, "create_conv_input", |op| {
        let geometry = Geometry::new(x_shape, w_shape, options)?;
        geometry.caller_activations(
            &Convolution::of_floats(op, geometry.shape, dtype, options)?.variable(op, name, false)?,
        )
    })
}

/// A variable of `w_shape`, laid out to be the weights of this convolution.
#[track_caller]
pub fn create_conv_weights(
    graph: &mut Graph,
    name: &str,
    dtype: DType,
    x_shape: &[usize],
    w_shape: &[usize],
    options: &ConvOptions,
) -> Result<Tensor> {
    op(graph, "create_conv_weights", |op| {
        let geometry = Geometry::new(x_shape, w_shape, options)?;
        geometry.caller_weights(
            &Convolution::of_floats(op, geometry.shape, dtype, options)?.variable(op, name, true)?,
        )
    })
}
