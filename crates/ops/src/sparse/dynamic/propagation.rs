//! Buckets on the move: the steps that carry them from tile to tile, and the propagation loop.

use ipusim_codelets::sparse::SparsePropagationStep;
use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Layout, Op, Tensor, Vertices, concat};

use super::Buckets;
use crate::sparse::layer::{X, Y, Z};

/// A tensor with a row for each bucket, and a second one, since a tile cannot receive into what it is sending.
/// Buckets rest in the first.
pub type Buffers = [Tensor; 2];

/// The parts of a layer's buckets that a pass moves from tile to tile, all in the same steps.
pub struct MovingBuckets<'a> {
    pattern: &'a Buckets,
    tensors: Vec<Buffers>,
}

/// Where buckets are left when every subgroup has met its region.
#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Anywhere,
    AtHome,
}

impl<'a> MovingBuckets<'a> {
    pub fn new(pattern: &'a Buckets) -> Self {
        Self { pattern, tensors: Vec::new() }
    }

    /// Adds an undefined tensor with `width` elements in each bucket.
    pub fn add(&mut self, op: &mut Op, name: &str, dtype: DType, width: usize) -> Result<Buffers> {
        let shape = [self.pattern.plan.partition.buckets(), width];
        let layout = self.pattern.tiles.own_bucket(width);
        let mut buffer = |name: &str| op.temporary(name, dtype, &shape, &layout);
        let buffers = [buffer(name)?, buffer(&format!("second buffer of {name}"))?];
        self.tensors.push(buffers.clone());
        Ok(buffers)
    }

    /// Adds a copy of `buckets`.
    pub fn add_copy(&mut self, op: &mut Op, name: &str, buckets: &Tensor) -> Result<Buffers> {
        let buffers = self.add(op, name, buckets.dtype(), buckets.shape()[1])?;
        op.copy(buckets, &buffers[0])?;
        Ok(buffers)
    }

    /// Sends every bucket from buffer `from` to the other buffer of the next tile along `axis`, cyclically.
    fn send(&self, graph: &mut Graph, axis: usize, from: usize) -> Result<()> {
        let parts @ [x, y, z] = self.pattern.plan.partition.parts;
        self.tensors.iter().try_for_each(|buffers| {
            let by_tile = buffers[from].reshape(&[x, y, z, buffers[from].shape()[1]])?;
            let last = parts[axis] - 1;
            let rolled = concat(&[by_tile.slice(last.., axis)?, by_tile.slice(..last, axis)?], axis)?;
            graph.copy(&rolled, &buffers[1 - from].reshape(rolled.shape())?)
        })
    }

    /// Moves every bucket one tile along `axis`, where it comes to rest.
    fn advance(&self, graph: &mut Graph, axis: usize) -> Result<()> {
        if self.pattern.plan.partition.parts[axis] == 1 {
            return Ok(());
        }
        self.send(graph, axis, 0)?;
        self.tensors.iter().try_for_each(|[first, second]| graph.copy(second, first))
    }

    /// Takes the buckets once round the tiles of their region. At each other tile it runs what `visit` adds, which
    /// is told the buffer that they are in.
    pub fn rotate_within_region(
        &self,
        graph: &mut Graph,
        visit: impl Fn(&mut Graph, usize) -> Result<()>,
    ) -> Result<()> {
        let others = self.pattern.plan.partition.parts[Z] - 1;
        let hop = |graph: &mut Graph, from: usize| {
            self.send(graph, Z, from)?;
            visit(graph, 1 - from)
        };
        // The buffers swap at each hop, so the body of the loop is two hops.
        if others >= 2 {
            graph.repeat(others as u64 / 2, |graph| hop(graph, 0).and_then(|()| hop(graph, 1)))?;
        }
        // One more hop takes the buckets home, where they must rest in the first buffer.
        if others.is_multiple_of(2) {
            return self.advance(graph, Z);
        }
        hop(graph, 0)?;
        self.send(graph, Z, 1)
    }

    /// Moves the buckets as far as the overflow record says, and runs what `search` adds wherever spilled
    /// non-zeros may have reached their region.
    pub fn propagate(
        &self,
        op: &mut Op,
        finish: Finish,
        search: impl FnOnce(&mut Graph) -> Result<()>,
    ) -> Result<()> {
        let Buckets { plan, overflow, .. } = self.pattern;
        if plan.partition.regions() == 1 {
            return Ok(());
        }
        // How far to go depends on the pattern, which is data. So one tile reads the record and steers the rest.
        let tile = op.layout_of(overflow)?.span().start;
        let one = Layout::single(1, tile);
        let two = Layout::single(2, tile);
        let moves = op.temporary("moves", DType::Uint32, &[2], &two)?;
        let start = op.constant([0_u32; 2])?;
        op.copy(&start, &moves)?;
        let mut flag = |name| op.temporary(name, DType::Bool, &[], &one);
        let more = flag("more")?;
        let along_x = flag("along x")?;
        let occupied = flag("search")?;
        let step = Vertices::of::<SparsePropagationStep>(&one)
            .connect_whole("overflow", overflow)
            .connect_whole("moves", &moves)
            .connect_whole("more", &more)
            .connect_whole("along_x", &along_x)
            .connect_whole("search", &occupied)
            .set("y_parts", plan.partition.parts[Y] as u32)
            .set("return_home", finish == Finish::AtHome);
        op.repeat_while(
            |graph| run(graph, "next move", step).map(|()| more),
            |graph| {
                graph.if_else(&along_x, |graph| self.advance(graph, X), |graph| self.advance(graph, Y))?;
                graph.if_else(&occupied, search, |_| Ok(()))
            },
        )
    }
}

/// Runs a compute set of the op being built, from inside a loop or a branch.
pub fn run(graph: &mut Graph, name: &str, vertices: Vertices) -> Result<()> {
    ipusim_graph::op(graph, "sparse", |op| op.run(name, [vertices]))
}
