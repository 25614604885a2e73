//! Layouts: which of a tensor's elements each tile holds, and in what order.

mod block;
mod boxes;
mod distinct;
mod grid;

use std::{
    hash::{Hash, Hasher},
    ops::Range,
    sync::{Arc, OnceLock},
};

pub use block::Block;
pub use boxes::Span;
pub use grid::{Cut, Grid};
use ipusim_core::DType;

use crate::nest::{self, Match, Nest, Point, Table, point};

point! {
    /// The element at `position` of a tensor is number `offset` of those on `tile`.
    pub(crate) struct Placement { position, tile, offset }
}

impl Placement {
    /// The stride of a run of positions that lie side by side.
    pub const NEXT: Self = Self { position: 1, tile: 0, offset: 1 };

    /// All `len` positions, in order, on one tile.
    pub fn run(len: usize, tile: usize) -> Nest<Self> {
        Nest::point(Self { position: 0, tile: tile as i64, offset: 0 }).repeat(len as i64, Self::NEXT)
    }
}

/// For each tile, a list of row-major positions in a tensor. Clones are cheap.
///
/// It serves as a variable's place in memory, where each position comes once, and as the share of an
/// operand that each tile's vertex gets, where a position may go to many tiles or to none.
#[derive(Clone, Debug)]
pub struct Layout(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    len: usize,
    /// On each tile the offsets count from 0, with no gaps.
    nests: Vec<Nest<Placement>>,
    first_tile: usize,
    /// The number of elements on each tile from `first_tile` on.
    lens: Vec<usize>,
    max_len: usize,
    table: OnceLock<Table<Placement>>,
}

impl Layout {
    pub(crate) fn new(len: usize, nests: Vec<Nest<Placement>>) -> Self {
        let first_tile =
            nests.iter().map(|nest| nest.bounds(Placement::tile).start).min().unwrap_or(0) as usize;
        let end = nests.iter().map(|nest| nest.bounds(Placement::tile).end).max().unwrap_or(0) as usize;
        let mut lens = vec![0; end - first_tile];
        for nest in &nests {
            let (tiles, on_each) = nest.partition(Placement::tile);
            let size = on_each.size();
            tiles.for_each_point(|at| lens[at.tile as usize - first_tile] += size);
        }
        let max_len = lens.iter().copied().max().unwrap_or(0);
        Self(Arc::new(Parts { len, nests, first_tile, lens, max_len, table: OnceLock::new() }))
    }

    /// Lays out sections, each on one tile, with no gaps. Their offsets only say in what order.
    pub(crate) fn pack(len: usize, mut sections: Vec<Nest<Placement>>) -> Self {
        sections = sections.into_iter().map(|section| section.ordered_by(Placement::offset)).collect();
        sections.sort_unstable_by_key(|Nest { origin, .. }| (origin.tile, origin.offset, origin.position));
        for on_tile in sections.chunk_by_mut(|a, b| a.origin.tile == b.origin.tile) {
            let mut offset = 0;
            // Each section becomes one dense block, even if it interleaved with another.
            for section in on_tile {
                let mut size = 1;
                for dim in section.dims.iter_mut().rev() {
                    dim.stride.offset = size;
                    size *= dim.count;
                }
                section.origin.offset = offset;
                offset += size;
            }
        }
        // Tiles with like sections become a loop again.
        Self::new(len, nest::coalesce(sections, |_| 0))
    }

    /// `len` elements in order over `tiles`, in equal runs of whole `grain`s. Later tiles may get none.
    pub fn linear(len: usize, tiles: Range<usize>, grain: usize) -> Self {
        let each = len.div_ceil(tiles.len()).next_multiple_of(grain.max(1));
        Grid::new(tiles.start, &[tiles.len()]).layout(&[len], &[Cut { dim: 0, axis: 0, size: each }])
    }

    /// The linear layout that suits `dtype`, and gives a tile enough to be worth its vertices.
    pub fn spread(len: usize, dtype: DType, tiles: Range<usize>) -> Self {
        const GRAIN_BYTES: usize = 8;
        const LEAST_BYTES: usize = 128;
        let used = (len * dtype.size()).div_ceil(LEAST_BYTES).clamp(1, tiles.len());
        Self::linear(len, tiles.start..tiles.start + used, GRAIN_BYTES / dtype.size())
    }

    /// All `len` elements on one tile.
    pub fn single(len: usize, tile: usize) -> Self {
        Self::linear(len, tile..tile + 1, 1)
    }

    /// Runs of a tensor of `len` elements, each with the tile that it goes to, which has them in the order given.
    ///
    /// They are not joined into loops, so a run that several tiles want is the same message to them all.
    pub fn of_runs(len: usize, runs: impl IntoIterator<Item = (usize, Range<usize>)>) -> Self {
        let mut filled = Vec::new();
        let nests = runs.into_iter().filter(|(_, run)| !run.is_empty()).map(|(tile, run)| {
            filled.resize(filled.len().max(tile + 1), 0);
            let first = Placement { position: run.start as i64, tile: tile as i64, offset: filled[tile] };
            filled[tile] += run.len() as i64;
            Nest::point(first).repeat(run.len() as i64, Placement::NEXT)
        });
        Self::new(len, nests.collect())
    }

    /// All `len` elements on each of this layout's tiles.
    pub fn whole_on_each_tile(&self, len: usize) -> Self {
        let tiles = self.tiles().filter(|_| len > 0).map(|tile| Nest::point(tile as i64));
        let nests = nest::coalesce(tiles.collect(), |_| 0).into_iter().map(|tiles| {
            tiles.map(|tile| Placement { position: 0, tile, offset: 0 }).repeat(len as i64, Placement::NEXT)
        });
        Self::new(len, nests.collect())
    }

    /// The number of elements in the tensors that it applies to.
    pub fn tensor_len(&self) -> usize {
        self.0.len
    }

    /// The number of elements on `tile`.
    #[inline]
    pub fn len_on(&self, tile: usize) -> usize {
        self.0.lens.get(tile.wrapping_sub(self.0.first_tile)).copied().unwrap_or(0)
    }

    /// The most elements on any tile.
    pub fn max_len(&self) -> usize {
        self.0.max_len
    }

    /// The tiles that hold something, in order.
    pub fn tiles(&self) -> impl Iterator<Item = usize> {
        self.span().filter(|&tile| self.len_on(tile) > 0)
    }

    /// The smallest range that holds all its tiles.
    pub fn span(&self) -> Range<usize> {
        self.0.first_tile..self.0.first_tile + self.0.lens.len()
    }

    /// The number of elements on all tiles together. It is more than the tensor has if any are replicated.
    pub fn total_len(&self) -> usize {
        self.0.lens.iter().sum()
    }

    /// Whether some position goes to more than one tile.
    pub(crate) fn replicates(&self) -> bool {
        self.nests().iter().any(|nest| nest.repeats(Placement::position)) || self.total_len() > self.0.len
    }

    /// The number of its parts, if each nest is cut into one for each of its tiles.
    pub(crate) fn section_count(&self) -> usize {
        self.nests().iter().map(|nest| nest.partition(Placement::tile).0.size()).sum()
    }

    /// An equal layout, in which runs that continue one another are one, if that makes for far fewer sections.
    pub(crate) fn with_runs_joined(self) -> Self {
        /// This many runs are listed in about the time that it takes to route one section.
        const RUNS_PER_SECTION: usize = 16;
        let split = |nest: &Nest<Placement>| {
            let mut starts = nest.clone().ordered_by(Placement::offset);
            let run = starts.dims.iter().position(|dim| dim.stride == Placement::NEXT);
            let len = run.map_or(1, |run| starts.dims.remove(run).count);
            (starts, len)
        };
        let sections = self.section_count();
        if self.nests().iter().map(|nest| split(nest).0.size()).sum::<usize>() > RUNS_PER_SECTION * sections {
            return self;
        }
        let mut runs = Vec::new();
        for (starts, len) in self.nests().iter().map(split) {
            starts.for_each_point(|start| runs.push((start, len)));
        }
        runs.sort_unstable_by_key(|(start, _)| (start.tile, start.offset));
        runs.dedup_by(|(next, more), (start, len)| {
            let continues = start.advance(*len, Placement::NEXT) == *next;
            *len += if continues { *more } else { 0 };
            continues
        });
        if 2 * runs.len() > sections {
            return self;
        }
        let runs = runs.into_iter().map(|(start, len)| Nest::point(start).repeat(len, Placement::NEXT));
        // Loops among these would interleave, and so be slower to look up.
        Self::new(self.tensor_len(), runs.collect())
    }

    /// For each tile of the target, its positions as sorted runs.
    pub(crate) fn runs_by_tile(&self, tiles: usize) -> Vec<Vec<Range<usize>>> {
        let mut by_tile = vec![Vec::<Range<usize>>::new(); tiles];
        for nest in self.nests() {
            nest.for_each_section(Placement::tile, |section| {
                section
                    .for_each_run(Placement::position, |run| by_tile[section.origin.tile as usize].push(run))
            });
        }
        for runs in &mut by_tile {
            runs.sort_unstable_by_key(|run| run.start);
            runs.dedup_by(|next, kept| {
                let joins = kept.end == next.start;
                kept.end = if joins { next.end } else { kept.end };
                joins
            });
        }
        by_tile
    }

    pub(crate) fn nests(&self) -> &[Nest<Placement>] {
        &self.0.nests
    }

    /// Whether both give every element the same tile and offset, however they were made. Neither may replicate.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let agree = |both: Match<Placement, Placement>| both.query == both.entry;
        let mut agreed = 0;
        for nest in self.nests() {
            other.table().lookup(nest, Placement::position, |both| {
                if agree(both.origin) && both.dims.iter().all(|dim| agree(dim.stride)) {
                    agreed += both.size();
                }
            });
        }
        agreed == self.total_len() && agreed == other.total_len()
    }

    /// From a position to its tile and offset, for a layout that replicates nothing.
    pub(crate) fn table(&self) -> &Table<Placement> {
        self.0.table.get_or_init(|| Table::new(self.nests().iter().cloned()))
    }
}

/// Equal layouts place every element alike. Layouts that were made in different ways may do so too.
impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.len == other.0.len && self.0.nests == other.0.nests
    }
}

impl Eq for Layout {}

impl Hash for Layout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.nests.hash(state);
    }
}
