//! Matrix products.

use ipusim_codelets::long::DoubleOp;
use ipusim_core::{Result, ensure};
use ipusim_graph::Graph;
use ipusim_ops::{self as ops, ElementOp, MatMulOptions, ReduceOp};

use super::indexing::{take, take_slices};
use crate::{
    call::Call,
    value::{Type, Value, common_shape},
};

pub fn matmul(graph: &mut Graph, call: &Call) -> Result<Value> {
    multiply(graph, call.input(0)?, call.input(1)?)
}

/// `numpy.matmul`.
pub fn multiply(graph: &mut Graph, a: &Value, b: &Value) -> Result<Value> {
    product(graph, a, b, &MatMulOptions::default())
}

/// Each row times the weights of the experts that it selects.
pub fn grouped_matmul(graph: &mut Graph, call: &Call) -> Result<Value> {
    let [rows, width] = call.input(0)?.extents("input")?;
    let [groups, ..] = call.input(1)?.extents::<3>("weights")?;
    let [_, selections] = call.input(2)?.extents("group_indices")?;
    let indices = call.input(2)?.shaped("group_indices", &[rows, selections])?;
    let weights = swapped(graph, call.input(1)?, call.flag("transB")?)?;
    let columns = weights.shape()[2];
    let products = if rows * selections > groups {
        // The gathered weights would outgrow them all, so every expert runs, and the results are gathered.
        let all = multiply(graph, call.input(0)?, &weights)?.move_axis(graph, 0, 1)?;
        take_slices(graph, &all, &indices.unsqueeze(2)?, 1)?
    } else {
        let chosen = take(graph, &weights, indices, 0)?;
        multiply(graph, &call.input(0)?.reshape(&[rows, 1, 1, width])?, &chosen)?.regroup(2..3, &[])?
    };
    let Some(bias) = call.optional(3)? else { return Ok(products) };
    (&products + take(graph, bias.shaped("bias", &[groups, columns])?, indices, 0)?).value(graph)
}

/// `alpha * A * B + beta * C`, which is rounded to its type only once.
pub fn gemm(graph: &mut Graph, call: &Call) -> Result<Value> {
    let a = swapped(graph, call.input(0)?, call.flag("transA")?)?;
    let b = swapped(graph, call.input(1)?, call.flag("transB")?)?;
    ensure!(b.rank() == 2, ShapeMismatch, "B has shape {:?}, but must be a matrix", b.shape());
    let alpha = call.float("alpha")?.unwrap_or(1.0);
    let beta = call.float("beta")?.unwrap_or(1.0);
    let c = call.optional(2)?.filter(|_| beta != 0.0);
    if alpha == 1.0 && c.is_none() {
        return product(graph, &a, &b, &MatMulOptions::default());
    }

    let element = a.element();
    let product = product(graph, &a, &b, &MatMulOptions::default().unrounded(true))?;
    let product = product.cast(graph, element.widened())?;
    if let Some(c) = c {
        element.common(c.element())?;
        let shape = product.shape();
        let fits = common_shape(c.shape(), shape).is_ok_and(|common| common == shape);
        ensure!(fits, ShapeMismatch, "cannot broadcast C from {:?} to {shape:?}", c.shape());
    }
    // A C of halves goes to tiles as it is, and is widened there.
    let c =
        c.map(|c| if element == Type::FLOAT16 { c.unfolded(graph) } else { Ok(c.clone()) }).transpose()?;
    scaled_sum(graph, &product, c.as_ref(), [alpha, beta])?.cast(graph, element)
}

/// `alpha * product + beta * c`, in the type of `product`.
fn scaled_sum(
    graph: &mut Graph,
    product: &Value,
    c: Option<&Value>,
    [alpha, beta]: [f32; 2],
) -> Result<Value> {
    let addend = c.map(|c| c.cast(graph, product.element())).transpose()?;
    if product.element().is_integer() && (alpha.fract() != 0.0 || beta.fract() != 0.0) {
        let zero = Value::scalar(product.element(), 0)?;
        let terms = [product, addend.as_ref().unwrap_or(&zero)];
        return Value::in_float64(graph, DoubleOp::Add, terms, [alpha, beta]);
    }
    let sum = scaled(graph, product, alpha)?;
    let Some(addend) = addend else { return Ok(sum) };
    let addend = scaled(graph, &addend, beta)?;
    Value::apply(graph, ElementOp::Add, &[&sum, &addend])
}

fn scaled(graph: &mut Graph, term: &Value, factor: f32) -> Result<Value> {
    match factor {
        1.0 => Ok(term.clone()),
        // As an integer, a negative factor wraps for an unsigned term.
        _ if term.element().is_integer() => term.with_number(graph, ElementOp::Mul, factor as i64),
        _ => term.with_number(graph, ElementOp::Mul, f64::from(factor)),
    }
}

/// `matrix` with its last two axes swapped if `transposed`. A weight is viewed so, not copied.
pub fn swapped(graph: &mut Graph, matrix: &Value, transposed: bool) -> Result<Value> {
    let rank = matrix.rank();
    if !transposed || rank < 2 {
        return Ok(matrix.clone());
    }
    let order: Vec<usize> = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
    Ok(Value::computed(matrix.tensor(graph)?.transpose(&order)?, matrix.element()))
}

fn product(graph: &mut Graph, a: &Value, b: &Value, options: &MatMulOptions) -> Result<Value> {
    let element = a.element().common(b.element())?;
    if !element.is_float() {
        return integer_product(graph, a, b);
    }
    let left = a.tensor(graph)?;
    let right = b.tensor(graph)?;
    let result = ops::matmul(graph, &left, &right, options)?;
    let element = if result.dtype() == element.dtype() { element } else { Type::Device(result.dtype()) };
    Ok(Value::computed(result, element))
}

/// The matrix unit takes only floats, so this makes every term and then sums.
fn integer_product(graph: &mut Graph, a: &Value, b: &Value) -> Result<Value> {
    let left = a.shape();
    let right = b.shape();
    let (batch, matrix) = right.split_at(right.len().saturating_sub(2));
    let fits = !left.is_empty() && left.last() == matrix.first();
    ensure!(fits, ShapeMismatch, "cannot multiply {left:?} by {right:?}");
    // Each operand gets an axis of one for the other's rows or columns, unless that is a vector.
    let has_columns = matrix.len() == 2;
    let rows = a.reshape(&[left, &[1][..has_columns.into()]].concat())?;
    let columns = b.reshape(&[batch, &[1][..(has_columns && left.len() > 1).into()], matrix].concat())?;
    let terms = Value::apply(graph, ElementOp::Mul, &[&rows, &columns])?;
    let mut shape = terms.shape().to_vec();
    let inner = shape.len() - matrix.len();
    shape.remove(inner);
    terms.reduce(graph, ReduceOp::Add, &[inner])?.reshape(&shape)
}
