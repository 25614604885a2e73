//! Sets and reads the state of the workers' generators.

use ipusim_core::{Result, ensure};
use ipusim_sim::{
    codelet::{Codelet, Compute, Cost, Input, Output, Worker},
    floats::Generator,
};

/// Finding a worker's part, two loads or stores of a pair, and a transfer for each of four registers.
const STATE_SLOTS: u64 = 11;

/// Starts each worker's generator on a sequence of its own, which follows from a seed.
#[derive(Codelet)]
#[codelet(multi_worker)]
pub struct SeedGenerators<'tile> {
    /// Two words.
    #[codelet(align = 8)]
    seed: Input<'tile, [u32]>,
    /// What tells apart the uses of one seed.
    modifier: u32,
    /// What tells apart the tiles.
    tile: u32,
}

impl Compute for SeedGenerators<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        ensure!(self.seed.len() == 2, ShapeMismatch, "a seed is two words, not {}", self.seed.len());
        let seed = u64::from(self.seed[1]) << 32 | u64::from(self.seed[0]);
        let context = self.tile as usize * worker.count() + worker.id();
        let seeded = Generator::seeded(seed, u64::from(self.modifier) << 32 ^ context as u64);
        worker.with_generator(|generator| *generator = seeded);
        Ok(Cost::slots(27))
    }
}

/// Reads the workers' generators.
#[derive(Codelet)]
#[codelet(multi_worker)]
pub struct ReadGenerators<'tile> {
    /// Four words for each worker.
    #[codelet(align = 8)]
    states: Output<'tile, [u32]>,
}

impl Compute for ReadGenerators<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        check_len(worker, self.states.len())?;
        self.states.as_chunks_mut().0[worker.id()] = worker.with_generator(|generator| generator.0);
        Ok(Cost::slots(STATE_SLOTS))
    }
}

/// Sets the workers' generators.
#[derive(Codelet)]
#[codelet(multi_worker)]
pub struct WriteGenerators<'tile> {
    /// Four words for each worker.
    #[codelet(align = 8)]
    states: Input<'tile, [u32]>,
}

impl Compute for WriteGenerators<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        check_len(worker, self.states.len())?;
        worker.with_generator(|generator| generator.0 = self.states.as_chunks().0[worker.id()]);
        Ok(Cost::slots(STATE_SLOTS))
    }
}

fn check_len(worker: Worker, len: usize) -> Result<()> {
    ensure!(len == 4 * worker.count(), ShapeMismatch, "{len} words are not four for each worker");
    Ok(())
}
