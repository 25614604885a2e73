//! The element-wise operators: their names, the types that they take, and what a worker does for each.

use std::str::FromStr;

use ipusim_core::{Code, DType, Error, Result, text};
use ipusim_sim::{choices, codelet::Work};

/// Instructions for an integer division or power, which the tile does in software. An estimate.
const INTEGER_DIVIDE_OPS: u64 = 40;
/// Instructions for a sine or a cosine: range reduction and a polynomial. An estimate.
const SINE_OPS: u64 = 24;
/// Instructions in the error function's polynomial, beside its exponential and its division. An estimate.
const ERF_OPS: u64 = 10;

choices! {
    /// A function of one element.
    #[expect(missing_docs, reason = "the ops of the same names describe them")]
    pub enum UnaryOp {
        Neg = "neg", Abs = "abs", Sign = "sign", Square = "square", Relu = "relu",
        Floor = "floor", Ceil = "ceil", Round = "round",
        Reciprocal = "reciprocal", Sqrt = "sqrt", Rsqrt = "rsqrt", Exp = "exp", Log = "log",
        Sin = "sin", Cos = "cos", Erf = "erf", Tanh = "tanh", Sigmoid = "sigmoid",
        Gelu = "gelu", GeluTanh = "gelu_tanh",
        LogicalNot = "logical_not", BitwiseNot = "bitwise_not",
    }
}

choices! {
    /// A function of two elements.
    #[expect(missing_docs, reason = "the ops of the same names describe them")]
    pub enum BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", Rem = "rem", Pow = "pow",
        Min = "minimum", Max = "maximum",
        Less = "less", LessEqual = "less_equal", Greater = "greater", GreaterEqual = "greater_equal",
        Equal = "equal", NotEqual = "not_equal",
        LogicalAnd = "logical_and", LogicalOr = "logical_or",
        BitwiseAnd = "bitwise_and", BitwiseOr = "bitwise_or", BitwiseXor = "bitwise_xor",
        ShiftLeft = "shift_left", ShiftRight = "shift_right",
    }
}

choices! {
    /// How a reduction joins its terms.
    #[non_exhaustive]
    pub enum ReduceOp {
        /// The sum. For truth values, whether any is true.
        Add = "add",
        /// The product. For truth values, whether all are true.
        Mul = "mul",
        /// The greatest, or NaN if any is.
        Max = "max",
        /// The least, or NaN if any is.
        Min = "min",
    }
}

impl FromStr for ReduceOp {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::from_name(name).ok_or_else(|| {
            Error::new(Code::UnknownName, format!("there is no reduction `{name}`"))
                .help(text::suggest(name, Self::NAMES.iter().copied()))
        })
    }
}

/// The element types that an operator takes.
#[derive(Clone, Copy)]
enum Domain {
    Any,
    Numbers,
    Floats,
    Integers,
    Truths,
}

impl Domain {
    #[inline]
    fn check(self, name: &str, dtype: DType) -> Result<()> {
        let (holds, members) = match self {
            Self::Any => return Ok(()),
            Self::Numbers => (dtype != DType::Bool, "numbers"),
            Self::Floats => (dtype.is_float(), "floats"),
            Self::Integers => (dtype.is_integer(), "integers"),
            Self::Truths => (dtype == DType::Bool, "bool"),
        };
        if holds { Ok(()) } else { Err(wrong_type(name, members, dtype)) }
    }
}

#[cold]
fn wrong_type(name: &str, members: &str, dtype: DType) -> Error {
    Error::new(Code::TypeMismatch, format!("`{name}` takes {members}, not {dtype}")).help("use `cast` first")
}

/// Adds simple operations, on the pipeline that `dtype` uses.
#[inline]
pub fn simple_ops(work: Work, dtype: DType, count: u64) -> Work {
    if dtype.is_float() { work.vector_ops(count) } else { work.integer_ops(count) }
}

impl UnaryOp {
    /// Checks that it takes elements of `dtype`.
    pub fn check(self, dtype: DType) -> Result<()> {
        let domain = match self {
            Self::Neg | Self::Abs | Self::Sign | Self::Square | Self::Relu => Domain::Numbers,
            Self::LogicalNot => Domain::Truths,
            Self::BitwiseNot => Domain::Integers,
            _ => Domain::Floats,
        };
        domain.check(self.name(), dtype)
    }

    /// Adds its instructions to a loop.
    pub(super) fn work(self, work: Work, dtype: DType) -> Work {
        match self {
            Self::Sign => simple_ops(work, dtype, 3),
            // One logical instruction serves a whole vector.
            Self::LogicalNot | Self::BitwiseNot => work.vector_ops(1),
            Self::Reciprocal => work.divides(1),
            Self::Sqrt | Self::Rsqrt => work.sqrts(1),
            Self::Exp | Self::Log => work.exps(1),
            Self::Sin | Self::Cos => work.vector_ops(SINE_OPS),
            Self::Erf => work.vector_ops(ERF_OPS).exps(1).divides(1),
            Self::Gelu => Self::Erf.work(work, dtype).vector_ops(4),
            Self::Tanh | Self::Sigmoid => work.tanhs(1),
            Self::GeluTanh => work.tanhs(1).vector_ops(6),
            _ => simple_ops(work, dtype, 1),
        }
    }
}

impl BinaryOp {
    /// The type of its result for elements of `dtype`, if it takes them.
    #[inline(always)]
    pub fn result_type(self, dtype: DType) -> Result<DType> {
        use BinaryOp::*;
        let domain = match self {
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => return Ok(DType::Bool),
            Add | Mul | Min | Max => Domain::Any,
            Sub | Div | Rem | Pow => Domain::Numbers,
            LogicalAnd | LogicalOr => Domain::Truths,
            BitwiseAnd | BitwiseOr | BitwiseXor | ShiftLeft | ShiftRight => Domain::Integers,
        };
        domain.check(self.name(), dtype).map(|()| dtype)
    }

    /// Adds its instructions to a loop.
    #[inline]
    pub(super) fn work(self, work: Work, dtype: DType) -> Work {
        use BinaryOp::*;
        match self {
            Div | Rem | Pow if !dtype.is_float() => work.integer_ops(INTEGER_DIVIDE_OPS),
            Div => work.divides(1),
            Rem => work.divides(1).vector_ops(3),
            // A logarithm, a product and an exponential, then the sign of a negative base.
            Pow => work.exps(2).vector_ops(5),
            LogicalAnd | LogicalOr | BitwiseAnd | BitwiseOr => work.vector_ops(1),
            // A comparison gives a mask, which is then packed into a byte.
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => {
                simple_ops(work, dtype, 1).integer_ops(1)
            }
            _ => simple_ops(work, dtype, 1),
        }
    }
}
