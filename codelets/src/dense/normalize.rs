//! Codelets that normalise whole rows, in float whatever the element type.

use ipusim_core::{DType, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker};

use super::{
    ReduceOp, math,
    number::{Number, narrowing, vectorized, widened},
    reduce::fold,
    sweep,
};

/// Slots in which a worker loads the vertex's state and finds its share. An estimate.
const SETUP_SLOTS: u64 = 30;
/// Slots around each pass over a row, for its statistic. An estimate.
const PASS_SLOTS: u64 = 8;
/// Slots in which workers that share a row meet, and read each other's statistics. An estimate.
const MEETING_SLOTS: u64 = 16;

/// The cost of `passes` over each row. Workers take whole rows, or share each if that is quicker.
pub(crate) fn cost(target: &Target, dtype: DType, passes: &[Work], rows: usize, width: usize) -> Cost {
    let row = |len: usize, slots: u64| {
        passes.iter().fold(Cost::default(), |sum, pass| sum + pass.setup(slots).cost(target, dtype, len))
    };
    let apart = row(width, PASS_SLOTS) * rows.div_ceil(target.workers);
    let shared = row(width.div_ceil(target.workers), PASS_SLOTS + MEETING_SLOTS) * rows;
    Cost::slots(SETUP_SLOTS) + if shared.cycles(target) < apart.cycles(target) { shared } else { apart }
}

fn count_rows(len: usize, out_len: usize, width: usize) -> Result<usize> {
    sweep::check_len("input", len, out_len)?;
    ensure!(width > 0 && len.is_multiple_of(width), ShapeMismatch, "{len} elements are not rows of {width}");
    Ok(len / width)
}

/// Turns each row into its softmax.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct Softmax<'tile, T: Number<Wide = f32> = f32> {
    /// The rows.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// Elements in a row.
    width: u32,
}

impl<T: Number<Wide = f32>> Compute for Softmax<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        const PASSES: [Work; 3] = [
            Work::new().loads(1).vector_ops(1),
            Work::new().loads(1).vector_ops(2).exps(1).stores(1),
            Work::new().loads(1).vector_ops(1).stores(1),
        ];
        let width = self.width as usize;
        let rows = count_rows(self.input.len(), self.out.len(), width)?;
        if worker.needs_values() {
            narrowing(&mut self.out, |out| softmax(&widened(&self.input), out, width));
        }
        worker.time(|target| cost(target, T::DTYPE, &PASSES, rows, width))
    }
}

fn softmax(input: &[f32], out: &mut [f32], width: usize) {
    vectorized(
        #[inline(always)]
        || {
            for (row, out) in input.chunks_exact(width).zip(out.chunks_exact_mut(width)) {
                let greatest = fold(ReduceOp::Max, row, |x| x);
                for (share, x) in out.iter_mut().zip(row) {
                    *share = math::exp(x - greatest);
                }
                let scale = 1.0 / fold(ReduceOp::Add, out, |x| x);
                for share in out {
                    *share *= scale;
                }
            }
        },
    );
}

/// Gives each row a mean of zero and a variance of one, then scales and shifts each column.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct LayerNorm<'tile, T: Number<Wide = f32> = f32> {
    /// The rows.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// A factor for each column.
    #[codelet(align = 8)]
    scale: Input<'tile, [T]>,
    /// A term for each column.
    #[codelet(align = 8)]
    bias: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// What is added to the variance.
    epsilon: f32,
}

/// The mean, the variance, and the results.
pub(crate) const LAYER_NORM_PASSES: [Work; 3] = [
    Work::new().loads(1).vector_ops(1),
    Work::new().loads(1).vector_ops(2),
    Work::new().loads(3).vector_ops(4).stores(1),
];

impl LayerNorm<'_> {
    /// The cost for so many `rows` of `width` elements.
    pub fn cost(target: &Target, dtype: DType, rows: usize, width: usize) -> Cost {
        cost(target, dtype, &LAYER_NORM_PASSES, rows, width)
    }
}

impl<T: Number<Wide = f32>> Compute for LayerNorm<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let width = self.scale.len();
        ensure!(self.bias.len() == width, ShapeMismatch, "`scale` and `bias` differ in length");
        let rows = count_rows(self.input.len(), self.out.len(), width)?;
        let cost = LayerNorm::cost(worker.target(), T::DTYPE, rows, width);
        if !worker.needs_values() {
            return Ok(cost);
        }
        let input = widened(&self.input);
        let scale = widened(&self.scale);
        let bias = widened(&self.bias);
        narrowing(&mut self.out, |out| {
            for (row, out) in input.chunks_exact(width).zip(out.chunks_exact_mut(width)) {
                let [mean, squares] = moments(row);
                rescale(row, mean, squares / width as f32 + self.epsilon, &scale, &bias, out);
            }
        });
        Ok(cost)
    }
}

/// The mean, and the sum of squared differences from it.
pub(crate) fn moments(row: &[f32]) -> [f32; 2] {
    let mean = fold(ReduceOp::Add, row, |x| x) / row.len() as f32;
    [mean, fold(ReduceOp::Add, row, |x| (x - mean) * (x - mean))]
}

pub(super) fn rescale(row: &[f32], mean: f32, variance: f32, scale: &[f32], bias: &[f32], out: &mut [f32]) {
    let factor = 1.0 / variance.sqrt();
    for ((out, x), (scale, bias)) in out.iter_mut().zip(row).zip(scale.iter().zip(bias)) {
        *out = (x - mean) * factor * scale + bias;
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn softmax_survives_huge_and_masked_scores() {
        let bench = Bench::of::<Softmax>().connect("input", [1e4, 1e4, f32::MIN, 0.0, 3_f32.ln(), -1e9]);
        let run = bench.output::<f32>("out", 6).set("width", 3).run().unwrap();
        run.assert_close("out", [0.5, 0.5, 0.0, 0.25, 0.75, 0.0]);
    }

    #[test]
    fn layer_norm_survives_a_large_mean() {
        let bench = Bench::of::<LayerNorm>().connect("input", [1e6_f32, 1e6 + 4.0]).output::<f32>("out", 2);
        let bench = bench.connect("scale", [2.0_f32, 3.0]).connect("bias", [0.5_f32, 0.0]).set("epsilon", 0);
        bench.run().unwrap().assert_close("out", [-1.5, 3.0]);
    }
}
