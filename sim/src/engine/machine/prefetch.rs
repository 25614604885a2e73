//! Asks the host's cache for a tile's data while the tile before it computes.
//!
//! Operands are short runs all over the chip, which the host cannot foresee, and many were last written by another core.

use ipusim_core::cache::{self, LINE_BYTES};

use super::{Machine, part};
use crate::executable::{Axis, Block, ComputeSet, Gather, Place};

/// The host follows a longer run by itself.
const MOST_BYTES: usize = 4 << 10;

impl Machine {
    /// For the tile that has this `turn`, if any does. The staging buffers have [`held`](super::Lane::held) in them.
    #[inline(always)]
    pub(super) fn prefetch(&self, set: &ComputeSet, turn: usize, held: &[u32]) {
        let Some(work) = set.tiles.get(set.position(turn)).filter(|_| self.computes(set)) else { return };
        for entry in part(&set.operands, &set.vertices[work.vertices.start as usize].operands) {
            if let Place::Tile(tile) = entry.place {
                hint(self.data.at(tile as usize, entry.offset as usize), entry.bytes as usize, entry.writes);
            }
        }
        for Gather { pieces, buffer, .. } in part(&set.gathers, &work.gathers) {
            if held[*buffer as usize] == pieces.end {
                continue;
            }
            for piece in part(&set.pieces, pieces) {
                let pattern = &self.executable.patterns[piece.pattern as usize];
                let block = &self.executable.memory.blocks[piece.block as usize];
                let (across, within) =
                    pattern.axes.split_at(pattern.axes.partition_point(|axis| axis.tile != 0));
                let reach: usize =
                    within.iter().map(|axis| (axis.count - 1) * axis.spread.max(0) as usize).sum();
                let bytes = pattern.run + if reach <= MOST_BYTES / 4 { reach } else { 0 };
                self.prefetch_across(block, across, [piece.tile as isize, piece.spread as isize], bytes);
            }
        }
    }

    /// So many `bytes` on each of the tiles that `axes` lead to.
    fn prefetch_across(&self, block: &Block, axes: &[Axis], [tile, offset]: [isize; 2], bytes: usize) {
        let on = |[tile, offset]: [isize; 2]| hint(self.data.locate(block, tile, offset), bytes, false);
        let Some((axis, inner)) = axes.split_first() else { return on([tile, offset]) };
        for step in 0..axis.count as isize {
            let start = [tile + step * axis.tile, offset + step * axis.spread];
            if inner.is_empty() { on(start) } else { self.prefetch_across(block, inner, start, bytes) }
        }
    }
}

#[inline(always)]
fn hint(start: *const u8, bytes: usize, writes: bool) {
    lines(start, bytes).for_each(|line| cache::prefetch_line(line, writes));
}

/// The addresses of the lines to prefetch for a run.
#[inline(always)]
pub(super) fn lines(start: *const u8, bytes: usize) -> impl Iterator<Item = usize> {
    let end = start.addr() + bytes.min(MOST_BYTES);
    (start.addr() / LINE_BYTES..end.div_ceil(LINE_BYTES)).map(|line| line * LINE_BYTES)
}
