//! Resizing along the middle dimension of a block of `[outer, length, inner]`, by tables that say what each new
//! entry is made of.

use std::ops::Range;

use ipusim_core::{DType, Element, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use crate::dense::{
    number::{Number, narrowing, widened},
    sweep::SETUP_SLOTS,
};

/// To load an entry's source, and to turn it into an address. An estimate.
const ENTRY_SLOTS: u64 = 6;

/// The workers share the vectors of the results, each of which takes `slots`.
fn cost(target: &Target, dtype: DType, [outer, count, inner]: [usize; 3], slots: u64) -> Cost {
    let entries = (outer * count).div_ceil(target.workers);
    let vectors = (outer * count * inner.div_ceil(target.lanes(dtype))).div_ceil(target.workers);
    Cost::slots(SETUP_SLOTS) + Cost::slots(ENTRY_SLOTS) * entries + Cost::slots(slots) * vectors
}

/// Checks a vertex. Returns the shape of its results, and for each of their rows the elements of its `taps` entries.
fn sources(
    [len, out_len]: [usize; 2],
    starts: &[u32],
    first: u32,
    taps: usize,
    inner: usize,
) -> Result<([usize; 3], impl Iterator<Item = Range<usize>>)> {
    let count = starts.len();
    ensure!(
        out_len > 0 && out_len.is_multiple_of(count * inner) && len.is_multiple_of(out_len / count),
        ShapeMismatch,
        "{len} elements cannot be resized to {out_len}, in {count} entries of {inner}"
    );
    let outer = out_len / count / inner;
    let length = len / outer / inner;
    let inside = starts.iter().all(|&start| start >= first && (start - first) as usize + taps <= length);
    ensure!(inside, OutOfBounds, "`starts` reaches outside the {length} entries from {first} on");
    let entries =
        (0..outer * count).map(move |row| row / count * length + (starts[row % count] - first) as usize);
    Ok(([outer, count, inner], entries.map(move |entry| entry * inner..(entry + taps) * inner)))
}

/// Makes each entry along a block's middle dimension a copy of one of the input's.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(starts), types(all))]
pub struct Nearest<'tile, T: Element = f32> {
    /// The block.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// For each new entry, the one that it copies.
    starts: Input<'tile, [u32]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// The number by which `starts` knows the block's first entry.
    first: u32,
    /// The extent of the last dimension.
    inner: u32,
}

impl Nearest<'_> {
    /// The cost of results of this shape: a load and a store for each vector.
    pub fn cost(target: &Target, dtype: DType, shape: [usize; 3]) -> Cost {
        cost(target, dtype, shape, 2)
    }
}

impl<T: Element> Compute for Nearest<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let inner = self.inner as usize;
        let (shape, sources) =
            sources([self.input.len(), self.out.len()], &self.starts, self.first, 1, inner)?;
        if worker.needs_values() {
            for (results, source) in self.out.chunks_exact_mut(inner).zip(sources) {
                results.copy_from_slice(&self.input[source]);
            }
        }
        Ok(Nearest::cost(worker.target(), T::DTYPE, shape))
    }
}

/// Makes each entry along a block's middle dimension a weighted sum of consecutive ones of the input's, in float.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(starts), types((floats, floats)))]
pub struct Interpolate<'tile, In: Number<Wide = f32> = f32, Out: Number = f32> {
    /// The block.
    #[codelet(align = 8)]
    input: Input<'tile, [In]>,
    /// For each new entry, the first that it is made of.
    starts: Input<'tile, [u32]>,
    /// For each new entry, equally many weights. An entry whose weight is zero has no effect, even if it is infinite.
    weights: Input<'tile, [f32]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
    /// The number by which `starts` knows the block's first entry.
    first: u32,
    /// The extent of the last dimension.
    inner: u32,
}

impl Interpolate<'_> {
    /// The cost of results of this shape: for each vector of floats, two loads for each of `taps`, and a store.
    pub fn cost(target: &Target, shape: [usize; 3], taps: usize) -> Cost {
        cost(target, DType::Float32, shape, 2 * taps as u64 + 1)
    }
}

impl<In: Number<Wide = f32>, Out: Number> Compute for Interpolate<'_, In, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let inner = self.inner as usize;
        let even = !self.weights.is_empty() && self.weights.len().is_multiple_of(self.starts.len());
        ensure!(even, ShapeMismatch, "`weights` must have equally many for each of `starts`");
        let taps = self.weights.len() / self.starts.len();
        let (shape, sources) =
            sources([self.input.len(), self.out.len()], &self.starts, self.first, taps, inner)?;
        if worker.needs_values() {
            let input = widened(&self.input);
            narrowing(&mut self.out, |out: &mut [f32]| {
                out.fill(0.0);
                let weights = self.weights.chunks_exact(taps).cycle();
                for ((sums, source), weights) in out.chunks_exact_mut(inner).zip(sources).zip(weights) {
                    for (terms, weight) in
                        input[source].chunks_exact(inner).zip(weights).filter(|it| *it.1 != 0.0)
                    {
                        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
                    }
                }
            });
        }
        Ok(Interpolate::cost(worker.target(), shape, taps))
    }
}
