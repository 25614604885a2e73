//! Blocks while their needs are still being collected.

use ipusim_core::DType;
use ipusim_sim::{
    codelet::Port,
    executable::{Block, BlockKind, Life, Span},
};

use crate::{
    Layout,
    builder::{Variable, VariableKind},
};

/// What every block is aligned to, so that any operand at its start can be passed as it is.
pub const BLOCK_ALIGN: usize = 8;

/// A block with sizes but no addresses, and what the allocator must honour for it.
#[derive(Clone, Debug)]
pub struct Request {
    pub block: Block,
    pub align: usize,
    pub interleaved: bool,
    /// The blocks that it may share no memory element with, on any tile.
    pub apart: Vec<usize>,
    /// What the step that is being lowered does with it, if anything: see [`Use::overwritten`].
    pub used: Option<Option<usize>>,
}

/// What one step does with a block.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub step: usize,
    /// The bytes that it overwrites, or `None` if it reads any.
    pub overwritten: Option<usize>,
}

impl Request {
    pub fn new(name: String, origin: usize, kind: BlockKind, dtype: DType) -> Self {
        let block = Block {
            name,
            origin,
            kind,
            dtype,
            live: Life::default(),
            persistent: false,
            steers: false,
            first_tile: 0,
            spans: Vec::new(),
        };
        Self { block, align: BLOCK_ALIGN, interleaved: false, apart: Vec::new(), used: None }
    }

    pub fn for_variable(variable: &Variable, layout: Option<&Layout>) -> Self {
        let kind = match variable.kind {
            VariableKind::Input => BlockKind::Input,
            VariableKind::Constant(_) => BlockKind::Constant,
            VariableKind::Declared => BlockKind::Variable,
            VariableKind::Temporary => BlockKind::Temporary,
        };
        let mut request = Self::new(variable.name.clone(), variable.origin, kind, variable.dtype);
        if let Some(layout) = layout {
            let span =
                |tile| Span { address: 0, bytes: saturate(layout.len_on(tile) * variable.dtype.size()) };
            (request.block.first_tile, request.block.spans) =
                (layout.span().start, layout.span().map(span).collect());
        }
        request
    }

    /// Makes room for `bytes` more on `tile`, aligned as the block is.
    pub fn grow(&mut self, tile: usize, bytes: usize) {
        let Block { first_tile, spans, .. } = &mut self.block;
        if spans.is_empty() {
            *first_tile = tile;
        } else if tile < *first_tile {
            // Doubling keeps vertices that come in falling order of tile from costing quadratic time.
            let added = (*first_tile - tile).max(spans.len()).min(*first_tile);
            spans.splice(0..0, std::iter::repeat_n(Span::default(), added));
            *first_tile -= added;
        }
        spans.resize(spans.len().max(tile - *first_tile + 1), Span::default());
        let span = &mut spans[tile - *first_tile];
        span.bytes = saturate((span.bytes as usize).next_multiple_of(self.align) + bytes);
    }

    /// Takes on the needs of a field that is passed a part of it.
    pub fn serve(&mut self, port: Port) {
        self.align = self.align.max(port.align);
        self.interleaved |= port.interleaved;
    }

    /// Takes on the needs that one step has of it.
    pub fn merge(&mut self, other: &Self) {
        self.align = self.align.max(other.align);
        self.interleaved |= other.interleaved;
        for rival in &other.apart {
            if !self.apart.contains(rival) {
                self.apart.push(*rival);
            }
        }
    }

    /// Notes that the step reads it, or with `Some`, overwrites that many of its bytes.
    pub fn record_use(&mut self, overwritten: Option<usize>) {
        let before = self.used.unwrap_or(Some(0));
        self.used = Some(before.zip(overwritten).map(|(before, more)| before + more));
    }
}

/// A size that this cuts short cannot fit a tile, so nothing runs with it.
pub fn saturate(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
