//! The steps of batch and group normalisation: the statistics of rows, and rows that are normalised by given ones.

use ipusim_core::{DType, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker};

use crate::dense::{
    normalize::{LAYER_NORM_PASSES, cost, moments},
    number::{Number, narrowing, widened},
    sweep::check_len,
};

/// The width of `len` elements in so many `rows`.
fn width(len: usize, rows: usize) -> Result<usize> {
    ensure!(len > 0 && len.is_multiple_of(rows), ShapeMismatch, "{len} elements are not {rows} rows");
    Ok(len / rows)
}

/// Finds the mean and the variance of each row, in two passes.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct RowMoments<'tile, T: Number<Wide = f32> = f32> {
    /// The rows.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// The mean of each.
    mean: Output<'tile, [f32]>,
    /// The mean of its squared differences from that.
    variance: Output<'tile, [f32]>,
}

impl RowMoments<'_> {
    /// The cost for so many `rows` of `width` elements.
    pub fn cost(target: &Target, dtype: DType, rows: usize, width: usize) -> Cost {
        cost(target, dtype, &LAYER_NORM_PASSES[..2], rows, width)
    }
}

impl<T: Number<Wide = f32>> Compute for RowMoments<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let rows = self.mean.len();
        let width = width(self.input.len(), rows)?;
        check_len("variance", self.variance.len(), rows)?;
        if worker.needs_values() {
            for (row, elements) in widened(&self.input).chunks_exact(width).enumerate() {
                let [mean, squares] = moments(elements);
                self.mean[row] = mean;
                self.variance[row] = squares / width as f32;
            }
        }
        Ok(RowMoments::cost(worker.target(), T::DTYPE, rows, width))
    }
}

/// Joins the means and the variances of each row's pieces into those of the row.
#[derive(Codelet)]
#[codelet(supervisor, timed_by())]
pub struct JoinMoments<'tile> {
    /// For each row, the means of its pieces.
    means: Input<'tile, [f32]>,
    /// Their variances.
    variances: Input<'tile, [f32]>,
    /// The mean of each row.
    mean: Output<'tile, [f32]>,
    /// Its variance.
    variance: Output<'tile, [f32]>,
    /// The length of the last piece, in proportion to each of the others.
    last_share: f32,
}

impl JoinMoments<'_> {
    /// The cost for so many `rows` of so many `pieces`.
    pub fn cost(target: &Target, rows: usize, pieces: usize) -> Cost {
        const PASSES: [Work; 2] = [Work::new().loads(1).vector_ops(1), Work::new().loads(2).vector_ops(3)];
        cost(target, DType::Float32, &PASSES, rows, pieces)
    }
}

impl Compute for JoinMoments<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let rows = self.mean.len();
        let pieces = width(self.means.len(), rows)?;
        check_len("variances", self.variances.len(), self.means.len())?;
        check_len("variance", self.variance.len(), rows)?;
        if worker.needs_values() {
            let last_share = self.last_share;
            let average = |term: &dyn Fn(usize) -> f32| {
                let sum = (0..pieces - 1).map(term).sum::<f32>() + last_share * term(pieces - 1);
                sum / ((pieces - 1) as f32 + last_share)
            };
            let parts = self.means.chunks_exact(pieces).zip(self.variances.chunks_exact(pieces));
            for (row, (means, variances)) in parts.enumerate() {
                // Differences from the first are small, so a large mean loses nothing in their sum.
                let mean = means[0] + average(&|piece| means[piece] - means[0]);
                self.mean[row] = mean;
                self.variance[row] =
                    average(&|piece| variances[piece] + (means[piece] - mean) * (means[piece] - mean));
            }
        }
        Ok(JoinMoments::cost(worker.target(), rows, pieces))
    }
}

/// `(input - mean) / sqrt(variance + epsilon) * scale + bias` in float, with one of each of those for each row.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct NormalizeRows<'tile, T: Number<Wide = f32> = f32> {
    /// The rows.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// A mean for each.
    mean: Input<'tile, [f32]>,
    /// A variance for each.
    variance: Input<'tile, [f32]>,
    /// A factor for each.
    scale: Input<'tile, [T]>,
    /// A term for each.
    bias: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// What is added to the variance.
    epsilon: f32,
}

impl NormalizeRows<'_> {
    /// The cost for so many `rows` of `width` elements.
    pub fn cost(target: &Target, dtype: DType, rows: usize, width: usize) -> Cost {
        const FACTOR: Work = Work::new().loads(4).vector_ops(1).sqrts(1).divides(1).scalar();
        const PASS: Work = Work::new().loads(1).vector_ops(3).stores(1);
        FACTOR.cost(target, DType::Float32, rows.div_ceil(target.workers))
            + cost(target, dtype, &[PASS], rows, width)
    }
}

impl<T: Number<Wide = f32>> Compute for NormalizeRows<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let rows = self.mean.len();
        let width = width(self.out.len(), rows)?;
        check_len("input", self.input.len(), self.out.len())?;
        let alike = [self.variance.len(), self.scale.len(), self.bias.len()] == [rows; 3];
        ensure!(alike, ShapeMismatch, "`mean`, `variance`, `scale` and `bias` differ in length");
        if worker.needs_values() {
            let input = widened(&self.input);
            let scale = widened(&self.scale);
            let bias = widened(&self.bias);
            narrowing(&mut self.out, |out: &mut [f32]| {
                for (row, (elements, results)) in
                    input.chunks_exact(width).zip(out.chunks_exact_mut(width)).enumerate()
                {
                    let factor = scale[row] / (self.variance[row] + self.epsilon).sqrt();
                    for (result, element) in results.iter_mut().zip(elements) {
                        *result = (element - self.mean[row]) * factor + bias[row];
                    }
                }
            });
        }
        Ok(NormalizeRows::cost(worker.target(), T::DTYPE, rows, width))
    }
}
