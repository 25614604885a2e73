//! Compute sets, and vertices added one at a time.

use std::fmt;

use allocative::Allocative;
use ipusim::{Code, ComputeSet, Definition, Error, Vertex};
use starlark::{
    environment::{Methods, MethodsBuilder},
    methods_static, starlark_simple_value,
    values::{NoSerialize, ProvidesStaticType, StarlarkValue, UnpackValue, dict::DictRef, starlark_value},
};

use super::cxx::find_codelet;
use crate::toolkit::*;

#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
struct ComputeSetValue(#[allocative(skip)] ComputeSet);

starlark_simple_value!(ComputeSetValue);
methods_static!(METHODS = methods);

#[starlark_value(type = "compute_set")]
impl<'v> StarlarkValue<'v> for ComputeSetValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }
}

impl fmt::Display for ComputeSetValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<compute set>")
    }
}

/// Gives the vertex what a keyword argument holds.
fn give(vertex: Vertex, codelet: &Definition, keyword: &str, value: Value) -> anyhow::Result<Vertex> {
    let has_field = |name| codelet.variants()[0].fields().iter().any(|field| field.name == name);
    // `in` and the like cannot be keywords, so they are written with a trailing underscore.
    let field =
        keyword.strip_suffix('_').filter(|&bare| has_field(bare) && !has_field(keyword)).unwrap_or(keyword);
    Ok(if let Some(tensor) = TensorValue::from_value(value) {
        vertex.connect(field, tensor)
    } else if let Some(Size(cycles)) = Some(value)
        .filter(|_| field == "cycles" && !has_field(field))
        .map_or(Ok(None), Size::unpack_value_impl)?
    {
        vertex.cycles(cycles as u64)
    } else if let Some(number) = Number::from_value(value)? {
        vertex.set(field, number)
    } else if let Some(choice) = value.unpack_str() {
        vertex.set(field, choice.to_owned())
    } else if let Some(tensors) = Tensors::unpack_value_impl(value)? {
        vertex.connect_list(field, &tensors)
    } else {
        let message =
            format!("field `{keyword}` of {} cannot take this `{}`", codelet.name(), value.get_type());
        let error = Error::new(Code::TypeMismatch, message);
        return Err(error.help("give a tensor, a list of tensors, a number or a string").into());
    })
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn add<'v>(
        this: &ComputeSetValue,
        #[starlark(require = pos)] codelet: &str,
        #[starlark(require = pos)] tile: Size,
        #[starlark(kwargs)] fields: DictRef<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let codelet = with_builder(eval, |builder| find_codelet(builder, codelet).cloned())?;
        let mut vertex = Vertex::new(&codelet);
        for (keyword, value) in fields.iter() {
            vertex = give(vertex, &codelet, keyword.unpack_str().unwrap_or_default(), value)?;
        }
        with_graph(eval, |graph| graph.add_vertex(this.0, tile.0, vertex))
    }
}

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn compute_set(name: &str, eval: &mut Evaluator) -> anyhow::Result<ComputeSetValue> {
        with_builder(eval, |builder| Ok(ComputeSetValue(builder.graph.compute_set(name))))
    }

    fn execute(cs: &ComputeSetValue, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        with_graph(eval, |graph| graph.execute(cs.0))
    }
}
