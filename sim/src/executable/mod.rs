//! A compiled program: everything that the engine needs, resolved to tiles and addresses.

mod contents;
mod life;
mod memory;
mod overflow;
mod ports;
mod program;
mod remedies;
mod step;
mod transfer;

use std::{ops::Deref, sync::Arc};

use ipusim_core::{Array, Origin, Target};
pub use life::Life;
pub use memory::{Block, BlockKind, Images, MemoryMap, Overheads, Span, TileMemory};
pub use ports::{HostPort, HostPorts, RemoteBuffer};
pub use program::{Entry, Instruction, Loop, Point};
pub use step::{
    Action, Cause, CodeletUse, ComputeSet, CopyStep, Gather, InsertedCopy, OperandEntry, Place, Remote, Step,
    Stream, TileCopy, TileWork, VertexEntry, part,
};
pub use transfer::{Axis, ChipPart, Exchange, LinkLoad, Pattern, Piece, TileTraffic};

/// A compiled program.
#[derive(Debug)]
pub struct Executable {
    /// The machine that it is for.
    pub target: Target,
    /// The origins that steps, vertices and blocks name by number.
    pub origins: Vec<Origin>,
    /// The steps, in the order that points first name them. A loop's body stands once, and so does a function's.
    pub steps: Vec<Step>,
    /// The places at which steps run, in program order.
    pub points: Vec<Point>,
    /// The control programs over those points: the main one, and then the named ones.
    pub entries: Vec<Entry>,
    /// The loops that instructions name by number.
    pub loops: Vec<Loop>,
    /// What goes to and from the host.
    pub ports: HostPorts,
    /// The buffers in streaming memory, which steps name by number.
    pub remote_buffers: Vec<RemoteBuffer>,
    /// The patterns that pieces name by number.
    pub patterns: Vec<Pattern>,
    /// Where everything lies.
    pub memory: MemoryMap,
    /// The code and state that tiles keep for C++ codelets.
    pub images: Images,
    /// The data that is loaded with the program.
    pub constants: Vec<(Array, Stream)>,
    /// The plans that ops chose, each after the number of its origin.
    pub plans: Vec<(usize, String)>,
    /// The model that it runs, if it is no more than that.
    pub model: Option<Model>,
    /// Whether any step sets the float controls.
    pub sets_float_controls: bool,
}

/// What a model's user can change to make it fit.
#[derive(Clone, Debug)]
pub struct Model {
    /// Whether its floats run as halves already.
    pub is_half: bool,
    /// The dimensions that all its inputs have, with their extents. A batch that the file fixes has no name.
    pub dimensions: Vec<(Option<String>, usize)>,
}

/// An executable that the engine can run without checking its addresses. It cannot be changed, so clones
/// share it.
#[derive(Clone, Debug)]
pub struct Trusted(Arc<Executable>);

impl Trusted {
    /// Vouches for `executable`.
    ///
    /// # Safety
    ///
    /// Provided that it passes [`Executable::check_fit`]:
    ///
    /// 1. Every operand and every piece of a transfer lies inside a block, on a tile where that block has
    ///    memory, and the piece's flat side lies inside its array, block or staging area.
    /// 2. Blocks that are live at the same point do not overlap.
    /// 3. In one step, bytes that a vertex or a transfer writes are touched by no other, and an operand that
    ///    is written overlaps no other operand of its vertex.
    #[expect(unsafe_code, reason = "the engine's raw access rests on this promise")]
    pub unsafe fn new(executable: Executable) -> Self {
        Self(Arc::new(executable))
    }
}

impl Deref for Trusted {
    type Target = Executable;

    fn deref(&self) -> &Executable {
        &self.0
    }
}
