//! The cycles that PopLibs' planner expects of a plan (graphcore/poplibs, `lib/popops/DynamicSlice.cpp`).
//!
//! The counts are its estimators', and so are the blind spots: it sees no syncs, no exchange of indices, and no arithmetic
//! on them. They explain its choices, and are never charged.

use ipusim_codelets::{
    element_wise::{Cast, Fill},
    indexing::UpdateOp,
};
use ipusim_core::{DType, Target};

use crate::indexing::embedding::{
    partition::Blocks,
    problem::{Home, Problem},
};

pub struct Objective<'a> {
    target: &'a Target,
    problem: &'a Problem,
    /// The columns that are kept together.
    grain: usize,
    /// The elements on a tile if the table were spread evenly.
    even_share: usize,
}

impl<'a> Objective<'a> {
    pub fn new(target: &'a Target, problem: &'a Problem) -> Self {
        let [groups, rows, width] = problem.shape;
        let grain = target.lanes(problem.dtype).min(width);
        let even_share = (groups * rows * width.div_ceil(grain)).div_ceil(problem.tiles) * grain;
        Self { target, problem, grain, even_share }
    }

    pub fn grain(&self) -> usize {
        self.grain
    }

    /// For one slice and one update, of those that the problem counts.
    pub fn cycles(&self, blocks: Blocks, passes: usize) -> usize {
        let problem = self.problem;
        // A Poplar program would share one plan among a table's uses. So a plan that takes the table from where another
        // put it pays for all of its block.
        let moves = matches!(problem.home, Home::Planned(_)) && !problem.lies_in(blocks);
        let blocks = self.in_grains(blocks);
        let rearranged = if moves { elements(blocks) } else { self.skew(blocks) };
        let lookups = problem.lookups.div_ceil(blocks.lookup_parts * passes).max(1);
        let mut cycles = 0;
        if problem.slices {
            let fetched = if blocks.lookup_parts > 1 { elements(blocks) } else { rearranged };
            cycles += self.exchange(fetched, problem.dtype) + passes * self.slice(blocks, lookups);
        }
        if let Some(update) = problem.update {
            let there_and_back = 2 * self.exchange(rearranged, problem.dtype);
            let dense = self.merge(blocks, update) + self.casts(blocks, lookups);
            cycles += passes * (there_and_back + self.update(blocks, lookups, update) + dense);
        }
        cycles
    }

    /// No more than the cycles of these blocks, or of any like them with fewer lookup parts.
    pub fn floor(&self, blocks: Blocks) -> usize {
        let problem = self.problem;
        let blocks = self.in_grains(blocks);
        let skew = self.exchange(self.skew(blocks), problem.dtype);
        let lookups = problem.lookups.div_ceil(blocks.lookup_parts).max(1);
        let slice = if problem.slices { skew + self.slice(blocks, lookups) } else { 0 };
        slice + problem.update.map_or(0, |update| 2 * skew + self.update(blocks, lookups, update))
    }

    fn in_grains(&self, blocks: Blocks) -> Blocks {
        Blocks { columns: blocks.columns.next_multiple_of(self.grain), ..blocks }
    }

    /// What a block holds beyond an even share. Charging for it pushes plans onto more tiles.
    fn skew(&self, blocks: Blocks) -> usize {
        elements(blocks).saturating_sub(self.even_share)
    }

    /// The stages of one pass, with so many `lookups` for each group on a tile.
    fn slice(&self, blocks: Blocks, lookups: usize) -> usize {
        let Blocks { groups, rows, columns, .. } = blocks;
        let stage = |lookups: usize, width| {
            let scanned = lookups.div_ceil(self.target.workers);
            groups * self.scan([30, self.copy_slots(width), 8], scanned, rows)
        };
        let row_parts = self.row_parts(blocks);
        if row_parts == 1 {
            return stage(lookups, columns);
        }
        // The second stage is priced with the first one's misses, and with grains in place of columns.
        let picked = lookups.div_ceil(row_parts);
        let candidates = self.exchange(groups * row_parts * picked * columns, self.problem.dtype);
        stage(lookups, columns) + candidates + stage(picked, columns / self.grain)
    }

    /// The updates' way to every block of rows, and the vertices, for one pass.
    fn update(&self, blocks: Blocks, lookups: usize, update: UpdateOp) -> usize {
        let Blocks { groups, rows, columns, .. } = blocks;
        let partials = self.problem.partials;
        let slots = match (update, partials.size(), columns) {
            (UpdateOp::Set, ..) => [29, self.copy_slots(columns), 8],
            (UpdateOp::Add, 4, 2) => [37, 8, 5],
            (UpdateOp::Add, 4, 4) => [37, 16, 5],
            (UpdateOp::Add, 2, 4) => [36, 9, 5],
            (_, 4, _) => [38, 8 + 3 * columns, 5],
            _ if self.grain % 2 == 1 => [37, 13 + 20 * columns, 5],
            _ => [37, 10 + 3 * (columns / 2), 5],
        };
        let spread = if self.row_parts(blocks) > 1 { groups * lookups * columns } else { 0 };
        self.exchange(spread, partials)
            + groups * self.scan(slots, lookups, rows.div_ceil(self.target.workers))
    }

    /// Blanking the partial tables, reducing them and applying the result, all as if they were floats.
    fn merge(&self, blocks: Blocks, update: UpdateOp) -> usize {
        let copies = blocks.lookup_parts;
        if copies == 1 {
            return 0;
        }
        let target = self.target;
        let workers = target.workers;
        let adds = update == UpdateOp::Add;
        let blank = Fill::cost(target, DType::Float32, elements(blocks)).cycles(target) as usize;

        let results = elements(blocks).div_ceil(copies);
        let each = results.div_ceil(2 * workers);
        let strands = if results.is_multiple_of(2) { each } else { results.min(2 * each) };
        let reduce = workers * (16 + strands * (9 + usize::from(adds) + copies));

        let kept = self.kept(blocks);
        let apply = match kept / (2 * workers) {
            _ if !adds => kept.div_ceil(target.lanes(self.problem.dtype)),
            0 => 63 + workers * 19,
            vectors @ ..16 => 63 + workers * (23 + 2 * vectors),
            vectors => 63 + workers * (24 + vectors),
        };
        blank + self.exchange(copies * results, DType::Float32) + reduce + apply
    }

    /// Widening the updates and the table, and narrowing the table again.
    fn casts(&self, blocks: Blocks, lookups: usize) -> usize {
        let Problem { dtype, partials, .. } = *self.problem;
        if partials == dtype {
            return 0;
        }
        let cast = |from, to, len| Cast::cost(self.target, from, to, len).cycles(self.target) as usize;
        let updates = blocks.groups * lookups.div_ceil(self.row_parts(blocks)) * blocks.columns;
        let kept = self.kept(blocks);
        cast(dtype, partials, updates) + cast(dtype, partials, kept) + cast(partials, dtype, kept)
    }

    /// The cycles of a worker that scans so many `offsets` for so many `rows`, given the slots of its parts.
    fn scan(&self, [setup, hit, miss]: [usize; 3], offsets: usize, rows: usize) -> usize {
        let hits = (offsets as f64 * rows as f64 / self.problem.shape[1] as f64).ceil() as usize;
        self.target.workers * (setup + hits * hit + offsets.saturating_sub(hits) * miss)
    }

    fn copy_slots(&self, width: usize) -> usize {
        19 + if self.problem.dtype.size() == 1 { 3 * width.div_ceil(4) } else { 2 * width.div_ceil(2) }
    }

    /// The elements of the table that a tile is home to.
    fn kept(&self, Blocks { groups, rows, columns, lookup_parts }: Blocks) -> usize {
        groups * (rows * columns).div_ceil(lookup_parts).next_multiple_of(self.grain)
    }

    fn row_parts(&self, blocks: Blocks) -> usize {
        self.problem.shape[1].div_ceil(blocks.rows)
    }

    fn exchange(&self, elements: usize, dtype: DType) -> usize {
        (elements * dtype.size()).div_ceil(self.target.exchange_bytes_per_cycle)
    }
}

fn elements(blocks: Blocks) -> usize {
    blocks.groups * blocks.rows * blocks.columns
}
