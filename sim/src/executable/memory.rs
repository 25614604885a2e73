//! What lies where in tile memory, and when.

use std::{ops::Range, sync::Arc};

use ipusim_core::DType;

use super::Life;
use crate::codelet::image::{Image, Routine};

/// The codelets that live in tile memory.
#[derive(Debug, Default)]
pub struct Images {
    /// The routines that compute sets name by number.
    pub routines: Vec<Arc<dyn Routine>>,
    /// The image of each tile that has one. It is empty if there are no routines.
    pub tiles: Vec<Option<Image>>,
}

/// The allocation of every tile.
#[derive(Debug, Default)]
pub struct MemoryMap {
    /// A block for each variable of the graph, in order, and then the staging buffers.
    pub blocks: Vec<Block>,
    /// Each tile's totals.
    pub tiles: Vec<TileMemory>,
}

/// A variable or a staging buffer: one run of bytes on each of its tiles.
#[derive(Clone, Debug)]
pub struct Block {
    /// The variable's name, or the field's.
    pub name: String,
    /// The number of its origin.
    pub origin: usize,
    /// What it is for.
    pub kind: BlockKind,
    /// The type of its elements.
    pub dtype: DType,
    /// The points at which it is live. That is all of them if it keeps its value between runs.
    pub live: Life,
    /// Whether it keeps its value between runs.
    pub persistent: bool,
    /// Whether a cost, an index or a branch may depend on its values.
    pub steers: bool,
    /// The tile of the first span.
    pub first_tile: usize,
    /// Its place on each tile from there on. There are none if no step uses it.
    pub spans: Vec<Span>,
}

/// What a block is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BlockKind {
    /// A stream from the host writes it.
    Input,
    /// It is loaded with the program.
    Constant,
    /// The user declared it.
    Variable,
    /// An op made it.
    Temporary,
    /// The compiler gathers operands into it.
    Staging,
}

/// A block's bytes on one tile. Both numbers saturate in a program that is far too large.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The hardware address.
    pub address: u32,
    /// The size, which is 0 if the block has nothing on this tile.
    pub bytes: u32,
}

impl Block {
    /// Its place on `tile`.
    #[inline]
    pub fn span(&self, tile: usize) -> Span {
        self.spans.get(tile.wrapping_sub(self.first_tile)).copied().unwrap_or_default()
    }

    /// The tiles where it has bytes, with its place on each.
    pub fn placements(&self) -> impl Iterator<Item = (usize, Span)> {
        (self.first_tile..).zip(self.spans.iter().copied()).filter(|(_, span)| span.bytes > 0)
    }
}

/// Bytes that a tile needs all the time, besides its data. They lie at the bottom of its memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overheads {
    /// The runtime, the control program, and the codelets with their constants.
    pub code: u64,
    /// The stacks of the workers and the supervisor.
    pub stacks: u64,
    /// Vertices' pointers and state, and codelets' variables.
    pub vertex_state: u64,
    /// The programs that send and receive.
    pub exchange_code: u64,
}

impl Overheads {
    /// All of them.
    pub fn total(&self) -> u64 {
        self.code + self.stacks + self.vertex_state + self.exchange_code
    }
}

/// One tile's totals.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TileMemory {
    /// What it needs besides data.
    pub overheads: Overheads,
    /// The most bytes that are live at once, overheads included.
    pub peak_bytes: u64,
    /// The first point at which they are.
    pub peak_point: usize,
    /// From the start of its memory to the end of its last block, gaps included. It fits if this does.
    pub extent_bytes: u64,
    /// The addresses that blocks other than staging buffers use, which the host must back.
    pub data: Range<u64>,
    /// Where those of them end that start in the linear region. Up to the interleaved region there are no more.
    pub linear_end: u64,
}

impl MemoryMap {
    /// The tile with the highest peak; the first, if several tie.
    pub fn fullest_tile(&self) -> usize {
        (0..self.tiles.len()).rev().max_by_key(|&tile| self.tiles[tile].peak_bytes).unwrap_or(0)
    }

    /// The blocks that are live on `tile` at `point`, with their places.
    pub fn live_on(&self, tile: usize, point: usize) -> impl Iterator<Item = (&Block, Span)> {
        let live = self.blocks.iter().filter(move |block| block.live.contains(point));
        live.map(move |block| (block, block.span(tile))).filter(|(_, span)| span.bytes > 0)
    }
}
