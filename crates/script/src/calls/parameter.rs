//! `param`: values that the command line can change.

use ipusim::{Code, Error};
use serde_json::Value as Json;
use starlark::values::Heap;

use crate::toolkit::*;

/// Reads `text` as a value of the kind of `default`, or says what was expected.
fn read<'v>(text: &str, default: Value<'v>, heap: Heap<'v>) -> anyhow::Result<Value<'v>, &'static str> {
    let trimmed = text.trim();
    match default.get_type() {
        "string" => Ok(heap.alloc(text)),
        "int" => trimmed.replace('_', "").parse::<i64>().map(|whole| heap.alloc(whole)).or(Err("an integer")),
        "float" => trimmed.parse::<f64>().map(|real| heap.alloc(real)).or(Err("a number")),
        "bool" => match trimmed.to_lowercase().as_str() {
            "true" | "1" => Ok(Value::new_bool(true)),
            "false" | "0" => Ok(Value::new_bool(false)),
            _ => Err("`true` or `false`"),
        },
        "list" | "tuple" => {
            let list = if trimmed.starts_with('[') { trimmed.to_owned() } else { format!("[{trimmed}]") };
            serde_json::from_str::<Json>(&list)
                .map(|list| heap.alloc(list))
                .or(Err("a list, such as `[2,3]`"))
        }
        _ => {
            Ok(serde_json::from_str::<Json>(text).map_or_else(|_| heap.alloc(text), |json| heap.alloc(json)))
        }
    }
}

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn param<'v>(
        name: &str,
        default: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        with_builder(eval, |builder| {
            if !builder.parameters.contains(name) {
                builder.parameters.insert(name.to_owned());
            }
            let Some(text) = builder.settings.parameters.get(name) else { return Ok(default) };
            read(text, default, eval.heap()).map_err(|expected| {
                Error::new(Code::TypeMismatch, format!("parameter `{name}` takes {expected}, not `{text}`"))
                    .note(format!("a parameter has the type of its default, which is {default}"))
            })
        })
    }
}
