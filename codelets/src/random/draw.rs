//! Fills a vector from a distribution.

use ipusim_core::{DType, Element, Result, f16};
use ipusim_sim::{
    codelet::{Codelet, Compute, Cost, Output, Worker},
    floats::Generator,
};

use super::sweep_cost;
use crate::dense::number::{Number, narrowing};

/// Draws evenly between two bounds, both included.
#[derive(Codelet)]
#[codelet(multi_worker, types(f32, f16, i32))]
pub struct Uniform<'tile, T: Element = f32> {
    /// The numbers.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// The least.
    least: T,
    /// The greatest.
    most: T,
}

impl<T: Element> Compute for Uniform<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let is_whole = T::DTYPE.is_integer();
        let least = self.least.to_f64();
        let width = self.most.to_f64() - least + f64::from(is_whole);
        let share = worker.elements::<T>(self.out.len());
        fill(worker, &mut self.out[share.clone()], |generator| {
            let offset = width * (generator.draw() >> 11) as f64 / (1_u64 << 53) as f64;
            T::from_f64(least + if is_whole { offset.floor() } else { offset })
        });
        Ok(sweep_cost::<T>(worker, setup_slots::<T>(), if is_whole { 6 } else { 4 }, share.len()))
    }
}

/// Draws from a normal distribution as the chip does, in steps of 1/32 of a standard deviation and out to 5.8 of them.
#[derive(Codelet)]
#[codelet(multi_worker, types(floats))]
pub struct Normal<'tile, T: Number<Wide = f32> = f32> {
    /// The numbers.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// Their mean.
    mean: f32,
    /// Their standard deviation.
    std: f32,
}

impl<T: Number<Wide = f32>> Compute for Normal<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let Self { mean, std, .. } = *self;
        let share = worker.elements::<T>(self.out.len());
        narrowing(&mut self.out[share.clone()], |out| {
            fill(worker, out, |generator| mean + std * generator.normal())
        });
        Ok(sweep_cost::<T>(worker, setup_slots::<T>(), 4, share.len()))
    }
}

/// As `Normal`, within so many standard deviations. An element that misses in every try is drawn evenly from there.
#[derive(Codelet)]
#[codelet(multi_worker, types(floats))]
pub struct TruncatedNormal<'tile, T: Number<Wide = f32> = f32> {
    /// The numbers.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// The mean.
    mean: f32,
    /// The standard deviation before truncating.
    std: f32,
    /// How many of those a number may lie from the mean.
    bound: f32,
    /// The tries for each number. A vector takes them all, whichever succeeds.
    tries: u8,
}

impl<T: Number<Wide = f32>> Compute for TruncatedNormal<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let Self { mean, std, bound, tries, .. } = *self;
        let draw = |generator: &mut Generator| {
            let within = (0..tries).map(|_| generator.normal()).find(|drawn| drawn.abs() <= bound);
            mean + std
                * within.unwrap_or_else(|| bound * generator.draw().cast_signed() as f32 / i64::MAX as f32)
        };
        let share = worker.elements::<T>(self.out.len());
        narrowing(&mut self.out[share.clone()], |out| fill(worker, out, draw));
        let try_slots = if T::DTYPE == DType::Float16 { 12 } else { 11 };
        Ok(sweep_cost::<T>(worker, setup_slots::<T>() + 4, try_slots * u64::from(tries) + 5, share.len()))
    }
}

/// Draws ones and zeros.
#[derive(Codelet)]
#[codelet(multi_worker, types(f32, f16, i32))]
pub struct Bernoulli<'tile, T: Element = f32> {
    /// The numbers.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// The chances of a one, in 65,536.
    odds: u32,
}

impl<T: Element> Compute for Bernoulli<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let share = worker.elements::<T>(self.out.len());
        let odds = self.odds;
        fill(worker, &mut self.out[share.clone()], |generator| T::from_f64(generator.mask(odds)[0].into()));
        Ok(sweep_cost::<T>(worker, if T::DTYPE == DType::Float16 { 21 } else { 23 }, 1, share.len()))
    }
}

fn fill<T>(worker: Worker, out: &mut [T], mut draw: impl FnMut(&mut Generator) -> T) {
    worker.with_generator(|generator| out.fill_with(|| draw(generator)));
}

fn setup_slots<T: Element>() -> u64 {
    if T::DTYPE == DType::Float16 { 24 } else { 22 }
}
