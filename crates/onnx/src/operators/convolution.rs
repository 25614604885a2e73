//! Convolutions: plain, transposed, quantized and causal.

use ipusim_core::{Result, element_count, ensure};
use ipusim_graph::{Graph, Tensor};
use ipusim_ops::{self as ops, ConvOptions};

use super::{quantization::Quantization, window::Window};
use crate::{
    call::Call,
    value::{Math, Type, Value},
};

pub fn conv(graph: &mut Graph, call: &Call) -> Result<Value> {
    let [x, w] = [call.input(0)?, call.input(1)?];
    let result = convolve(graph, ops::conv, [x, w], &forward_options(call, x, w)?)?;
    with_bias(graph, result, call.optional(2)?)
}

pub fn conv_transpose(graph: &mut Graph, call: &Call) -> Result<Value> {
    let [x, w] = [call.input(0)?, call.input(1)?];
    let window = Window::of_weights(call, x, w)?;
    let extra = window.list(call, "output_padding", 0)?;
    let pads = window.transposed_pads(call, &x.shape()[2..], &extra)?;
    let options = options(call, &window, &pads)?.output_padding(&extra);
    let result = convolve(graph, ops::conv_transpose, [x, w], &options)?;
    with_bias(graph, result, call.optional(2)?)
}

pub fn conv_integer(graph: &mut Graph, call: &Call) -> Result<Value> {
    let unscaled = |position| Quantization::unscaled(call.optional(position)?);
    integer_sums(graph, call, (call.input(0)?, &unscaled(2)?), (call.input(1)?, &unscaled(3)?))
}

pub fn qlinear_conv(graph: &mut Graph, call: &Call) -> Result<Value> {
    let pixels = Quantization::at(call, 1)?;
    pixels.scale.shaped("x_scale", &[])?;
    let mut filters = Quantization::at(call, 4)?;
    let sums = integer_sums(graph, call, (call.input(0)?, &pixels), (call.input(3)?, &filters))?;
    if filters.scale.rank() > 0 {
        filters.scale = per_channel(&filters.scale, "w_scale", &sums)?;
    }
    let sums = with_bias(graph, sums, call.optional(8)?)?;
    Quantization::at(call, 6)?.requantize(&sums, pixels.times(&filters)).value(graph)
}

/// A depthwise convolution over time, which carries the samples that its next call needs.
pub fn causal_conv_with_state(graph: &mut Graph, call: &Call) -> Result<Vec<Value>> {
    let x = call.input(0)?;
    let [batch, channels, length] = x.extents("input")?;
    let [.., taps] = call.input(1)?.extents::<3>("weight")?;
    let dilation = call.count("dilation")?.unwrap_or(1);
    ensure!(taps > 0 && dilation > 0, InvalidArgument, "it has {taps} taps, {dilation} apart");
    let history = element_count(&[taps - 1, dilation])?;
    let samples = match call.optional(3)? {
        Some(past) => Value::concat(graph, &[past.shaped("past_state", &[batch, channels, history])?, x], 2)?,
        None => x.padded(graph, [history, 0], 2, 0.0)?,
    };
    let state = samples.slice(graph, length..length + history, 2)?;
    if x.len() == 0 {
        return Ok(vec![x.clone(), state]);
    }
    let options = ConvOptions::default().groups(channels).dilations(&[dilation]).unrounded(true);
    let sums = convolve(graph, ops::conv, [&samples, call.input(1)?], &options)?;
    let bias = call.optional(2)?.map(|bias| bias.cast(graph, sums.element())).transpose()?;
    let sums = with_bias(graph, sums, bias.as_ref())?;
    let gated = call.choice("activation", &[("none", false), ("silu", true), ("swish", true)])?;
    let result = if gated { &sums * sums.sigmoid() } else { sums.into() };
    Ok(vec![result.to(x.element()).value(graph)?, state])
}

fn forward_options(call: &Call, x: &Value, w: &Value) -> Result<ConvOptions> {
    let window = Window::of_weights(call, x, w)?;
    options(call, &window, &window.pads(call, &x.shape()[2..])?)
}

fn options(call: &Call, window: &Window, pads: &[isize]) -> Result<ConvOptions> {
    let options = ConvOptions::default().strides(&window.strides).dilations(&window.dilations);
    Ok(options.pads(pads).groups(call.count("group")?.unwrap_or(1)))
}

fn convolve(
    graph: &mut Graph,
    op: fn(&mut Graph, &Tensor, &Tensor, &ConvOptions) -> Result<Tensor>,
    [x, w]: [&Value; 2],
    options: &ConvOptions,
) -> Result<Value> {
    let element = x.element().common(w.element())?;
    let pixels = x.tensor(graph)?;
    let filters = w.tensor(graph)?;
    let result = op(graph, &pixels, &filters, options)?;
    let element = if result.dtype() == element.dtype() { element } else { Type::Device(result.dtype()) };
    Ok(Value::computed(result, element))
}

fn integer_sums(
    graph: &mut Graph,
    call: &Call,
    (x, of_pixels): (&Value, &Quantization),
    (w, of_filters): (&Value, &Quantization),
) -> Result<Value> {
    let options = forward_options(call, x, w)?;
    let pixels = x.tensor(graph)?;
    let filters = w.tensor(graph)?;
    let pixel_zero = of_pixels.zero_on_tiles(graph)?;
    let filter_zero = of_filters.zero_on_tiles(graph)?;
    let sums =
        ops::conv_integer(graph, &pixels, &filters, pixel_zero.as_ref(), filter_zero.as_ref(), &options)?;
    Ok(Value::computed(sums, Type::INT32))
}

fn with_bias(graph: &mut Graph, sums: Value, bias: Option<&Value>) -> Result<Value> {
    let Some(bias) = bias else { return Ok(sums) };
    (&sums + per_channel(bias, "B", &sums)?).value(graph)
}

/// A `vector` as it meets the channels of `image`.
fn per_channel(vector: &Value, name: &str, image: &Value) -> Result<Value> {
    vector.shaped(name, &image.shape()[1..2])?.column(image.rank() - 1)
}
