//! How a plan divides a table and its lookups among tiles.

use std::{iter, ops::Range};

use ipusim_codelets::indexing::rows_per_worker;
use ipusim_core::{DType, Target};
use ipusim_graph::{Cut, Grid, Layout, Vertices};

use crate::{Planner, dense::estimate::piece_len};

/// The axes of the grid, the slowest first, as PopLibs orders them.
pub const GROUP: usize = 0;
pub const LOOKUP: usize = 1;
pub const ROW: usize = 2;
pub const COLUMN: usize = 3;

/// The split that is `pinned`, or else steps of about a quarter from 1 to `most`.
pub fn coarse_splits(pinned: Option<usize>, most: usize) -> impl Iterator<Item = usize> {
    let last = pinned.unwrap_or(most);
    let next = move |&parts: &usize| {
        (parts < last).then(|| (parts + (1 << parts.ilog2().saturating_sub(2))).min(last))
    };
    iter::successors(Some(pinned.unwrap_or(1)), next)
}

/// The least split of `extent` for each size of piece that at most `most` parts can have, the finest first.
pub fn exact_splits(extent: usize, most: usize) -> impl Iterator<Item = usize> {
    let least = move |parts: usize| (parts > 0).then(|| extent.div_ceil(extent.div_ceil(parts)));
    iter::successors(least(most), move |&parts| least(parts - 1))
}

/// A tile's block of the table, and how many tiles work on each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blocks {
    pub groups: usize,
    pub rows: usize,
    pub columns: usize,
    /// Each of them takes some of the lookups, and is home to some of the block's rows.
    pub lookup_parts: usize,
}

impl Blocks {
    /// The extent of each axis of the grid, for a table that is not empty.
    pub fn parts(&self, [groups, rows, width]: [usize; 3]) -> [usize; 4] {
        [
            groups.div_ceil(self.groups),
            self.lookup_parts,
            rows.div_ceil(self.rows),
            width.div_ceil(self.columns),
        ]
    }

    /// One name for all blocks that keep a table of so many `rows` in the same place: a lone block that is
    /// shared among tiles lies just as separate blocks on those tiles do.
    pub fn home(self, rows: usize) -> Self {
        let alike = self.rows == rows && rows.div_ceil(self.home_rows()) == self.lookup_parts;
        if alike { Self { rows: self.home_rows(), lookup_parts: 1, ..self } } else { self }
    }

    /// The most rows that a tile is home to.
    pub fn home_rows(&self) -> usize {
        self.rows.div_ceil(self.lookup_parts)
    }
}

/// Blocks on particular tiles.
pub struct Partition {
    pub blocks: Blocks,
    pub parts: [usize; 4],
    pub grid: Grid,
    /// Whose steps to take.
    pub planner: Planner,
    /// The table's shape, with no extent below 1.
    shape: [usize; 3],
    passes: usize,
}

impl Partition {
    pub fn new(
        first_tile: usize,
        shape: [usize; 3],
        blocks: Blocks,
        passes: usize,
        planner: Planner,
    ) -> Self {
        let parts = blocks.parts(shape);
        Self { blocks, parts, grid: Grid::new(first_tile, &parts), planner, shape, passes }
    }

    /// The lookups of each serial pass.
    pub fn passes(&self, lookups: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let each = lookups.div_ceil(self.passes).max(1);
        (0..lookups).step_by(each).map(move |first| first..lookups.min(first + each))
    }

    /// Lays out a tensor, given each dimension's extent and the axes of the grid that cut it, in turn.
    pub fn layout(&self, dims: &[(usize, &[usize])]) -> Layout {
        self.cut(dims, self.blocks.columns)
    }

    fn cut(&self, dims: &[(usize, &[usize])], columns: usize) -> Layout {
        let mut shape = Vec::new();
        let mut cuts = Vec::new();
        for (dim, &(extent, axes)) in dims.iter().enumerate() {
            let mut size = extent;
            for &axis in axes {
                size = if axis == COLUMN { columns } else { size.div_ceil(self.parts[axis]) };
                cuts.push(Cut { dim, axis, size });
            }
            shape.push(extent);
        }
        self.grid.layout(&shape, &cuts)
    }

    /// Where a table of `shape` is kept. It may be empty.
    pub fn table_home(&self, [groups, rows, width]: [usize; 3]) -> Layout {
        self.layout(&[(groups, &[GROUP]), (rows, &[ROW, LOOKUP]), (width, &[COLUMN])])
    }

    /// The block that each tile works on.
    pub fn table_blocks(&self) -> Layout {
        let [groups, rows, width] = self.shape;
        self.layout(&[(groups, &[GROUP]), (rows, &[ROW]), (width, &[COLUMN])])
    }

    /// `[lookup parts, groups, rows, width]`, where each tile has a copy of its block to itself.
    pub fn own_blocks(&self) -> Layout {
        let [groups, rows, width] = self.shape;
        self.layout(&[
            (self.parts[LOOKUP], &[LOOKUP]),
            (groups, &[GROUP]),
            (rows, &[ROW]),
            (width, &[COLUMN]),
        ])
    }

    /// `[groups, lookups, width]`, with the lookups cut along `axes`.
    pub fn slices(&self, lookups: usize, axes: &[usize]) -> Layout {
        self.layout(&[(self.shape[0], &[GROUP]), (lookups, axes), (self.shape[2], &[COLUMN])])
    }

    /// `[groups, lookups]`, with the lookups cut along `axes`.
    pub fn offsets(&self, lookups: usize, axes: &[usize]) -> Layout {
        self.layout(&[(self.shape[0], &[GROUP]), (lookups, axes)])
    }

    /// `[groups, lookups, strips]`: an offset beside each row of the slices, for each strip of columns.
    pub fn offsets_for_each_strip(&self, lookups: usize) -> Layout {
        self.cut(&[(self.shape[0], &[GROUP]), (lookups, &[LOOKUP, ROW]), (self.parts[COLUMN], &[COLUMN])], 1)
    }

    /// The groups, rows and columns in the block of `tile`.
    pub fn block_on(&self, tile: usize) -> [usize; 3] {
        let Blocks { groups, rows, columns, .. } = self.blocks;
        let len = |dim: usize, size, axis| piece_len(self.shape[dim], size, self.grid.coordinate(tile, axis));
        [len(0, groups, GROUP), len(1, rows, ROW), len(2, columns, COLUMN)]
    }

    /// Tells vertices of the multi-slice and multi-update codelets the width of their rows, and how to share
    /// the `rows_on(tile)` rows that they write.
    pub fn share_rows(
        &self,
        vertices: Vertices,
        target: &Target,
        dtype: DType,
        rows_on: impl Fn(usize) -> usize,
    ) -> Vertices {
        let width_on = |tile| self.block_on(tile)[2];
        vertices
            .set("indices_are_sorted", false)
            .set_by_tile("region_size", width_on)
            .set_by_tile("max_elements_per_worker", |tile| {
                rows_per_worker(target, dtype, rows_on(tile), width_on(tile))
            })
    }

    /// Tells such vertices which of the table's rows they have.
    pub fn name_rows(&self, vertices: Vertices) -> Vertices {
        vertices
            .set_by_tile("base_offset", |tile| self.grid.coordinate(tile, ROW) * self.blocks.rows)
            .set_by_tile("num_base_elements", |tile| self.block_on(tile)[1])
    }
}
