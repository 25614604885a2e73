//! Operators that go along one axis in order: its greatest elements, and its running sums.

use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Tensor};
use ipusim_ops as ops;

use super::statistics::over_rows;
use crate::{
    body::invalid,
    call::{Call, dimension},
    value::{Math, Type, Value},
};

pub fn arg_max(graph: &mut Graph, call: &Call) -> Result<Value> {
    winner(graph, call, ops::arg_max)
}

pub fn arg_min(graph: &mut Graph, call: &Call) -> Result<Value> {
    winner(graph, call, ops::arg_min)
}

fn winner(
    graph: &mut Graph,
    call: &Call,
    find: fn(&mut Graph, &Tensor, usize, bool) -> Result<Tensor>,
) -> Result<Value> {
    let dim = call.axis(0)?;
    let x = call.input(0)?.tensor(graph)?;
    let found = indices(&find(graph, &x, dim, call.flag("select_last_index")?)?)?;
    if call.int("keepdims")? == Some(0) { Ok(found) } else { found.unsqueeze(dim) }
}

/// The results are always sorted, which `sorted = 0` allows.
pub fn top_k(graph: &mut Graph, call: &Call) -> Result<Vec<Value>> {
    let x = call.input(0)?;
    let k = call.extent(1)?.or(call.count("k")?).ok_or_else(|| invalid("`K` is missing"))?;
    let input = x.tensor(graph)?;
    let (values, places) = ops::top_k(graph, &input, k, call.axis(-1)?, call.int("largest")? != Some(0))?;
    Ok(vec![Value::computed(values, x.element()), indices(&places)?])
}

pub fn hardmax(graph: &mut Graph, call: &Call) -> Result<Value> {
    over_rows(call, |x, dim| {
        let input = x.tensor(graph)?;
        let winners = indices(&ops::arg_max(graph, &input, dim, false)?)?.unsqueeze(dim)?;
        let places = Value::counting(Type::Int64, x.shape()[dim], x.rank() - dim)?;
        winners.equal(places).to(x.element()).value(graph)
    })
}

pub fn cumulative_sum(graph: &mut Graph, call: &Call) -> Result<Value> {
    running(graph, call, ops::cumsum)
}

pub fn cumulative_product(graph: &mut Graph, call: &Call) -> Result<Value> {
    running(graph, call, ops::cumprod)
}

fn running(
    graph: &mut Graph,
    call: &Call,
    scan: fn(&mut Graph, &Tensor, usize, &ops::ScanOptions) -> Result<Tensor>,
) -> Result<Value> {
    let x = call.input(0)?;
    let dim = dimension(call.known(1)?.only()?.whole(), x.rank())?;
    let options =
        ops::ScanOptions::default().exclusive(call.flag("exclusive")?).reverse(call.flag("reverse")?);
    let of = |graph: &mut Graph, x: &Value| x.through(graph, |graph, x| scan(graph, x, dim, &options));
    of(graph, x)?.checked(graph, &[x], |graph, floats| of(graph, floats[0]))
}

/// An axis that fits on a chip has fewer than 2^31 entries.
fn indices(places: &Tensor) -> Result<Value> {
    Ok(Value::computed(places.reinterpret(DType::Int32)?, Type::Int64))
}
