//! The operator that folding a batch normalisation leaves.

use ipusim_core::{Array, Result, ensure};
use ipusim_graph::Graph;
use ipusim_ops::ElementOp::{Add, Div, Mul, Sqrt, Sub};

use crate::{
    call::Call,
    value::{Constant, Item, Type, Value},
};

/// It takes the normalisation's scale, bias, mean and variance, then the convolution's weights and any bias.
pub const SCALED_FILTERS: &str = "BatchNormalization of weights";

/// The weights and the bias with which a convolution gives its normalised result.
pub fn scaled_filters(graph: &mut Graph, call: &Call) -> Result<Vec<Item>> {
    let weights = call.input(4)?;
    let filters = weights.shape().first().copied().unwrap_or(0);
    let working = weights.element().widened();
    let mut parameter = |position: usize| {
        let given = call.input(position)?;
        let shape = given.shape();
        ensure!(shape == [filters], ShapeMismatch, "a parameter has shape {shape:?}, for {filters} channels");
        given.cast(graph, working)
    };
    let scale = parameter(0)?;
    let shift = parameter(1)?;
    let mean = parameter(2)?;
    let variance = parameter(3)?;
    let bias = if call.optional(5)?.is_some() { parameter(5)? } else { Value::scalar(working, 0.0)? };

    let padded = variance.with_number(graph, Add, f64::from(call.float("epsilon")?.unwrap_or(1e-5)))?;
    let deviation = Value::apply(graph, Sqrt, &[&padded])?;
    let factors = Value::apply(graph, Div, &[&scale, &deviation])?;
    let centred = Value::apply(graph, Sub, &[&bias, &mean])?;
    let scaled = Value::apply(graph, Mul, &[&centred, &factors])?;
    let bias = Value::apply(graph, Add, &[&scaled, &shift])?;
    let wide = weights.cast(graph, working)?;
    let results = [scale_rows(graph, &wide, &factors)?, bias];
    results.iter().map(|result| result.cast(graph, weights.element()).map(Item::from)).collect()
}

/// Multiplies each entry along the first axis by its factor.
fn scale_rows(graph: &mut Graph, weights: &Value, factors: &Value) -> Result<Value> {
    let column = Vec::from_iter((0..weights.rank()).map(|dim| if dim == 0 { factors.len() } else { 1 }));
    let (Some(known), Some(factors), Type::FLOAT32) = (weights.known(), factors.known(), weights.element())
    else {
        return Value::apply(graph, Mul, &[weights, &factors.reshape(&column)?]);
    };
    // This is nearly every weight of a network, and general folding would first broadcast the factors.
    let floats = known.to_array()?;
    let mut scaled = Vec::with_capacity(floats.len());
    let width = (floats.len() / factors.len().max(1)).max(1);
    for (row, factor) in floats.values::<f32>()?.chunks(width).zip(factors.numbers()) {
        let factor = factor.real() as f32;
        scaled.extend(row.iter().map(|weight| (weight * factor).to_le_bytes()));
    }
    Ok(Constant::from(Array::from_bytes(floats.dtype(), weights.shape(), scaled.into_flattened())?).into())
}
