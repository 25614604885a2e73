//! The graph under construction.

mod arrivals;
mod beside;
mod census;
mod float8;
mod fusion;
mod mapping;
mod op;
mod origins;
mod pipeline;
mod planned;
mod program;
mod remote;
mod statement;
mod steps;
mod streams;
mod variables;

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

pub use arrivals::Arrivals;
pub use census::{StepUse, VariableUse};
use ipusim_core::{Result, Target, ensure};
use ipusim_sim::executable::{self, HostPorts, Model};
pub(crate) use mapping::unravel;
pub use op::{Op, fusible_op, op};
pub(crate) use origins::{OriginId, Origins};
use planned::Planned;
pub use program::Program;
use program::Sequence;
pub(crate) use program::nested_too_deep;
pub use remote::RemoteBuffer;
pub(crate) use statement::{Action, Node, Statement, StatementId};
pub use steps::ComputeSet;
pub(crate) use steps::VertexSet;
pub(crate) use streams::output_is_conditional;
pub(crate) use variables::{Variable, VariableKind};

use crate::Tensor;

/// Work for an IPU: variables on tiles, compute sets of vertices, and the programs that run them.
///
/// Each call that does something appends it to the current sequence, and remembers its source line. A call
/// that fails may leave part of its work behind, so build a fresh graph after an error.
#[derive(Debug)]
pub struct Graph {
    id: u64,
    created: Instant,
    target: Target,
    /// The tiles that ops and linear mappings may use.
    tiles: Range<usize>,
    is_confined: bool,
    pub(crate) origins: Origins,
    pub(crate) variables: Vec<Variable>,
    variable_bytes: usize,
    pub(crate) ports: HostPorts,
    pub(crate) remote_buffers: Vec<executable::RemoteBuffer>,
    pub(crate) compute_sets: Vec<VertexSet>,
    lone_vertices: usize,
    pub(crate) statements: Vec<Statement>,
    /// The main sequence, and then the bodies being built inside it. Calls append to the last.
    open: Vec<Sequence>,
    /// The body of each [`Program`].
    pub(crate) programs: Vec<Vec<Node>>,
    /// The name of each entry point besides the main sequence, and the call that it makes.
    pub(crate) entry_points: Vec<(String, Node)>,
    pub(crate) plans: Vec<(OriginId, String)>,
    pub(crate) model: Option<Model>,
    pub(crate) sets_float_controls: bool,
    pub(crate) planned: Vec<Planned>,
    /// The bytes of each tile that the planned op under construction may use, if there is one.
    free_bytes: Option<usize>,
    fusion: Option<fusion::Fusion>,
}

impl Graph {
    /// An empty program for `target`.
    pub fn new(target: Target) -> Result<Self> {
        target.validate()?;
        Ok(Self { tiles: 0..target.tiles(), target, ..Self::default() })
    }

    /// The machine that it is for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// A copy of the graph so far, for a target with the same tiles. What was made before the fork serves in
    /// both. What one of them makes afterwards must not be given to the other.
    #[doc(hidden)]
    pub fn fork(&self, target: Target) -> Result<Self> {
        target.validate()?;
        ensure!(target.tiles() == self.target.tiles(), InvalidArgument, "a fork has the tiles of its graph");
        Ok(Self {
            target,
            tiles: self.tiles(),
            origins: self.origins.clone(),
            variables: self.variables.clone(),
            ports: self.ports.clone(),
            remote_buffers: self.remote_buffers.clone(),
            compute_sets: self.compute_sets.clone(),
            statements: self.statements.clone(),
            open: self.open.clone(),
            programs: self.programs.clone(),
            entry_points: self.entry_points.clone(),
            plans: self.plans.clone(),
            model: self.model.clone(),
            planned: self.planned.clone(),
            fusion: None,
            ..*self
        })
    }

    /// Says that the graph is a model, so that an overflow is explained in a model's terms. The `dimensions` are those
    /// that all its inputs have. A batch that its file fixes has no name.
    #[doc(hidden)]
    pub fn describe_as_model(&mut self, is_half: bool, dimensions: Vec<(Option<String>, usize)>) {
        self.model = Some(Model { is_half, dimensions });
    }

    /// Whether [`Graph::describe_as_model`] has said so.
    #[doc(hidden)]
    pub fn is_model(&self) -> bool {
        self.model.is_some()
    }

    /// How long it has been under construction.
    #[doc(hidden)]
    pub fn age(&self) -> Duration {
        self.created.elapsed()
    }

    /// The tiles that ops may use here: all of them, unless [`Graph::on_tiles`] says otherwise.
    pub fn tiles(&self) -> Range<usize> {
        self.tiles.clone()
    }

    /// Confines the ops and the linear mappings in `build` to `tiles`.
    #[track_caller]
    pub fn on_tiles<T>(
        &mut self,
        tiles: Range<usize>,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.attributed("on_tiles", |graph| {
            ensure!(!tiles.is_empty(), InvalidArgument, "there are no tiles in {tiles:?}");
            graph.check_tile(tiles.end - 1)
        })?;
        let outer = std::mem::replace(&mut self.tiles, tiles);
        let was_confined = std::mem::replace(&mut self.is_confined, true);
        let built = build(self);
        (self.tiles, self.is_confined) = (outer, was_confined);
        built
    }

    /// Confines the ops and the linear mappings in `build` to one chip. Chips run at the same time, and wait for one
    /// another only where data passes between them.
    #[track_caller]
    pub fn on_ipu<T>(&mut self, ipu: usize, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let ipus = self.target.ipus;
        self.attributed("on_ipu", |_| {
            ensure!(ipu < ipus, OutOfBounds, "there is no IPU {ipu}: the target has {ipus}");
            Ok(())
        })?;
        self.on_tiles(self.target.tiles_of(ipu), build)
    }

    fn check_tile(&self, tile: usize) -> Result<()> {
        let last = self.target.tiles() - 1;
        ensure!(tile <= last, OutOfBounds, "there is no tile {tile}: the target has tiles 0 to {last}");
        Ok(())
    }

    fn check_own(&self, tensor: &Tensor) -> Result<()> {
        if tensor.unstored_id().is_some() {
            return Err(self.unstored());
        }
        ensure!(tensor.graph() == self.id, InvalidArgument, "the tensor belongs to another graph");
        Ok(())
    }
}

/// An empty program for a Mk2.
impl Default for Graph {
    fn default() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let target = Target::default();
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            created: Instant::now(),
            tiles: 0..target.tiles(),
            is_confined: false,
            target,
            origins: Origins::default(),
            variables: Vec::new(),
            variable_bytes: 0,
            ports: HostPorts::default(),
            remote_buffers: Vec::new(),
            compute_sets: Vec::new(),
            lone_vertices: 0,
            statements: Vec::new(),
            open: vec![Sequence::main()],
            programs: Vec::new(),
            entry_points: Vec::new(),
            plans: Vec::new(),
            model: None,
            sets_float_controls: false,
            planned: Vec::new(),
            free_bytes: None,
            fusion: None,
        }
    }
}
