//! Linear quantization.

use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Tensor};
use ipusim_ops::ReduceOp;

use super::math::to_float8;
use crate::{
    call::Call,
    value::{Formula, Math, Type, Value},
};

const UINT8: Type = Type::Device(DType::Uint8);

/// What integers stand for: `(integer - zero) * scale`. Both broadcast to the integers.
pub struct Quantization {
    pub scale: Value,
    pub zero: Option<Value>,
}

impl Quantization {
    /// From a node's scale at `position`, and the zero point after it. A single one becomes a scalar.
    pub fn at(call: &Call, position: usize) -> Result<Self> {
        let lone = |x: &Value| if x.len() == 1 { x.reshape(&[]) } else { Ok(x.clone()) };
        Ok(Self {
            scale: lone(call.input(position)?)?,
            zero: call.optional(position + 1)?.map(lone).transpose()?,
        })
    }

    /// A zero point alone.
    pub fn unscaled(zero: Option<&Value>) -> Result<Self> {
        Ok(Self { scale: Value::scalar(Type::FLOAT32, 1)?, zero: zero.cloned() })
    }

    /// That of a node's first input: for all of it, for each entry of `axis`, or for each block along that.
    fn of_first_input(graph: &mut Graph, call: &Call) -> Result<Self> {
        let x = call.input(0)?;
        let block = call.count("block_size")?.unwrap_or(0);
        let mut spread = |parameter: &Value, name| {
            if parameter.rank() == 0 {
                return Ok(parameter.clone());
            }
            let dim = call.axis(1)?;
            let extent = x.shape()[dim];
            if block == 0 {
                return parameter.shaped(name, &[extent])?.column(x.rank() - dim);
            }
            let mut blocks = x.shape().to_vec();
            blocks[dim] = extent.div_ceil(block);
            let stored = parameter.shaped(name, &blocks)?.unfolded(graph)?;
            stored.repeat_each(graph, block.min(extent), dim)?.slice(graph, 0..extent, dim)
        };
        let Self { scale, zero } = Self::at(call, 1)?;
        Ok(Self {
            scale: spread(&scale, "scale")?,
            zero: zero.map(|it| spread(&it, "zero_point")).transpose()?,
        })
    }

    /// The zero point, unless it is known to be 0.
    fn offset(&self) -> Option<&Value> {
        let is_nought = |zero: &Value| zero.known().is_some_and(|it| it.numbers().all(|it| it.real() == 0.0));
        self.zero.as_ref().filter(|zero| !is_nought(zero))
    }

    pub fn zero_on_tiles(&self, graph: &mut Graph) -> Result<Option<Tensor>> {
        self.offset().map(|zero| zero.tensor(graph)).transpose()
    }

    /// What `integers` stand for, in `float32`.
    pub fn dequantize(&self, integers: &Value) -> Formula {
        let steps = integers.to(Type::FLOAT32);
        self.offset().map_or(steps.clone(), |zero| &steps - zero.to(Type::FLOAT32))
            * self.scale.to(Type::FLOAT32)
    }

    /// The nearest integers to `reals`, which are in `float32`. They are of the zero point's type, or else `default`.
    pub fn quantize(&self, reals: Formula, default: Type) -> Formula {
        self.round(reals / self.scale.to(Type::FLOAT32), default)
    }

    /// The same for `sums`, each of which stands for a multiple of `unit`.
    pub fn requantize(&self, sums: &Value, unit: Formula) -> Formula {
        self.round(sums.to(Type::FLOAT32) * (unit / self.scale.to(Type::FLOAT32)), UINT8)
    }

    /// The cast saturates.
    fn round(&self, steps: Formula, default: Type) -> Formula {
        self.shifted(steps.round()).to(self.zero.as_ref().map_or(default, Value::element))
    }

    fn shifted(&self, steps: Formula) -> Formula {
        let steps = steps.to(Type::FLOAT32);
        self.offset().map_or(steps.clone(), |zero| &steps + zero.to(Type::FLOAT32))
    }

    /// What 1 stands for in a product of integers, of which the others have `other`.
    pub fn times(&self, other: &Self) -> Formula {
        self.scale.to(Type::FLOAT32) * other.scale.to(Type::FLOAT32)
    }
}

/// The type that the attribute `name` gives, where 0 gives none.
fn named_type(call: &Call, name: &str) -> Result<Option<Type>> {
    call.int(name)?.filter(|&number| number != 0).map(Type::from_onnx).transpose()
}

pub fn quantize_linear(graph: &mut Graph, call: &Call) -> Result<Value> {
    let quantization = Quantization::of_first_input(graph, call)?;
    let scale = &quantization.scale;
    let precision = named_type(call, "precision")?.unwrap_or(scale.element());
    let precision = if precision.is_float() { precision } else { Type::FLOAT32 };
    let steps = call.input(0)?.to(precision) / scale.to(precision);
    let default = named_type(call, "output_dtype")?.unwrap_or(UINT8);
    match quantization.zero.as_ref().map_or(default, Value::element) {
        element if element.dtype().is_float8() => {
            to_float8(quantization.shifted(steps), element, call)?.value(graph)
        }
        _ => quantization.round(steps, default).value(graph),
    }
}

pub fn dequantize_linear(graph: &mut Graph, call: &Call) -> Result<Value> {
    let quantization = Quantization::of_first_input(graph, call)?;
    let element = named_type(call, "output_dtype")?.unwrap_or(quantization.scale.element());
    let x = call.input(0)?;
    // Weights stay narrow on tiles. A bias of `int32` would be no smaller than its floats, and a scalar is no weight.
    let integers = if x.element().size() < 4 && x.len() > 1 { x.unfolded(graph)? } else { x.clone() };
    quantization.dequantize(&integers).to(element).value(graph)
}

pub fn dynamic_quantize_linear(graph: &mut Graph, call: &Call) -> Result<Vec<Value>> {
    let (integers, Quantization { scale, zero }) = quantize_to_range(graph, call.input(0)?)?;
    Ok([integers, scale].into_iter().chain(zero).collect())
}

/// `x` as `uint8`, whose range spans its own and zero.
pub fn quantize_to_range(graph: &mut Graph, x: &Value) -> Result<(Value, Quantization)> {
    let x = x.stored(graph)?;
    let all = Vec::from_iter(0..x.rank());
    let low = x.reduce(graph, ReduceOp::Min, &all)?.reshape(&[])?.to(Type::FLOAT32).min(0.0);
    let high = x.reduce(graph, ReduceOp::Max, &all)?.reshape(&[])?.to(Type::FLOAT32).max(0.0);
    let scale = high.equal(&low).select(1.0, (&high - &low) / 255.0).value(graph)?.stored(graph)?;
    let zero = (-low / &scale).round().to(UINT8).value(graph)?.stored(graph)?;
    let quantization = Quantization { scale, zero: Some(zero) };
    Ok((quantization.quantize(x.to(Type::FLOAT32), UINT8).value(graph)?, quantization))
}
