//! Layouts seen one tile at a time, for ops that adapt to where their operands already are.

use super::Layout;
use crate::nest::{self, Dim, Nest};

/// A tile's share of a layout: `rows` runs of `run` consecutive positions, the first at `start` and each
/// `stride` after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's own comment relates them")]
pub struct Block {
    pub tile: usize,
    pub start: usize,
    pub rows: usize,
    pub stride: usize,
    pub run: usize,
}

impl Layout {
    /// Each tile's share, in order of tile, if every share is a single block.
    pub fn blocks(&self) -> Option<Vec<Block>> {
        let mut blocks = Vec::new();
        for nest in self.nests() {
            let (corners, share) = nest.partition(1);
            let share = share.ordered_by(2);
            let (outer, run) = match &share.dims[..] {
                [outer @ .., Dim { count, stride: [1, 0, 1] }] => (outer, *count),
                outer => (outer, 1),
            };
            let (rows, stride) = match outer {
                [] => (1, 0),
                &[Dim { count, stride: [stride, 0, step] }] if step == run && stride >= 0 => (count, stride),
                _ => return None,
            };
            if share.origin != nest.origin {
                return None;
            }
            let [rows, stride, run] = [rows, stride, run].map(|number| number as usize);
            corners.for_each_point(|[start, tile, _]| {
                blocks.push(Block { tile: tile as usize, start: start as usize, rows, stride, run });
            });
        }
        blocks.sort_unstable_by_key(|block| block.tile);
        blocks.is_sorted_by(|a, b| a.tile < b.tile).then_some(blocks)
    }

    /// The layout of a tensor of `len` elements that has these shares, at most one on a tile.
    pub fn from_blocks(len: usize, blocks: impl IntoIterator<Item = Block>) -> Self {
        // Loops are found by tile, since positions may repeat.
        let by_tile = blocks.into_iter().map(|block| {
            let Block { tile, start, rows, stride, run } = block;
            let [tile, start, rows, stride, run] =
                [tile, start, rows, stride, run].map(|number| number as i64);
            ((rows, stride, run), Nest::point([tile, start, 0]))
        });
        let mut by_tile: Vec<_> = by_tile.collect();
        by_tile.sort_by_key(|&(shape, _)| shape);
        let nests = by_tile.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| {
            let (rows, stride, run) = alike[0].0;
            let corners = nest::coalesce(alike.iter().map(|(_, corner)| corner.clone()).collect(), None);
            corners.into_iter().map(move |corners| {
                corners.pick([1, 0, 2]).repeat(rows, [stride, 0, run]).repeat(run, [1, 0, 1]).ordered_by(0)
            })
        });
        Self::new(len, nests.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cut, Grid};

    #[test]
    fn a_grid_is_blocks_and_back() {
        let cuts = [Cut { dim: 0, axis: 0, size: 3 }, Cut { dim: 1, axis: 1, size: 4 }];
        let blocks = Grid::new(5, &[4, 3]).layout(&[10, 9], &cuts).blocks().unwrap();
        assert_eq!(blocks[4], Block { tile: 9, start: 31, rows: 3, stride: 9, run: 4 });
        assert_eq!(blocks[11], Block { tile: 16, start: 89, rows: 1, stride: 0, run: 1 });
        assert_eq!(Layout::from_blocks(90, blocks.clone()).blocks(), Some(blocks));
    }

    #[test]
    fn a_share_with_three_strides_is_no_block() {
        let cuts = [Cut { dim: 1, axis: 0, size: 2 }, Cut { dim: 2, axis: 1, size: 2 }];
        assert_eq!(Grid::new(0, &[2, 2]).layout(&[2, 4, 4], &cuts).blocks(), None);
    }
}
