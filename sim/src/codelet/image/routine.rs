//! What a linked codelet tells the simulator, and what it is told.

use std::{collections::BTreeMap, fmt, ops::Range, sync::Arc};

use ipusim_core::{Location, Result, Target};

use super::{listing::Listing, registers::Registers, window::Window};
use crate::codelet::cost::Cost;

/// A codelet that has yet to be linked.
pub trait Linker: Send + Sync + 'static {
    /// Gathers all that the codelet calls and refers to. It is called when a graph is compiled.
    fn link(&self, target: &Target) -> Result<Arc<dyn Routine>>;
}

/// A codelet with all that it needs on a tile. It is called from several threads at once.
pub trait Routine: Send + Sync {
    /// Its code and data.
    fn sections(&self) -> &[Section];

    /// Whether it starts in assembly.
    fn is_assembly(&self) -> bool;

    /// The stacks that it needs.
    fn stacks(&self) -> Stacks;

    /// A vertex's state as it is loaded, given its operands' sizes in bytes and its words.
    fn state(&self, operand_bytes: &[u32], words: &[u32]) -> Result<State>;

    /// Runs a vertex.
    fn run(&self, launch: Launch<'_>) -> Result<Cost>;

    /// The cycles on each line of its source, from [`Usage::counts`].
    fn cycles_by_line(&self, counts: &[u64]) -> BTreeMap<Location, u64>;
}

impl fmt::Debug for dyn Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.sections().iter().map(|section| &section.name)).finish()
    }
}

/// A function or a global.
#[derive(Clone, Debug)]
pub struct Section {
    /// A tile holds one section of each key, however many of its routines have it.
    pub key: String,
    /// As the user knows it.
    pub name: String,
    /// What it holds.
    pub kind: SectionKind,
    /// Its size.
    pub bytes: u64,
    /// A power of two.
    pub align: u64,
    /// Its first bytes when it is loaded. The rest are zero.
    pub initial: Vec<u8>,
    /// The addresses among those bytes.
    pub relocations: Vec<Relocation>,
}

impl Section {
    /// Code of no size, aligned as a bundle must be.
    pub fn empty(key: String, name: String) -> Self {
        Self {
            key,
            name,
            kind: SectionKind::Code,
            bytes: 0,
            align: 8,
            initial: Vec::new(),
            relocations: Vec::new(),
        }
    }
}

/// What a section holds, in the order in which they lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    /// Instructions.
    Code,
    /// Data that is only read.
    Constant,
    /// Data that keeps what is written to it.
    Variable,
}

/// A word of a section, to which the address of a section is added.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// Where the word is in its section.
    pub offset: usize,
    /// The other's number among the routine's sections.
    pub section: usize,
}

/// The sizes of stacks, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stacks {
    /// Of each worker's.
    pub worker: u64,
    /// Of the supervisor's.
    pub supervisor: u64,
}

/// A vertex's state before it first runs.
#[derive(Clone, Debug)]
pub struct State {
    /// All of it.
    pub bytes: Vec<u8>,
    /// A power of two.
    pub align: usize,
}

/// What the vertices of one routine have done, summed.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The cycles for which each worker ran, and last the supervisor.
    pub cycles_by_worker: Vec<u64>,
    /// Whatever the routine counts in order to know its cycles by line.
    pub counts: Vec<u64>,
}

/// One run of a vertex.
pub struct Launch<'a> {
    /// The machine.
    pub target: &'a Target,
    /// The tile.
    pub tile: usize,
    /// The worker that it runs on, if it takes only one.
    pub worker: usize,
    /// The tile's cycle counter as it starts.
    pub clock: u64,
    /// The tile's memory.
    pub window: &'a mut Window,
    /// The address of each of the routine's sections.
    pub sections: &'a [u32],
    /// Each worker's stack, and last the supervisor's.
    pub stacks: &'a [Range<u32>],
    /// The registers of each worker, and last the supervisor's.
    pub registers: &'a mut [Registers],
    /// The vertex's state. The routine points it at the operands, since steps may stage them in different places.
    pub state: Range<u32>,
    /// The operands, in a frame's order.
    pub operands: &'a [Range<u32>],
    /// The words, in a frame's order.
    pub words: &'a [u32],
    /// Whether the routine should check each access.
    pub is_sanitized: bool,
    /// Whether the sanitizer is trying the vertex on other data, so that it should print nothing.
    pub is_rehearsal: bool,
    /// What to add this run to, if anyone will ask.
    pub usage: Option<&'a mut Usage>,
    /// Where to list each instruction of assembly that it runs.
    pub listing: Option<&'a mut Listing>,
}
