//! Products, and the element-wise operators that have attributes or mixed types.

use ipusim_core::{Code, Error, Result, ensure};
use ipusim_graph::Graph;
use ipusim_ops::{self as ops, MatMulOptions, ReduceOp};
use rten_onnx::onnx::DataType;

use crate::{
    node::Node,
    translate::Call,
    value::{Binary, Type, Unary, Value},
};

pub fn cast(graph: &mut Graph, call: &Call) -> Result<Value> {
    let to = DataType(call.required(Node::int, "to")?.try_into().unwrap_or_default());
    call.input(0)?.cast(graph, Type::from_onnx(to)?)
}

pub fn gelu(graph: &mut Graph, call: &Call) -> Result<Value> {
    match call.text("approximate")?.unwrap_or("none") {
        "none" => Unary::GELU.of(graph, call.input(0)?),
        "tanh" => Unary::GELU_TANH.of(graph, call.input(0)?),
        other => Err(Error::new(Code::Unsupported, format!("there is no approximation `{other}`"))
            .help("the choices are `none` and `tanh`")),
    }
}

pub fn pow(graph: &mut Graph, call: &Call) -> Result<Value> {
    let (base, exponent) = (call.input(0)?, call.input(1)?);
    if exponent.known().is_some_and(|known| known.shape().is_empty() && known.get(0).real() == 2.0) {
        return Unary::SQUARE.of(graph, base);
    }
    let integers = base.element().dtype().is_integer() && exponent.element().dtype().is_integer();
    let working = if integers || base.element() == exponent.element() { base.element() } else { Type::FLOAT };
    let (a, b) = (base.cast(graph, working)?, exponent.cast(graph, working)?);
    Binary::POW.of(graph, &a, &b)?.cast(graph, base.element())
}

/// `numpy.matmul`.
pub fn product(graph: &mut Graph, a: &Value, b: &Value) -> Result<Value> {
    let element = a.element().common(b.element())?;
    if !element.dtype().is_float() {
        return integer_product(graph, a, b);
    }
    let (a, b) = (a.tensor(graph)?, b.tensor(graph)?);
    Ok(Value::computed(ops::matmul(graph, &a, &b, &MatMulOptions::default())?, element))
}

/// The matrix unit takes only floats, so this makes every term and then sums.
fn integer_product(graph: &mut Graph, a: &Value, b: &Value) -> Result<Value> {
    let (left, right) = (a.shape(), b.shape());
    let (batch, matrix) = right.split_at(right.len().saturating_sub(2));
    let fits = !left.is_empty() && left.last() == matrix.first();
    ensure!(fits, ShapeMismatch, "cannot multiply {left:?} by {right:?}");
    let has_columns = matrix.len() == 2;
    let rows = a.reshape(&[left, &[1][..has_columns.into()]].concat())?;
    let columns = b.reshape(&[batch, &[1][..(has_columns && left.len() > 1).into()], matrix].concat())?;
    let terms = Binary::MUL.of(graph, &rows, &columns)?;
    let mut shape = terms.shape().to_vec();
    let inner = shape.len() - matrix.len();
    shape.remove(inner);
    terms.reduce(graph, (ReduceOp::Add, Binary::ADD), &[inner])?.reshape(&shape)
}

pub fn gemm(graph: &mut Graph, call: &Call) -> Result<Value> {
    let a = swapped(graph, call.input(0)?, call.flag("transA")?)?;
    let b = swapped(graph, call.input(1)?, call.flag("transB")?)?;
    ensure!(b.rank() == 2, ShapeMismatch, "B has shape {:?}, but must be a matrix", b.shape());
    let (alpha, beta) = (call.float("alpha")?.unwrap_or(1.0), call.float("beta")?.unwrap_or(1.0));
    let (element, product) = (a.element(), product(graph, &a, &b)?);

    let fractional = element.dtype().is_integer() && (alpha.fract() != 0.0 || beta.fract() != 0.0);
    let working = if fractional { Type::FLOAT } else { element };
    let scaled = |graph: &mut Graph, term: &Value, factor: f32| {
        let term = term.cast(graph, working)?;
        if factor == 1.0 { Ok(term) } else { Binary::MUL.by(graph, &term, factor.into()) }
    };
    let mut sum = scaled(graph, &product, alpha)?;
    if let Some(c) = call.optional(2)?.filter(|_| beta != 0.0) {
        element.common(c.element())?;
        let addend = scaled(graph, c, beta)?;
        sum = Binary::ADD.of(graph, &sum, &addend)?;
        let shape = product.shape();
        ensure!(sum.shape() == shape, ShapeMismatch, "cannot broadcast C from {:?} to {shape:?}", c.shape());
    }
    sum.cast(graph, element)
}

/// `matrix` with its last two axes swapped if `transposed`. A weight is viewed so, not copied.
fn swapped(graph: &mut Graph, matrix: &Value, transposed: bool) -> Result<Value> {
    let rank = matrix.rank();
    if !transposed || rank < 2 {
        return Ok(matrix.clone());
    }
    let order: Vec<usize> = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
    Ok(Value::computed(matrix.tensor(graph)?.transpose(&order)?, matrix.element()))
}
