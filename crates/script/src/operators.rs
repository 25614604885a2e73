//! Python's operators on tensors.
//!
//! Starlark never asks the right operand about `1 - x`, so the parser replaces each operator with a call of
//! a function here. That also gives the operation its exact place in the source.

use std::collections::HashMap;

use ipusim::{Code, Error, Graph, Tensor, ops};
use ipusim_core::text;
use starlark::values::{Heap, UnpackValue};

use crate::{builder::Builder, evaluate, limits, toolkit::*};

macro_rules! operators {
    ($($symbol:literal => fn $name:ident($left:ident, $right:ident, $eval:ident) { $($body:tt)* })*) => {
        /// The name of the function that stands for each operator.
        pub(crate) fn replacements() -> HashMap<String, String> {
            [$(($symbol.to_owned(), stringify!($name).to_owned())),*].into()
        }

        #[starlark_module]
        pub(crate) fn functions(builder: &mut GlobalsBuilder) {$(
            fn $name<'v>(
                #[starlark(require = pos)] $left: Value<'v>,
                #[starlark(require = pos)] $right: Value<'v>,
                $eval: &mut Evaluator<'v, '_, '_>,
            ) -> starlark::Result<Value<'v>> { $($body)* }
        )*}
    };
}

operators! {
    "+" => fn __add__(left, right, eval) { arithmetic([left, right], ops::add, Value::add, eval) }
    "-" => fn __sub__(left, right, eval) { arithmetic([left, right], ops::sub, Value::sub, eval) }
    "/" => fn __div__(left, right, eval) { arithmetic([left, right], ops::div, Value::div, eval) }
    "*" => fn __mul__(left, right, eval) {
        check_repetition(left, right).and(check_repetition(right, left))?;
        arithmetic([left, right], ops::mul, Value::mul, eval)
    }
    "==" => fn __eq__(left, right, eval) { Ok(eval.heap().alloc(equality(left, right)?)) }
    "!=" => fn __ne__(left, right, eval) { Ok(eval.heap().alloc(!equality(left, right)?)) }
}

/// The operands, if they are a tensor and a tensor or a number, in either order.
fn tensor_operands<'v>(left: Value<'v>, right: Value<'v>) -> starlark::Result<Option<(Operand, Operand)>> {
    if TensorValue::from_value(left).is_none() && TensorValue::from_value(right).is_none() {
        return Ok(None);
    }
    Ok(Operand::unpack_value(left)?.zip(Operand::unpack_value(right)?))
}

fn arithmetic<'v>(
    [left, right]: [Value<'v>; 2],
    on_tensors: fn(&mut Graph, Operand, Operand) -> ipusim::Result<Tensor>,
    on_values: fn(Value<'v>, Value<'v>, Heap<'v>) -> starlark::Result<Value<'v>>,
    eval: &Evaluator<'v, '_, '_>,
) -> starlark::Result<Value<'v>> {
    if let Some((left, right)) = tensor_operands(left, right)? {
        return Ok(eval.heap().alloc(with_graph(eval, |graph| on_tensors(graph, left, right))?));
    }
    if TensorValue::from_value(left).or(TensorValue::from_value(right)).is_some() {
        let message =
            format!("there is no arithmetic between a `{}` and a `{}`", left.get_type(), right.get_type());
        let error = Error::new(Code::TypeMismatch, message).help("`constant(values, dtype)` makes a tensor");
        return Err(starlark::Error::new_native(error));
    }
    on_values(left, right, eval.heap())
}

/// Starlark would allocate `[0] * n` before it looked at its heap limit.
fn check_repetition(sequence: Value, count: Value) -> anyhow::Result<()> {
    if let Some(count @ 2..) = count.unpack_i32()
        && matches!(sequence.get_type(), "list" | "tuple" | "string" | "bytes")
        && let Ok(length) = sequence.length()
        && length as usize * count as usize > limits::REPEATED_ITEMS
    {
        let most = text::grouped(limits::REPEATED_ITEMS as u64);
        let error = Error::new(Code::Limit, format!("`*` would make more than {most} items"));
        return Err(error.help("a tensor can repeat a value with `broadcast` or `fill`").into());
    }
    Ok(())
}

fn equality<'v>(left: Value<'v>, right: Value<'v>) -> starlark::Result<bool> {
    match tensor_operands(left, right)? {
        Some(_) => Err(compared()),
        None => left.equals(right),
    }
}

/// `-tensor`.
pub(crate) fn negate(tensor: &Tensor) -> ipusim::Result<Tensor> {
    Builder::at(evaluate::statement(), |builder| ops::neg(&mut builder.graph, tensor))
}

/// The error for `tensor += …` and its kin.
pub(crate) fn assigned(operator: &str) -> starlark::Error {
    let error = Error::new(Code::Program, format!("`{operator}=` would not change the tensor on the device"))
        .help(format!(
            "write `copy(t {operator} x, t)` to update `t`, or `t = t {operator} x` for a new tensor"
        ));
    starlark::Error::new_native(error)
}

/// The error for `tensor < …` and its kin.
pub(crate) fn compared() -> starlark::Error {
    let error = Error::new(Code::Program, "a tensor has no values to compare while the graph is being built")
        .help(
            "compare on the device with `less(a, b)`, `equal(a, b)` and their kin, and branch with `if_else`",
        );
    starlark::Error::new_native(error)
}
