//! Activation functions. Each is a formula of its node's first input.

use ipusim_core::Result;
use ipusim_graph::Graph;

use super::math;
use crate::{
    call::Call,
    value::{Formula, Math, Type, Value},
};

/// Selu's usual `alpha` and `gamma`.
pub const SELU: [f32; 2] = [1.673_263_2, 1.050_701];

pub fn leaky_relu(x: &Value, call: &Call) -> Result<Formula> {
    Ok(leaky(&x.formula(), call.real("alpha", 0.01)?))
}

pub fn prelu(x: &Value, call: &Call) -> Result<Formula> {
    Ok(leaky(&x.formula(), call.input(1)?))
}

pub fn leaky(x: &Formula, slope: impl Into<Formula>) -> Formula {
    x.less(0.0).select(x * slope, x)
}

pub fn thresholded_relu(x: &Value, call: &Call) -> Result<Formula> {
    Ok(x.greater(call.real("alpha", 1.0)?).select(x, 0.0))
}

pub fn elu(x: &Value, call: &Call) -> Result<Formula> {
    Ok(exponential_unit(&x.formula(), call.real("alpha", 1.0)?))
}

pub fn selu(x: &Value, call: &Call) -> Result<Formula> {
    Ok(selu_with(&x.formula(), [call.real("alpha", SELU[0])?, call.real("gamma", SELU[1])?]))
}

pub fn selu_with(x: &Formula, [alpha, gamma]: [f64; 2]) -> Formula {
    exponential_unit(x, alpha) * gamma
}

pub fn exponential_unit(x: &Formula, alpha: f64) -> Formula {
    x.less(0.0).select(x.expm1() * alpha, x)
}

pub fn celu(x: &Value, call: &Call) -> Result<Formula> {
    let alpha = call.real("alpha", 1.0)?;
    Ok(x.less(0.0).select((x / alpha).expm1() * alpha, x))
}

pub fn hard_sigmoid(x: &Value, call: &Call) -> Result<Formula> {
    Ok(ramp(&x.formula(), call.real("alpha", 0.2)?, call.real("beta", 0.5)?))
}

pub fn hard_swish(x: &Value, _: &Call) -> Result<Formula> {
    Ok(x * ramp(&x.formula(), 1.0 / 6.0, 0.5))
}

/// A line, held between 0 and 1.
pub fn ramp(x: &Formula, slope: f64, intercept: f64) -> Formula {
    (x * slope + intercept).max(0.0).min(1.0)
}

/// `log(1 + exp(x))`, in a form that cannot overflow.
pub fn softplus(x: &Formula) -> Formula {
    x.relu() + (-x.abs()).exp().log1p()
}

pub fn softsign(x: &Value, _: &Call) -> Result<Formula> {
    Ok(x / (x.abs() + 1.0))
}

pub fn mish(x: &Formula) -> Formula {
    x * softplus(x).tanh()
}

pub fn swish(x: &Value, call: &Call) -> Result<Formula> {
    let alpha = call.real("alpha", 1.0)?;
    Ok(x * if alpha == 1.0 { x.sigmoid() } else { (x * alpha).sigmoid() })
}

pub fn swiglu(x: &Value, call: &Call) -> Result<Formula> {
    Ok(swish(x, call)? * call.input(1)?.shaped("B", x.shape())?)
}

pub fn geglu(x: &Value, call: &Call) -> Result<Formula> {
    let wide = x.element().widened();
    let gate = Formula::apply(math::gelu_function(call)?, [x.to(wide)]);
    Ok((gate * call.input(1)?.shaped("B", x.shape())?.to(wide)).to(x.element()))
}

pub fn shrink(graph: &mut Graph, call: &Call) -> Result<Value> {
    let element = call.input(0)?.element();
    let threshold = call.real("lambd", 0.5)?;
    let bias = call.real("bias", 0.0)?;
    if element.is_integer() && bias.fract() != 0.0 {
        return Err(call.unsupported("integers with a fractional `bias`", "`Cast` them to floats first"));
    }
    // Whole numbers compare with a threshold as they do with its floor, which their own type may not hold.
    let threshold = if element.is_integer() { threshold.floor() } else { threshold };
    let x = call.input(0)?.to(if element.is_integer() { element.widened() } else { element });
    let above = x.greater(threshold).select(&x - bias, 0.0);
    x.less(-threshold).select(&x + bias, above).to(element).value(graph)
}

/// Before opset 11 the bounds were attributes.
pub fn clip(x: &Value, call: &Call) -> Result<Formula> {
    let bound = |name, position| -> Result<Option<Formula>> {
        Ok(match call.optional(position)? {
            // Exporters write the ends of `int64` for no bound. On tiles, those of `int32` serve.
            Some(bound)
                if x.known().is_none() && bound.known().is_some() && bound.element() == Type::Int64 =>
            {
                let bound = bound.reshape(&[])?;
                Some(if position == 1 {
                    bound.max(i64::from(i32::MIN))
                } else {
                    bound.min(i64::from(i32::MAX))
                })
            }
            Some(bound) => Some(bound.reshape(&[])?.into()),
            None => call.float(name)?.map(|bound| f64::from(bound).into()),
        })
    };
    let raised = bound("min", 1)?.map_or(x.formula(), |low| x.max(low));
    Ok(bound("max", 2)?.map_or(raised.clone(), |high| raised.min(high)))
}
