//! The offsets for the second stage of a slice, worked out as PopLibs does it.
//!
//! A tile's candidates are `[block, lookup]`, so a lookup's offset is its block times the tile's count of lookups, plus
//! its place among them. Each of the three operations is a step of its own, where indices are kept.

use ipusim_codelets::{
    element_wise::{Binary, ElementOp},
    indexing::FindBlocks,
};
use ipusim_core::{DType, Result};
use ipusim_graph::{Op, Tensor, Vertices, concat};

use super::partition::{LOOKUP, Partition, ROW};
use crate::indexing::offsets::index_layout;

/// What all passes of a slice share.
pub struct Picks<'a> {
    partition: &'a Partition,
    table_rows: usize,
    /// From 0 to the most lookups that a tile picks for. Counts and places are views of it.
    numbers: Tensor,
}

impl<'a> Picks<'a> {
    /// For passes of at most so many `lookups`.
    pub fn new(op: &mut Op, partition: &'a Partition, table_rows: usize, lookups: usize) -> Result<Self> {
        let most = lookups.div_ceil(partition.parts[LOOKUP]).div_ceil(partition.parts[ROW]);
        let numbers = op.named_constant("places", Vec::from_iter(0..=most as u32))?;
        op.lay_out(&numbers, &index_layout(op, numbers.len()));
        Ok(Self { partition, table_rows, numbers })
    }

    /// The offset among the candidates for each of `rows`, which are `[groups, lookups]`.
    pub fn find(&self, op: &mut Op, rows: &Tensor) -> Result<Tensor> {
        let shape = rows.shape();
        let layout = index_layout(op, rows.len());
        let blocks = op.temporary("blocks", DType::Uint32, shape, &layout)?;
        let find = Vertices::of::<FindBlocks>(&layout)
            .connect("rows", rows, &layout)
            .connect("blocks", &blocks, &layout)
            .set("table_rows", self.table_rows)
            .set("block_rows", self.partition.blocks.rows);
        op.run("find blocks", [find])?;

        let mut apply = |name, function: ElementOp, a: &Tensor, b: Tensor| {
            let out = op.temporary(name, DType::Uint32, shape, &layout)?;
            let vertices = Vertices::of::<Binary>(&layout)
                .connect("a", a, &layout)
                .connect("b", &b.broadcast_to(shape)?, &layout)
                .connect("out", &out, &layout);
            op.run(name, [vertices.set("op", function)]).map(|()| out)
        };
        let counts =
            self.by_tile(shape[1], |count| self.numbers.slice(count..count + 1, 0)?.broadcast(count, 0))?;
        let places = self.by_tile(shape[1], |count| self.numbers.slice(..count, 0))?;
        let starts = apply("block starts", ElementOp::Mul, &blocks, counts)?;
        apply("picks", ElementOp::Add, &starts, places)
    }

    /// A vector over so many `lookups`, made of `piece(count)` for each tile that picks for `count` of them.
    fn by_tile(&self, lookups: usize, piece: impl Fn(usize) -> Result<Tensor>) -> Result<Tensor> {
        let in_part = lookups.div_ceil(self.partition.parts[LOOKUP]);
        let on_tile = in_part.div_ceil(self.partition.parts[ROW]);
        in_pieces(lookups, in_part, |len| in_pieces(len, on_tile, &piece))
    }
}

/// A vector of `len`, made of `piece(size)` over and over, and then a shorter piece for what is left.
fn in_pieces(len: usize, size: usize, piece: impl Fn(usize) -> Result<Tensor>) -> Result<Tensor> {
    let runs = [(size, len / size), (len % size, 1)].into_iter().filter(|&(size, count)| size * count > 0);
    concat(&runs.map(|(size, count)| piece(size)?.broadcast(count, 0)).collect::<Result<Vec<_>>>()?, 0)
}
