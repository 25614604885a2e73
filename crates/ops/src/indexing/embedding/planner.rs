//! The search for an embedding plan.

use std::cell::RefCell;

use ipusim_core::{Code, DType, Error, Result, Target, element_count, ensure};
use ipusim_graph::{Graph, Layout};
use rustc_hash::FxHashMap;

use super::{
    EmbeddingOptions,
    estimate::{Estimate, estimate},
    partition::{Blocks, COLUMN, GROUP, LOOKUP, Partition, ROW},
};
use crate::indexing::UpdateOp;

/// Each pass adds steps to the program.
const MOST_PASSES: usize = 1024;
/// With less than this allowed, plans would pay thousands of cycles to save a few bytes.
const LEAST_BUDGET: usize = 1024;
/// What is left on a tile for code, stacks and exchange programs.
const RESERVE_SHARE: usize = 16;
const MOST_CACHED: usize = 4096;

/// Where the table is before the op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// It will go wherever the plan wants it.
    Unplaced,
    /// It is laid out for any plan whose blocks have this [`Blocks::home`].
    Planned(Blocks),
    /// Any plan must fetch it.
    Elsewhere,
}

/// All that a plan depends on, apart from the target. No extent is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub dtype: DType,
    pub shape: [usize; 3],
    pub lookups: usize,
    pub slices: bool,
    pub update: Option<UpdateOp>,
    pub partials: DType,
    pub tiles: usize,
    pub home: Home,
    /// The most rows in a block.
    pub most_rows: usize,
    budget: usize,
    splits: [Option<usize>; 4],
    passes: Option<usize>,
}

impl Problem {
    pub fn new(
        graph: &Graph,
        dtype: DType,
        shape: [usize; 3],
        lookups: usize,
        options: &EmbeddingOptions,
    ) -> Result<Self> {
        let EmbeddingOptions { used_for_slice: slices, update, splits, serial_split: passes, .. } = *options;
        let proportion = options.available_memory_proportion;
        crate::dense::estimate::check_proportion(proportion)?;
        ensure!(slices || update.is_some(), InvalidArgument, "a plan must be for a slice, an update or both");
        ensure!(
            !splits.contains(&Some(0)) && passes != Some(0),
            InvalidArgument,
            "a split must be at least 1"
        );
        ensure!(passes.unwrap_or(1) <= MOST_PASSES, Limit, "`serial_split` is more than {MOST_PASSES}");
        let partials = options.partials.unwrap_or(dtype);
        check_width("partials", partials, dtype, update)?;
        if update == Some(UpdateOp::Set) {
            refuse_split_overwrite(splits[LOOKUP].unwrap_or(1))?;
        }
        element_count(&shape)?;
        element_count(&[shape[0], lookups, shape[2]])?;
        Ok(Self {
            dtype,
            shape: shape.map(|extent| extent.max(1)),
            lookups,
            slices,
            update,
            partials,
            tiles: graph.tiles().len(),
            home: Home::Unplaced,
            most_rows: usize::MAX,
            budget: (graph.target().tile_bytes as f64 * proportion) as usize,
            splits,
            passes,
        })
    }

    /// The bytes of a tile's even share of the table, and of the slices.
    pub fn even_shares(&self) -> [usize; 2] {
        let [groups, rows, width] = self.shape;
        [rows, self.lookups].map(|rows| groups * rows * width * self.dtype.size() / self.tiles)
    }

    /// Whether the table is already where a plan with these `blocks` keeps it.
    pub fn lies_in(&self, blocks: Blocks) -> bool {
        self.home == Home::Planned(blocks.home(self.shape[1]))
    }

    /// Calls `visit` with the blocks worth trying. They do not depend on the lookups or the use, so any plan
    /// can take over a table that another laid out.
    fn for_each_candidate(&self, target: &Target, mut visit: impl FnMut(Blocks)) {
        let [all_groups, all_rows, width] = self.shape;
        let grain = if self.splits[COLUMN].is_some() { 1 } else { target.lanes(self.dtype) };
        let sizes = |axis: usize, extent: usize, room: usize| {
            let mut sizes: Vec<_> =
                splits(self.splits[axis], extent.min(room)).map(|parts| extent.div_ceil(parts)).collect();
            sizes.dedup();
            sizes
                .into_iter()
                .map(move |size| (size, room / extent.div_ceil(size)))
                .filter(|&(_, room)| room > 0)
        };
        for (groups, room) in sizes(GROUP, all_groups, self.tiles) {
            for (grains, room) in sizes(COLUMN, width.div_ceil(grain), room) {
                for (rows, room) in sizes(ROW, all_rows, room) {
                    for lookup_parts in splits(self.splits[LOOKUP], room).filter(|&parts| parts <= room) {
                        visit(Blocks { groups, rows, columns: (grains * grain).min(width), lookup_parts });
                    }
                }
            }
        }
    }
}

/// Fails unless `update` on a table of `dtype` can have `name`, its partials or its scale, of the `given` type.
pub fn check_width(name: &str, given: DType, dtype: DType, update: Option<UpdateOp>) -> Result<()> {
    let widens = (dtype, given, update) == (DType::Float16, DType::Float32, Some(UpdateOp::Add));
    if given == dtype || widens {
        return Ok(());
    }
    Err(Error::new(Code::TypeMismatch, format!("`{name}` is {given}, but the table is {dtype}"))
        .help("use the table's type; only an addition to float16 can take float32"))
}

/// Fails if the lookups are split, since the last duplicate could then not be told.
pub fn refuse_split_overwrite(lookup_split: usize) -> Result<()> {
    if lookup_split == 1 {
        return Ok(());
    }
    Err(Error::new(
        Code::InvalidArgument,
        format!("an overwrite cannot split its lookups {lookup_split} ways"),
    )
    .help("plan for the update \"set\", with no `lookup_split`"))
}

/// The split that is `pinned`, or else steps of about a quarter from 1 to `most`.
fn splits(pinned: Option<usize>, most: usize) -> impl Iterator<Item = usize> {
    let last = pinned.unwrap_or(most);
    let next = move |&parts: &usize| {
        (parts < last).then(|| (parts + (1 << parts.ilog2().saturating_sub(2))).min(last))
    };
    std::iter::successors(Some(pinned.unwrap_or(1)), next)
}

/// Finds out whether some plan gave the table of `problem` its `layout`.
pub fn recognise(graph: &Graph, problem: &Problem, layout: &Layout) -> Home {
    let (first_tile, used) = (graph.tiles().start, layout.span().len());
    let mut home = Home::Elsewhere;
    problem.for_each_candidate(graph.target(), |blocks| {
        let alike = blocks.groups * blocks.home_rows() * blocks.columns == layout.len_on(first_tile)
            && (used..2 * used).contains(&blocks.parts(problem.shape).iter().product());
        if alike
            && home == Home::Elsewhere
            && Partition::new(first_tile, problem.shape, blocks, 1).table_home(problem.shape) == *layout
        {
            home = Home::Planned(blocks.home(problem.shape[1]));
        }
    });
    home
}

/// Blocks, a number of passes, and what they should cost.
type Solution = (Blocks, usize, Estimate);

/// The best plan. A model asks for the same few many times, so they are remembered.
pub fn solve(target: &Target, problem: &Problem) -> Result<Solution> {
    thread_local! {
        static SOLVED: RefCell<(Target, FxHashMap<Problem, Solution>)> = RefCell::default();
    }
    SOLVED.with_borrow_mut(|(solved_for, solved)| {
        if solved_for != target || solved.len() == MOST_CACHED {
            (*solved_for, *solved) = (target.clone(), FxHashMap::default());
        }
        if !solved.contains_key(problem) {
            solved.insert(problem.clone(), search(target, problem)?);
        }
        Ok(solved[problem])
    })
}

/// The fastest plan within the budget. If there is none, the budget is doubled until there is.
fn search(target: &Target, problem: &Problem) -> Result<Solution> {
    let _span = tracing::debug_span!("plan embedding").entered();
    let taken = target.tile_bytes / RESERVE_SHARE + problem.even_shares().iter().sum::<usize>();
    let room = target.tile_bytes.saturating_sub(taken).max(LEAST_BUDGET);
    let budget = problem.budget.clamp(LEAST_BUDGET, room);
    let excess = |bytes: usize| (bytes > room, bytes.div_ceil(budget).next_power_of_two());
    let rank = |&(_, _, Estimate { cycles, bytes }): &Solution| (excess(bytes), cycles, bytes);

    let lookups = problem.lookups.max(1);
    let most_parts =
        if problem.update == Some(UpdateOp::Set) { 1 } else { problem.splits[LOOKUP].unwrap_or(lookups) };
    let mut best: Option<Solution> = None;
    problem.for_each_candidate(target, |blocks| {
        // A table that is in place may stay there, though this op has too few lookups to give each part one.
        let stays = problem.lies_in(blocks) && problem.update != Some(UpdateOp::Set);
        if blocks.rows > problem.most_rows || blocks.lookup_parts > most_parts && !stays {
            return;
        }
        let most_passes = problem.passes.unwrap_or(lookups.div_ceil(blocks.lookup_parts).min(MOST_PASSES));
        for passes in splits(problem.passes, most_passes) {
            let solution = (blocks, passes, estimate(target, problem, blocks, passes));
            let fits = solution.2.bytes <= budget;
            let best = best.get_or_insert(solution);
            if rank(&solution) < rank(best) {
                *best = solution;
            }
            // More passes are only ever slower.
            if fits || best.2.bytes <= budget && best.2.cycles <= solution.2.cycles {
                break;
            }
        }
    });
    best.ok_or_else(|| {
        Error::new(Code::InvalidArgument, format!("the pinned splits need more than {} tiles", problem.tiles))
            .help("lower the product of the group, row, column and lookup splits")
    })
}
