//! Layer normalisation of a row that several tiles share, in two steps with an exchange between them.

use ipusim_core::{DType, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker};

use super::{
    normalize::{LAYER_NORM_PASSES, cost, moments, rescale},
    number::{Number, narrowing, widened},
    sweep,
};

/// Finds the mean of a piece of a row, and the sum of squared differences from it.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct Moments<'tile, T: Number<Wide = f32> = f32> {
    /// The piece.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// The mean, then the sum.
    #[codelet(align = 8)]
    out: Output<'tile, [f32]>,
}

impl Moments<'_> {
    /// The cost for a piece of `len` elements.
    pub fn cost(target: &Target, dtype: DType, len: usize) -> Cost {
        cost(target, dtype, &LAYER_NORM_PASSES[..2], 1, len)
    }
}

impl<T: Number<Wide = f32>> Compute for Moments<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("out", self.out.len(), 2)?;
        if worker.needs_values() {
            self.out.copy_from_slice(&moments(&widened(&self.input)));
        }
        worker.time(|target| Moments::cost(target, T::DTYPE, self.input.len()))
    }
}

/// Normalises one piece of a row, from the [`Moments`] of all its pieces.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct LayerNormPiece<'tile, T: Number<Wide = f32> = f32> {
    /// The piece.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// A mean and a sum of squares for each piece of the row.
    #[codelet(align = 8)]
    moments: Input<'tile, [f32]>,
    /// A factor for each column of the piece.
    #[codelet(align = 8)]
    scale: Input<'tile, [T]>,
    /// A term for each column of the piece.
    #[codelet(align = 8)]
    bias: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// Elements in the row.
    width: u32,
    /// Elements in each piece but the last.
    piece: u32,
    /// What is added to the variance.
    epsilon: f32,
}

impl LayerNormPiece<'_> {
    /// The cost for a piece of `len` elements, which is one of so many `pieces`.
    pub fn cost(target: &Target, dtype: DType, len: usize, pieces: usize) -> Cost {
        // Each worker joins the moments for itself: the means, and then the squares about theirs.
        const JOIN: Work = Work::new().loads(2).vector_ops(4);
        JOIN.cost(target, DType::Float32, pieces) + cost(target, dtype, &LAYER_NORM_PASSES[2..], 1, len)
    }
}

impl<T: Number<Wide = f32>> Compute for LayerNormPiece<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let width = self.width as usize;
        let piece = self.piece as usize;
        let len = self.out.len();
        ensure!(piece > 0, InvalidArgument, "`piece` is 0, but must be 1 or more");
        let pieces = width.div_ceil(piece);
        let whole = self.moments.len() == 2 * pieces;
        ensure!(whole, ShapeMismatch, "`moments` must have two elements for each of {pieces} pieces");
        sweep::check_len("input", self.input.len(), len)?;
        sweep::check_len("scale", self.scale.len(), len)?;
        sweep::check_len("bias", self.bias.len(), len)?;

        if worker.needs_values() {
            let counts = (0..width).step_by(piece).map(|start| piece.min(width - start) as f32);
            let parts = counts.zip(self.moments.as_chunks::<2>().0);
            let mean = parts.clone().map(|(count, [own, _])| count * own).sum::<f32>() / width as f32;
            let squares: f32 =
                parts.map(|(count, [own, squares])| squares + count * (own - mean) * (own - mean)).sum();
            let variance = squares / width as f32 + self.epsilon;
            let input = widened(&self.input);
            let scale = widened(&self.scale);
            let bias = widened(&self.bias);
            narrowing(&mut self.out, |out| rescale(&input, mean, variance, &scale, &bias, out));
        }
        worker.time(|target| LayerNormPiece::cost(target, T::DTYPE, len, pieces))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn unequal_pieces_join_to_the_statistics_of_their_row() {
        let first = Bench::of::<Moments>().connect("input", [0.0_f32, 2.0]).output::<f32>("out", 2);
        first.run().unwrap().assert_close("out", [1.0, 2.0]);

        // The row is 0, 2, 7: its mean is 3, and its variance 26 / 3.
        let last = Bench::of::<LayerNormPiece>().connect("input", [7.0_f32]).output::<f32>("out", 1);
        let last = last.connect("moments", [1.0_f32, 2.0, 7.0, 0.0]).set("width", 3).set("piece", 2);
        let last = last.connect("scale", [3.0_f32]).connect("bias", [0.5_f32]).set("epsilon", 1.0 / 3.0);
        last.run().unwrap().assert_close("out", [4.5]);
    }
}
