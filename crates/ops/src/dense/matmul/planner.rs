//! Searches for the quickest plan that fits.
//!
//! The estimate takes `a` to be activations, which have to reach their tiles, and `b` to be weights, which
//! are laid out for the product and move only if several tiles need them.

use std::{array, cell::RefCell, iter};

use ipusim_codelets::dense::{MatrixUnit, Reduce, ReduceOp};
use ipusim_core::{DType, Target};
use rustc_hash::FxHashMap;

use super::plan::{BATCH, K, M, MatMulPlan, N};
use crate::dense::estimate::{piece, superstep};

/// The most passes of any plan. Each is a few steps of the program.
pub(super) const MOST_PASSES: usize = 1024;
/// The fewest passes that fit may leave a poor choice of blocks, so the search goes on this much longer.
const SERIAL_ROUNDS_THAT_FIT: usize = 3;
/// Two compute sets and the exchanges around them.
const STEPS_IN_A_PASS: usize = 5;
/// About the state of a product's vertex and of a sum's.
const VERTEX_BYTES_IN_A_PASS: usize = 64;

/// All that a plan depends on, beside the target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Problem {
    /// No extent is zero.
    pub extents: [usize; 4],
    pub dtype: DType,
    pub partials: DType,
    pub tiles: usize,
    /// Temporary bytes that a tile may use.
    pub budget: usize,
}

/// The sizes that a plan comes to.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    /// The extents of a tile's block.
    pub tile: [usize; 4],
    /// The extents of the part of it that one pass takes.
    pub pass: [usize; 4],
}

thread_local! {
    /// Layers of a model repeat a few shapes.
    static PLANS: RefCell<(Target, FxHashMap<Problem, MatMulPlan>)> = RefCell::default();
}

impl Problem {
    pub fn plan(&self, target: &Target) -> MatMulPlan {
        PLANS.with_borrow_mut(|(planned_for, plans)| {
            if planned_for != target {
                (*planned_for, *plans) = (target.clone(), FxHashMap::default());
            }
            plans.entry(*self).or_insert_with(|| Planner::new(target, self).search()).clone()
        })
    }

    pub fn blocks(&self, target: &Target, plan: &MatMulPlan) -> Blocks {
        let planner = Planner::new(target, self);
        planner.in_passes(planner.cut(self.extents, plan.parallel), plan.serial)
    }
}

struct Planner<'a> {
    target: &'a Target,
    problem: &'a Problem,
    unit: MatrixUnit<'a>,
    grains: [usize; 4],
}

/// Plans compare by these, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Estimate {
    excess_bytes: usize,
    cycles: u64,
    tiles: usize,
}

impl<'a> Planner<'a> {
    fn new(target: &'a Target, problem: &'a Problem) -> Self {
        let unit = MatrixUnit::new(target, problem.dtype, problem.partials);
        Self { target, problem, unit, grains: [1, 1, unit.depth, unit.columns] }
    }

    fn cut(&self, extents: [usize; 4], parts: [usize; 4]) -> [usize; 4] {
        array::from_fn(|dim| piece(extents[dim], parts[dim], self.grains[dim]))
    }

    fn in_passes(&self, tile: [usize; 4], serial: [usize; 4]) -> Blocks {
        Blocks { tile, pass: self.cut(tile, serial) }
    }

    fn search(&self) -> MatMulPlan {
        let _span = tracing::debug_span!("plan matmul").entered();
        let candidates = self.tile_blocks();
        let (mut fitting_rounds, mut rounds) = (0, Vec::new());
        let growing = iter::successors(Some(1_usize), |&passes| Some(passes + passes.div_ceil(3)));
        for passes in growing.take_while(|&passes| passes <= MOST_PASSES) {
            let plans = candidates.iter().map(|&tile| self.in_passes(tile, self.serial_splits(tile, passes)));
            let best =
                plans.map(|blocks| (self.estimate(blocks), blocks)).min_by_key(|&(estimate, _)| estimate);
            let (estimate, blocks) = best.expect("one tile can take the whole product");
            rounds.push((estimate, blocks));
            fitting_rounds += usize::from(estimate.excess_bytes == 0);
            if fitting_rounds == SERIAL_ROUNDS_THAT_FIT {
                break;
            }
        }
        let (_, blocks) =
            rounds.into_iter().min_by_key(|&(estimate, _)| estimate).expect("there was a round");
        MatMulPlan {
            parallel: count(self.problem.extents, blocks.tile),
            serial: count(blocks.tile, blocks.pass),
        }
    }

    /// Every block worth trying. Splitting `n` takes the tiles left, or one fewer to keep tiles in pairs.
    fn tile_blocks(&self) -> Vec<[usize; 4]> {
        let Problem { extents, tiles, .. } = *self.problem;
        let [batches, ms, ks] = [BATCH, M, K].map(|dim| {
            let sizes =
                (1..=tiles.min(extents[dim])).map(|parts| piece(extents[dim], parts, self.grains[dim]));
            let mut counts: Vec<usize> = sizes.map(|size| extents[dim].div_ceil(size)).collect();
            counts.dedup();
            counts
        });
        let mut blocks = Vec::new();
        for &batch in &batches {
            for &m in ms.iter().take_while(|&m| batch * m <= tiles) {
                for &k in ks.iter().take_while(|&k| batch * m * k <= tiles) {
                    let block = self.cut(extents, [batch, m, k, tiles / (batch * m * k)]);
                    blocks.push(block);
                    let n = extents[N].div_ceil(block[N]);
                    if n > 1 && n % 2 == 1 {
                        blocks.push(self.cut(extents, [batch, m, k, n - 1]));
                    }
                }
            }
        }
        blocks
    }

    /// Cuts a block into at most `passes`. Batches go first, since they share no operand; then the pieces of
    /// the result are kept about square, so that the least is sent again.
    fn serial_splits(&self, tile: [usize; 4], passes: usize) -> [usize; 4] {
        let batch = passes.min(tile[BATCH]);
        let left = passes / batch;
        let m = ((left * tile[M]) as f64 / tile[N] as f64).sqrt().round().clamp(1.0, left as f64) as usize;
        [batch, m, 1, left / m]
    }

    fn estimate(&self, Blocks { tile, pass }: Blocks) -> Estimate {
        let Problem { extents, dtype, partials, budget, .. } = *self.problem;
        let (parts, [batch, m, k, n]) = (count(extents, tile), pass);
        let (a_bytes, b_bytes) = (batch * m * k * dtype.size(), batch * k * n * dtype.size());
        // Neighbours along `n` get the same block of `a`, and a pair of tiles can pool its receive width.
        let paired = self.target.paired_exchange && parts[N].is_multiple_of(2);
        let width_factor = if paired { 2 } else { 1 };
        let received = a_bytes / width_factor + b_bytes - b_bytes / parts[M];
        let mut cycles = superstep(self.target, received, self.unit.cost(pass));

        let sum_bytes = batch * m * n * partials.size();
        let mut bytes = a_bytes + b_bytes + sum_bytes;
        if parts[K] > 1 {
            let (dim, size) = share([batch, m, n], parts[K], self.target.lanes(dtype));
            let results = batch * m * n / [batch, m, n][dim] * size;
            let gathered = results * parts[K] * partials.size();
            let vertex = Reduce::cost(self.target, ReduceOp::Add, partials, [1, parts[K], results]);
            cycles += superstep(self.target, gathered, vertex);
            bytes = bytes.max(sum_bytes + gathered);
        }
        let passes: usize = count(tile, pass).iter().product();
        // Passes are unrolled, so past some number their own code outweighs the buffers that they save.
        let senders = parts[M] + parts[K] + parts[N];
        let steps = STEPS_IN_A_PASS * self.target.step_code_bytes;
        bytes += passes * (senders * self.target.message_code_bytes + steps + VERTEX_BYTES_IN_A_PASS);
        Estimate {
            excess_bytes: bytes.saturating_sub(budget),
            cycles: cycles * passes as u64,
            tiles: parts.iter().product(),
        }
    }
}

/// The number of pieces along each dimension.
pub(super) fn count(extents: [usize; 4], sizes: [usize; 4]) -> [usize; 4] {
    array::from_fn(|dim| extents[dim].div_ceil(sizes[dim]))
}

/// How `tiles` share out a block that they all work on: the dimension to cut, and the size of a piece. It is
/// the outermost cut that is nearly as even as any, since that keeps runs long. Rows are cut in whole vectors.
pub(super) fn share(block: [usize; 3], tiles: usize, lanes: usize) -> (usize, usize) {
    let cuts = [(0, 1), (1, 1), (2, lanes)].map(|(dim, grain)| (dim, piece(block[dim], tiles, grain)));
    let len = |&(dim, size): &(usize, usize)| block.iter().product::<usize>() / block[dim] * size;
    let least = cuts.iter().map(len).fold(usize::MAX, usize::min);
    cuts.into_iter().find(|cut| len(cut) <= least + least / 3).expect("one cut gives the least")
}
