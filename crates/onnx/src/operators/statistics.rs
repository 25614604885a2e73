//! Reductions and normalisation.

use ipusim_core::Result;
use ipusim_graph::Graph;
use ipusim_ops::{self as ops, ReduceOp};

use crate::{
    translate::{Call, dimensions},
    value::{Binary, Type, Unary, Value},
};

/// Applies `reduce`, which keeps the dimensions that it joins, to the axes that a `Reduce` node names.
pub fn over_axes(call: &Call, reduce: impl FnOnce(&Value, &[usize]) -> Result<Value>) -> Result<Value> {
    let (x, axes) = (call.input(0)?, call.list("axes", 1)?.unwrap_or_default());
    let dims = match axes[..] {
        [] if call.flag("noop_with_empty_axes")? => return Ok(x.clone()),
        [] => (0..x.rank()).collect(),
        _ => dimensions(&axes, x.rank())?,
    };
    let reduced = reduce(x, &dims)?;
    if call.int("keepdims")? != Some(0) {
        return Ok(reduced);
    }
    let kept = (0..x.rank()).filter(|dim| !dims.contains(dim));
    reduced.reshape(&kept.map(|dim| x.shape()[dim]).collect::<Vec<_>>())
}

pub fn reduce_mean(graph: &mut Graph, call: &Call) -> Result<Value> {
    over_axes(call, |x, dims| {
        // A sum of halves can overflow where their mean does not.
        let wide = if x.element().dtype().is_float() { x.cast(graph, Type::FLOAT)? } else { x.clone() };
        mean(graph, &wide, dims)?.cast(graph, x.element())
    })
}

fn mean(graph: &mut Graph, x: &Value, dims: &[usize]) -> Result<Value> {
    let terms: usize = dims.iter().map(|&dim| x.shape()[dim]).product();
    let sum = x.reduce(graph, (ReduceOp::Add, Binary::ADD), dims)?;
    Binary::DIV.by(graph, &sum, terms as f64)
}

pub fn softmax(graph: &mut Graph, call: &Call) -> Result<Value> {
    let (x, flattens) = (call.input(0)?, call.scope.opset < 13);
    let dim = call.axis(if flattens { 1 } else { -1 })?;
    let mut rows = x.tensor(graph)?;
    if flattens {
        let (outer, inner) = x.shape().split_at(dim);
        rows = rows.reshape(&[outer, &[inner.iter().product()]].concat())?;
    }
    Ok(Value::computed(ops::softmax(graph, &rows, dim)?.reshape(x.shape())?, x.element()))
}

pub fn layer_normalization(graph: &mut Graph, call: &Call) -> Result<Vec<Value>> {
    let (x, first) = (call.input(0)?, call.axis(-1)?);
    let (element, row) = (x.element(), &x.shape()[first..]);
    let epsilon = call.float("epsilon")?.unwrap_or(1e-5);
    let (one, zero) = (Value::scalar(element, 1.0)?, Value::scalar(element, 0.0)?);
    let (scale, bias) = (call.input(1)?, call.optional(2)?.unwrap_or(&zero));

    // The op takes a scale and a bias that are the same for every row. Others are applied after it.
    let in_row = |value: &Value| {
        value.rank() <= row.len()
            && value.shape().iter().rev().zip(row.iter().rev()).all(|(&own, &all)| own == 1 || own == all)
    };
    let fused = in_row(scale) && in_row(bias);
    let mut as_row = |value: &Value| value.broadcast_to(graph, row)?.tensor(graph);
    let (row_scale, row_bias) =
        if fused { (as_row(scale)?, as_row(bias)?) } else { (as_row(&one)?, as_row(&zero)?) };
    let rows = x.tensor(graph)?;
    let mut y = Value::computed(ops::layer_norm(graph, &rows, &row_scale, &row_bias, epsilon)?, element);
    if !fused {
        let scaled = Binary::MUL.of(graph, &y, scale)?;
        y = Binary::ADD.of(graph, &scaled, bias)?;
    }
    if call.outputs.iter().skip(1).all(String::is_empty) {
        return Ok(vec![y]);
    }

    let (wide, dims) = (x.cast(graph, Type::FLOAT)?, Vec::from_iter(first..x.rank()));
    let centre = mean(graph, &wide, &dims)?;
    let centred = Binary::SUB.of(graph, &wide, &centre)?;
    let squares = Unary::SQUARE.of(graph, &centred)?;
    let variance = mean(graph, &squares, &dims)?;
    let padded = Binary::ADD.by(graph, &variance, epsilon.into())?;
    Ok(vec![y, centre, Unary::RSQRT.of(graph, &padded)?])
}
