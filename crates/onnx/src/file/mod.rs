//! From a model's file to its [`Body`].

mod framing;
mod support;
mod tensors;

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs::{self, File},
    io,
    path::Path,
};

use ipusim_core::{Array, Code, Error, Result};
use rten_onnx::onnx::{AttributeProto, AttributeType, GraphProto, ModelProto, NodeProto};

use crate::{
    fuse::fuse,
    node::{Attribute, Body, Node, invalid},
    schedule::schedule,
    signature::Declared,
    value::Constant,
};

/// The model's graph, ready to translate, and the version of the standard operators that it uses.
pub fn read(path: &Path) -> Result<(Body, i64)> {
    let unreadable =
        |cause: io::Error| Error::new(Code::BadFile, cause.to_string()).help("name an .onnx file");
    let damaged = |cause: &dyn Display| {
        Error::new(Code::BadFile, format!("this is not a whole ONNX model: {cause}"))
            .help("export, copy or download it again; if it is whole, load and save it with Python's `onnx`")
    };
    let (file, len) = open(path).map_err(unreadable)?;
    framing::check(file, len).map_err(|cause| damaged(&cause))?;
    let (file, _) = open(path).map_err(unreadable)?;
    let model = ModelProto::parse_file(file).map_err(|cause| damaged(&cause))?;

    let graph = model.graph.ok_or_else(|| damaged(&"it has no graph"))?;
    if model.opset_import.is_empty() {
        return Err(damaged(&"it names no opset"));
    }
    let standard = model.opset_import.iter().find(|opset| is_standard(opset.domain.as_deref()));
    let opset = standard.and_then(|opset| opset.version).unwrap_or_default();
    support::check(&graph)?;
    Ok((body(graph, path)?, opset))
}

/// Opens a file, and returns its length too. A pipe or a device might never end.
fn open(path: &Path) -> io::Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((File::open(path)?, metadata.len()))
}

fn is_standard(domain: Option<&str>) -> bool {
    matches!(domain, None | Some("" | "ai.onnx"))
}

fn operator_of(node: &NodeProto) -> String {
    let operator = node.op_type.clone().unwrap_or_default();
    match &node.domain {
        Some(domain) if !is_standard(Some(domain)) => format!("{domain}.{operator}"),
        _ => operator,
    }
}

/// The node's name, or else its type and its position in its graph.
fn name_of(node: &NodeProto, position: usize) -> String {
    let given = node.name.clone().filter(|name| !name.is_empty());
    given.unwrap_or_else(|| format!("{}_{position}", node.op_type.as_deref().unwrap_or_default()))
}

fn body(graph: GraphProto, path: &Path) -> Result<Body> {
    let mut constants = BTreeMap::new();
    for proto in graph.initializer {
        let name = proto.name.clone().unwrap_or_default();
        let constant =
            tensors::read(proto, path).map_err(|error| error.context(format!("initializer `{name}`")))?;
        constants.insert(name, constant);
    }
    let mut nodes = Vec::new();
    for (position, proto) in graph.node.into_iter().enumerate() {
        let (name, operator) = (name_of(&proto, position), operator_of(&proto));
        let in_node = |error: Error| error.context(format!("node `{name}`"));
        let attributes = proto.attribute.into_iter().map(|proto| attribute(proto, path));
        let attributes = attributes.collect::<Result<_>>().map_err(in_node)?;
        if let ("Constant", [output]) = (&*operator, &proto.output[..]) {
            constants.insert(output.clone(), constant(attributes).map_err(in_node)?);
        } else {
            nodes.push(Node { name, operator, inputs: proto.input, outputs: proto.output, attributes });
        }
    }
    let inputs = graph.input.into_iter().map(Declared::from).collect();
    let outputs = graph.output.into_iter().map(|output| output.name.unwrap_or_default()).collect();
    let mut body = Body { inputs, constants, nodes, outputs };
    fuse(&mut body);
    schedule(&mut body)?;
    Ok(body)
}

fn attribute(proto: AttributeProto, path: &Path) -> Result<(String, Attribute)> {
    let value = match (proto.r#type.unwrap_or(AttributeType::UNDEFINED), proto.t, proto.g) {
        (AttributeType::INT, ..) => Attribute::Int(proto.i.unwrap_or_default()),
        (AttributeType::INTS, ..) => Attribute::Ints(proto.ints),
        (AttributeType::FLOAT, ..) => Attribute::Float(proto.f.unwrap_or_default()),
        (AttributeType::FLOATS, ..) => Attribute::Floats(proto.floats),
        (AttributeType::STRING, ..) => Attribute::Text(proto.s.unwrap_or_default()),
        (AttributeType::TENSOR, Some(tensor), _) => Attribute::Tensor(tensors::read(tensor, path)?),
        (AttributeType::GRAPH, _, Some(graph)) => Attribute::Graph(body(graph, path)?),
        _ => Attribute::Other,
    };
    Ok((proto.name.unwrap_or_default(), value))
}

/// The value of a `Constant` node.
fn constant(mut attributes: BTreeMap<String, Attribute>) -> Result<Constant> {
    attributes.retain(|name, _| name.starts_with("value"));
    match attributes.into_values().next() {
        Some(Attribute::Tensor(constant)) => Ok(constant),
        Some(Attribute::Int(value)) => Constant::integers(&[], &[value]),
        Some(Attribute::Ints(values)) => Constant::integers(&[values.len()], &values),
        Some(Attribute::Float(value)) => Ok(Array::scalar(value).into()),
        Some(Attribute::Floats(values)) => Ok(Array::from(values).into()),
        _ => Err(invalid("it has no value")),
    }
}
