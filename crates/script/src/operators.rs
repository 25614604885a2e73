//! Python's operators on tensors.
//!
//! Starlark never asks the right operand about `1 - x`, so the parser replaces each operator with a call of
//! a function here. That also gives the operation its exact place in the source.

use std::collections::HashMap;

use ipusim::{__internal::text, Code, Error};
use starlark::{
    environment::GlobalsBuilder,
    eval::Evaluator,
    starlark_module,
    values::{Heap, Value},
};

use crate::{
    diagnose::{self, raise},
    limits,
    values::{Caller, TensorValue},
};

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
    "+" => fn __add__(left, right, eval) { arithmetic([left, right], "add", Value::add, eval) }
    "-" => fn __sub__(left, right, eval) { arithmetic([left, right], "sub", Value::sub, eval) }
    "/" => fn __div__(left, right, eval) { arithmetic([left, right], "div", Value::div, eval) }
    "*" => fn __mul__(left, right, eval) {
        check_repetition(left, right).and(check_repetition(right, left))?;
        arithmetic([left, right], "mul", Value::mul, eval)
    }
    "<<" => fn __lshift__(left, right, eval) { shift_left(left, right, eval.heap()) }
    "==" => fn __eq__(left, right, eval) { Ok(eval.heap().alloc(equality(left, right)?)) }
    "!=" => fn __ne__(left, right, eval) { Ok(eval.heap().alloc(!equality(left, right)?)) }
}

fn is_tensor(value: Value) -> bool {
    TensorValue::from_value(value).is_some()
}

fn is_operand(value: Value) -> bool {
    matches!(value.get_type(), "tensor" | "int" | "float" | "bool")
}

/// The table's call `name` if either operand is a tensor, and otherwise Starlark's own operator.
fn arithmetic<'v>(
    operands: [Value<'v>; 2],
    name: &str,
    on_values: fn(Value<'v>, Value<'v>, Heap<'v>) -> starlark::Result<Value<'v>>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<Value<'v>> {
    let [left, right] = operands;
    if !is_tensor(left) && !is_tensor(right) {
        return on_values(left, right, eval.heap());
    }
    if !is_operand(left) || !is_operand(right) {
        let message =
            format!("there is no arithmetic between a `{}` and a `{}`", left.get_type(), right.get_type());
        return Err(raise(
            Error::new(Code::TypeMismatch, message).help("`constant(values, dtype)` makes a tensor"),
        ));
    }
    let caller = Caller::new(eval);
    let call = ipusim_calls::function(name).expect("the table has each operator");
    caller.invoke(call, operands.map(|operand| caller.import_one(operand)).into(), Vec::new())
}

/// Starlark would allocate `[0] * n` before it looked at its heap limit.
fn check_repetition(sequence: Value, count: Value) -> starlark::Result<()> {
    if let Some(count @ 2..) = count.unpack_i32()
        && matches!(sequence.get_type(), "list" | "tuple" | "string" | "bytes")
        && let Ok(length) = sequence.length()
        && length as usize * count as usize > limits::REPEATED_ITEMS
    {
        let most = text::grouped(limits::REPEATED_ITEMS as u64);
        let error = Error::new(Code::Limit, format!("`*` would make more than {most} items"));
        return Err(raise(error.help("a tensor can repeat a value with `broadcast` or `fill`")));
    }
    Ok(())
}

/// Starlark's own shift of a small number loses the bits that pass the 31st.
fn shift_left<'v>(left: Value<'v>, right: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
    match (left.unpack_i32(), right.unpack_i32()) {
        (Some(number), Some(places @ 0..32)) => Ok(heap.alloc(i64::from(number) << places)),
        _ => left.left_shift(right, heap),
    }
}

fn equality<'v>(left: Value<'v>, right: Value<'v>) -> starlark::Result<bool> {
    if (is_tensor(left) || is_tensor(right)) && is_operand(left) && is_operand(right) {
        return Err(diagnose::compared());
    }
    left.equals(right)
}
