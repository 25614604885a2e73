//! Arithmetic on values: each function's op, and what it means for constants.

use std::f64::consts::FRAC_1_SQRT_2;

use ipusim_core::{Code, Error, Result, Scalar, ensure};
use ipusim_graph::{Graph, Tensor};
use ipusim_ops::{self as ops, Operand, ReduceOp};

use super::{Constant, Number, Type, Value, common_shape, foldable};

/// An element-wise function of one value.
#[derive(Clone, Copy)]
pub struct Unary {
    op: fn(&mut Graph, &Tensor) -> Result<Tensor>,
    real: fn(f64) -> f64,
    whole: Option<fn(i64) -> i64>,
}

impl Unary {
    pub const NEG: Self = Self { op: ops::neg, real: |x| -x, whole: Some(i64::wrapping_neg) };
    pub const ABS: Self = Self { op: ops::abs, real: f64::abs, whole: Some(i64::wrapping_abs) };
    pub const RELU: Self =
        Self { op: ops::relu, real: |x| if x < 0.0 { 0.0 } else { x }, whole: Some(|x| x.max(0)) };
    pub const SQUARE: Self = Self { op: ops::square, real: |x| x * x, whole: Some(|x| x.wrapping_mul(x)) };
    pub const NOT: Self =
        Self { op: ops::logical_not, real: |x| (x == 0.0).into(), whole: Some(|x| (x == 0).into()) };
    pub const SQRT: Self = Self::of_floats(ops::sqrt, f64::sqrt);
    pub const RSQRT: Self = Self::of_floats(ops::rsqrt, |x| x.sqrt().recip());
    pub const EXP: Self = Self::of_floats(ops::exp, libm::exp);
    pub const LOG: Self = Self::of_floats(ops::log, libm::log);
    pub const ERF: Self = Self::of_floats(ops::erf, libm::erf);
    pub const TANH: Self = Self::of_floats(ops::tanh, libm::tanh);
    pub const SIGMOID: Self = Self::of_floats(ops::sigmoid, |x| (1.0 + libm::exp(-x)).recip());
    pub const GELU: Self = Self::of_floats(ops::gelu, |x| x * (1.0 + libm::erf(x * FRAC_1_SQRT_2)) / 2.0);
    pub const GELU_TANH: Self = Self::of_floats(ops::gelu_tanh, |x| {
        x * (1.0 + libm::tanh(std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x))) / 2.0
    });

    const fn of_floats(op: fn(&mut Graph, &Tensor) -> Result<Tensor>, real: fn(f64) -> f64) -> Self {
        Self { op, real, whole: None }
    }

    pub fn of(self, graph: &mut Graph, x: &Value) -> Result<Value> {
        let (element, shape) = (x.element(), x.shape());
        let folded = match (x.known(), self.whole) {
            (Some(x), _) if element.dtype().is_float() => {
                Constant::from_fn(element, shape, |at| Number::Real((self.real)(x.get(at).real())))
            }
            (Some(x), Some(whole)) => {
                Constant::from_fn(element, shape, |at| Number::Whole(whole(x.get(at).whole())))
            }
            _ => {
                let x = x.tensor(graph)?;
                return Ok(Value::computed((self.op)(graph, &x)?, element));
            }
        };
        folded.map(Value::from)
    }
}

/// An element-wise function of two values of one type, which broadcast.
#[derive(Clone, Copy)]
pub struct Binary {
    op: fn(&mut Graph, Operand, Operand) -> Result<Tensor>,
    real: fn(f64, f64) -> f64,
    /// It gives nothing for a division by zero.
    whole: fn(i64, i64) -> Option<i64>,
    compares: bool,
}

impl Binary {
    pub const ADD: Self = Self::new(ops::add, |a, b| a + b, |a, b| Some(a.wrapping_add(b)));
    pub const SUB: Self = Self::new(ops::sub, |a, b| a - b, |a, b| Some(a.wrapping_sub(b)));
    pub const MUL: Self = Self::new(ops::mul, |a, b| a * b, |a, b| Some(a.wrapping_mul(b)));
    pub const DIV: Self = Self::new(ops::div, |a, b| a / b, |a, b| (b != 0).then(|| a.wrapping_div(b)));
    pub const REM: Self = Self::new(ops::rem, |a, b| a % b, |a, b| (b != 0).then(|| a.wrapping_rem(b)));
    pub const POW: Self = Self::new(ops::pow, libm::pow, whole_power);
    pub const MAX: Self =
        Self::new(ops::maximum, |a, b| if a > b || a.is_nan() { a } else { b }, |a, b| Some(a.max(b)));
    pub const MIN: Self =
        Self::new(ops::minimum, |a, b| if a < b || a.is_nan() { a } else { b }, |a, b| Some(a.min(b)));
    pub const AND: Self = Self::new(ops::logical_and, |a, b| a * b, |a, b| Some(a & b));
    pub const EQUAL: Self =
        Self::new(ops::equal, |a, b| (a == b).into(), |a, b| Some((a == b).into())).comparing();
    pub const LESS: Self =
        Self::new(ops::less, |a, b| (a < b).into(), |a, b| Some((a < b).into())).comparing();
    pub const GREATER: Self =
        Self::new(ops::greater, |a, b| (a > b).into(), |a, b| Some((a > b).into())).comparing();

    const fn new(
        op: fn(&mut Graph, Operand, Operand) -> Result<Tensor>,
        real: fn(f64, f64) -> f64,
        whole: fn(i64, i64) -> Option<i64>,
    ) -> Self {
        Self { op, real, whole, compares: false }
    }

    const fn comparing(self) -> Self {
        Self { compares: true, ..self }
    }

    /// The function of two elements of one type, unless it divides by zero.
    pub fn apply(self, a: Number, b: Number) -> Option<Number> {
        match a {
            Number::Whole(a) => (self.whole)(a, b.whole()).map(Number::Whole),
            Number::Real(a) => Some(Number::Real((self.real)(a, b.real()))),
        }
    }

    pub fn of(self, graph: &mut Graph, a: &Value, b: &Value) -> Result<Value> {
        let (operands, shape) = (a.element().common(b.element())?, common_shape(a.shape(), b.shape())?);
        let element = if self.compares { Type::BOOL } else { operands };
        let Some(constants) = foldable(&[a, b], &shape)? else {
            let (a, b) = (a.operand(graph)?, b.operand(graph)?);
            return Ok(Value::computed((self.op)(graph, a, b)?.reshape(&shape)?, element));
        };
        let (a, b, mut defined) = (constants[0].stretched(&shape), constants[1].stretched(&shape), true);
        let result = Constant::from_fn(element, &shape, |at| {
            let number = self.apply(a(at), b(at));
            defined &= number.is_some();
            number.unwrap_or(Number::Whole(0))
        })?;
        if !defined {
            return Err(Error::new(Code::InvalidArgument, "it divides a constant integer by zero")
                .help("if the divisor comes from a shape, see that the inputs are not empty"));
        }
        Ok(result.into())
    }

    /// The same, with a second operand that takes the type of the first.
    pub fn by(self, graph: &mut Graph, a: &Value, b: f64) -> Result<Value> {
        self.of(graph, a, &Value::scalar(a.element(), b)?)
    }
}

/// A negative power truncates, as it does on tiles.
fn whole_power(base: i64, exponent: i64) -> Option<i64> {
    match (base, exponent) {
        (0, ..0) => None,
        (-1 | 1, _) => Some(base.pow((exponent & 1) as u32)),
        (_, ..0) => Some(0),
        _ => Some(base.wrapping_pow(exponent.try_into().unwrap_or(u32::MAX))),
    }
}

impl Value {
    /// A lone known element becomes vertex state, and anything else a tensor.
    fn operand(&self, graph: &mut Graph) -> Result<Operand> {
        match self.known().filter(|constant| constant.len() == 1) {
            Some(constant) => constant.to_array().map(|_| Scalar::from(constant.get(0)).into()),
            None => self.tensor(graph).map(Operand::from),
        }
    }

    pub fn cast(&self, graph: &mut Graph, element: Type) -> Result<Self> {
        match self {
            _ if element == self.element() => Ok(self.clone()),
            Self::Known(known) => {
                Constant::from_fn(element, self.shape(), |at| known.constant.get(at)).map(Self::from)
            }
            Self::OnTiles { tensor, .. } if tensor.dtype() == element.dtype() => {
                Ok(self.derived(tensor.clone(), element))
            }
            Self::OnTiles { tensor, .. } => {
                Ok(self.derived(ops::cast(graph, tensor, element.dtype())?, element))
            }
        }
    }

    /// `a` where this is true, and otherwise `b`.
    pub fn select(&self, graph: &mut Graph, a: &Self, b: &Self) -> Result<Self> {
        ensure!(self.element() == Type::BOOL, TypeMismatch, "the condition is {}, not bool", self.element());
        let element = a.element().common(b.element())?;
        let shape = common_shape(self.shape(), &common_shape(a.shape(), b.shape())?)?;
        if let Some(constants) = foldable(&[self, a, b], &shape)? {
            let [condition, a, b] = [0, 1, 2].map(|operand| constants[operand].stretched(&shape));
            let chosen = |at| if condition(at).whole() != 0 { a(at) } else { b(at) };
            return Constant::from_fn(element, &shape, chosen).map(Self::from);
        }
        let (condition, b) = (self.tensor(graph)?, b.operand(graph)?);
        // Two numbers would not say which type the result has.
        let a = if matches!(b, Operand::Number(_)) { a.tensor(graph)?.into() } else { a.operand(graph)? };
        Ok(Self::computed(ops::select(graph, &condition, a, b)?.reshape(&shape)?, element))
    }

    /// Joins the elements along `dims`, which stay with extent one.
    pub fn reduce(&self, graph: &mut Graph, (op, join): (ReduceOp, Binary), dims: &[usize]) -> Result<Self> {
        let mut shape = self.shape().to_vec();
        let terms: usize = dims.iter().map(|&dim| std::mem::replace(&mut shape[dim], 1)).product();
        let Some(constant) = self.known().filter(|_| terms > 0) else {
            let x = self.tensor(graph)?;
            return Ok(Self::computed(ops::reduce(graph, &x, op, dims)?.reshape(&shape)?, self.element()));
        };
        let order: Vec<_> =
            (0..self.rank()).filter(|dim| !dims.contains(dim)).chain(dims.iter().copied()).collect();
        let rows = constant.transpose(&order)?;
        let joined = |row: usize| {
            let mut numbers = (row * terms + 1..(row + 1) * terms).map(|at| rows.get(at));
            numbers.try_fold(rows.get(row * terms), |a, b| join.apply(a, b)).expect("no join divides")
        };
        Constant::from_fn(self.element(), &shape, joined).map(Self::from)
    }
}
