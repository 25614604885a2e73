//! What an instruction sees as it runs.

pub use ipusim_sim::codelet::image::registers::word;
use ipusim_sim::{codelet::image::registers, floats::FloatControls};

use super::memory::{Fault, Faulted, Memory};

/// A context's registers, at their [indices](super::Register::index), and above them the decoder's own. A group that
/// starts at any `u8` fits, so no access needs a check.
pub type RegisterFile = [u32; 260];

/// What a context keeps from one vertex to the next. C++ codelets use the same words.
pub type Kept = [u32; 64];

/// The matrix unit's weights: for each of 16 units, four registers of two words.
pub type Weights = [u32; 128];

pub struct Cpu<'a> {
    pub file: &'a mut RegisterFile,
    pub kept: &'a mut Kept,
    pub weights: &'a mut Weights,
    pub memory: Memory<'a>,
    /// The worker's number, or one more than the last for the supervisor.
    pub context: u32,
    /// The tile's cycle counter.
    pub clock: u64,
    /// What goes with a [`Flow`].
    pub arguments: [u32; 3],
}

/// What follows an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// To an address.
    Jump,
    /// The bundles that follow, so many times.
    Repeat,
    Exit,
    /// With an entry and a state.
    Run,
    /// The same, and the bytes from one worker's state to the next.
    RunAll,
    Sync,
    Fault,
}

/// The most operands that an instruction has.
pub const OPERANDS: usize = 5;

/// An instruction, decoded.
#[derive(Clone, Copy)]
pub struct Op {
    pub run: fn(&mut Cpu, &Op) -> Flow,
    /// The index of the register that each operand reads. That of a number is a zero register's.
    pub sources: [u8; OPERANDS],
    /// The same, for writing. The decoder may send a result elsewhere.
    pub targets: [u8; OPERANDS],
    pub immediate: u32,
    /// The address of its bundle, and of the next.
    pub address: u32,
    pub next_address: u32,
}

impl Cpu<'_> {
    #[inline(always)]
    pub fn flow(&mut self, flow: Flow, argument: u32) -> Flow {
        self.arguments[0] = argument;
        flow
    }

    #[inline(always)]
    pub fn jump_if(&mut self, condition: bool, address: u32) -> Flow {
        self.flow(if condition { Flow::Jump } else { Flow::Next }, address)
    }

    #[inline(always)]
    pub fn float_controls(&self) -> FloatControls {
        registers::float_controls(self.kept)
    }

    pub fn is_supervisor(&self) -> bool {
        self.context as usize == self.memory.target.workers
    }

    pub fn fail<T>(&mut self, fault: Fault) -> Result<T, Faulted> {
        Err(self.memory.fail(fault))
    }
}
