//! Replays a set of small vertices that has [repeated](super::repeat) for a while, from lists of host addresses.
//!
//! Finding a small vertex's operands and walking its pieces takes longer than its arithmetic, and gives the same
//! addresses every time.

use std::{
    ops::Range,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use ipusim_core::cache;

use super::{Address, Lane, Machine, compute::operand_at, part, prefetch::lines};
use crate::executable::{Axis, ComputeSet, Gather, OperandEntry, Piece, Place};

/// By then, listing has a good chance to pay for itself.
const FROM_RUN: usize = 8;
/// A vertex with more operand bytes takes so long that finding them does not show.
const MOST_VERTEX_BYTES: usize = 8 << 10;
/// About the most operands, runs and lines that a machine lists, over all its sets.
const MOST_LISTED: usize = 1 << 20;

/// What a machine keeps to replay its steps.
pub struct Replays {
    /// For each step, how often it has repeated, and its lists if it has any.
    steps: Vec<(AtomicUsize, OnceLock<Replay>)>,
    listed: AtomicUsize,
}

/// A set's tiles in turn, and the tables that they name.
#[derive(Default)]
pub struct Replay {
    turns: Vec<Turn>,
    operands: Vec<Spot>,
    fills: Vec<Fill>,
    runs: Vec<Run>,
    lines: Vec<usize>,
}

struct Turn {
    tile: u32,
    words: Range<u32>,
    operands: Range<u32>,
    fills: Range<u32>,
    /// The lines to prefetch for it: those that it reads, and those that it writes.
    lines: [Range<u32>; 2],
}

/// Where an operand is.
struct Spot {
    /// In a tile's memory, or else at the `entry`'s offset in the staging area.
    start: Option<Address>,
    entry: OperandEntry,
}

/// A [`Gather`], whose pieces have become these `runs`.
struct Fill {
    gather: Gather,
    runs: Range<u32>,
}

struct Run {
    from: Address,
    /// The offset in the operand.
    to: u32,
    bytes: u32,
}

impl Replays {
    pub fn new(steps: usize) -> Self {
        Self { steps: (0..steps).map(|_| Default::default()).collect(), listed: AtomicUsize::new(0) }
    }
}

/// Adds to a `table`, and gives the range of what is new.
fn append<T>(table: &mut Vec<T>, add: impl FnOnce(&mut Vec<T>)) -> Range<u32> {
    let start = table.len() as u32;
    add(table);
    start..table.len() as u32
}

impl Machine {
    /// Counts a repetition of a step, and gives its lists if it has any by now.
    pub(super) fn replay_of(&self, step: usize, set: &ComputeSet) -> Option<&Replay> {
        let (runs, replay) = &self.replays.steps[step];
        if runs.fetch_add(1, Ordering::Relaxed) == FROM_RUN && self.has_room_to_list(set) {
            return Some(replay.get_or_init(|| self.list(set)));
        }
        replay.get()
    }

    fn has_room_to_list(&self, set: &ComputeSet) -> bool {
        let is_small = set.operand_bytes <= set.vertices.len() * MOST_VERTEX_BYTES;
        if self.skips_values || !set.scatters.is_empty() || !is_small {
            return false;
        }
        let patterns = set.pieces.iter().map(|piece| &self.executable.patterns[piece.pattern as usize]);
        let runs: usize = patterns.map(|pattern| pattern.bytes() / pattern.run).sum();
        let size = set.operands.len() + runs + set.operand_bytes / cache::LINE_BYTES;
        let take = |listed: usize| Some(listed + size).filter(|&listed| listed <= MOST_LISTED);
        self.replays.listed.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok()
    }

    fn list(&self, set: &ComputeSet) -> Replay {
        let mut replay = Replay::default();
        let mut runs_by_pieces = vec![0..0; set.pieces.len()];
        for turn in 0..set.tiles.len() {
            let work = &set.tiles[set.position(turn)];
            let vertex = &set.vertices[work.vertices.start as usize];
            let mut wanted = [Vec::new(), Vec::new()];
            let operands = append(&mut replay.operands, |spots| {
                for &entry in part(&set.operands, &vertex.operands) {
                    let start = match entry.place {
                        Place::Tile(tile) => {
                            Some(Address(self.data.at(tile as usize, entry.offset as usize)))
                        }
                        Place::Staged => None,
                    };
                    wanted[usize::from(entry.writes)]
                        .extend(start.iter().flat_map(|it| lines(it.0, entry.bytes as usize)));
                    spots.push(Spot { start, entry });
                }
            });
            let fills = append(&mut replay.fills, |fills| {
                for gather in part(&set.gathers, &work.gathers) {
                    let runs = &mut runs_by_pieces[gather.pieces.start as usize];
                    if Range::is_empty(runs) {
                        let pieces = part(&set.pieces, &gather.pieces);
                        *runs = append(&mut replay.runs, |runs| {
                            pieces.iter().for_each(|it| self.list_runs(it, runs))
                        });
                        wanted[0].extend(
                            part(&replay.runs, runs)
                                .iter()
                                .flat_map(|it| lines(it.from.0, it.bytes as usize)),
                        );
                    }
                    fills.push(Fill { gather: gather.clone(), runs: runs.clone() });
                }
            });
            let lines = wanted.map(|mut wanted| {
                wanted.sort_unstable();
                wanted.dedup();
                append(&mut replay.lines, |lines| lines.extend(wanted))
            });
            replay.turns.push(Turn { tile: work.tile, words: vertex.words.clone(), operands, fills, lines });
        }
        replay
    }

    fn list_runs(&self, piece: &Piece, runs: &mut Vec<Run>) {
        let pattern = &self.executable.patterns[piece.pattern as usize];
        let mut places = vec![[piece.tile as isize, piece.spread as isize, piece.flat as isize]];
        for &Axis { count, tile, spread, flat } in &pattern.axes {
            let steps = |[a, b, c]: [isize; 3]| {
                (0..count as isize).map(move |n| [a + n * tile, b + n * spread, c + n * flat])
            };
            places = places.into_iter().flat_map(steps).collect();
        }
        runs.extend(places.into_iter().map(|[tile, spread, flat]| Run {
            from: self.locate(piece.block, tile as u32, spread as usize),
            to: flat as u32,
            bytes: pattern.run as u32,
        }));
    }

    /// As [`Machine::repeat`], for the set that `replay` lists.
    #[inline(never)]
    pub(super) fn replay(&self, set: &ComputeSet, replay: &Replay, turns: Range<usize>, lane: &mut Lane) {
        let staging = lane.staging().data;
        let floats = self.floats.attach();
        let mut operands = Vec::new();
        lane.held.resize(set.staging_buffers, 0);
        for (number, turn) in turns.clone().zip(&replay.turns[turns]) {
            if let Some(Turn { lines: [read, written], .. }) = replay.turns.get(number + 1) {
                part(&replay.lines, read).iter().for_each(|&line| cache::prefetch_line(line, false));
                part(&replay.lines, written).iter().for_each(|&line| cache::prefetch_line(line, true));
            }
            for Fill { gather, runs } in part(&replay.fills, &turn.fills) {
                if gather.claims_buffer(&mut lane.held) {
                    for &Run { from, to, bytes } in part(&replay.runs, runs) {
                        // SAFETY: it is a run of the gather's pieces, and the staging area is this thread's own.
                        unsafe { copy(from.0, staging.add((gather.offset + to) as usize), bytes as usize) };
                    }
                }
            }
            operands.clear();
            operands.extend(part(&replay.operands, &turn.operands).iter().map(|Spot { start, entry }| {
                let start = start.map_or(staging.wrapping_add(entry.offset as usize), |it| it.0);
                // SAFETY: that is where the entry's bytes are, and they are not used after the vertex.
                unsafe { operand_at(start, entry) }
            }));
            floats.turn_to(turn.tile as usize);
            if let Err(error) = self.run_again(set, &mut operands, part(&set.words, &turn.words)) {
                lane.fail_again(turn.tile, error);
            }
        }
    }
}

/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`], whose call takes longer than a short run.
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the caller vouches for it.
    unsafe {
        match bytes {
            4 => ptr::copy_nonoverlapping(from, to, 4),
            8 => ptr::copy_nonoverlapping(from, to, 8),
            16 => ptr::copy_nonoverlapping(from, to, 16),
            _ => ptr::copy_nonoverlapping(from, to, bytes),
        }
    }
}
