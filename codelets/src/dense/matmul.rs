use ipusim_core::{DType, Result, Target, ensure, f16};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    gemm::Product,
    number::{BLOCK, Number, narrowing, widened},
};

/// Vectors of a row of `a` that the matrix unit takes for one row of results, one in each slot.
const VECTORS_PER_ROW: usize = 4;
/// Vectors of weights that the supervisor loads in a cycle, from interleaved memory.
const WEIGHT_VECTORS_PER_CYCLE: usize = 2;
/// Cycles in which the supervisor reads the state and the workers find their rows. Fitted, so that one pass
/// takes as long as in PopLibs' `ConvPartial1x1` on a Bow tile.
const SETUP_CYCLES: u64 = 121;
/// Cycles in which the supervisor steps its pointers and restarts the workers for a pass. An estimate.
const PASS_CYCLES: u64 = 16;
/// Slots in which a worker enters a pass, and fills and drains the unit's pipeline. Fitted to whole products
/// with four rows, which are nearly all passes.
const PASS_SLOTS: u64 = 20;

/// A tile's accumulating matrix product (AMP) unit, for one choice of types.
///
/// The unit holds a small block of `b` as weights, while the workers stream every row of `a` past it: that is
/// one *pass*. A pass costs the same however little of the block is used.
#[derive(Clone, Copy, Debug)]
pub struct MatrixUnit<'target> {
    target: &'target Target,
    /// Rows of `b` that it holds.
    pub depth: usize,
    /// Columns of `b` that it holds.
    pub columns: usize,
    row_slots: usize,
}

impl<'target> MatrixUnit<'target> {
    /// The unit for operands of `dtype` and sums of type `partials`.
    pub fn new(target: &'target Target, dtype: DType, partials: DType) -> Self {
        let macs = match (dtype, partials) {
            (DType::Float16, DType::Float16) => target.amp_half_macs,
            (DType::Float16, _) => target.amp_mixed_macs,
            _ => target.amp_float_macs,
        };
        let lanes = target.lanes(dtype);
        let (depth, columns) = (VECTORS_PER_ROW * lanes, (macs / lanes).max(1));
        Self { target, depth, columns, row_slots: (depth * columns).div_ceil(macs) }
    }

    /// The cost of `batch` products of `[m, k]` and `[k, n]`.
    pub fn cost(&self, [batch, m, k, n]: [usize; 4]) -> Cost {
        let weights = (VECTORS_PER_ROW * self.columns).div_ceil(WEIGHT_VECTORS_PER_CYCLE);
        let stream = m.div_ceil(self.target.workers) * self.row_slots;
        let pass = Cost::supervisor(PASS_CYCLES + weights as u64) + Cost::slots(PASS_SLOTS + stream as u64);
        Cost::supervisor(SETUP_CYCLES) + pass * (batch * k.div_ceil(self.depth) * n.div_ceil(self.columns))
    }
}

/// Multiplies a batch of row-major matrices on the matrix unit.
///
/// Sums are floats inside the unit. Half partials are rounded each time they leave it, after every pass.
#[derive(Codelet)]
#[codelet(supervisor, types((f32, f32), (f16, f32), (f16, f16)))]
pub struct MatMul<'tile, T: Number<Wide = f32> = f32, Partial: Number<Wide = f32> = f32> {
    /// The left matrices, `[batch, m, k]`.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The right matrices, `[batch, k, n]`, which are the unit's weights.
    #[codelet(align = 8)]
    b: Input<'tile, [T]>,
    /// The products, `[batch, m, n]`.
    #[codelet(align = 8)]
    out: Output<'tile, [Partial]>,
    /// Columns of `a`.
    k: u32,
    /// Columns of `b`.
    n: u32,
}

impl<T: Number<Wide = f32>, Partial: Number<Wide = f32>> Compute for MatMul<'_, T, Partial> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let (k, n) = (self.k as usize, self.n as usize);
        let (a, b) = (&*self.a, &*self.b);
        ensure!(
            k * n > 0 && !b.is_empty() && b.len().is_multiple_of(k * n),
            ShapeMismatch,
            "`b` has {} elements, which are not matrices of {k} by {n}",
            b.len()
        );
        let batch = b.len() / (k * n);
        let m = a.len() / (batch * k);
        ensure!(
            m > 0 && a.len() == batch * m * k && self.out.len() == batch * m * n,
            ShapeMismatch,
            "`a` and `out` have {} and {} elements, which do not suit a `b` of {:?}",
            a.len(),
            self.out.len(),
            [batch, k, n]
        );
        let unit = MatrixUnit::new(worker.target(), T::DTYPE, Partial::DTYPE);
        let rounding_depth = (Partial::DTYPE == DType::Float16).then_some(unit.depth);
        narrowing(&mut self.out, |out| multiply(&widened(a), &widened(b), out, [m, k, n], rounding_depth));
        Ok(unit.cost([batch, m, k, n]))
    }
}

/// With a `rounding_depth`, the sums are rounded to half after each run of so many terms.
fn multiply(a: &[f32], b: &[f32], out: &mut [f32], [m, k, n]: [usize; 3], rounding_depth: Option<usize>) {
    let step = rounding_depth.unwrap_or(k);
    for ((a, b), out) in a.chunks_exact(m * k).zip(b.chunks_exact(k * n)).zip(out.chunks_exact_mut(m * n)) {
        for first in (0..k).step_by(step) {
            if first > 0 {
                round_to_half(out);
            }
            let terms = first..k.min(first + step);
            Product { a, b, out, depth: k, columns: n, terms, accumulate: first > 0 }.run();
        }
    }
}

fn round_to_half(sums: &mut [f32]) {
    let mut halves = [f16::ZERO; BLOCK];
    for sums in sums.chunks_mut(BLOCK) {
        let halves = &mut halves[..sums.len()];
        f16::from_floats(sums, halves);
        f16::widen(halves, sums);
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn multiplies_each_matrix_of_a_batch() {
        let bench = Bench::of::<MatMul>().connect("a", [1.0_f32, 2.0, 3.0, 4.0]).output::<f32>("out", 4);
        let bench = bench.connect("b", [1.0_f32, 0.0, 1.0, 1.0, 2.0, 0.0, 0.0, -1.0]).set("k", 2).set("n", 2);
        bench.run().unwrap().assert_close("out", [3, 2, 6, -4]);
    }

    #[test]
    fn half_partials_are_rounded_after_each_pass() {
        // 2048 + 1 is a tie in half, so the ones of later passes are lost.
        let a = Vec::from_iter(
            (0..48).map(|at| f16::from_f32([2048.0, 1.0, 1.0][at / 16] * f32::from(at % 16 == 0))),
        );
        let bench =
            Bench::of::<MatMul>().connect("a", a).connect("b", [f16::ONE; 48]).set("k", 48).set("n", 1);
        bench.clone().output::<f16>("out", 1).run().unwrap().assert_within("out", [2048], 0.0);
        bench.output::<f32>("out", 1).run().unwrap().assert_within("out", [2050], 0.0);
    }
}
