//! One copy of a graph, on chips of its own. A graph that is not replicated has one.

use std::ops::Range;

use ipusim::{Array, DType, Graph, Result, Tensor};
use ipusim_calls::Value;

use super::{Slots, Vertices, tensors};
use crate::{
    codelets::Codelets,
    failure::{Outcome, Throwing, numbered, unsound},
    protocol::{Answer, Handle, Request},
};

#[derive(Clone, Default)]
pub struct Replica {
    pub index: usize,
    /// How many there are.
    count: usize,
    pub tiles: Range<usize>,
    pub slots: Slots,
    pub vertices: Vertices,
    pub constants: Vec<Tensor>,
    pub initial_values: Vec<(Tensor, Array)>,
    /// The tensors and objects that the last op made.
    pub(super) made: Vec<Value>,
}

impl Replica {
    pub(super) fn new(tiles: usize) -> Self {
        Self { count: 1, tiles: 0..tiles, ..Self::default() }
    }

    /// `count` replicas that share `tiles` evenly, and know the classes that this one does.
    pub(super) fn divide(&self, count: usize, tiles: usize) -> Vec<Self> {
        let each = tiles / count;
        let replica = |index| Self { index, count, tiles: index * each..(index + 1) * each, ..self.clone() };
        (0..count).map(replica).collect()
    }

    /// What its own stream or buffer is called, given the handle that all replicas know it by.
    pub fn name(&self, handle: &str) -> String {
        if self.count == 1 { handle.to_owned() } else { format!("{handle} (replica {})", self.index) }
    }

    pub fn flat(&self, tensor: Handle) -> Result<Tensor> {
        self.slots.tensor(tensor).map(Tensor::flatten)
    }

    /// The program numbers a replica's tiles from zero.
    fn tile(&self, own: usize) -> usize {
        self.tiles.start.saturating_add(own)
    }

    pub(super) fn tile_range(&self, (first, end): (usize, usize)) -> Range<usize> {
        self.tile(first)..self.tile(end)
    }

    pub(super) fn apply(
        &mut self,
        graph: &mut Graph,
        request: Request,
        codelets: &Codelets,
    ) -> Outcome<Answer> {
        match request {
            Request::Variable { new, place, dtype, shape } => {
                self.variable(graph, new, &place, dtype, &shape)?
            }
            Request::Constant { new, place, dtype, shape, data } => {
                self.constant(graph, new, &place, tensors::filled(dtype, &shape, data)?)?;
            }
            Request::ReplicaIndex { new, place } => {
                let index = Array::from_fn(DType::Uint32, &[], |_| self.index as f64)?;
                self.constant(graph, new, &place, index)?;
            }
            Request::Clone { new, place, dtype, original } => {
                self.clone_tensor(graph, new, &place, dtype, original)?
            }
            Request::View { new, base, view } => {
                self.put_tensor(graph, new, view.of(self.slots.tensor(base)?)?)?
            }
            Request::Metadata { new, quarters } => self.metadata(graph, new, quarters)?,
            Request::Quarters { new, bits, metadata } => self.quarters(new, bits, metadata)?,
            Request::Concat { new, parts, dim } => {
                self.slots.put(new, ipusim::concat(&self.slots.tensors(&parts)?, dim)?)?;
            }
            Request::Initialise { tensor, data } => {
                let tensor = self.slots.tensor(tensor)?;
                self.initial_values
                    .push((tensor.clone(), tensors::filled(tensor.dtype(), tensor.shape(), data)?));
            }
            Request::MapTensor { tensor, tile } => {
                graph.move_to(self.slots.tensor(tensor)?, self.tile(tile))?
            }
            Request::Keep { new, made } => match numbered(self.made.get(made), "result")?.clone() {
                Value::Tensor(tensor) => self.put_tensor(graph, new, tensor)?,
                object => self.slots.put(new, object)?,
            },

            Request::Class { name } => {
                return Ok(self.vertices.add_class(codelets.get(&name).throwing("unknown_vertex_type")?));
            }
            Request::ComputeSet { name } => self.vertices.add_set(name),
            Request::Vertex { set, class, file, line } => self.vertices.add(set, class, &file, line)?,
            Request::MapVertex { vertex, tile } => self.vertices.map(vertex, self.tile(tile))?,
            Request::Field { vertex, field, index, content } => {
                self.vertices.give(vertex, field, index, content, &self.slots)?;
            }
            _ => return Err(unsound("it does not build a graph").into()),
        }
        Ok(Answer::None)
    }
}
