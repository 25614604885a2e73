//! What the two searches for an embedding plan share.

use std::cell::RefCell;

use ipusim_core::{Code, Error, Result, Target};

use super::{estimate::Estimate, partition::Blocks, poplibs, problem::Problem, quickest};
use crate::{Planner, planning::Remembered};

/// With less than this allowed, plans would pay thousands of cycles to save a few bytes.
const LEAST_BUDGET: usize = 1024;
/// What is left on a tile for code, stacks and exchange programs.
const RESERVE_SHARE: usize = 16;
/// Operands that take more than this share of the tiles crowd them.
const CROWDED_SHARE: usize = 3;
/// The code and vertex state of more passes, in PopLibs' steps, would outgrow the reserve.
const MOST_POPLIBS_PASSES: usize = 64;

/// Blocks, a number of passes, whose steps to take, and what they should cost.
#[derive(Clone, Copy)]
pub struct Solution {
    pub blocks: Blocks,
    pub passes: usize,
    pub planner: Planner,
    pub estimate: Estimate,
}

/// The memory that a plan may take on a tile.
#[derive(Clone, Copy)]
pub struct Budget {
    bytes: usize,
    /// What is left beside even shares of the operands.
    room: usize,
}

impl Budget {
    pub fn new(target: &Target, problem: &Problem) -> Self {
        let taken = target.tile_bytes / RESERVE_SHARE + problem.even_shares().iter().sum::<usize>();
        let room = target.tile_bytes.saturating_sub(taken).max(LEAST_BUDGET);
        Self { bytes: problem.budget.clamp(LEAST_BUDGET, room), room }
    }

    pub fn holds(self, estimate: Estimate) -> bool {
        estimate.bytes <= self.bytes
    }

    /// Whether a plan overflows the tile, and what the budget must be doubled to for it. Less is better.
    pub fn excess(self, estimate: Estimate) -> (bool, usize) {
        (estimate.bytes > self.room, estimate.bytes.div_ceil(self.bytes).next_power_of_two())
    }
}

/// The best plan.
pub fn solve(target: &Target, problem: &Problem) -> Result<Solution> {
    thread_local! {
        static SOLVED: RefCell<Remembered<Problem, Option<Solution>>> = RefCell::default();
    }
    SOLVED.with_borrow_mut(|solved| solved.plan(target, problem, || search(target, problem))).ok_or_else(
        || {
            Error::new(
                Code::InvalidArgument,
                format!("the pinned splits need more than {} tiles", problem.tiles),
            )
            .help("lower the product of the group, row, column and lookup splits")
        },
    )
}

fn search(target: &Target, problem: &Problem) -> Option<Solution> {
    let _span = tracing::debug_span!("plan embedding").entered();
    // PopLibs' planner knows nothing of the links between chips.
    let found = match problem.planner {
        Planner::Poplibs if problem.tiles <= target.tiles_per_ipu => poplibs::search(target, problem),
        _ => quickest::search(target, problem),
    };
    match found {
        Some(found) if found.planner == Planner::Poplibs && may_overflow(target, problem, found) => {
            quickest::search(target, &Problem { planner: Planner::Quickest, ..problem.clone() })
                .or(Some(found))
        }
        found => found,
    }
}

/// Whether a plan in PopLibs' steps has too many passes, or takes much of what crowded tiles have left. The compiler
/// could not mend that, since an op that is built again holds its result twice.
fn may_overflow(target: &Target, problem: &Problem, Solution { passes, estimate, .. }: Solution) -> bool {
    let is_crowded = problem.even_shares().iter().sum::<usize>() > target.tile_bytes / CROWDED_SHARE;
    let is_large = passes > 1 || estimate.bytes > Budget::new(target, problem).room / 2;
    passes > MOST_POPLIBS_PASSES || is_crowded && is_large
}
