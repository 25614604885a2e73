use bytemuck::{cast_slice, cast_slice_mut};
use ipusim_core::{DType, Element, Result, Target};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::cycles::vector;
use crate::dense::{
    ReduceOp,
    number::{BLOCK, Number, Wide, vectorized, widen_into},
    sweep,
};

/// Adds `scale` times each element of `b` to `a`, in place. Halves are rounded once.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(numbers))]
pub struct ScaledAdd<'tile, T: Number = f32> {
    /// The sums.
    #[codelet(align = 8)]
    a: InOut<'tile, [T]>,
    /// The terms.
    #[codelet(align = 8)]
    b: Input<'tile, [T]>,
    /// The factor.
    scale: T,
}

impl<T: Number> Compute for ScaledAdd<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("b", self.b.len(), self.a.len())?;
        if worker.needs_values() {
            let mut scale = [T::Wide::default()];
            T::widen(&[self.scale], &mut scale);
            match T::DTYPE == T::Wide::DTYPE {
                true => add_scaled::<T>(cast_slice_mut(&mut self.a), cast_slice(&self.b), scale[0]),
                false => add_in_blocks(&mut self.a, &self.b, scale[0]),
            }
        }
        worker.time(|target| cost(target, T::DTYPE, self.a.len()))
    }
}

fn add_in_blocks<T: Number>(a: &mut [T], b: &[T], scale: T::Wide) {
    let [sums, terms] = &mut [[T::Wide::default(); BLOCK]; 2];
    for (a, b) in a.chunks_mut(BLOCK).zip(b.chunks(BLOCK)) {
        let sums = &mut sums[..a.len()];
        T::widen(a, sums);
        add_scaled::<T>(sums, widen_into(b, terms), scale);
        T::Wide::narrow(sums, a);
    }
}

#[inline]
fn add_scaled<T: Number>(sums: &mut [T::Wide], terms: &[T::Wide], scale: T::Wide) {
    vectorized(
        #[inline(always)]
        || {
            for (sum, term) in sums.iter_mut().zip(terms) {
                let product = term.join(ReduceOp::Mul, scale);
                *sum = if T::DTYPE == DType::Float16 {
                    bytemuck::cast(sum_rounded_to_odd(bytemuck::cast(*sum), bytemuck::cast(product)))
                } else {
                    sum.join(ReduceOp::Add, product)
                };
            }
        },
    );
}

/// `a + b`, with its last bit set if it is inexact. Rounding that to a half gives the half nearest the exact sum,
/// whereas a sum rounded to nearest may land on a tie. A float holds the product of two halves exactly.
#[inline(always)]
fn sum_rounded_to_odd(a: f32, b: f32) -> f32 {
    // Knuth's two-sum finds what the rounding lost. It is NaN if the sum is not finite.
    let sum = a + b;
    let part_of_b = sum - a;
    let lost = (a - (sum - part_of_b)) + (b - part_of_b);
    let inexact = lost.abs() > 0.0;
    let overshoots = inexact & ((lost < 0.0) != (sum < 0.0));
    f32::from_bits(sum.to_bits().wrapping_sub(overshoots.into()) | u32::from(inexact))
}

/// By PopLibs' assembly for operands that may share a memory element, or for integers by its estimator.
fn cost(target: &Target, dtype: DType, len: usize) -> Cost {
    match dtype {
        DType::Float32 => vector(3).assembly(32, [0, 10, 10, 10]).shared_cost(target, dtype, len),
        DType::Float16 => vector(3).assembly(35, [0, 12, 13, 19]).shared_cost(target, dtype, len),
        // Integers are done by the supervisor alone, in threes and then one at a time.
        _ => Cost::supervisor(62 + 26 * (len / 3 + len % 3) as u64),
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::f16;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn adds_in_place() {
        let bench = Bench::of::<ScaledAdd>().connect("a", [1.0_f32; 300]).connect("b", [4.0_f32; 300]);
        bench.set("scale", -0.5).run().unwrap().assert_close("a", [-1.0; 300]);
    }

    #[test]
    fn halves_round_once() {
        // 257 × 255 / 256² is just under 1, so the nearest float to such a sum is a tie between two halves.
        for (a, b, scale, sum) in [
            (2050.0, 257.0 / 256.0, 255.0 / 256.0, 2050.0),
            (-2050.0, 257.0 / 256.0, -255.0 / 256.0, -2050.0),
            (2052.0, 257.0 / 256.0, -255.0 / 256.0, 2052.0),
            (2050.0, 1.0, 1.0, 2052.0),
            (f32::INFINITY, 1.0, 1.0, f32::INFINITY),
        ] {
            let bench =
                Bench::of::<ScaledAdd>().connect("a", [f16::from_f32(a)]).connect("b", [f16::from_f32(b)]);
            bench.set("scale", scale).run().unwrap().assert_within("a", [sum], 0.0);
        }
    }
}
