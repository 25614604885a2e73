//! A compiled program: everything that the engine needs, resolved to tiles and addresses.
//!
//! The compiler guarantees what the engine's `unsafe` code rests on:
//!
//! 1. Every operand and every piece of a transfer lies inside a block, on a tile where that block has memory.
//! 2. Blocks that are live in the same step do not overlap.
//! 3. In one step, bytes that a vertex or a transfer writes are touched by no other, and an operand that is
//!    written overlaps no other operand of its vertex.

mod memory;
mod overflow;
mod step;
mod transfer;

use ipusim_core::{Array, Origin, Target};
pub use memory::{Block, BlockKind, MemoryMap, Overheads, Span, TileMemory};
pub use step::{
    Action, Cause, CodeletUse, ComputeSet, CopyStep, InsertedCopy, OperandEntry, Place, Step, Stream,
    TileCopy, TileWork, VertexEntry,
};
pub use transfer::{Axis, Exchange, Pattern, Piece, TileTraffic};

/// A compiled program.
#[derive(Debug)]
pub struct Executable {
    /// The machine that it is for.
    pub target: Target,
    /// The origins that steps, vertices and blocks name by number.
    pub origins: Vec<Origin>,
    /// The steps in program order. A loop's body stands once.
    pub steps: Vec<Step>,
    /// The control program over those steps.
    pub program: Vec<Instruction>,
    /// The patterns that pieces name by number.
    pub patterns: Vec<Pattern>,
    /// Where everything lies.
    pub memory: MemoryMap,
    /// The data that is loaded with the program.
    pub constants: Vec<(Array, Stream)>,
    /// The plans that ops chose, each after the number of its origin.
    pub plans: Vec<(usize, String)>,
}

/// Control flow. The numbers are those of steps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants explain their fields")]
pub enum Instruction {
    /// Runs one step.
    Run(usize),
    /// Runs `body`, which is not empty, `times` times.
    Repeat { times: u64, body: Vec<Instruction> },
    /// Runs `prelude` and `test`, and while the test holds, `body` and those again.
    While { prelude: Vec<Instruction>, test: usize, body: Vec<Instruction> },
    /// Runs `test`, and then one of the bodies.
    If { test: usize, then_body: Vec<Instruction>, else_body: Vec<Instruction> },
}
