use ipusim_core::{DType, Element, Result, Target};
use ipusim_sim::{
    choices,
    codelet::{Codelet, Compute, Cost, Input, Output, Worker},
};

use super::windows::{self, Windows, windows};
use crate::dense::{
    ReduceOp,
    number::{Number, Wide, narrowing, vectorized, widened},
};

/// A load of the term, and a load and a store of the result, as in PopLibs.
const SLOTS: u64 = 3;

choices! {
    /// What a pooling makes of a window.
    pub enum PoolOp {
        /// The greatest, or NaN if any is.
        Max = "max",
        /// The sum.
        Sum = "sum",
        /// The mean.
        Average = "average",
    }
}

/// Pools the middle dimension of a block of `[outer, length, inner]`. Halves are summed as floats.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((floats, floats), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8)))]
pub struct Pool<'tile, In: Number = f32, Out: Number = f32> {
    /// The block.
    #[codelet(align = 8)]
    input: Input<'tile, [In]>,
    /// The results, of shape `[outer, count, inner]`.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
    /// What is made of a window.
    op: PoolOp,
    /// Taps in a window.
    kernel: u32,
    /// Entries from one window to the next.
    stride: u32,
    /// Entries from one tap to the next.
    dilation: u32,
    /// The entry at the first tap of the first window. Taps outside the block are left out.
    first: i32,
    /// Entries in the middle dimension of the block.
    length: u32,
    /// The number of windows.
    count: u32,
    /// The extent of the last dimension.
    inner: u32,
    /// The first entry whose taps an average divides by.
    counted_from: i32,
    /// The entry after the last such.
    counted_to: i32,
}

impl Pool<'_> {
    /// The cost of results of this shape, from windows of so many `taps`.
    pub fn cost(target: &Target, dtype: DType, pooled: [usize; 3], taps: usize) -> Cost {
        windows::cost(target, pooled, taps, windows::lanes(target, dtype), SLOTS)
    }
}

impl<In: Number, Out: Number> Compute for Pool<'_, In, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let windows = windows!(self);
        let Windows { length, count, inner, .. } = windows;
        let outer = windows.outer(self.input.len(), self.out.len())?;
        if worker.needs_values() {
            let input = widened(&self.input);
            let counted = self.counted_from.into()..self.counted_to.into();
            narrowing(&mut self.out, |out: &mut [In::Wide]| {
                vectorized(
                    #[inline(always)]
                    || match self.op {
                        PoolOp::Max => join::<In>(ReduceOp::Max, &windows, &input, out),
                        PoolOp::Sum | PoolOp::Average => join::<In>(ReduceOp::Add, &windows, &input, out),
                    },
                );
                if self.op == PoolOp::Average {
                    for (row, sums) in out.chunks_exact_mut(inner).enumerate() {
                        let terms = windows.entries(row % count, counted.clone()).len().max(1) as f64;
                        sums.iter_mut().for_each(|sum| *sum = Element::from_f64(sum.to_f64() / terms));
                    }
                }
            });
        }
        // The wider type sets the pace.
        let dtype = if In::DTYPE.size() > Out::DTYPE.size() { In::DTYPE } else { Out::DTYPE };
        Ok(Pool::cost(worker.target(), dtype, [outer, count, inner], length.min(self.kernel as usize)))
    }
}

#[inline(always)]
fn join<T: Number>(op: ReduceOp, windows: &Windows, input: &[T::Wide], out: &mut [T::Wide]) {
    out.fill(Element::from_f64(op.identity::<T>().to_f64()));
    for (row, results) in out.chunks_exact_mut(windows.inner).enumerate() {
        for (_, terms) in windows.taps(row) {
            for (result, &term) in results.iter_mut().zip(&input[terms]) {
                *result = result.join(op, term);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn padding_is_left_out_but_may_be_counted() {
        let pool = |op: &'static str, counted_from: i32| {
            let bench =
                Bench::of::<Pool>().connect("input", [-3.0_f32, -6.0, -9.0, -3.0]).output::<f32>("out", 2);
            let bench = bench.set("kernel", 3).set("stride", 2).set("dilation", 1).set("first", -1);
            let bench = bench.set("length", 4).set("count", 2).set("inner", 1).set("op", op);
            bench.set("counted_from", counted_from).set("counted_to", 4).run().unwrap()
        };
        pool("max", 0).assert_close("out", [-3.0, -3.0]);
        pool("average", 0).assert_close("out", [-4.5, -6.0]);
        pool("average", -1).assert_close("out", [-3.0, -6.0]);
    }
}
