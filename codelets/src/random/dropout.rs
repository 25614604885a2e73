use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::sweep_cost;
use crate::dense::{
    number::{Number, narrowing, widened},
    sweep,
};

/// Keeps and scales some elements, and zeroes the rest.
#[derive(Codelet)]
#[codelet(multi_worker, timed_by(), types(floats))]
pub struct Dropout<'tile, T: Number<Wide = f32> = f32> {
    /// The elements.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// The chances of keeping one, in 65,536.
    odds: u32,
    /// What multiplies those that are kept.
    scale: f32,
}

impl<T: Number<Wide = f32>> Compute for Dropout<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("input", self.input.len(), self.out.len())?;
        let Self { odds, scale, .. } = *self;
        let share = worker.elements::<T>(self.out.len());
        let input = widened(&self.input[share.clone()]);
        // It draws even if nothing needs its values, since later draws follow from these.
        narrowing(&mut self.out[share.clone()], |out: &mut [f32]| {
            worker.with_generator(|generator| {
                for (out, input) in out.chunks_mut(4).zip(input.chunks(4)) {
                    for ((out, value), is_kept) in out.iter_mut().zip(input).zip(generator.mask(odds)) {
                        *out = if is_kept { value * scale } else { 0.0 };
                    }
                }
            });
        });
        Ok(sweep_cost::<T>(worker, 24, 2, share.len()))
    }
}
