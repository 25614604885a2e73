//! Adding up the partial results of a static pattern.

use ipusim_core::{DType, Result, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use crate::{
    dense::number::{narrowing, widened},
    sparse::Weight,
};

/// A worker's slots to start on a segment. This and the loop below are as PopLibs estimates its strided reduction
/// (`lib/popops/reduction/CycleEstimationFunctions.cpp`).
const SEGMENT_SLOTS: usize = 16;

/// Sums segments that each have their own number of terms. Halves are added as floats.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(segments), types((floats, floats)))]
pub struct StaticSparseReduce<'tile, In: Weight = f32, Out: Weight = f32> {
    /// Each segment's terms in turn, `[terms, length]`.
    #[codelet(align = 8)]
    partials: Input<'tile, [In]>,
    /// The length and the number of terms of each segment.
    segments: Input<'tile, [u32]>,
    /// Each segment's sums in turn.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
}

impl<In: Weight, Out: Weight> Compute for StaticSparseReduce<'_, In, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let segments =
            self.segments.as_chunks::<2>().0.iter().map(|segment| segment.map(|word| word as usize));
        let given = [self.partials.len(), self.out.len()];
        let wanted = segments.clone().fold([0_usize; 2], |[partials, sums], [length, terms]| {
            [partials.saturating_add(length * terms), sums + length]
        });
        ensure!(
            given == wanted,
            ShapeMismatch,
            "`partials` and `out` have {given:?} elements, not {wanted:?}"
        );

        if worker.needs_values() {
            let mut partials = &*widened(&self.partials);
            narrowing(&mut self.out, |mut out: &mut [f32]| {
                for [length, terms] in segments.clone().filter(|&[length, _]| length > 0) {
                    let sums = out.split_off_mut(..length).expect("the lengths add up");
                    sums.fill(0.0);
                    for term in partials.split_off(..length * terms).expect("so do the terms").chunks(length)
                    {
                        sums.iter_mut().zip(term).for_each(|(sum, term)| *sum += term);
                    }
                }
            });
        }

        // A vector of sums takes a slot for each term. With none, it is only cleared.
        let vector_slots = if In::DTYPE == DType::Float16 { 13 } else { 10 };
        let lanes = worker.target().lanes(In::DTYPE);
        let slots = |[length, terms]: [usize; 2]| {
            SEGMENT_SLOTS + length.div_ceil(lanes) * if terms == 0 { 1 } else { vector_slots + terms }
        };
        Ok(Cost::slots((SEGMENT_SLOTS + segments.map(slots).sum::<usize>().div_ceil(worker.count())) as u64))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::Code;
    use ipusim_sim::bench::Bench;

    use super::*;
    use crate::sparse::testing::halves;

    #[test]
    fn each_segment_has_its_own_terms() {
        let bench = Bench::of::<StaticSparseReduce>()
            .connect("partials", halves([2048.0, 1.0, 1.0, 2.0, 1.0, 3.0, 7.0]))
            .connect("segments", [2_u32, 3, 2, 0, 1, 1]);
        let run = bench.clone().output::<f32>("out", 5).run().unwrap();
        assert_eq!(run.values::<f32>("out"), [2050.0, 6.0, 0.0, 0.0, 7.0]);
        assert_eq!(bench.output::<f32>("out", 6).run().unwrap_err().code(), Code::ShapeMismatch);
    }
}
