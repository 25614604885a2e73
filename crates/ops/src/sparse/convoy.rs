//! Buckets on the move: the steps that carry them from tile to tile, and the propagation loop.

use ipusim_codelets::sparse::SparsePropagationStep;
use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Layout, Op, Tensor, Vertices, concat};

use super::{
    plan::{X, Y},
    tensor::Pattern,
};

/// Tensors with a row for each bucket, which travel together.
pub struct Convoy<'a> {
    pattern: &'a Pattern,
    /// Each with the buffer that it is received into.
    cargo: Vec<[Tensor; 2]>,
}

/// Where buckets are left when every subgroup has met its block.
#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Anywhere,
    AtHome,
}

impl<'a> Convoy<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        Self { pattern, cargo: Vec::new() }
    }

    /// Adds an undefined tensor with `width` elements in each bucket.
    pub fn add(&mut self, op: &mut Op, name: &str, dtype: DType, width: usize) -> Result<Tensor> {
        let (shape, layout) =
            ([self.pattern.plan.partition.buckets(), width], self.pattern.own_bucket(width));
        let tensor = op.temporary(name, dtype, &shape, &layout)?;
        self.cargo.push([tensor.clone(), op.temporary(&format!("arriving {name}"), dtype, &shape, &layout)?]);
        Ok(tensor)
    }

    /// Adds a copy of `buckets`.
    pub fn add_copy(&mut self, op: &mut Op, name: &str, buckets: &Tensor) -> Result<Tensor> {
        let tensor = self.add(op, name, buckets.dtype(), buckets.shape()[1])?;
        op.copy(buckets, &tensor)?;
        Ok(tensor)
    }

    /// Moves every bucket one tile forward along `axis`, cyclically.
    pub fn advance(&self, graph: &mut Graph, axis: usize) -> Result<()> {
        let parts @ [x, y, z] = self.pattern.plan.partition.parts;
        if parts[axis] == 1 {
            return Ok(());
        }
        for [tensor, arriving] in &self.cargo {
            let (by_tile, last) = (tensor.reshape(&[x, y, z, tensor.shape()[1]])?, parts[axis] - 1);
            let rolled = concat(&[by_tile.slice(last.., axis)?, by_tile.slice(..last, axis)?], axis)?;
            graph.copy(&rolled, &arriving.reshape(rolled.shape())?)?;
        }
        self.cargo.iter().try_for_each(|[tensor, arriving]| graph.copy(arriving, tensor))
    }

    /// Moves the buckets as far as the overflow record says, and runs what `search` adds wherever spilled
    /// non-zeros may have reached their block.
    pub fn propagate(
        &self,
        op: &mut Op,
        finish: Finish,
        search: impl FnOnce(&mut Graph) -> Result<()>,
    ) -> Result<()> {
        let Pattern { plan, overflow, .. } = self.pattern;
        if plan.partition.blocks() == 1 {
            return Ok(());
        }
        let tile = op.layout_of(overflow)?.span().start;
        let (one, two) = (Layout::single(1, tile), Layout::single(2, tile));
        let (moves, start) = (op.temporary("moves", DType::Uint32, &[2], &two)?, op.constant([0_u32; 2])?);
        op.copy(&start, &moves)?;
        let mut flag = |name| op.temporary(name, DType::Bool, &[], &one);
        let (more, along_x, occupied) = (flag("more")?, flag("along x")?, flag("search")?);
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
