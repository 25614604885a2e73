//! Element-wise functions of two operands.

use ipusim_codelets::dense::{Binary, BinaryBroadcast, BinaryNumber, BinaryOp};
use ipusim_core::{Code, Error, Result, Scalar};
use ipusim_graph::{Graph, Op, Tensor, Vertices, op};

use super::{
    broadcast::Distinct,
    operand::{Operand, check_number, common_shape, common_type, working_layout},
};

macro_rules! binary_ops {
    ($($(#[$doc:meta])* $name:ident = $function:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(graph: &mut Graph, a: impl Into<Operand>, b: impl Into<Operand>) -> Result<Tensor> {
            binary(graph, BinaryOp::$function, a.into(), b.into())
        }
    )*};
}

binary_ops! {
    /// `a + b`. Integers wrap.
    add = Add;
    /// `a - b`. Integers wrap.
    sub = Sub;
    /// `a * b`. Integers wrap.
    mul = Mul;
    /// `a / b`. Integer division truncates, and faults on zero.
    div = Div;
    /// The remainder of a truncating division, which has the sign of `a`.
    rem = Rem;
    /// `a` to the power `b`. For integers, a negative power truncates.
    pow = Pow;
    /// The lesser, or NaN if either is.
    minimum = Min;
    /// The greater, or NaN if either is.
    maximum = Max;
    /// Whether `a < b`.
    less = Less;
    /// Whether `a <= b`.
    less_equal = LessEqual;
    /// Whether `a > b`.
    greater = Greater;
    /// Whether `a >= b`.
    greater_equal = GreaterEqual;
    /// Whether `a == b`.
    equal = Equal;
    /// Whether `a != b`.
    not_equal = NotEqual;
    /// Whether both truth values are true.
    logical_and = LogicalAnd;
    /// Whether either truth value is true.
    logical_or = LogicalOr;
    /// `a & b`, for integers.
    bitwise_and = BitwiseAnd;
    /// `a | b`, for integers.
    bitwise_or = BitwiseOr;
    /// `a ^ b`, for integers.
    bitwise_xor = BitwiseXor;
    /// `a << b`. A shift that is negative, or as wide as the type, moves every bit out.
    shift_left = ShiftLeft;
    /// `a >> b`, keeping the sign. A shift that is negative, or as wide as the type, moves every bit out.
    shift_right = ShiftRight;
}

#[track_caller]
fn binary(graph: &mut Graph, function: BinaryOp, a: Operand, b: Operand) -> Result<Tensor> {
    op(graph, function.name(), |op| match (a, b) {
        (Operand::Tensor(a), Operand::Tensor(b)) => with_tensor(op, function, &a, &b),
        (Operand::Tensor(a), Operand::Number(b)) => with_number(op, function, &a, b, false),
        (Operand::Number(a), Operand::Tensor(b)) => with_number(op, function, &b, a, true),
        (Operand::Number(_), Operand::Number(_)) => {
            Err(Error::new(Code::TypeMismatch, "both operands are numbers, so the result has no type")
                .help("make one a tensor with `constant`"))
        }
    })
}

fn with_number(op: &mut Op, function: BinaryOp, a: &Tensor, b: Scalar, swapped: bool) -> Result<Tensor> {
    let dtype = function.result_type(a.dtype())?;
    check_number(b, a.dtype())?;
    let layout = working_layout(op, &[a])?;
    let out = op.temporary(function.name(), dtype, a.shape(), &layout)?;
    let vertices =
        Vertices::of::<BinaryNumber>(&layout).connect("a", a, &layout).connect("out", &out, &layout);
    op.run(function.name(), [vertices.set("b", b).set("op", function).set("swapped", swapped)])?;
    Ok(out)
}

fn with_tensor(op: &mut Op, function: BinaryOp, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let dtype = function.result_type(common_type(a, b)?)?;
    let shape = common_shape(a.shape(), b.shape())?;
    let (left, right) = (a.broadcast_to(&shape)?, b.broadcast_to(&shape)?);
    let layout = working_layout(op, &[&left, &right])?;
    let out = op.temporary(function.name(), dtype, &shape, &layout)?;

    let swapped = a.len() < b.len();
    let (larger, smaller, unstretched) = if swapped { (&right, &left, a) } else { (&left, &right, b) };
    let stretches = unstretched.len() < out.len();
    let vertices = match stretches.then(|| Distinct::find(unstretched.shape(), &shape, &layout)).flatten() {
        None => Vertices::of::<Binary>(&layout).connect("a", &left, &layout).connect("b", &right, &layout),
        Some(Distinct { layout: parts, patterns }) => {
            let mut repeats = patterns.iter().map(|pattern| pattern.repeat);
            let mut skips = patterns.iter().map(|pattern| pattern.skip);
            Vertices::of::<BinaryBroadcast>(&layout)
                .connect("a", larger, &layout)
                .connect("b", smaller, &parts)
                .set("swapped", swapped)
                .set_by_tile("repeat", |_| repeats.next().expect("each tile has a pattern"))
                .set_by_tile("skip", |_| skips.next().expect("each tile has a pattern"))
        }
    };
    op.run(function.name(), [vertices.connect("out", &out, &layout).set("op", function)])?;
    Ok(out)
}
