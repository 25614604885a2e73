//! Lets each tile run ahead through a loop that exchanges nothing, while its data is in the host's cache.
//!
//! The steps are counted afterwards, one by one, with the cycles that they took the first time.

use std::{
    ops::Range,
    ptr,
    sync::{Arc, MutexGuard, PoisonError},
};

use super::{
    Address, Failure, ITEM_BYTES, Job, Machine, Running, SHARED_FROM_BYTES, Task, compute::Lane, part,
};
use crate::{
    executable::{Action, ComputeSet, Instruction, Place, VertexEntry},
    sanitize::Finding,
};

/// About the bytes that tiles work through before the host next looks up, to show progress or to stop.
const STRETCH_BYTES: usize = 1 << 28;

/// What a tile does in one step.
enum Move<'run> {
    Vertex(&'run ComputeSet, &'run VertexEntry),
    Copy { from: Address, to: Address, bytes: usize },
}

/// The body of such a loop.
pub struct LocalBody<'run> {
    steps: usize,
    /// Each move with its tile and its step, in that order.
    moves: Vec<(u32, usize, Move<'run>)>,
    /// The moves of each tile.
    tiles: Vec<Range<usize>>,
    /// A measure of one iteration's work.
    bytes: usize,
}

/// The steps whose values are done already, and the failure that comes after those.
#[derive(Default)]
pub struct Lead {
    pub steps: usize,
    pub failure: Option<Failure>,
}

impl<'run> Running<'_, 'run> {
    /// The loop's `body`, if it has run once, and its tiles keep to their own memory at a fixed cost.
    pub fn local_body(&self, body: &[Instruction]) -> Option<LocalBody<'run>> {
        let machine = self.machine;
        let executable = self.executable();
        let mut moves = Vec::new();
        let mut bytes = 0;
        for (position, instruction) in body.iter().enumerate() {
            let &Instruction::Run(point) = instruction else { return None };
            let number = executable.points[point].step;
            let tally = machine.tallies.get(number)?;
            match &executable.steps[number].action {
                Action::Compute(set) if tally.get().is_some() && set.gathers.is_empty() => {
                    for work in &set.tiles {
                        let vertex = &set.vertices[work.vertices.start as usize];
                        let mut operands = part(&set.operands, &vertex.operands).iter();
                        operands
                            .all(|it| it.place == Place::Tile(work.tile) || it.bytes == 0)
                            .then_some(())?;
                        moves.push((work.tile, position, Move::Vertex(set, vertex)));
                    }
                    bytes += set.operand_bytes;
                }
                Action::Copy(copy) => {
                    for destination in
                        copy.tiles.iter().filter(|destination| machine.keeps(destination.block))
                    {
                        let at = |block, offset| machine.locate(block, destination.tile, offset);
                        for piece in part(&copy.pieces, &destination.pieces) {
                            let pattern = &executable.patterns[piece.pattern as usize];
                            (piece.tile == destination.tile && pattern.axes.is_empty()).then_some(())?;
                            let from = at(piece.block, piece.spread as usize);
                            let to = at(destination.block, piece.flat);
                            moves.push((piece.tile, position, Move::Copy { from, to, bytes: pattern.run }));
                        }
                    }
                    bytes += copy.bytes;
                }
                _ => return None,
            }
        }
        moves.sort_by_key(|&(tile, ..)| tile);
        let lengths = moves.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len);
        let tiles = lengths.scan(0, |end, len| Some(std::mem::replace(end, *end + len)..*end)).collect();
        Some(LocalBody { steps: body.len(), bytes: bytes + moves.len() * ITEM_BYTES, moves, tiles })
    }

    /// Works out the values of some iterations, at `most` so many, and returns their number. Their steps must follow.
    pub fn run_ahead(&self, body: &Arc<LocalBody<'run>>, most: u64) -> u64 {
        let times = most.min((STRETCH_BYTES / body.bytes.max(ITEM_BYTES)).max(1) as u64) as usize;
        *self.machine.lead() = Lead { steps: times * body.steps, failure: None };
        let job = Job(Task::Ahead { body: body.clone(), times });
        self.threads.run(job, body.tiles.len(), times * body.bytes >= SHARED_FROM_BYTES);
        times as u64
    }
}

impl Machine {
    pub(super) fn lead(&self) -> MutexGuard<'_, Lead> {
        self.lead.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the tiles at these `positions` through `body` so many `times`.
    pub(super) fn run_ahead(&self, body: &LocalBody, times: usize, positions: Range<usize>, lane: &mut Lane) {
        let staging = lane.staging();
        let floats = self.floats.attach();
        let mut operands = Vec::new();
        for moves in &body.tiles[positions] {
            let moves = &body.moves[moves.clone()];
            floats.turn_to(moves[0].0 as usize);
            let mut take = |iteration, &(tile, step, ref action): &(u32, usize, Move)| match *action {
                Move::Vertex(set, vertex) => {
                    // SAFETY: the tile is this thread's, and the operands are on it alone.
                    let outcome = unsafe { self.repeat_vertex(set, vertex, staging, &mut operands) };
                    outcome.map_err(|error| (iteration * body.steps + step, tile, error))
                }
                Move::Copy { from, to, bytes } => {
                    // SAFETY: both runs are on this tile, and the compiler lets no transfer overlap itself.
                    unsafe { ptr::copy_nonoverlapping(from.0, to.0, bytes) };
                    Ok(())
                }
            };
            let outcome =
                (0..times).try_for_each(|iteration| moves.iter().try_for_each(|it| take(iteration, it)));
            if let Err((steps, tile, error)) = outcome {
                // The first to fail, and then the lowest tile, so that it does not depend on the threads.
                let mut lead = self.lead();
                if lead.failure.as_ref().is_none_or(|earlier| (steps, tile) < (lead.steps, earlier.tile)) {
                    *lead = Lead {
                        steps,
                        failure: Some(Failure { tile, codelet: 0, finding: Finding::Error(error) }),
                    };
                }
            }
        }
    }
}
