//! Finds all that a model uses and ipusim lacks, for one error.

use std::collections::BTreeMap;

use ipusim_core::{Code, Error, Result};
use rten_onnx::onnx::GraphProto;

use super::{name_of, operator_of};
use crate::operators;

/// For each missing thing, the first node that uses it, and how many do.
type Missing = BTreeMap<String, (String, usize)>;

pub fn check(graph: &GraphProto) -> Result<()> {
    let mut missing = Missing::new();
    survey(graph, &mut missing);
    if missing.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = missing.keys().map(String::as_str).collect();
    let error = Error::new(Code::Unsupported, format!("it uses unsupported operators: {}", names.join(", ")));
    let uses = missing.iter().map(|(what, (first, count))| match count {
        1 => format!("{what}: node `{first}`"),
        _ => format!("{what}: {count} nodes, the first of them `{first}`"),
    });
    Err(uses
        .fold(error, Error::note)
        .help("docs/onnx.md lists the operators; `onnx.utils.extract_model` cuts out a part without these"))
}

fn survey(graph: &GraphProto, missing: &mut Missing) {
    for (position, node) in graph.node.iter().enumerate() {
        let operator = operator_of(node);
        let mut record = |what| missing.entry(what).or_insert_with(|| (name_of(node, position), 0)).1 += 1;
        match operators::find(&operator) {
            None => record(operator),
            // An attribute from another opset may change the meaning. Tools' own begin with an underscore.
            Some(known) => (node.attribute.iter().filter_map(|attribute| attribute.name.as_deref()))
                .filter(|name| !name.starts_with('_') && !known.attributes.contains(name))
                .for_each(|name| record(format!("{operator} with `{name}`"))),
        }
        node.attribute
            .iter()
            .filter_map(|attribute| attribute.g.as_ref())
            .for_each(|inner| survey(inner, missing));
    }
}
