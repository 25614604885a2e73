//! A Poplar graph while its program builds it.
//!
//! Variables, views and ops go into a [`Graph`] at once. Vertices wait until the graph is compiled, since Poplar
//! lets a program fill them in, and move them, in any order.

mod collectives;
mod ops;
mod quarters;
mod replica;
mod slots;
mod sparse;
mod tensors;
mod vertices;

use std::iter;

use ipusim::{__internal::ensure, DType, Graph, Library, Location, Program, Result, Tensor};
use ipusim_calls::{Builder, Settings};
pub use replica::Replica;
pub use slots::Slots;
pub use vertices::Vertices;

use crate::{
    codelets::Codelets,
    failure::{Outcome, Throwing, numbered, unsound},
    protocol::{Answer, Machine, Place, Request},
};

pub struct Building {
    /// It has the chips of all the replicas.
    pub graph: Graph,
    pub is_hardware: bool,
    /// There is at least one, which answers the program's questions.
    pub replicas: Vec<Replica>,
    pub ops: Vec<Op>,
    pub host_accesses: Vec<HostAccess>,
    pub fifos: Vec<Fifo>,
    pub remote_buffers: Vec<RemoteBuffer>,
    table: Builder,
}

/// The steps of an op.
pub enum Op {
    /// For each replica.
    Apart(Vec<Program>),
    /// Of all replicas.
    Together(Program),
}

/// A host write or a host read. Its handle is the name of its place.
pub struct HostAccess {
    pub place: Place,
    /// The elements of each replica in turn.
    pub tensor: Tensor,
    pub goes_to_device: bool,
}

pub struct Fifo {
    pub handle: String,
    pub bytes: usize,
    pub goes_to_device: bool,
    pub is_broadcast: bool,
}

/// Each replica has one. Its handle is the name of its place.
pub struct RemoteBuffer {
    pub place: Place,
    pub dtype: DType,
    pub rows: usize,
    pub row_len: usize,
}

impl Place {
    pub fn location(&self) -> Location {
        Location::new(self.file.as_str(), self.line, 0)
    }

    /// Credits what `build` adds to this line, and to its debug name if it has one.
    pub fn credit<T>(&self, graph: &mut Graph, build: impl FnOnce(&mut Graph) -> Result<T>) -> Result<T> {
        graph.set_location(Some(self.location()));
        if self.name.is_empty() { build(graph) } else { graph.scope(&self.name, build) }
    }
}

impl Building {
    pub fn new(machine: &Machine) -> Result<Self> {
        let target = machine.target()?;
        Ok(Self {
            graph: Graph::new(target.clone())?,
            is_hardware: machine.is_hardware,
            replicas: vec![Replica::new(target.tiles())],
            ops: Vec::new(),
            host_accesses: Vec::new(),
            fifos: Vec::new(),
            remote_buffers: Vec::new(),
            table: Builder::new(Settings::new(target, Library::new()))?,
        })
    }

    /// Carries out one of the requests that build the graph.
    pub fn apply(&mut self, request: Request, codelets: &Codelets) -> Outcome<Answer> {
        match request {
            Request::Replicate { replicas } => {
                self.replicate(replicas).throwing("graph_replication_error")?
            }
            Request::Op { place, tiles, task } => {
                return self.op(&place, tiles, task).throwing("poplibs_error");
            }
            Request::CrossReplicaOp { place, tiles, collective, tensor, groups } => {
                return self
                    .across_replicas(&place, tiles, &collective, tensor, &groups)
                    .throwing("poplibs_error");
            }
            Request::JoinComputeSet { set, op } => {
                let Op::Apart(programs) = numbered(self.ops.get(op), "op")? else {
                    return Err(unsound("a collective is no part of a compute set").into());
                };
                iter::zip(&mut self.replicas, programs)
                    .try_for_each(|(it, &op)| it.vertices.join(set, op))?;
            }

            Request::HostAccess { place, tensor, goes_to_device } => {
                let parts = self.replicas.iter().map(|replica| replica.flat(tensor));
                let tensor = ipusim::concat(&parts.collect::<Result<Vec<_>>>()?, 0)?;
                self.host_accesses.push(HostAccess { place, tensor, goes_to_device });
            }
            Request::Fifo { handle, bytes, goes_to_device, is_broadcast } => {
                self.fifos.push(Fifo { handle, bytes, goes_to_device, is_broadcast })
            }
            Request::RemoteBuffer { place, dtype, rows, row_len } => {
                self.remote_buffers.push(RemoteBuffer { place, dtype, rows, row_len })
            }

            request => {
                let mut answer = Answer::None;
                let requests = iter::repeat_n(request, self.replicas.len());
                for (replica, request) in iter::zip(&mut self.replicas, requests) {
                    answer = replica.apply(&mut self.graph, request, codelets)?;
                }
                return Ok(answer);
            }
        }
        Ok(Answer::None)
    }

    fn replicate(&mut self, count: usize) -> Result<()> {
        let ipus = self.graph.target().ipus;
        ensure!(
            count > 0 && ipus.is_multiple_of(count),
            InvalidArgument,
            "{count} replicas cannot share {ipus} IPUs: each takes the same number of whole ones"
        );
        let whole = &self.replicas[0];
        ensure!(
            whole.slots.is_empty()
                && whole.vertices.is_empty()
                && self.ops.is_empty()
                && self.fifos.is_empty(),
            Unsupported,
            "ipusim's `createReplicatedGraph` needs a graph that has nothing in it but codelets"
        );
        self.replicas = whole.divide(count, self.graph.target().tiles());
        Ok(())
    }
}
