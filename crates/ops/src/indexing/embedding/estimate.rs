//! What a plan will cost on its busiest tile, by the codelets' own formulas, with evenly spread indices.

use ipusim_codelets::{
    dense::Reduce,
    element_wise::{Binary, Cast, ElementOp, Fill},
    indexing::{FindBlocks, ScanCost, candidate_offsets_cost, merge_partials_cost, rows_per_worker},
};
use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use super::{
    merge::{first_stage_terms, reduction},
    partition::{Blocks, LOOKUP, ROW},
    problem::{Home, Problem},
    update::LEAST_ROW_PARTS_TO_REARRANGE,
};
use crate::{
    Planner,
    dense::estimate::{exchange, links, parted_bytes, superstep},
    indexing::UpdateOp,
};

/// A tile keeps about this many indices, or more.
const LEAST_INDICES: usize = 32;

/// The cost of a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    pub cycles: u64,
    /// What the fullest tile needs, beyond an even share of the table and the slices.
    pub bytes: usize,
}

/// Estimates one slice and one update, of those that `problem` counts.
pub fn estimate(target: &Target, problem: &Problem, blocks: Blocks, passes: usize) -> Estimate {
    let parts = blocks.parts(problem.shape);
    let model = Model {
        target,
        problem,
        blocks,
        row_parts: parts[ROW],
        parts,
        passes,
        lookups: problem.lookups.div_ceil(passes).div_ceil(blocks.lookup_parts).max(1),
        in_place: problem.home == Home::Unplaced || problem.lies_in(blocks),
    };
    let slice = if problem.slices { model.slice() } else { Estimate::default() };
    let update = problem.update.map(|update| model.update(update)).unwrap_or_default();

    // Other ops want their operands spread evenly, so what a plan piles on a few tiles must be sent from there
    // sooner or later. Charging for that is what pushes plans onto more tiles.
    let [table_share, slices_share] = problem.even_shares();
    let table_skew =
        if model.in_place { model.bytes(blocks.home_rows()).saturating_sub(table_share) } else { 0 };
    let slices_skew =
        model.bytes(passes * model.lookups.div_ceil(model.row_parts)).saturating_sub(slices_share);
    let skew = if problem.home == Home::Unplaced { table_skew + slices_skew } else { slices_skew };
    Estimate {
        cycles: slice.cycles + update.cycles + (skew / target.exchange_bytes_per_cycle) as u64,
        bytes: slice.bytes.max(update.bytes) + table_skew + slices_skew,
    }
}

struct Model<'a> {
    target: &'a Target,
    problem: &'a Problem,
    blocks: Blocks,
    row_parts: usize,
    parts: [usize; 4],
    passes: usize,
    /// For each group on a tile, in one pass.
    lookups: usize,
    in_place: bool,
}

impl Model<'_> {
    fn slice(&self) -> Estimate {
        let Blocks { rows, lookup_parts, .. } = self.blocks;
        let table = if lookup_parts > 1 || !self.in_place { self.bytes(rows) } else { 0 };
        // PopLibs' tiles fetch a block that they share once for all passes.
        let kept = if self.follows_poplibs() && self.passes > 1 && lookup_parts > 1 { table } else { 0 };
        let received = table - kept + self.offset_bytes(self.lookups);
        let first_stage = self.slice_cost(self.lookups, rows);
        let pass = if self.row_parts == 1 {
            Estimate { cycles: self.superstep(received, first_stage), bytes: received }
        } else {
            self.two_stages(received, first_stage)
        };
        Estimate {
            cycles: exchange(self.target, kept) + self.passes as u64 * pass.cycles,
            bytes: kept + pass.bytes,
        }
    }

    /// A pass with the rows split, so that a second stage picks among the blocks' candidates.
    fn two_stages(&self, received: usize, first_stage: Cost) -> Estimate {
        let picked = self.lookups.div_ceil(self.row_parts);
        let candidates = self.bytes(self.row_parts * picked);
        let picks = self.offset_bytes(picked);
        let second_stage = self.slice_cost(picked, self.problem.shape[1]);
        let cycles = if self.follows_poplibs() {
            self.superstep(received, first_stage)
                + self.find_picks()
                + self.superstep(candidates + picks, second_stage)
        } else {
            // The first stage has two vertices on a tile, and so one more launch.
            let finding = candidate_offsets_cost(self.target, self.share(self.blocks.groups * picked));
            self.superstep(received + picks, first_stage + finding)
                + self.target.supervisor_launch_cycles
                + self.superstep(candidates, second_stage)
        };
        let bytes = self.bytes(self.lookups) + 2 * picks + received.max(candidates);
        Estimate { cycles: cycles + self.traded(ROW, candidates), bytes }
    }

    /// PopLibs' three steps from a pass's indices to the offsets of its second stage.
    fn find_picks(&self) -> u64 {
        let Problem { shape: [groups, rows, _], lookups, tiles, .. } = *self.problem;
        let all = groups * lookups.div_ceil(self.passes);
        let each = all.div_ceil(tiles).max(LEAST_INDICES).min(all);
        let received = if each < all { each * size_of::<u32>() } else { 0 };
        let apply =
            |function| self.superstep(received, Binary::cost(self.target, function, DType::Uint32, each));
        let find = FindBlocks::cost((rows / 2) as u32, self.blocks.rows as u32, self.share(each));
        self.superstep(0, find) + apply(ElementOp::Mul) + apply(ElementOp::Add)
    }

    /// A `MultiSlice` of so many lookups in each group, which has so many of the table's `rows`.
    fn slice_cost(&self, lookups: usize, rows: usize) -> Cost {
        let Blocks { groups, columns, .. } = self.blocks;
        let dtype = self.problem.dtype;
        let scanned = rows_per_worker(self.target, dtype, groups * lookups, columns).min(groups * lookups);
        let hits = self.expected_hits(scanned, rows).min(scanned);
        ScanCost::copy(self.target, dtype, columns).of(scanned.div_ceil(lookups), hits, scanned - hits)
    }

    fn update(&self, update: UpdateOp) -> Estimate {
        let Blocks { groups, rows, columns, lookup_parts } = self.blocks;
        let target = self.target;
        let Problem { dtype, partials, .. } = *self.problem;
        let widened = |rows| self.bytes(rows) / dtype.size() * partials.size();
        let spread = self.row_parts > 1 || self.passes > 1;
        let rearranges = self.follows_poplibs() && self.row_parts >= LEAST_ROW_PARTS_TO_REARRANGE;
        let arranged = if rearranges { widened(self.lookups.div_ceil(self.row_parts)) } else { 0 };
        let received =
            self.offset_bytes(self.lookups) + arranged + if spread { widened(self.lookups) } else { 0 };
        let vertex = self.update_cost(update);
        if lookup_parts == 1 && partials == dtype {
            let table = if self.in_place { 0 } else { self.bytes(rows) };
            // A table that lies elsewhere comes to the vertices and goes back.
            let cycles = self.passes as u64 * self.superstep(received + 2 * table, vertex);
            return Estimate { cycles, bytes: received + table };
        }

        // Otherwise the updates go to blank copies of the blocks, which are merged into the table.
        let home_rows = self.blocks.home_rows();
        let table = if self.in_place { 0 } else { self.bytes(home_rows) };
        let merged = if lookup_parts > 1 { widened(lookup_parts * home_rows) } else { 0 };
        let merged_by_one = self.share(groups * home_rows * columns).next_multiple_of(target.lanes(dtype));
        let merge = |copies| merge_partials_cost(target, partials, copies, merged_by_one);
        let (merging, reduced) = if self.follows_poplibs() && lookup_parts > 1 {
            (self.reduce(update) + self.superstep(2 * table, merge(1)), widened(home_rows))
        } else {
            (self.superstep(merged + 2 * table, merge(lookup_parts)), 0)
        };
        let mut cycles = self.superstep(0, Fill::cost(target, partials, groups * rows * columns))
            + self.passes as u64 * self.superstep(received, vertex)
            + merging
            + self.traded(LOOKUP, merged);
        let mut cast = 0;
        if partials != dtype {
            cast = widened(self.passes * self.lookups.div_ceil(self.row_parts));
            cycles += self.superstep(0, Cast::cost(target, dtype, partials, cast / partials.size()));
        }
        Estimate { cycles, bytes: widened(rows) + (cast + received).max(merged + reduced + table) }
    }

    /// PopLibs' stages that reduce the partial tables to one.
    fn reduce(&self, update: UpdateOp) -> u64 {
        let Blocks { groups, rows, columns, lookup_parts } = self.blocks;
        let partials = self.problem.partials;
        let stage = |terms: usize, sharers: usize| {
            let results = groups * rows.div_ceil(sharers) * columns;
            let vertex = Reduce::cost(self.target, reduction(update), partials, [1, terms, results]);
            self.superstep(terms * results * partials.size(), vertex)
        };
        let Some(terms) = first_stage_terms(self.target, self.parts) else {
            return stage(lookup_parts, lookup_parts);
        };
        let teams = lookup_parts.div_ceil(terms);
        stage(terms, lookup_parts / teams) + stage(teams, lookup_parts)
    }

    /// The vertex of one pass. Each worker scans every offset of the groups that it has rows in.
    fn update_cost(&self, update: UpdateOp) -> Cost {
        let Blocks { groups, rows, columns, .. } = self.blocks;
        let dtype = self.problem.partials;
        let owned = rows_per_worker(self.target, dtype, groups * rows, columns).min(groups * rows);
        let straddles = !owned.is_multiple_of(rows) && !rows.is_multiple_of(owned);
        let tables = (owned.div_ceil(rows) + usize::from(straddles)).min(groups);
        let hits = self.expected_hits(self.lookups, owned).min(tables * self.lookups);
        let scan = match update {
            UpdateOp::Set => ScanCost::copy(self.target, dtype, columns),
            _ => ScanCost::combine(dtype, columns, (update == UpdateOp::Add).then_some(dtype)),
        };
        scan.of(tables, hits, tables * self.lookups - hits)
    }

    /// How many of so many `lookups` land in so many `rows`, for the unluckiest of many workers: the mean, and
    /// two standard deviations.
    fn expected_hits(&self, lookups: usize, rows: usize) -> usize {
        let mean = lookups as f64 * rows as f64 / self.problem.shape[1] as f64;
        (mean + 2.0 * mean.sqrt()).ceil() as usize
    }

    /// The bytes of so many rows of a block's columns, for each of its groups.
    fn bytes(&self, rows: usize) -> usize {
        self.blocks.groups * rows * self.blocks.columns * self.problem.dtype.size()
    }

    fn offset_bytes(&self, lookups: usize) -> usize {
        self.blocks.groups * lookups * size_of::<u32>()
    }

    fn follows_poplibs(&self) -> bool {
        self.problem.planner == Planner::Poplibs
    }

    /// A worker's share of so many items.
    fn share(&self, items: usize) -> usize {
        items.div_ceil(self.target.workers)
    }

    fn superstep(&self, received: usize, vertex: Cost) -> u64 {
        superstep(self.target, received, vertex) + if received > 0 { self.links(received) } else { 0 }
    }

    /// What the links add to a superstep when each tile gets its own `bytes` from the others along `axis`.
    fn traded(&self, axis: usize, bytes: usize) -> u64 {
        self.links(parted_bytes(self.target, self.parts[axis..].iter().product(), bytes)) - self.links(0)
    }

    fn links(&self, bytes: usize) -> u64 {
        links(self.target, self.parts.iter().product(), bytes)
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::{Array, DType, Result};

    use crate::{
        EmbeddingOptions, IndexOptions, Planner, Update, UpdateOp, agreement, create_slice_tensor,
        create_sliceable_tensor, multi_slice, multi_update, plan_embedding,
    };

    /// With one row, every lookup is a hit for the same worker, so nothing is left to chance.
    #[test]
    fn the_estimate_is_what_the_vertices_take() -> Result<()> {
        use DType::{Float16, Float32};
        let target = agreement::target(4);
        let cases = [
            (Float32, Float32, UpdateOp::Set, 1, 1),
            (Float32, Float32, UpdateOp::Max, 2, 1),
            (Float16, Float16, UpdateOp::Add, 2, 3),
            (Float16, Float32, UpdateOp::Add, 2, 1),
        ];
        for (&planner, (dtype, partials, op, lookup_split, passes)) in
            Planner::ALL.iter().flat_map(|planner| cases.map(|case| (planner, case)))
        {
            let options = EmbeddingOptions::default().planner(planner).update(Some(op)).partials(partials);
            let options = options.column_split(2).lookup_split(lookup_split).serial_split(passes);
            let mut estimated = 0;
            let simulated = agreement::vertex_cycles(&target, |graph| {
                let plan = plan_embedding(graph, dtype, &[1, 200], 72, &options)?;
                estimated = plan.estimated_cycles();
                let table = create_sliceable_tensor(graph, "table", &plan)?;
                let updates = create_slice_tensor(graph, "updates", &plan)?;
                let at = graph.constant(Array::zeros(DType::Uint32, &[72])?)?;
                let planned = IndexOptions::default().plan(&plan);
                multi_slice(graph, &table, &at, &planned)?;
                multi_update(graph, &table, &updates, &at, Update::from(op).partials(partials), &planned)?;
                Ok(Vec::new())
            })?;
            assert_eq!(estimated, simulated, "{op:?} on {dtype} with {partials} partials, by {planner:?}");
        }
        Ok(())
    }
}
