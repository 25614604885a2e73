//! A worker, or the supervisor.

use std::ops::Range;

use super::{tile::Tile, watch::Doubts};
use crate::isa::{
    Register,
    cpu::{Flow, RegisterFile, word},
};

/// Why a context has stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// It has passed its horizon.
    Paused,
    /// A worker has ended.
    Exited,
    /// Its [`pc`](Context::pc) is outside the assembly: it has returned, or called something else.
    Left,
    /// The supervisor starts a worker.
    Run {
        /// The address of its first instruction.
        entry: u32,
        /// Its `$mvertex_base`.
        state: u32,
    },
    /// The supervisor starts them all.
    RunAll {
        /// The address of their first instruction.
        entry: u32,
        /// The first one's `$mvertex_base`.
        state: u32,
        /// The bytes from that to the next one's.
        stride: u32,
    },
    /// The supervisor waits for the workers.
    Sync,
}

impl Event {
    /// What an instruction asks of the rotation, if anything.
    pub(super) fn of(flow: Flow, [entry, state, stride]: [u32; 3]) -> Option<Self> {
        match flow {
            Flow::Exit => Some(Self::Exited),
            Flow::Run => Some(Self::Run { entry, state }),
            Flow::RunAll => Some(Self::RunAll { entry, state, stride }),
            Flow::Sync => Some(Self::Sync),
            Flow::Next | Flow::Jump | Flow::Repeat | Flow::Fault => None,
        }
    }
}

/// The state of one thread of a tile, apart from what it keeps between vertices.
pub struct Context {
    /// The address of its next instruction.
    pub pc: u32,
    /// When that may issue, counted from the start of the vertex.
    pub cycle: u64,
    /// The address of the last that it issued.
    pub last_pc: u32,
    pub(super) number: usize,
    pub(super) file: RegisterFile,
    /// The body of the `rpt` that it is stepping through, and the trips that remain.
    pub(super) repeat: (Range<u32>, u32),
    /// When the supervisor may next read each of its registers.
    pub(super) ready: [u64; 16],
    /// Only the sanitizer keeps these.
    pub(super) doubts: Option<Box<Doubts>>,
}

impl Context {
    /// Worker `number`, or the supervisor if that is the number of workers. No register has been written.
    pub fn new(number: usize, tile: &Tile) -> Self {
        Self {
            pc: 0,
            cycle: 0,
            last_pc: 0,
            number,
            file: [0; _],
            repeat: (0..0, 0),
            ready: [0; _],
            doubts: tile.watch.as_ref().map(|watch| Box::new(watch.doubts())),
        }
    }

    /// Readies a worker as `run` does. Its other registers stay as they are.
    pub fn launch(&mut self, tile: &mut Tile, entry: u32, state: u32, scratch: u32) {
        self.pc = entry;
        self.set(Register::VERTEX_BASE, state);
        self.set(Register::WORKER_BASE, scratch);
        for word in word::INHERITED {
            tile.registers[self.number][word] = tile.registers[tile.target.workers][word];
        }
    }

    /// The first word of a register or a group.
    pub fn get(&self, register: Register) -> u32 {
        self.file[usize::from(register.index())]
    }

    /// Sets that word, which the sanitizer then takes to be written.
    pub fn set(&mut self, register: Register, value: u32) {
        self.file[usize::from(register.index())] = value;
        if let Some(doubts) = &mut self.doubts {
            doubts.settle(Register { count: 1, ..register });
        }
    }
}
