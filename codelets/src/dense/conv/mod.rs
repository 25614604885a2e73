//! Convolution on the matrix unit.

mod kernel;
mod patches;
mod shape;
mod unit;

use ipusim_core::{DType, Result, f16};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};
use kernel::{convolve, convolve_in_passes};
pub use shape::{ConvAxis, ConvShape, Reach};
pub use unit::ConvUnit;
use unit::EXACT_TERMS;

use super::{
    matmul::round_to_half,
    number::{Number, narrowing, widened},
    sweep,
};
use crate::float8;

/// Convolves a block in up to three dimensions, with channels last. Taps that fall on padding are skipped.
///
/// Sums are floats inside the matrix unit. Half partials are rounded each time they leave it, after every pass.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(shape), types((f32, f32), (f16, f32), (f16, f16)))]
pub struct Conv<'tile, T: Number<Wide = f32> = f32, Partial: Number<Wide = f32> = f32> {
    /// The batch, groups, channels and filters. Then, for each dimension: the extents of the input, the kernel
    /// and the output, the stride, the dilations of the kernel and of the input, and the leading pad.
    shape: Input<'tile, [i32]>,
    /// `[batch, inputs.., groups, channels]`.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// `[taps.., groups, channels, filters]`, loaded 128 bits at a time.
    #[codelet(align = 16, interleaved)]
    weights: Input<'tile, [T]>,
    /// `[batch, outputs.., groups, filters]`. A worker loads one sum and stores another in the same slot.
    #[codelet(align = 16, interleaved)]
    out: Output<'tile, [Partial]>,
}

impl<T: Number<Wide = f32>, Partial: Number<Wide = f32>> Compute for Conv<'_, T, Partial> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let shape = ConvShape::read(&self.shape, [self.input.len(), self.weights.len(), self.out.len()])?;
        let unit = ConvUnit::new(worker.target(), T::DTYPE, Partial::DTYPE);
        if !worker.needs_values() {
            return worker.time(|_| unit.cost(&shape));
        }
        let operands = [&*widened(&self.input), &*widened(&self.weights)];
        narrowing(&mut self.out, |sums| match Partial::DTYPE {
            DType::Float16 => {
                convolve_in_passes(&shape, operands, sums, unit.matrix.depth, |sums, _| round_to_half(sums))
            }
            _ => convolve(&shape, operands, sums),
        });
        worker.time(|_| unit.cost(&shape))
    }
}

/// As `Conv`, for 8-bit floats. The partials are halves.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(shape))]
pub struct ConvFloat8<'tile> {
    /// As for `Conv`.
    shape: Input<'tile, [i32]>,
    /// As for `Conv`.
    #[codelet(align = 8)]
    input: Input<'tile, [u8]>,
    /// Their format and scale.
    input_metadata: Input<'tile, u8>,
    /// As for `Conv`.
    #[codelet(align = 16, interleaved)]
    weights: Input<'tile, [u8]>,
    /// Their format and scale.
    weights_metadata: Input<'tile, u8>,
    /// As for `Conv`.
    #[codelet(align = 16, interleaved)]
    out: Output<'tile, [f16]>,
}

impl Compute for ConvFloat8<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let shape = ConvShape::read(&self.shape, [self.input.len(), self.weights.len(), self.out.len()])?;
        let unit = ConvUnit::new(worker.target(), float8::for_products(worker.target())?, DType::Float16);
        if worker.needs_values() {
            let input = float8::decoded(&self.input, *self.input_metadata);
            let weights = float8::decoded(&self.weights, *self.weights_metadata);
            narrowing(&mut self.out, |sums| {
                convolve_in_passes(&shape, [&input, &weights], sums, unit.matrix.depth, |sums, _| {
                    round_to_half(sums)
                });
            });
        }
        worker.time(|_| unit.cost(&shape))
    }
}

/// As `Conv`, for halves that are whole numbers from -255 to 255, with exact results.
///
/// The matrix unit has no integers. Its float sums are exact for 256 terms, and are then added to the results.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(shape))]
pub struct ConvInteger<'tile> {
    /// As for `Conv`.
    shape: Input<'tile, [i32]>,
    /// As for `Conv`.
    #[codelet(align = 8)]
    input: Input<'tile, [f16]>,
    /// As for `Conv`.
    #[codelet(align = 16, interleaved)]
    weights: Input<'tile, [f16]>,
    /// Room for a float sum for each result.
    #[codelet(align = 16, interleaved)]
    sums: Output<'tile, [f32]>,
    /// The results, which wrap.
    #[codelet(align = 8)]
    out: Output<'tile, [i32]>,
}

impl Compute for ConvInteger<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let shape = ConvShape::read(&self.shape, [self.input.len(), self.weights.len(), self.out.len()])?;
        sweep::check_len("sums", self.sums.len(), self.out.len())?;
        let cost = ConvUnit::new(worker.target(), DType::Float16, DType::Int32).cost(&shape);
        if !worker.needs_values() {
            return Ok(cost);
        }
        let operands = [&*widened(&self.input), &*widened(&self.weights)];
        self.out.fill(0);
        let mut settle = |sums: &mut [f32]| {
            for (out, sum) in self.out.iter_mut().zip(sums) {
                *out = out.wrapping_add(std::mem::take(sum) as i32);
            }
        };
        let mut pending = shape.channels.min(EXACT_TERMS);
        convolve_in_passes(&shape, operands, &mut self.sums, EXACT_TERMS, |sums, terms| {
            pending += terms;
            if pending > EXACT_TERMS {
                settle(sums);
                pending = terms;
            }
        });
        settle(&mut self.sums);
        Ok(cost)
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn skips_the_padding_and_the_gaps_in_a_dilated_input() {
        let bench = Bench::of::<Conv>().connect("input", [1.0_f32, 2.0, 3.0]);
        let bench = bench.connect("weights", [100.0_f32, 10.0, 1.0]).output::<f32>("out", 3);
        let padded = bench.clone().connect("shape", [1, 1, 1, 1, 3, 3, 3, 1, 1, 1, 1]);
        padded.run().unwrap().assert_close("out", [12, 123, 230]);
        let dilated = bench.connect("shape", [1, 1, 1, 1, 3, 3, 3, 1, 1, 2, 0]);
        dilated.run().unwrap().assert_close("out", [102, 20, 203]);
    }

    #[test]
    fn half_partials_are_rounded_after_each_tap() {
        // 2048 + 1 is a tie in half, so the ones of later taps are lost.
        let bench = Bench::of::<Conv>().connect("shape", [1, 1, 1, 1, 3, 3, 1, 1, 1, 1, 0]);
        let bench =
            bench.connect("input", [2048.0, 1.0, 1.0].map(f16::from_f32)).connect("weights", [f16::ONE; 3]);
        bench.clone().output::<f16>("out", 1).run().unwrap().assert_within("out", [2048], 0.0);
        bench.output::<f32>("out", 1).run().unwrap().assert_within("out", [2050], 0.0);
    }

    #[test]
    fn integer_sums_are_exact_beyond_what_a_float_holds() {
        for [channels, taps] in [[1001, 1], [77, 13]] {
            let largest = vec![f16::from_f32(255.0); 1001];
            let bench =
                Bench::of::<ConvInteger>().connect("shape", [1, 1, channels, 1, taps, taps, 1, 1, 1, 1, 0]);
            let bench = bench.connect("input", largest.clone()).connect("weights", largest);
            let run = bench.output::<f32>("sums", 1).output::<i32>("out", 1).run().unwrap();
            assert_eq!(run.values::<i32>("out"), [1001 * 255 * 255]);
        }
    }

    #[test]
    fn a_shape_that_does_not_suit_the_operands_is_an_error() {
        let bench = Bench::of::<Conv>().connect("input", [1.0_f32]).connect("weights", [1.0_f32]);
        for shape in
            [vec![1, 1, 1], vec![1, 1, 1, 2], vec![1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 0], vec![i32::MAX; 25]]
        {
            assert!(bench.clone().output::<f32>("out", 1).connect("shape", shape).run().is_err());
        }
    }
}
