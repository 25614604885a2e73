//! Products of 8-bit operands, with exact 32-bit results.

use ipusim_codelets::dense::{ConvAxis, ConvShape};
use ipusim_core::{DType, Result, bail, ensure};
use ipusim_graph::{Graph, Tensor, op};

use super::{convolution::Convolution, geometry::Geometry, options::ConvOptions};
use crate::dense::MatMulShapes;

/// As [`conv`](super::conv), for `int8` or `uint8` operands less their zero points, as ONNX's `ConvInteger`. The
/// result is `int32`. `x_zero` has one element, and `w_zero` one, or one for each filter.
///
/// Operands stay 8-bit on the tiles, and are widened only while the op runs.
#[track_caller]
pub fn conv_integer(
    graph: &mut Graph,
    x: &Tensor,
    w: &Tensor,
    x_zero: Option<&Tensor>,
    w_zero: Option<&Tensor>,
    options: &ConvOptions,
) -> Result<Tensor> {
    op(graph, "conv_integer", |op| {
        let is_exact = options.partials == DType::Float32 && !options.unrounded;
        ensure!(
            is_exact,
            InvalidArgument,
            "`conv_integer` is exact, so it takes no `partials` or `unrounded`"
        );
        let geometry = Geometry::new(x.shape(), w.shape(), options)?;
        let ConvShape { groups, filters, .. } = geometry.shape;
        let x_zero = zero_point("x", x, x_zero, |_| None)?;
        let w_zero = zero_point("w", w, w_zero, |zero| zero.reshape(&[groups, 1, filters]).ok())?;
        let convolution = Convolution::of_bytes(geometry.shape, [x_zero, w_zero], options);
        geometry.caller_activations(&convolution.run(op, &geometry.activations(x)?, &geometry.weights(w)?)?)
    })
}

/// As [`matmul`](crate::matmul), for `int8` or `uint8` operands less their zero points, as ONNX's `MatMulInteger`.
/// The result is `int32`. A zero point has one element, or one for each row of `a` or each column of `b`.
///
/// Operands stay 8-bit on the tiles, and are widened only while the op runs.
#[track_caller]
pub fn matmul_integer(
    graph: &mut Graph,
    a: &Tensor,
    b: &Tensor,
    a_zero: Option<&Tensor>,
    b_zero: Option<&Tensor>,
) -> Result<Tensor> {
    op(graph, "matmul_integer", |op| {
        let MatMulShapes { extents: [groups, m, k, n], stretched: [a_shape, b_shape], result, .. } =
            MatMulShapes::new(a.shape(), b.shape())?;
        // Rows are images of one pixel, and the matrices of a batch are groups.
        let rows = |tensor: &Tensor, shape: &[usize], len| {
            tensor.broadcast_to(shape)?.reshape(&[groups, m, 1, 1, 1, len])?.transpose(&[1, 2, 3, 4, 0, 5])
        };
        let columns = |tensor: &Tensor, shape: &[usize], len| {
            tensor.broadcast_to(shape)?.reshape(&[1, 1, 1, groups, len, n])
        };
        let a_zero = zero_point("a", a, a_zero, |zero| {
            let column = if zero.rank() == 1 { zero.expand(&[1]).ok()? } else { zero.clone() };
            rows(&column, &[&a_shape[..a_shape.len() - 1], &[1]].concat(), 1).ok()
        })?;
        let b_zero = zero_point("b", b, b_zero, |zero| {
            columns(zero, &[&b_shape[..b_shape.len().saturating_sub(2)], &[1, n]].concat(), 1).ok()
        })?;
        let shape = ConvShape { batch: m, groups, channels: k, filters: n, axes: [ConvAxis::UNIT; 3] };
        let convolution = Convolution::of_bytes(shape, [a_zero, b_zero], &ConvOptions::default());
        let product = convolution.run(op, &rows(a, &a_shape, k)?, &columns(b, &b_shape, k)?)?;
        product.transpose(&[4, 0, 1, 2, 3, 5])?.reshape(&result)
    })
}

/// Checks an operand and its zero point. That is a scalar, or else what `view` makes of it if its shape will do.
fn zero_point(
    name: &str,
    operand: &Tensor,
    zero: Option<&Tensor>,
    view: impl FnOnce(&Tensor) -> Option<Tensor>,
) -> Result<Option<Tensor>> {
    let dtype = operand.dtype();
    ensure!(
        matches!(dtype, DType::Int8 | DType::Uint8),
        TypeMismatch,
        "`{name}` is {dtype}, not int8 or uint8"
    );
    let Some(zero) = zero else { return Ok(None) };
    ensure!(
        zero.dtype() == dtype,
        TypeMismatch,
        "`{name}` is {dtype}, but its zero point is {}",
        zero.dtype()
    );
    match zero.reshape(&[]).ok().or_else(|| view(zero)) {
        None => bail!(
            ShapeMismatch,
            "a zero point of {:?} does not suit `{name}`, of {:?}",
            zero.shape(),
            operand.shape()
        ),
        viewed => Ok(viewed),
    }
}
