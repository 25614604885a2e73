//! Random numbers, each worker's from its own generator.
//!
//! The cycles are those of PopLibs' estimators (`poprandCycleEstimators.cpp`), for vectors of 64 bits.

mod draw;
mod dropout;
mod seeds;

pub use draw::{Bernoulli, Normal, TruncatedNormal, Uniform};
pub use dropout::Dropout;
use ipusim_core::Element;
use ipusim_sim::codelet::{Cost, Library, Worker};
pub use seeds::{ReadGenerators, SeedGenerators, WriteGenerators};

/// A chance of 1, in the units that the chip's masks take.
pub const CERTAIN: u32 = 1 << 16;

/// Adds these codelets to `library`.
pub(crate) fn register(library: Library) -> Library {
    library
        .with::<Bernoulli>()
        .with::<Dropout>()
        .with::<Normal>()
        .with::<ReadGenerators>()
        .with::<SeedGenerators>()
        .with::<TruncatedNormal>()
        .with::<Uniform>()
        .with::<WriteGenerators>()
}

/// A worker's loop over `len` elements, which takes so many slots to set up and for each vector.
fn sweep_cost<T: Element>(worker: Worker, setup: u64, each: u64, len: usize) -> Cost {
    Cost::slots(setup + each * len.div_ceil(worker.target().lanes(T::DTYPE)) as u64)
}
