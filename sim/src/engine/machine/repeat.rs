//! Runs a compute set whose cycles are known from an earlier run, for its values alone.
//!
//! Most of the library's sets are such, and their vertices are often so small that timing them is half the work.

use std::ops::Range;

use ipusim_core::{Error, Result};

use super::{
    Failure, Machine,
    compute::{Lane, Staging},
    part,
};
use crate::{
    codelet::{Frame, Kind, Operand},
    executable::{ComputeSet, VertexEntry},
    sanitize::Finding,
};

impl ComputeSet {
    /// Whether each tile has one vertex of one codelet, which takes all the workers and costs the same every time.
    pub(super) fn can_repeat(&self) -> bool {
        let [codelet] = &self.codelets[..] else { return false };
        let is_alone = self.vertices.len() == self.tiles.len() && codelet.definition.kind() != Kind::Worker;
        is_alone && codelet.variant().has_fixed_cost()
    }
}

impl Lane {
    /// Notes that the vertex on `tile` has failed, in such a set.
    #[cold]
    pub(super) fn fail_again(&mut self, tile: u32, error: Error) {
        self.tally.fail(Failure { tile, codelet: 0, finding: Finding::Error(error) });
    }
}

impl Machine {
    /// The set must be one that [can repeat](ComputeSet::can_repeat).
    pub(super) fn repeat(&self, set: &ComputeSet, turns: Range<usize>, lane: &mut Lane) {
        let staging = lane.staging();
        let floats = self.floats.attach();
        let mut operands = Vec::new();
        lane.held.resize(set.staging_buffers, 0);
        for turn in turns {
            let work = &set.tiles[set.position(turn)];
            // SAFETY: it is this thread's own staging.
            unsafe { self.gather(set, work, staging, &mut lane.held) };
            self.prefetch(set, turn + 1, &lane.held);
            floats.turn_to(work.tile as usize);
            let vertex = &set.vertices[work.vertices.start as usize];
            // SAFETY: the tile is this thread's, and its operands are staged.
            if let Err(error) = unsafe { self.repeat_vertex(set, vertex, staging, &mut operands) } {
                lane.fail_again(work.tile, error);
            }
            // SAFETY: as for the gathers.
            unsafe { self.scatter(set, work, staging) };
        }
    }

    /// Runs one vertex of such a set, with `room` for its operands.
    ///
    /// # Safety
    ///
    /// No other thread may be running its tile, and `staging` must hold any operands that are staged.
    #[inline(always)]
    pub(super) unsafe fn repeat_vertex(
        &self,
        set: &ComputeSet,
        vertex: &VertexEntry,
        staging: Staging,
        room: &mut Vec<Operand>,
    ) -> Result<()> {
        // SAFETY: the operands are of one vertex, and are not used after it.
        let operands = unsafe { self.operands(part(&set.operands, &vertex.operands), staging, room) };
        self.run_again(set, operands, part(&set.words, &vertex.words))
    }

    #[inline(always)]
    pub(super) fn run_again(&self, set: &ComputeSet, operands: &mut [Operand], words: &[u32]) -> Result<()> {
        let frame = Frame::new(operands, words, &self.executable.target);
        set.codelets[0].variant().run(frame.needing_values(self.computes(set)).timed_before()).map(drop)
    }
}
