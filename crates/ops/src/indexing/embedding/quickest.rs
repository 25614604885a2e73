//! The search for the plan that takes the fewest cycles here.

use ipusim_core::Target;

use super::{
    estimate::estimate,
    partition::{Blocks, COLUMN, GROUP, LOOKUP, ROW, coarse_splits},
    planner::{Budget, Solution},
    problem::Problem,
};

/// The fastest plan within the budget. If there is none, the budget is doubled until there is.
pub fn search(target: &Target, problem: &Problem) -> Option<Solution> {
    let budget = Budget::new(target, problem);
    let rank =
        |&Solution { estimate, .. }: &Solution| (budget.excess(estimate), estimate.cycles, estimate.bytes);
    let mut best: Option<Solution> = None;
    for_each_candidate(target, problem, |blocks| {
        if !problem.allows(blocks) {
            return;
        }
        for passes in problem.serial_splits(blocks) {
            let estimate = estimate(target, problem, blocks, passes);
            let solution = Solution { blocks, passes, planner: problem.planner, estimate };
            let best = best.get_or_insert(solution);
            if rank(&solution) < rank(best) {
                *best = solution;
            }
            // More passes are only ever slower.
            if budget.holds(estimate)
                || budget.holds(best.estimate) && best.estimate.cycles <= estimate.cycles
            {
                break;
            }
        }
    });
    best
}

/// Calls `visit` with the blocks worth trying.
fn for_each_candidate(target: &Target, problem: &Problem, mut visit: impl FnMut(Blocks)) {
    let [all_groups, all_rows, width] = problem.shape;
    let grain = if problem.splits[COLUMN].is_some() { 1 } else { target.lanes(problem.dtype) };
    let sizes = |axis: usize, extent: usize, room: usize| {
        let mut sizes: Vec<_> = coarse_splits(problem.splits[axis], extent.min(room))
            .map(|parts| extent.div_ceil(parts))
            .collect();
        sizes.dedup();
        sizes.into_iter().map(move |size| (size, room / extent.div_ceil(size))).filter(|&(_, room)| room > 0)
    };
    for (groups, room) in sizes(GROUP, all_groups, problem.tiles) {
        for (grains, room) in sizes(COLUMN, width.div_ceil(grain), room) {
            for (rows, room) in sizes(ROW, all_rows, room) {
                for lookup_parts in coarse_splits(problem.splits[LOOKUP], room).filter(|&parts| parts <= room)
                {
                    visit(Blocks { groups, rows, columns: (grains * grain).min(width), lookup_parts });
                }
            }
        }
    }
    problem.resident_blocks().for_each(visit);
}
