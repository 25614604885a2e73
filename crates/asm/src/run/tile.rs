//! What the contexts of a tile share.

use ipusim_core::{Result, Target};
use ipusim_sim::codelet::image::Registers;

use super::{program::Program, watch::Watch};
use crate::isa::{
    cpu::{Cpu, Kept, RegisterFile, Weights},
    memory::Memory,
};

/// Takes a line for each instruction, with no line end.
pub type Trace<'a> = &'a mut dyn FnMut(&str) -> Result<()>;

/// A tile, for as long as one vertex runs on it.
pub struct Tile<'a> {
    /// The machine.
    pub target: &'a Target,
    /// Its cycle counter when the vertex started.
    pub clock: u64,
    /// The storage of its window.
    pub storage: &'a mut [u8],
    /// The window's first address.
    pub start: u32,
    /// What each worker keeps, and last the supervisor. The matrix unit's weights follow the supervisor's own.
    pub registers: &'a mut [Registers],
    /// Says what lies at an address or near it, such as "2 elements past the end of `out`".
    pub describe: &'a dyn Fn(u32) -> Option<String>,
    /// Cycles, for [`Program::cycles_by_line`].
    pub counts: Option<&'a mut [u64]>,
    /// Where to list the instructions that run.
    pub trace: Option<Trace<'a>>,
    /// The sanitizer.
    pub watch: Option<&'a mut Watch>,
}

/// The parts of a tile that instructions do not see.
pub(super) struct Observers<'t, 'a> {
    pub describe: &'t dyn Fn(u32) -> Option<String>,
    pub counts: Option<&'t mut [u64]>,
    pub trace: &'t mut Option<Trace<'a>>,
    pub watch: Option<&'t mut Watch>,
}

impl<'a> Tile<'a> {
    pub(super) fn split<'t>(
        &'t mut self,
        program: &Program,
        context: usize,
        file: &'t mut RegisterFile,
    ) -> (Cpu<'t>, Observers<'t, 'a>) {
        let (supervisor, workers) = self.registers.split_last_mut().expect("a tile has a supervisor");
        let (own, weights): (&mut Kept, _) = supervisor.split_first_chunk_mut().expect("they have room");
        let weights: &mut Weights = weights.first_chunk_mut().expect("they have room");
        let kept = workers.get_mut(context).and_then(|worker| worker.first_chunk_mut()).unwrap_or(own);
        let cpu = Cpu {
            file,
            kept,
            weights,
            memory: Memory::new(self.target, self.storage, self.start, program.addresses.clone()),
            context: context as u32,
            clock: self.clock,
            arguments: [0; 3],
        };
        let observers = Observers {
            describe: self.describe,
            counts: self.counts.as_deref_mut(),
            trace: &mut self.trace,
            watch: self.watch.as_deref_mut(),
        };
        (cpu, observers)
    }
}
