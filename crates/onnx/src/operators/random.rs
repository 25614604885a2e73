//! Operators that draw on the tiles' generators. The standard does not fix their numbers, so a node's `seed` is passed
//! over, and the run's decides them.

use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Tensor};
use ipusim_ops as ops;

use crate::{
    body::Node,
    call::Call,
    value::{Formula, Math, Type, Value, extents},
};

pub fn uniform(graph: &mut Graph, call: &Call) -> Result<Value> {
    let range = call.real("low", 0.0)?..call.real("high", 1.0)?;
    drawn(call, |dtype, shape| ops::uniform(graph, dtype, shape, range))
}

pub fn normal(graph: &mut Graph, call: &Call) -> Result<Value> {
    let [mean, std] = [call.real("mean", 0.0)?, call.real("scale", 1.0)?];
    drawn(call, |dtype, shape| ops::normal(graph, dtype, shape, mean, std))
}

pub fn bernoulli(graph: &mut Graph, call: &Call) -> Result<Value> {
    let probability = call.input(0)?;
    let element = call.int("dtype")?.map_or(Ok(probability.element()), Type::from_onnx)?;
    chance(graph, probability.shape())?.less(probability.to(Type::FLOAT32)).to(element).value(graph)
}

/// It passes its input on, unless it is told that this is training.
pub fn dropout(graph: &mut Graph, call: &Call) -> Result<Vec<Value>> {
    let x = call.input(0)?;
    if call.number(2)?.is_some_and(|training| training != 0.0) && call.number(1)? != Some(0.0) {
        let rate = call.number(1)?.unwrap_or(0.5);
        let is_kept = chance(graph, x.shape())?.at_least(rate).value(graph)?;
        return Ok(vec![is_kept.select(x * (1.0 / (1.0 - rate)), 0.0).value(graph)?, is_kept]);
    }
    if !call.wants(1) {
        return Ok(vec![x.clone()]);
    }
    let mask = if call.scope.opset().is_before(10)? { x.element() } else { Type::BOOL };
    Ok(vec![x.clone(), Value::filled(graph, mask, 1.0, x.shape())?])
}

fn chance(graph: &mut Graph, shape: &[usize]) -> Result<Formula> {
    let drawn = Value::computed(ops::uniform(graph, DType::Float32, shape, 0.0..1.0)?, Type::FLOAT32);
    Ok((&drawn).into())
}

/// What `draw` gives for the node's type and shape, which its input has unless an attribute says.
fn drawn(call: &Call, draw: impl FnOnce(DType, &[usize]) -> Result<Tensor>) -> Result<Value> {
    let (own, shape) = match call.optional(0)? {
        Some(like) => (like.element(), like.shape().to_vec()),
        None => (Type::FLOAT32, extents(call.required(Node::ints, "shape")?)?),
    };
    let element = call.int("dtype")?.map_or(Ok(own), Type::from_onnx)?;
    Ok(Value::computed(draw(element.dtype(), &shape)?, element))
}
