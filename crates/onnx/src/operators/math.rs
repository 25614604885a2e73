//! The element-wise operators that have attributes, mixed types or any number of inputs.

use ipusim_codelets::long::DoubleOp;
use ipusim_core::{DType, Result, ensure};
use ipusim_graph::Graph;
use ipusim_ops::ElementOp;

use crate::{
    body::Node,
    call::Call,
    value::{Formula, Math, Type, Value},
};

pub fn cast(graph: &mut Graph, call: &Call) -> Result<Value> {
    convert(graph, call, Type::from_onnx(call.required(Node::int, "to")?)?)
}

pub fn cast_like(graph: &mut Graph, call: &Call) -> Result<Value> {
    convert(graph, call, call.input(1)?.element())
}

fn convert(graph: &mut Graph, call: &Call, element: Type) -> Result<Value> {
    let x = call.input(0)?;
    if element.dtype().is_float8() {
        to_float8(x.into(), element, call)?.value(graph)
    } else {
        x.cast(graph, element)
    }
}

/// `x` as 8-bit floats. What is too large saturates, or is NaN if the node says so.
pub fn to_float8(x: Formula, element: Type, call: &Call) -> Result<Formula> {
    if call.int("saturate")? != Some(0) {
        return Ok(x.to(element));
    }
    // Half a step past the largest, which is odd, so a tie goes beyond it.
    let limit = if element.dtype() == DType::Float8E4M3Fnuz { 248.0 } else { 61440.0 };
    let x = x.to(Type::FLOAT32);
    Ok(x.abs().less(limit).select(&x, f64::NAN).to(element))
}

pub fn bit_cast(graph: &mut Graph, call: &Call) -> Result<Value> {
    let x = call.input(0)?;
    let from = x.element();
    let to = Type::from_onnx(call.required(Node::int, "to")?)?;
    ensure!(from.size() == to.size(), TypeMismatch, "{from} and {to} differ in size");
    if from.size() == 8 && from != to {
        return Err(call.unsupported("64-bit types", "tiles hold only 32 bits of those: use 32-bit types"));
    }
    Ok(Value::computed(x.tensor(graph)?.reinterpret(to.dtype())?, to))
}

pub fn gelu(x: &Value, call: &Call) -> Result<Formula> {
    Ok(Formula::apply(gelu_function(call)?, [x.into()]))
}

pub fn gelu_function(call: &Call) -> Result<ElementOp> {
    call.choice("approximate", &[("none", ElementOp::Gelu), ("tanh", ElementOp::GeluTanh)])
}

/// Joins any number of inputs.
pub fn join_all(graph: &mut Graph, call: &Call, function: ElementOp) -> Result<Value> {
    let inputs = call.all_inputs()?;
    inputs[1..].iter().try_fold(inputs[0].clone(), |all, next| Value::apply(graph, function, &[&all, next]))
}

/// Halves are summed as floats, since their sum can overflow where their mean does not.
pub fn mean(graph: &mut Graph, call: &Call) -> Result<Value> {
    let inputs = call.all_inputs()?;
    let element = inputs[0].element();
    let mut sum = inputs[0].cast(graph, element.widened())?;
    for &term in &inputs[1..] {
        sum = (&sum + term.to(element.common(term.element())?.widened())).value(graph)?;
    }
    (&sum / inputs.len() as f64).to(element).value(graph)
}

/// The remainder has the sign of the divisor, or with `fmod` that of the dividend.
pub fn modulo(x: &Value, call: &Call) -> Result<Formula> {
    let divisor = call.input(1)?;
    // The sum below cannot overflow where it is chosen, so an `int64` on tiles needs no check.
    let on_tiles = x.known().is_none() || divisor.known().is_none();
    let element = x.element().common(divisor.element())?;
    let working = if on_tiles { Type::Device(element.dtype()) } else { element };
    let divisor = divisor.to(working);
    let rest = x.to(working) % &divisor;
    if call.flag("fmod")? || !(element.is_float() || element.dtype().is_signed()) {
        return Ok(rest.to(element));
    }
    let opposed = (rest.sign() * divisor.sign()).less(0.0);
    let floored = opposed.select(&rest + &divisor, rest);
    // Even a zero takes the divisor's sign.
    Ok(if element.is_float() { floored.abs() * divisor.sign() } else { floored }.to(element))
}

pub fn bit_shift(graph: &mut Graph, call: &Call) -> Result<Value> {
    call.required(Node::text, "direction")?;
    let function =
        call.choice("direction", &[("LEFT", ElementOp::ShiftLeft), ("RIGHT", ElementOp::ShiftRight)])?;
    let operands = [call.input(0)?, call.input(1)?];
    let result = Value::apply(graph, function, &operands)?;
    if function == ElementOp::ShiftRight {
        return Ok(result);
    }
    result.checked(graph, &operands, |graph, floats| {
        let keeps_bits = floats[1].at_least(0.0).and(floats[1].less(64.0));
        keeps_bits.select(floats[0] * Formula::apply(ElementOp::Exp2, [floats[1].into()]), 0.0).value(graph)
    })
}

/// Near -1 the result rests on the very digits of a `float64` input that tiles drop, and would become infinite.
pub fn log1p(x: &Value, call: &Call) -> Result<Formula> {
    if x.element() == Type::Float64 && x.is_input() {
        return Err(call.unsupported(
            "a float64 input of the model",
            "`Cast` its input to float32, if that is precise enough",
        ));
    }
    Ok(x.log1p())
}

pub fn xor(x: &Value, call: &Call) -> Result<Formula> {
    Type::BOOL.common(x.element())?;
    Ok(x.not_equal(call.input(1)?))
}

pub fn is_inf(x: &Value, call: &Call) -> Result<Formula> {
    Ok(match [call.int("detect_negative")? != Some(0), call.int("detect_positive")? != Some(0)] {
        [true, true] => Formula::apply(ElementOp::IsInf, [x.into()]),
        [true, false] => x.equal(f64::NEG_INFINITY),
        [false, true] => x.equal(f64::INFINITY),
        [false, false] => x.greater(f64::INFINITY),
    })
}

/// The exponent may have any type, and the result has that of the base.
pub fn pow(graph: &mut Graph, call: &Call) -> Result<Value> {
    let base = call.input(0)?;
    let exponent = call.input(1)?;
    if exponent.known().is_some_and(|known| known.shape().is_empty() && known.get(0).real() == 2.0) {
        return Value::apply(graph, ElementOp::Square, &[base]);
    }
    let working = if converts_exactly(exponent, base.element())? {
        base.element()
    } else if base.element().is_float() && exponent.element().is_float() {
        if base.element().size() > exponent.element().size() { base.element() } else { exponent.element() }
    } else if base.element().is_integer() && exponent.element().is_integer() {
        base.element()
    } else if base.element().is_float() && exponent.element().size() < 4 {
        base.element().widened()
    } else {
        return pow_in_float64(graph, base, exponent)?.cast(graph, base.element());
    };
    let working_base = base.cast(graph, working)?;
    let working_exponent = exponent.cast(graph, working)?;
    Value::apply(graph, ElementOp::Pow, &[&working_base, &working_exponent])?.cast(graph, base.element())
}

/// For an integer and a float. A `float32` would lose the integer's low bits: those of the result, or the
/// exponent's parity.
fn pow_in_float64(graph: &mut Graph, base: &Value, exponent: &Value) -> Result<Value> {
    let base = base.cast(graph, base.element().widened())?;
    let exponent = exponent.cast(graph, exponent.element().widened())?;
    match (base.known(), base.element().dtype(), exponent.known()) {
        (None, DType::Int32, Some(doubles)) if doubles.element() == Type::Float64 => {
            base.pow_by_double(graph, doubles)
        }
        _ => Value::in_float64(graph, DoubleOp::Pow, [&base, &exponent], [1.0; 2]),
    }
}

/// Whether `value` is sure to keep every element as `element`, on tiles too.
fn converts_exactly(value: &Value, element: Type) -> Result<bool> {
    let Some(known) = value.known() else { return Ok(value.element() == element) };
    let converted = known.cast(Type::Device(element.dtype()))?;
    Ok(known.element() == element
        || known.numbers().zip(converted.numbers()).all(|(before, after)| before.real() == after.real()))
}
