//! Compute sets, vertices added one at a time, and their codelets.

use ipusim::{Code, ComputeSet, CxxCodelets, CxxOptions, Definition, Error, Result, Scalar, Tensor, Vertex};

use super::entry::{Argument, calls};
use crate::{
    call::{Arguments, Call, Parameter, Passing},
    convert::{FromValue, Typed},
    types::Type,
    value::Value,
};

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// An empty set of vertices that run in one superstep.
        fn compute_set(cx, name: String) -> ComputeSet {
            Ok(cx.graph().compute_set(&name))
        }

        /// Adds a vertex. `ipusim codelets` lists the codelets and their fields, and `cycles` replaces its cost.
        method add(
            cx, #[Positional] cs: ComputeSet, #[Positional] codelet: String, #[Positional] tile: usize,
            #[Keywords] fields: Fields,
        ) -> () {
            let state = cx.state();
            let codelet = state.codelet(&codelet)?;
            let mut vertex = Vertex::new(codelet);
            for (keyword, value) in fields.0 {
                vertex = give(vertex, codelet, &keyword, value)?;
            }
            cx.graph().add_vertex(cs, tile, vertex)
        }

        /// Runs every vertex of the set, including those that are added later.
        fn execute(cx, cs: ComputeSet) -> () {
            cx.graph().execute(cs)
        }

        /// Compiles a file of [C++ codelets](cxx.md) or of [assembly](assembly.md). `include` lists folders to search for headers, and
        /// `define` macros as `NAME` or `NAME=VALUE`.
        fn add_codelets(cx, path: String, include: Vec<String> = [], define: Vec<String> = []) -> () {
            let folder = cx.front_end.folder();
            let options = define.into_iter().fold(CxxOptions::default(), CxxOptions::define);
            let options = include.iter().map(|headers| folder.join(headers)).fold(options, CxxOptions::include);
            let state = &mut *cx.state();
            let classes = match &mut state.cxx {
                Some(classes) => classes,
                none => none.insert(CxxCodelets::new()?),
            };
            classes.add_with(folder.join(path), &options)?;
            // So that a misspelt name gets its suggestion from every codelet.
            state.settings.library.extend(classes.iter().cloned());
            Ok(())
        }
    }
}

/// What each field of a vertex is given.
struct Fields(Vec<(String, Value)>);

impl Argument for Fields {
    fn declare(name: &'static str, passing: Passing, _: Option<Value>, parameters: &mut Vec<Parameter>) {
        let ty = Tensor::ty().or(Vec::<Tensor>::ty()).or(Type::Number).or(Vec::<Scalar>::ty()).or(Type::Text);
        parameters.push(Parameter { name, passing, ty, default: None });
    }

    fn get(arguments: &Arguments, _: &str) -> Result<Self> {
        Ok(Self(arguments.take_keywords()))
    }
}

/// Gives the vertex what a keyword argument holds.
fn give(vertex: Vertex, codelet: &Definition, keyword: &str, value: Value) -> Result<Vertex> {
    let has_field = |name| codelet.variants()[0].fields().iter().any(|field| field.name == name);
    // `in` and the like cannot be keywords, so they are written with a trailing underscore.
    let field =
        keyword.strip_suffix('_').filter(|&bare| has_field(bare) && !has_field(keyword)).unwrap_or(keyword);
    let is_cost = field == "cycles" && !has_field(field);
    Ok(match value {
        Value::Tensor(tensor) => vertex.connect(field, &tensor),
        Value::Text(choice) => vertex.set(field, choice),
        _ if is_cost && let Some(cycles) = u64::from_value(&value)? => vertex.cycles(cycles),
        _ if let Some(number) = value.number()? => vertex.set(field, number),
        _ if let Some(tensors) = Vec::<Tensor>::from_value(&value)? => vertex.connect_list(field, &tensors),
        _ if let Some(numbers) = Vec::<Scalar>::from_value(&value)? => vertex.set(field, numbers),
        _ => {
            let message =
                format!("field `{keyword}` of {} cannot take this `{}`", codelet.name(), value.type_name());
            let remedy = "give a tensor, a number, a list of either, or a string";
            return Err(Error::new(Code::TypeMismatch, message).help(remedy));
        }
    })
}
