//! The search for the plan that PopLibs would choose: the least by its objective, of all the splits that it allows.

mod objective;

use ipusim_core::Target;

use self::objective::Objective;
use super::{
    estimate::estimate,
    partition::{Blocks, COLUMN, GROUP, LOOKUP, ROW, exact_splits},
    planner::{Budget, Solution},
    problem::Problem,
    quickest,
};

/// PopLibs' choice among the plans within the budget.
///
/// If there are none, PopLibs drops the limit. Here it is doubled until there are, so that the plan still fits.
pub fn search(target: &Target, problem: &Problem) -> Option<Solution> {
    let budget = Budget::new(target, problem);
    let mut search = Search { target, problem, objective: Objective::new(target, problem), best: None };
    search.run(|_, _| true);
    let unlimited = search.solution();
    if unlimited.is_some_and(|it| budget.holds(it.estimate)) {
        return unlimited;
    }

    // The other search tells how little memory will do, and gives this one a plan to beat.
    let Some(frugal) = quickest::search(target, problem) else { return unlimited };
    let allowed = budget.excess(frugal.estimate);
    search.best = Some(search.candidate(frugal.blocks, frugal.passes));
    search.run(|blocks, passes| budget.excess(estimate(target, problem, blocks, passes)) <= allowed);
    search.solution()
}

#[derive(Clone, Copy)]
struct Candidate {
    blocks: Blocks,
    passes: usize,
    /// The objective's cycles. Of equals, the one with the least splits wins.
    rank: (usize, [usize; 4]),
}

struct Search<'a> {
    target: &'a Target,
    problem: &'a Problem,
    objective: Objective<'a>,
    best: Option<Candidate>,
}

impl Search<'_> {
    /// Tries all blocks, each in the fewest passes that make it `fit`.
    fn run(&mut self, fit: impl Fn(Blocks, usize) -> bool) {
        let problem = self.problem;
        let [all_groups, all_rows, width] = problem.shape;
        let grains = width.div_ceil(self.objective.grain());
        // The sizes of the pieces of `extent`, and the tiles that each then has.
        let pieces = |axis: usize, extent: usize, units: usize, most: usize, room: usize| {
            let sizes =
                splits(problem.splits[axis], units, most.min(room)).map(move |parts| extent.div_ceil(parts));
            sizes.map(move |size| (size, room / extent.div_ceil(size))).filter(|&(_, room)| room > 0)
        };
        problem.resident_blocks().for_each(|blocks| self.offer(blocks, &fit));
        for (groups, room) in pieces(GROUP, all_groups, all_groups, all_groups, problem.tiles) {
            // The split is chosen in whole grains, but then shares the columns evenly.
            for (columns, room) in pieces(COLUMN, width, grains, grains, room) {
                for (rows, room) in pieces(ROW, all_rows, all_rows, all_rows.div_ceil(2), room) {
                    let lookup_splits = splits(problem.splits[LOOKUP], problem.lookups.max(1), room);
                    for lookup_parts in lookup_splits.filter(|&parts| parts <= room) {
                        let blocks = Blocks { groups, rows, columns, lookup_parts };
                        if self.best.is_some_and(|best| self.objective.floor(blocks) > best.rank.0) {
                            break;
                        }
                        self.offer(blocks, &fit);
                    }
                }
            }
        }
    }

    fn offer(&mut self, blocks: Blocks, fit: impl Fn(Blocks, usize) -> bool) {
        if !self.problem.allows(blocks) {
            return;
        }
        let candidates = self.problem.serial_splits(blocks).map(|passes| self.candidate(blocks, passes));
        let mut better = candidates.take_while(|it| self.best.is_none_or(|best| it.rank < best.rank));
        self.best = better.find(|it| fit(blocks, it.passes)).or(self.best);
    }

    fn candidate(&self, blocks: Blocks, passes: usize) -> Candidate {
        Candidate {
            blocks,
            passes,
            rank: (self.objective.cycles(blocks, passes), blocks.parts(self.problem.shape)),
        }
    }

    fn solution(&self) -> Option<Solution> {
        let Candidate { blocks, passes, .. } = self.best?;
        let estimate = estimate(self.target, self.problem, blocks, passes);
        Some(Solution { blocks, passes, planner: self.problem.planner, estimate })
    }
}

/// The split that is `pinned`, or else all of `extent` into at `most` so many parts, the finest first.
fn splits(pinned: Option<usize>, extent: usize, most: usize) -> impl Iterator<Item = usize> {
    pinned.into_iter().chain(exact_splits(extent, if pinned.is_some() { 0 } else { most }))
}
