//! What PopLibs' planner expects a plan to take, which decides the plan that it picks.
//!
//! These are the terms and the figures of its model for a product (`lib/poplin/ConvModel.cpp` and
//! `PerformanceEstimation.hpp`). They only choose: the cycles of a run are the engine's. The model leaves out barriers
//! and latency, so it spreads even a small product widely.

use ipusim_codelets::dense::{DotProducts, MatMulMethod, MatrixUnit, Reduce, ReduceOp};
use ipusim_core::{DType, Target};

use super::{
    lowering::Lowering,
    plan::{A, B, BATCH, Blocks, K, OUT, count, len},
    problem::Problem,
};

/// The cycles that it allows for rearranging four elements on a tile.
const REARRANGING_CYCLES: usize = 5;
/// The matrix unit can run on as few columns as this, so a multiple of it needs no padding.
const FEWEST_COLUMNS: usize = 8;

/// PopLibs' model of one product, for one of its lowerings.
pub(super) struct Model<'a> {
    target: &'a Target,
    problem: &'a Problem,
    method: MatMulMethod,
    swapped: bool,
    unit: MatrixUnit<'a>,
    /// The columns of the weights that a pass takes.
    columns: usize,
}

impl<'a> Model<'a> {
    /// One for each lowering, in the order that settles a tie.
    pub fn all(target: &'a Target, problem: &'a Problem) -> impl Iterator<Item = Self> {
        let unit = MatrixUnit::new(target, problem.dtype, problem.partials).with_narrow_loads();
        let dots = DotProducts::new(target, problem.dtype, problem.partials);
        [true, false].into_iter().flat_map(move |swapped| {
            [(MatMulMethod::Amp, unit.columns), (MatMulMethod::Hmac, dots.columns)]
                .map(|(method, columns)| Self { target, problem, method, swapped, unit, columns })
        })
    }

    pub fn lowering(&self) -> Lowering {
        Lowering::Poplibs { method: self.method, swapped: self.swapped }
    }

    /// A bound on [`Self::cycles`] for any plan.
    pub fn least_cycles(&self) -> u64 {
        let Problem { extents, dtype, tiles, .. } = *self.problem;
        let macs_in_a_cycle = match self.method {
            MatMulMethod::Amp => self.unit.depth * self.columns / self.row_slots(),
            MatMulMethod::Hmac => self.target.lanes(dtype) * self.columns,
        };
        let macs = extents.iter().fold(1, |macs: usize, &extent| macs.saturating_mul(extent));
        (macs / macs_in_a_cycle.max(1) / tiles + self.rearranging(extents[K], tiles)) as u64
    }

    pub fn cycles(&self, blocks: Blocks) -> u64 {
        let tiles = count(blocks.window, blocks.tile).iter().product();
        let passes: usize = count(self.problem.extents, blocks.window).iter().product();
        (self.pass(blocks) * passes + self.rearranging(blocks.tile[K], tiles)) as u64
    }

    /// The exchanges and the vertices of a pass.
    fn pass(&self, Blocks { window, tile, .. }: Blocks) -> usize {
        let Self { target, problem, .. } = *self;
        let parts = count(window, tile);
        let [along_rows, along_columns] = self.lowering().rows_and_columns();
        let batch = tile[BATCH];
        let rows = tile[along_rows];
        let passes = tile[along_columns].div_ceil(self.columns);
        let columns = passes * self.columns;
        let (k, multiplying) = match self.method {
            MatMulMethod::Amp => {
                let steps = tile[K].div_ceil(self.unit.depth);
                (steps * self.unit.depth, self.on_the_matrix_unit(batch, rows, steps, passes))
            }
            MatMulMethod::Hmac => (tile[K], self.as_dot_products(batch, rows, tile[K], passes)),
        };

        let sending = |elements: usize, dtype: DType| {
            (elements * dtype.size()).div_ceil(target.exchange_bytes_per_cycle)
        };
        let fetching =
            |elements: usize, sharers: usize| sending(elements - elements / sharers, problem.dtype);
        let in_pairs = target.paired_exchange && parts[along_columns].is_multiple_of(2);
        let streamed = fetching(batch * rows * k, parts[along_columns]) / if in_pairs { 2 } else { 1 };
        let weights = fetching(batch * k * columns, parts[along_rows]);

        // It counts the sums as sent once even if `k` is not split.
        let mut sums = batch * rows * columns;
        let mut adding = if parts[K] == 1 { sending(sums, problem.partials) } else { 0 };
        for stage in self.lowering().stages(parts[K]) {
            let terms = stage.terms.div_ceil(stage.sums);
            adding += sending(sums, problem.partials);
            sums = sums.div_ceil(terms);
            adding += Reduce::cost(target, ReduceOp::Add, problem.partials, [1, terms, sums]).cycles(target)
                as usize;
        }
        streamed + weights + multiplying + adding
    }

    /// It takes operands and results to be laid out for a swapped plan with no padding, and charges any other for
    /// rearranging them. That is why a thin `b` does not become the weights, though it would be quicker. The charge is
    /// never paid by operands that were made for the plan.
    fn rearranging(&self, block_k: usize, tiles: usize) -> usize {
        let Problem { extents, dtype, .. } = *self.problem;
        let depth = if self.method == MatMulMethod::Amp { self.unit.depth } else { block_k };
        let pads_k = !extents[K].is_multiple_of(depth);
        let columns = extents[self.lowering().rows_and_columns()[1]];
        let pads_columns = !columns.is_multiple_of(self.columns.min(FEWEST_COLUMNS));
        let moved = [(A, pads_k || pads_columns), (B, pads_k), (OUT, pads_columns)];
        let elements: usize = moved
            .into_iter()
            .filter(|&(_, is_padded)| is_padded || !self.swapped)
            .map(|(dims, _)| len(extents, dims) / tiles)
            .sum();
        elements * REARRANGING_CYCLES / 4 + elements * dtype.size() / self.target.exchange_bytes_per_cycle
    }

    fn row_slots(&self) -> usize {
        if self.problem.dtype == DType::Float32 { 8 } else { 4 }
    }

    fn on_the_matrix_unit(&self, batch: usize, rows: usize, steps: usize, passes: usize) -> usize {
        let Self { target, problem, .. } = *self;
        let sum_vectors = self.columns.div_ceil(target.lanes(problem.partials));
        // A worker's slots for one, two and three rows, and whether it clears the sums before their first pass.
        let (short_passes, clears) = match problem.dtype {
            DType::Float16 if sum_vectors >= 4 => ([26, 35, 31], false),
            DType::Float16 => ([39, 40, 41], true),
            _ => ([47, 46, 46], true),
        };
        let pass = |is_first: bool| {
            let worker = |rows: usize| {
                let Some(short) = rows.min(3).checked_sub(1) else { return 0 };
                let slots = short_passes[short] + rows.saturating_sub(3) * self.row_slots();
                target.workers
                    * match (is_first, clears) {
                        (true, true) => slots + 2 + sum_vectors * rows,
                        (true, false) => slots - 1,
                        (false, _) => slots,
                    }
            };
            let [fewer, more] = [rows / target.workers, rows.div_ceil(target.workers)].map(worker);
            25 + self.unit.load_cycles() as usize + fewer.max(more).max(fewer.min(more) + 14)
        };
        let step = if clears { 16 } else { 33 };
        (if clears { 50 } else { 74 })
            + batch * (8 + steps * step + passes * (pass(true) + (steps - 1) * pass(false)))
    }

    /// It expects a pair of half sums to take as long as one, which is half of what the kernel takes.
    fn as_dot_products(&self, batch: usize, rows: usize, k: usize, passes: usize) -> usize {
        let Self { target, problem, .. } = *self;
        // Cycles for the vertex; slots for a pass and for a row; and whether the sums are cleared.
        let (entry, pass, row, clears) = match (problem.dtype, problem.partials) {
            (DType::Float16, DType::Float16) => (161, 45, 17, true),
            (DType::Float16, _) => (199, 31, 8, false),
            _ => (112, 51, 14, true),
        };
        let lanes = target.lanes(problem.dtype);
        let terms = if k.is_multiple_of(lanes) { k / lanes } else { 4 * k / lanes };
        let clearing = if clears { 5 + (rows * self.columns).div_ceil(2 * target.workers) } else { 0 };
        let slots = pass + clearing + rows.div_ceil(target.workers) * (row + terms);
        entry + batch * (38 + passes * (10 + target.workers * slots))
    }
}
