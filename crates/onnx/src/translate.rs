//! Walks a graph's nodes, and gives each to its operator.

use std::ops::Deref;

use ipusim_core::{Code, Error, Location, Origin, Result};
use ipusim_graph::Graph;
use rustc_hash::FxHashMap;

use crate::{
    node::{Body, Node, invalid},
    operators,
    value::{Constant, Value},
};

/// The values that a graph has defined so far. A callback sees those of the graphs around it too.
pub struct Scope<'a> {
    pub opset: i64,
    location: &'a Location,
    values: FxHashMap<&'a str, Value>,
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub fn outermost(opset: i64, location: &'a Location) -> Self {
        Self { opset, location, values: FxHashMap::default(), outer: None }
    }

    /// Appends `body` to `graph`, in a scope within this one, and returns its outputs.
    pub fn translate(&self, graph: &mut Graph, body: &Body, inputs: &[(&str, Value)]) -> Result<Vec<Value>> {
        let mut scope = Scope { outer: Some(self), ..Scope::outermost(self.opset, self.location) };
        body.constants.iter().for_each(|(name, constant)| scope.define(name, constant.clone().into()));
        inputs.iter().for_each(|(name, value)| scope.define(name, value.clone()));
        for node in &body.nodes {
            let results = graph.scope(&node.name, |graph| scope.call(graph, node)).map_err(|error| {
                error.context(&node.operator).or_at(&Origin::new(
                    &*node.operator,
                    &*node.name,
                    self.location.clone(),
                ))
            })?;
            node.outputs.iter().zip(results).for_each(|(name, value)| scope.define(name, value));
        }
        body.outputs.iter().map(|name| scope.value(name).cloned()).collect()
    }

    fn call(&self, graph: &mut Graph, node: &Node) -> Result<Vec<Value>> {
        let operator = operators::find(&node.operator).expect("opening the model checked its operators");
        operator.translate(graph, &Call { node, scope: self })
    }

    fn define(&mut self, name: &'a str, value: Value) {
        value.suggest_name(name);
        self.values.insert(name, value);
    }

    fn value(&self, name: &str) -> Result<&Value> {
        match (self.values.get(name), self.outer) {
            (Some(value), _) => Ok(value),
            (None, Some(outer)) => outer.value(name),
            (None, None) => Err(invalid(format!("nothing defines `{name}`"))),
        }
    }
}

/// A node, with the values of its inputs.
pub struct Call<'a> {
    node: &'a Node,
    pub scope: &'a Scope<'a>,
}

impl Call<'_> {
    /// The input at `position`, unless it is left out.
    pub fn optional(&self, position: usize) -> Result<Option<&Value>> {
        self.inputs
            .get(position)
            .filter(|name| !name.is_empty())
            .map(|name| self.scope.value(name))
            .transpose()
    }

    pub fn input(&self, position: usize) -> Result<&Value> {
        self.optional(position)?.ok_or_else(|| invalid(format!("input {position} is missing")))
    }

    pub fn all_inputs(&self) -> Result<Vec<&Value>> {
        (0..self.inputs.len().max(1)).map(|position| self.input(position)).collect()
    }

    /// An input that decides a shape, and so must be known now.
    pub fn known(&self, position: usize) -> Result<&Constant> {
        self.input(position)?.known().ok_or_else(|| {
            let name = &self.inputs[position];
            Error::new(
                Code::Unsupported,
                format!("`{name}` decides a shape, but has no value until the model runs"),
            )
            .help("shapes are static on an IPU: make it an initializer, or derive it from `Shape`")
        })
    }

    /// Integers that older opsets give in the attribute `name`, and newer ones in the input at `position`.
    pub fn list(&self, name: &str, position: usize) -> Result<Option<Vec<i64>>> {
        match self.optional(position)? {
            Some(_) => self.known(position)?.to_integers().map(Some),
            None => Ok(self.ints(name)?.map(<[i64]>::to_vec)),
        }
    }

    /// The same, where they may not be left out.
    pub fn required_list(&self, name: &str, position: usize) -> Result<Vec<i64>> {
        self.list(name, position)?.ok_or_else(|| invalid(format!("`{name}` is missing")))
    }

    /// The dimension of the first input that the attribute `axis` names.
    pub fn axis(&self, default: i64) -> Result<usize> {
        dimension(self.int("axis")?.unwrap_or(default), self.input(0)?.rank())
    }
}

impl Deref for Call<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

/// The place of `index` among `extent` entries, counting from the end if it is negative.
pub fn place(index: i64, extent: usize) -> Option<usize> {
    let counted = if index < 0 { index + extent as i64 } else { index };
    usize::try_from(counted).ok().filter(|&place| place < extent)
}

/// The dimension that `axis` names.
pub fn dimension(axis: i64, rank: usize) -> Result<usize> {
    place(axis, rank)
        .ok_or_else(|| Error::new(Code::ShapeMismatch, format!("there is no axis {axis} among {rank}")))
}

/// The dimensions that `axes` name, which must differ.
pub fn dimensions(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut dims = Vec::new();
    for &axis in axes {
        let dim = dimension(axis, rank)?;
        if dims.contains(&dim) {
            return Err(invalid(format!("axis {dim} is named twice")));
        }
        dims.push(dim);
    }
    Ok(dims)
}
