//! The steps of a compiled program.

use std::ops::Range;

use ipusim_core::DType;

use super::{Exchange, Piece};
use crate::codelet::{Definition, Variant};

/// One static step. On the device it is a superstep: sync, exchange, on-tile copies, compute. A compute set
/// whose outputs must be moved home takes a second superstep for that.
#[derive(Clone, Debug)]
pub struct Step {
    /// The name of its compute set or stream, or else `copy` or `branch`.
    pub name: String,
    /// The number of its origin.
    pub origin: usize,
    /// What it does.
    pub action: Action,
    /// The exchange before compute. For a host stream, it has only the chips.
    pub exchange: Exchange,
    /// The exchange that takes a compute set's outputs home, if any need it.
    pub write_back: Option<Exchange>,
    /// The copies that the compiler added.
    pub inserted: Vec<InsertedCopy>,
}

impl Step {
    /// Its exchange, and then any write-back.
    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        [&self.exchange].into_iter().chain(&self.write_back)
    }

    /// All that it moves.
    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Piece> {
        use Action::{Compute, Copy, Print, StreamIn, StreamOut, Test};
        let lists: [&mut [Piece]; 2] = match &mut self.action {
            Compute(set) => [&mut set.pieces, &mut set.scatters],
            Copy(copy) => [&mut copy.pieces, &mut []],
            StreamIn(stream) | StreamOut(stream) | Print(stream) | Test(stream) => {
                [&mut stream.pieces, &mut []]
            }
            Action::Remote(remote) => [&mut remote.rows.pieces, &mut remote.data.pieces],
        };
        lists.into_iter().flatten()
    }
}

/// What a step does.
#[derive(Clone, Debug)]
pub enum Action {
    /// Runs vertices.
    Compute(ComputeSet),
    /// Moves data between variables.
    Copy(CopyStep),
    /// Takes an array from the input of the step's name.
    StreamIn(Stream),
    /// Gives an array to the output of the step's name.
    StreamOut(Stream),
    /// Gives the host an array to print after the step's name.
    Print(Stream),
    /// Reads a scalar that decides a branch. The step's exchange sends it to every tile that it decides for.
    Test(Stream),
    /// Moves rows to or from streaming memory.
    Remote(Remote),
}

/// A transfer between tiles and a remote buffer.
#[derive(Clone, Debug)]
pub struct Remote {
    /// The number of the buffer.
    pub buffer: usize,
    /// Reads the numbers of the rows.
    pub rows: Stream,
    /// Reads or writes their data.
    pub data: Stream,
    /// Whether the data goes to the buffer.
    pub stores: bool,
}

/// A transfer whose flat side is a host array.
#[derive(Clone, Debug)]
pub struct Stream {
    /// The array's element type.
    pub dtype: DType,
    /// The array's shape.
    pub shape: Vec<usize>,
    /// Its pieces, each small enough on the flat side to stay in the host's cache.
    pub pieces: Vec<Piece>,
}

impl Stream {
    /// The array's size.
    pub fn bytes(&self) -> usize {
        self.dtype.size() * self.shape.iter().product::<usize>()
    }
}

/// A copy, arranged by the tile that receives.
#[derive(Clone, Debug, Default)]
pub struct CopyStep {
    /// The destinations.
    pub tiles: Vec<TileCopy>,
    /// The pieces that they name.
    pub pieces: Vec<Piece>,
    /// The bytes moved.
    pub bytes: usize,
}

/// Pieces whose flat side is one tile's part of a block.
#[derive(Clone, Debug)]
pub struct TileCopy {
    /// The tile.
    pub tile: u32,
    /// The block.
    pub block: u32,
    /// The pieces.
    pub pieces: Range<u32>,
}

/// The vertices of a compute set, as flat tables.
#[derive(Clone, Debug, Default)]
pub struct ComputeSet {
    /// The kinds of vertex in it.
    pub codelets: Vec<CodeletUse>,
    /// The tiles that have vertices, in order.
    pub tiles: Vec<TileWork>,
    /// Their positions in the order that suits the host, chip by chip. It is empty if they are best taken as they are.
    pub order: Vec<u32>,
    /// The vertices, tile by tile.
    pub vertices: Vec<VertexEntry>,
    /// The operands that vertices name.
    pub operands: Vec<OperandEntry>,
    /// The state words that vertices name.
    pub words: Vec<u32>,
    /// The address of each operand on its vertex's tile. It is empty unless the set has routines.
    pub addresses: Vec<u32>,
    /// The addresses of each vertex's state in its tile's image, likewise.
    pub states: Vec<Range<u32>>,
    /// What fills staged operands.
    pub gathers: Vec<Gather>,
    /// The pieces that those name. The flat side of each is one operand.
    pub pieces: Vec<Piece>,
    /// Pieces that take staged outputs home. Their flat side is the staging area.
    pub scatters: Vec<Piece>,
    /// The size of the staging area, which each of the host's threads has for itself.
    pub staging_bytes: usize,
    /// The buffers that it is cut into.
    pub staging_buffers: usize,
    /// The bytes of all operands, as a guide to how much work the host has.
    pub operand_bytes: usize,
    /// Whether a run for timing alone must compute its values.
    pub steers: bool,
}

impl ComputeSet {
    /// The position of the tile that the host takes in this `turn`.
    #[inline]
    pub fn position(&self, turn: usize) -> usize {
        self.order.get(turn).map_or(turn, |&position| position as usize)
    }

    /// Whether any of its codelets lives in its tile's image.
    pub fn has_routines(&self) -> bool {
        self.codelets.iter().any(|codelet| codelet.variant().linker().is_some())
    }
}

/// Vertices of one variant of a codelet, from one source line.
#[derive(Clone, Debug)]
pub struct CodeletUse {
    /// The codelet.
    pub definition: Definition,
    /// The number of the variant.
    pub variant: usize,
    /// The number of the origin.
    pub origin: usize,
    /// How many vertices there are.
    pub vertices: usize,
    /// The cycles that the user charges for each, in place of those that the codelet works out.
    pub given_cycles: Option<u64>,
    /// The number of its routine, if it has one.
    pub routine: Option<usize>,
}

impl CodeletUse {
    /// The variant.
    #[inline]
    pub fn variant(&self) -> &Variant {
        &self.definition.variants()[self.variant]
    }

    /// The codelet's name with its type arguments.
    pub fn name(&self) -> String {
        self.definition.variant_name(self.variant)
    }
}

/// One tile's part of a compute set.
#[derive(Clone, Debug)]
pub struct TileWork {
    /// The tile.
    pub tile: u32,
    /// The cycles from the sync until its operands are in place.
    pub ready: u32,
    /// Its vertices.
    pub vertices: Range<u32>,
    /// Its gathers.
    pub gathers: Range<u32>,
    /// Its scatters.
    pub scatters: Range<u32>,
}

/// The rows of a step's `table` that a `range` names.
#[inline]
pub fn part<'a, T>(table: &'a [T], range: &Range<u32>) -> &'a [T] {
    &table[range.start as usize..range.end as usize]
}

/// Fills one buffer of the staging area with an operand.
#[derive(Clone, Debug)]
pub struct Gather {
    /// Its pieces. Tiles that want the same input name the same ones, so a buffer may hold them already.
    pub pieces: Range<u32>,
    /// The buffer's number.
    pub buffer: u32,
    /// Where that starts.
    pub offset: u32,
}

/// One vertex.
#[derive(Clone, Debug)]
pub struct VertexEntry {
    /// The number of its [`CodeletUse`].
    pub codelet: u32,
    /// Its operands.
    pub operands: Range<u32>,
    /// Its words.
    pub words: Range<u32>,
}

/// The bytes behind one operand.
#[derive(Clone, Copy, Debug)]
pub struct OperandEntry {
    /// Where they are.
    pub place: Place,
    /// Their offset there.
    pub offset: u32,
    /// Their number.
    pub bytes: u32,
    /// The number of the field.
    pub field: u16,
    /// Whether the vertex may write them.
    pub writes: bool,
}

/// Where the host finds an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a tile's memory, so the offset is an address. The tile is the vertex's own, unless this is an input
    /// that is one run on another tile: then the exchange is timed, but the host spares itself the copy.
    Tile(u32),
    /// In a staging block of its tile, whose bytes the host keeps in the staging area of the thread that runs the tile.
    Staged,
}

/// Why an operand could not be passed in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    /// Some of it is on another tile.
    Remote,
    /// It is on the tile, but not as one run.
    NotContiguous,
    /// It does not start where the field needs it to.
    Alignment,
    /// It would share a memory element with a field that it must be apart from, or there is no room for its
    /// variable in interleaved memory.
    Constraint,
    /// The vertex also writes it, through another field.
    Overlap,
}

/// The copies that were added for one field of a [`CodeletUse`], for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InsertedCopy {
    /// The number of the [`CodeletUse`].
    pub codelet: usize,
    /// The field's name.
    pub field: String,
    /// The block that the data belongs to; the first, if there are several.
    pub block: usize,
    /// Why.
    pub cause: Cause,
    /// Whether it takes an output home, rather than bringing an input.
    pub writes_back: bool,
    /// The number of operands.
    pub operands: usize,
    /// Their bytes.
    pub bytes: u64,
    /// What they cost the tile that has most of them, leaving out latency and waiting for senders.
    pub cycles: u64,
}
