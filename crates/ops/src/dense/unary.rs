//! Element-wise functions of one tensor.

use ipusim_codelets::dense::{Cast, Unary, UnaryOp};
use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Op, Tensor, Vertices, op};

use super::operand::working_layout;

macro_rules! unary_ops {
    ($($(#[$doc:meta])* $name:ident = $function:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(graph: &mut Graph, x: &Tensor) -> Result<Tensor> {
            unary(graph, UnaryOp::$function, x)
        }
    )*};
}

unary_ops! {
    /// `-x`. Integers wrap.
    neg = Neg;
    /// The magnitude. The least signed integer stays as it is.
    abs = Abs;
    /// -1, 0 or 1.
    sign = Sign;
    /// `x * x`.
    square = Square;
    /// `x`, or zero where it is negative.
    relu = Relu;
    /// Rounds floats down.
    floor = Floor;
    /// Rounds floats up.
    ceil = Ceil;
    /// Rounds floats to the nearest whole number, and ties to the even one.
    round = Round;
    /// `1 / x`, for floats.
    reciprocal = Reciprocal;
    /// The square root.
    sqrt = Sqrt;
    /// One over the square root.
    rsqrt = Rsqrt;
    /// The exponential.
    exp = Exp;
    /// The natural logarithm.
    log = Log;
    /// The sine, in radians.
    sin = Sin;
    /// The cosine, in radians.
    cos = Cos;
    /// The error function.
    erf = Erf;
    /// The hyperbolic tangent.
    tanh = Tanh;
    /// `1 / (1 + exp(-x))`.
    sigmoid = Sigmoid;
    /// The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`.
    gelu = Gelu;
    /// The usual approximation of [`gelu`] by a hyperbolic tangent.
    gelu_tanh = GeluTanh;
    /// The opposite truth value.
    logical_not = LogicalNot;
    /// Flips every bit of an integer.
    bitwise_not = BitwiseNot;
}

#[track_caller]
fn unary(graph: &mut Graph, function: UnaryOp, x: &Tensor) -> Result<Tensor> {
    op(graph, function.name(), |op| {
        function.check(x.dtype())?;
        let layout = working_layout(op, &[x])?;
        let out = op.temporary(function.name(), x.dtype(), x.shape(), &layout)?;
        let vertices =
            Vertices::of::<Unary>(&layout).connect("input", x, &layout).connect("out", &out, &layout);
        op.run(function.name(), [vertices.set("op", function)])?;
        Ok(out)
    })
}

/// A new tensor with the elements of `x` converted to `dtype`.
///
/// Floats round to nearest even, and become integers by truncating and saturating. Integers wrap. Anything
/// but zero is true.
#[track_caller]
pub fn cast(graph: &mut Graph, x: &Tensor, dtype: DType) -> Result<Tensor> {
    op(graph, "cast", |op| {
        let layout = working_layout(op, &[x])?;
        let out = op.temporary("cast", dtype, x.shape(), &layout)?;
        op.run(
            "cast",
            [Vertices::of::<Cast>(&layout).connect("input", x, &layout).connect("out", &out, &layout)],
        )?;
        Ok(out)
    })
}

/// `x` as `dtype`, which is `x` itself if it has that type.
pub(super) fn as_type(op: &mut Op, x: &Tensor, dtype: DType) -> Result<Tensor> {
    if x.dtype() == dtype { Ok(x.clone()) } else { cast(op, x, dtype) }
}
