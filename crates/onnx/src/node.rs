//! A model's graph, as it is kept once its file is read.

use std::collections::BTreeMap;

use ipusim_core::{Code, Error, Result};

use crate::{signature::Declared, value::Constant};

/// The main graph of a model, or a callback.
pub struct Body {
    pub inputs: Vec<Declared>,
    /// Initializers, and the values of `Constant` nodes.
    pub constants: BTreeMap<String, Constant>,
    pub nodes: Vec<Node>,
    pub outputs: Vec<String>,
}

/// One use of an operator. An optional input or output that is left out has an empty name.
pub struct Node {
    pub name: String,
    /// The type, after its domain and a dot unless that is the standard one.
    pub operator: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub attributes: BTreeMap<String, Attribute>,
}

pub enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
    Float(f32),
    Floats(Vec<f32>),
    Text(String),
    Tensor(Constant),
    Graph(Body),
    /// Of a kind that no supported operator takes.
    Other,
}

macro_rules! getters {
    ($($name:ident -> $type:ty, $kind:literal, $pattern:pat => $value:expr;)*) => {$(
        #[doc = concat!("The attribute `name`, which must be ", $kind, " if it is there.")]
        pub fn $name(&self, name: &str) -> Result<Option<$type>> {
            match self.attributes.get(name) {
                None => Ok(None),
                Some($pattern) => Ok(Some($value)),
                Some(_) => Err(invalid(format!("attribute `{name}` must be {}", $kind))),
            }
        }
    )*};
}

impl Node {
    getters! {
        int -> i64, "an integer", Attribute::Int(value) => *value;
        ints -> &[i64], "a list of integers", Attribute::Ints(values) => values;
        float -> f32, "a float", Attribute::Float(value) => *value;
        text -> &str, "a string", Attribute::Text(text) => text;
        tensor -> &Constant, "a tensor", Attribute::Tensor(constant) => constant;
        graph -> &Body, "a graph", Attribute::Graph(body) => body;
    }

    /// Whether the attribute `name` is there and is not zero.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.int(name)?.is_some_and(|value| value != 0))
    }

    /// The attribute `name`, as one of the getters reads it. It must be there.
    pub fn required<'node, T>(
        &'node self,
        getter: fn(&'node Self, &str) -> Result<Option<T>>,
        name: &str,
    ) -> Result<T> {
        getter(self, name)?.ok_or_else(|| invalid(format!("attribute `{name}` is missing")))
    }

    /// The values that it reads, and those that its callback reads from outside itself.
    pub fn reads(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.inputs.iter().map(String::as_str).collect();
        for attribute in self.attributes.values() {
            if let Attribute::Graph(body) = attribute {
                let inner = body.nodes.iter().flat_map(Self::reads);
                names.extend(
                    inner.chain(body.outputs.iter().map(String::as_str)).filter(|name| !body.defines(name)),
                );
            }
        }
        names.retain(|name| !name.is_empty());
        names
    }
}

impl Body {
    /// Whether `name` is one of its inputs.
    pub fn takes(&self, name: &str) -> bool {
        self.inputs.iter().any(|input| input.name == name)
    }

    fn defines(&self, name: &str) -> bool {
        self.takes(name)
            || self.constants.contains_key(name)
            || self.nodes.iter().flat_map(|node| &node.outputs).any(|output| output == name)
    }
}

/// The error for a model that breaks ONNX's rules.
pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::BadFile, message)
        .help("the model is not valid ONNX: export it again, or ask `onnx.checker`")
}
