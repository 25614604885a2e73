//! Searches for the plan that fits, and that a planner expects to be quickest.

use std::{array, cell::RefCell, iter};

use ipusim_core::Target;

use super::{
    cycles::Timing,
    lowering::Lowering,
    plan::{A, B, BATCH, Blocks, K, M, MatMulPlan, N, OUT, count, home_len, len, sharing_axis},
    poplibs::Model,
    problem::Problem,
};
use crate::{Planner, dense::estimate::piece, planning::Remembered};

/// The most passes of any plan.
pub(super) const MOST_PASSES: usize = 1024;
/// The fewest passes that fit may leave a poor choice of blocks, so the search goes on this much longer.
const SERIAL_ROUNDS_THAT_FIT: usize = 3;
/// Two compute sets and the exchanges around them.
const STEPS_IN_A_PASS: usize = 5;
/// About the state of a product's vertex and of a sum's.
const VERTEX_BYTES_IN_A_PASS: usize = 64;

thread_local! {
    static PLANS: RefCell<Remembered<(Problem, Planner), MatMulPlan>> = RefCell::default();
}

/// Plans compare by these, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Estimate {
    excess_bytes: usize,
    cycles: u64,
    tiles: usize,
}

type Choice = (Estimate, Blocks);

impl Problem {
    pub fn plan(&self, target: &Target, planner: Planner) -> MatMulPlan {
        let search = || {
            let Blocks { window, tile, lowering } = self.choose(target, planner);
            MatMulPlan { parallel: count(window, tile), serial: count(self.extents, window), lowering }
        };
        PLANS.with_borrow_mut(|plans| plans.plan(target, &(*self, planner), search))
    }

    pub fn blocks(&self, target: &Target, plan: &MatMulPlan) -> Blocks {
        Search::new(target, self, plan.lowering).blocks(plan.parallel, plan.serial)
    }

    fn choose(&self, target: &Target, planner: Planner) -> Blocks {
        let _span = tracing::debug_span!("plan matmul").entered();
        let bound = |blocks| Timing::new(target, self, blocks).least_cycles();
        let timed = |blocks| Timing::new(target, self, blocks).cycles();
        let own = || Search::new(target, self, Lowering::Own).run(bound, timed);
        // PopLibs plans for one chip. And on one tile, a product stands for the matrix unit's vertex alone.
        // Its plans for 8-bit floats are not modelled.
        if !(2..=target.tiles_per_ipu).contains(&self.tiles) || self.dtype.is_float8() {
            return own().1;
        }
        let (estimate, blocks) = self.as_poplibs(target);
        if planner == Planner::Poplibs && estimate.excess_bytes == 0 {
            return blocks;
        }

        // Our own kind of plan sets the mark, and few of PopLibs' kinds have bounds that beat it.
        let own = own();
        let mut rivals = vec![own, (Estimate { cycles: 0, ..estimate }, blocks)];
        for model in Model::all(target, self) {
            let search = Search::new(target, self, model.lowering());
            let bounds = search.one_pass().map(|blocks| (bound(blocks), blocks));
            let close = bounds.filter(|&(cycles, _)| cycles < own.0.cycles);
            rivals.extend(close.map(|(cycles, blocks)| (search.estimate(blocks, cycles), blocks)));
        }
        best(rivals, timed).1
    }

    fn as_poplibs(&self, target: &Target) -> Choice {
        let mut best: Option<Choice> = None;
        for model in Model::all(target, self) {
            if best.is_some_and(|(best, _)| best.excess_bytes == 0 && best.cycles <= model.least_cycles()) {
                continue;
            }
            let search = Search::new(target, self, model.lowering());
            let expected = |blocks| model.cycles(blocks);
            let choice = search.at_once(expected).unwrap_or_else(|| {
                search.run(expected, |blocks| expected(blocks) + Timing::new(target, self, blocks).steering())
            });
            best = best.filter(|&(best, _)| best <= choice.0).or(Some(choice));
        }
        best.expect("there is a model")
    }
}

/// The plans of one lowering.
struct Search<'a> {
    target: &'a Target,
    problem: &'a Problem,
    lowering: Lowering,
    grains: [usize; 4],
}

impl<'a> Search<'a> {
    fn new(target: &'a Target, problem: &'a Problem, lowering: Lowering) -> Self {
        Self { target, problem, lowering, grains: lowering.grains(target, problem) }
    }

    fn cut(&self, extents: [usize; 4], parts: [usize; 4]) -> [usize; 4] {
        array::from_fn(|dim| piece(extents[dim], parts[dim], self.grains[dim]))
    }

    fn blocks(&self, parallel: [usize; 4], serial: [usize; 4]) -> Blocks {
        let window = array::from_fn(|dim| self.problem.extents[dim].div_ceil(serial[dim]));
        Blocks { window, tile: self.cut(window, parallel), lowering: self.lowering }
    }

    fn estimate(&self, blocks: Blocks, cycles: u64) -> Estimate {
        let tiles = count(blocks.window, blocks.tile).iter().product();
        Estimate { excess_bytes: self.excess_bytes(blocks), cycles, tiles }
    }

    /// Every plan of one pass that is worth trying.
    fn one_pass(&self) -> impl Iterator<Item = Blocks> {
        let window = self.problem.extents;
        self.tile_blocks().into_iter().map(move |tile| Blocks { window, tile, lowering: self.lowering })
    }

    /// The one of those that has the fewest `cycles`, if it fits. Passes could then only add to them.
    fn at_once(&self, cycles: impl Fn(Blocks) -> u64) -> Option<Choice> {
        let plans = self.one_pass().map(|blocks| (cycles(blocks), blocks));
        let (cycles, blocks) = plans.min_by_key(|&(cycles, _)| cycles)?;
        Some((self.estimate(blocks, cycles), blocks)).filter(|(estimate, _)| estimate.excess_bytes == 0)
    }

    /// The plan that fits and has the fewest `cycles`. Those are slow to find, and never below their `bound`.
    fn run(&self, bound: impl Fn(Blocks) -> u64, cycles: impl Fn(Blocks) -> u64) -> Choice {
        let extents = self.problem.extents;
        let candidates = self.tile_blocks();
        let mut rounds = Vec::new();
        // Passes cost time, so each round allows a third more than the last, until a few rounds have fitted.
        let growing = iter::successors(Some(1_usize), |&passes| Some(passes + passes.div_ceil(3)));
        for passes in growing.take_while(|&passes| passes <= MOST_PASSES) {
            let plans = candidates
                .iter()
                .map(|&tile| self.blocks(count(extents, tile), self.serial_splits(tile, passes)));
            let bounds = plans.map(|blocks| (self.estimate(blocks, bound(blocks)), blocks));
            rounds.push(best(bounds.collect(), &cycles));
            let fitting = rounds.iter().filter(|(estimate, _)| estimate.excess_bytes == 0).count();
            if fitting == SERIAL_ROUNDS_THAT_FIT {
                break;
            }
        }
        // If none fitted, the one that comes nearest may still compile, since the budget has a margin.
        rounds.into_iter().min_by_key(|&(estimate, _)| estimate).expect("there was a round")
    }

    /// Every block worth trying.
    fn tile_blocks(&self) -> Vec<[usize; 4]> {
        let Problem { extents, tiles, .. } = *self.problem;
        let [rows, columns] = self.lowering.rows_and_columns();
        let [listed, last] = if self.lowering == Lowering::Own { [rows, columns] } else { [columns, rows] };
        // Of the splits that give the same size of piece, only the one with the fewest parts is worth having.
        let [batches, splits, ks] = [BATCH, listed, K].map(|dim| {
            let most = tiles.min(extents[dim].div_ceil(self.grains[dim]));
            let sizes = (1..=most).map(|parts| piece(extents[dim], parts, self.grains[dim]));
            let mut counts: Vec<usize> = sizes.map(|size| extents[dim].div_ceil(size)).collect();
            counts.dedup();
            counts
        });
        let mut blocks = Vec::new();
        for &batch in &batches {
            for &split in splits.iter().take_while(|&split| batch * split <= tiles) {
                for &k in ks.iter().take_while(|&k| batch * split * k <= tiles) {
                    let mut parts = [batch, 1, k, 1];
                    parts[listed] = split;
                    // The last split takes the tiles that are left, or a few less if that suits the lowering.
                    parts[last] = tiles / (batch * split * k);
                    let block = self.cut(extents, parts);
                    blocks.push(block);
                    let most = extents[last].div_ceil(block[last]);
                    parts[last] = match self.lowering {
                        Lowering::Own => (most - most % 2).max(1),
                        Lowering::Poplibs { .. } => {
                            extents[last].div_ceil(block[last].next_multiple_of(self.target.workers))
                        }
                    };
                    if parts[last] < most {
                        blocks.push(self.cut(extents, parts));
                    }
                }
            }
        }
        blocks
    }

    /// Cuts a block into at most `passes`. Batches go first, since they share no operand; then the pieces of
    /// the result are kept about square, so that the least is sent again.
    fn serial_splits(&self, tile: [usize; 4], passes: usize) -> [usize; 4] {
        let batch = self.even_split(BATCH, passes.min(tile[BATCH]));
        let left = passes / batch;
        // Fewer columns than the matrix unit holds would take as long.
        let grains = |dim: usize| tile[dim].div_ceil(self.grains[dim]);
        let square = ((left * tile[M]) as f64 / tile[N] as f64).sqrt().round() as usize;
        let m = self.even_split(M, square.clamp(1, left.min(grains(M))));
        let n = self.even_split(N, (left / m).min(grains(N)));
        [batch, m, 1, n]
    }

    /// A split of `dim` into `most` windows, or a few less if that leaves none short: padding needs a copy.
    fn even_split(&self, dim: usize, most: usize) -> usize {
        let divides = |&parts: &usize| self.problem.extents[dim].is_multiple_of(parts);
        (most - most / 3..=most).rev().find(divides).unwrap_or(most)
    }

    /// The temporary bytes that a tile would need beyond its budget.
    fn excess_bytes(&self, Blocks { window, tile, .. }: Blocks) -> usize {
        let Problem { extents, dtype, partials, .. } = *self.problem;
        let target = self.target;
        let parts = count(window, tile);
        let [a_bytes, b_bytes] = [A, B].map(|dims| len(tile, dims) * dtype.size());
        let sum_bytes = len(tile, OUT) * partials.size();

        // The operands' blocks are dead by the time that the sums are gathered, so the two share memory.
        let results = home_len(tile, OUT, parts[K], target.lanes(dtype));
        let gathered = if parts[K] > 1 { results * parts[K] * partials.size() } else { 0 };
        let mut bytes = sum_bytes + gathered.max(a_bytes + b_bytes);

        let windows = count(extents, window);
        let passes: usize = windows.iter().product();
        let mut budget = self.problem.budget;
        if passes > 1 {
            bytes += self.loop_bytes(tile, parts, windows);
            budget = self.problem.budget_beside_copies.or(budget);
        }
        // With no room for copies, passes may have to be unrolled, and their code can outweigh what they save.
        let bodies = if self.problem.budget_beside_copies.is_some() { 1 } else { passes };
        let messages = (parts[M] + parts[K] + parts[N]) * target.message_code_bytes;
        bytes += bodies * (messages + STEPS_IN_A_PASS * target.step_code_bytes + VERTEX_BYTES_IN_A_PASS);

        // The vertex needs its sums, and ours its weights, in interleaved memory, which is only a part of the tile.
        let weight_bytes = if self.lowering == Lowering::Own { b_bytes } else { 0 };
        let interleaved = target.addresses().end - target.interleaved_base();
        // With no budget, no number of passes would help, and one pass gets to the compiler's account soonest.
        budget.map_or(0, |budget| {
            bytes.saturating_sub(budget).max((weight_bytes + sum_bytes).saturating_sub(interleaved))
        })
    }

    /// The bytes that being in a loop adds to a pass, for its windows.
    fn loop_bytes(&self, tile: [usize; 4], parts: [usize; 4], windows: [usize; 4]) -> usize {
        let Self { target, problem, .. } = *self;
        let mut bytes = 0;
        for dims in [A, B, OUT].into_iter().filter(|&dims| len(windows, dims) > 1) {
            let sharers = parts[sharing_axis(dims)];
            let piece = home_len(tile, dims, sharers, target.lanes(problem.dtype));
            // A piece that is neither shared nor cast is the block itself, which is counted already.
            let is_cast = dims == OUT && problem.partials != problem.type_of(OUT);
            let own = if sharers > 1 || is_cast { piece } else { 0 };
            // Small windows share out badly, and a tile that gets more of one gets more of them all.
            let uneven =
                (len(windows, dims) * piece).saturating_sub(len(problem.extents, dims) / problem.tiles);
            bytes += (own + uneven) * problem.type_of(dims).size();
        }
        bytes
    }
}

/// Finds the `cycles` of plans in order of their `bounds`, until the rest cannot win.
fn best(mut bounds: Vec<Choice>, cycles: impl Fn(Blocks) -> u64) -> Choice {
    bounds.sort_by_key(|&(bound, _)| bound);
    let mut best: Option<Choice> = None;
    for (bound, blocks) in bounds {
        if best.is_some_and(|(best, _)| best <= bound) {
            break;
        }
        let estimate = Estimate { cycles: cycles(blocks), ..bound };
        best = best.filter(|&(best, _)| best <= estimate).or(Some((estimate, blocks)));
    }
    best.expect("one tile can take the whole product")
}
