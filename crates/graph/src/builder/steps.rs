//! Compute sets and copies, and how any step joins its sequence.

use ipusim_core::{Code, Error, Result, ensure, limits};

use super::{Action, Graph, Node, OriginId, Statement, StatementId};
use crate::{Tensor, Vertex, vertex::Family};

/// A handle to vertices that run at once, in one superstep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ComputeSet {
    graph: u64,
    index: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct VertexSet {
    pub name: String,
    pub families: Vec<Family>,
}

impl Graph {
    /// An empty compute set.
    pub fn compute_set(&mut self, name: &str) -> ComputeSet {
        self.compute_sets.push(VertexSet { name: name.to_owned(), families: Vec::new() });
        ComputeSet { graph: self.id, index: self.compute_sets.len() - 1 }
    }

    /// Adds a vertex on `tile`. Its tensors may be anywhere: the compiler moves them there and back.
    #[track_caller]
    pub fn add_vertex(&mut self, set: ComputeSet, tile: usize, vertex: Vertex) -> Result<()> {
        self.attributed("add_vertex", |graph| {
            graph.check_tile(tile)?;
            graph.lone_vertices += 1;
            let room = graph.lone_vertices <= limits::VERTICES;
            ensure!(room, Limit, "the graph has more than {} vertices", limits::VERTICES);
            let vertex = graph.split_metadata(vertex, tile)?;
            graph.add_family(set, vertex.on(tile, graph.origin())?)
        })
    }

    /// Runs every vertex of `set`, including those that are added later.
    #[track_caller]
    pub fn execute(&mut self, set: ComputeSet) -> Result<()> {
        self.attributed("execute", |graph| graph.append(Action::Execute(graph.index_of(set)?)))
    }

    /// Copies between views of the same type and shape, which may not overlap.
    #[track_caller]
    pub fn copy(&mut self, source: &Tensor, destination: &Tensor) -> Result<()> {
        self.attributed("copy", |graph| {
            graph.check_own(source)?;
            graph.check_writable(destination)?;
            if source.dtype() != destination.dtype() {
                let message = format!("cannot copy {} to {}", source.dtype(), destination.dtype());
                return Err(Error::new(Code::TypeMismatch, message).help("convert the source with `cast`"));
            }
            source.check_same_scale(destination, "copy")?;
            if source.shape() != destination.shape() {
                let message =
                    format!("cannot copy shape {:?} to shape {:?}", source.shape(), destination.shape());
                return Err(Error::new(Code::ShapeMismatch, message)
                    .help("slice, reshape or broadcast the source to match"));
            }
            // An end that cannot be asked for its layout yet is the compiler's to refuse.
            if graph.awaits_layout(source)
                && !graph.awaits_layout(destination)
                && let Ok(layout) = graph.layout_of(destination)
            {
                graph.offer_layout(source, &layout, None);
            }
            graph.append(Action::Copy { source: source.clone(), destination: destination.clone() })
        })
    }

    pub(super) fn add_family(&mut self, set: ComputeSet, family: Family) -> Result<()> {
        for (_, port, connection) in &family.fields.operands {
            if port.writes() {
                self.check_writable(&connection.tensor)
            } else {
                self.check_own(&connection.tensor)
            }?;
        }
        let index = self.index_of(set)?;
        self.compute_sets[index].families.push(family);
        Ok(())
    }

    pub(super) fn append(&mut self, action: Action) -> Result<()> {
        let statement = self.add_statement(action, self.origin())?;
        self.push(Node::Run(statement));
        Ok(())
    }

    pub(super) fn add_statement(&mut self, action: Action, origin: OriginId) -> Result<StatementId> {
        self.check_not_fusing(&self.origins[origin].op)?;
        if self.statements.len() == limits::STEPS {
            return Err(Error::new(
                Code::Limit,
                format!("the program has more than {} steps", limits::STEPS),
            )
            .help("loop on the device with `repeat`, whose body counts once"));
        }
        let chip = self.target.chips_of(&self.tiles).start as u32;
        self.statements.push(Statement { action, origin, chip });
        Ok(self.statements.len() - 1)
    }

    fn index_of(&self, set: ComputeSet) -> Result<usize> {
        ensure!(set.graph == self.id, InvalidArgument, "the compute set belongs to another graph");
        Ok(set.index)
    }
}
