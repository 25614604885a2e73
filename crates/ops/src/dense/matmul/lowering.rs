//! What a plan's blocks become: which vertex multiplies them, on which tiles, and how their sums are joined.

use ipusim_codelets::dense::{DotProducts, MatMulMethod, MatMulPartial, MatrixUnit};
use ipusim_core::Target;
use ipusim_sim::codelet::Cost;

use super::{
    plan::{BATCH, K, M, N},
    problem::Problem,
};

/// From so many terms on, PopLibs adds partial sums in two stages, and in three. That keeps its exchange code short.
const STAGED_TERMS: [usize; 2] = [16, 125];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lowering {
    /// The matrix unit holds `b`, which lies in interleaved memory to load quickly. Sums are joined at once.
    Own,
    /// PopLibs'. If `swapped`, the weights are `a`.
    Poplibs { method: MatMulMethod, swapped: bool },
}

impl Lowering {
    /// The dimension that the workers share out, and the one that the weights have.
    pub fn rows_and_columns(self) -> [usize; 2] {
        if matches!(self, Self::Poplibs { swapped: true, .. }) { [N, M] } else { [M, N] }
    }

    /// The dimensions as axes of the grid, outermost first. The columns are last, so that a pair of tiles wants the
    /// same rows.
    pub fn axes(self) -> [usize; 4] {
        let [rows, columns] = self.rows_and_columns();
        if self == Self::Own { [BATCH, rows, K, columns] } else { [K, BATCH, rows, columns] }
    }

    /// What a block's extents are multiples of.
    pub fn grains(self, target: &Target, Problem { dtype, partials, .. }: &Problem) -> [usize; 4] {
        let lanes = target.lanes(*dtype);
        let [depth, columns] = match self {
            Self::Poplibs { method: MatMulMethod::Hmac, .. } => {
                [lanes, DotProducts::new(target, *dtype, *partials).columns]
            }
            _ => {
                let unit = MatrixUnit::new(target, *dtype, *partials);
                [unit.depth, unit.columns]
            }
        };
        let mut grains = [1, 1, depth, 1];
        grains[self.rows_and_columns()[1]] = columns;
        // Matrices are row-major, so `n` is cut in whole vectors.
        grains[N] = grains[N].max(if self == Self::Own { 1 } else { lanes });
        grains
    }

    /// The cost of the vertex that multiplies a `block`.
    pub fn cost(self, target: &Target, problem: &Problem, block: [usize; 4]) -> Cost {
        match self {
            Self::Own => MatrixUnit::new(target, problem.dtype, problem.partials).cost(block),
            Self::Poplibs { method, swapped } => {
                MatMulPartial::cost(target, [problem.dtype, problem.partials], method, swapped, block)
            }
        }
    }

    /// The stages in which so many `tiles` add up their partial sums. The last leaves one.
    pub fn stages(self, tiles: usize) -> impl Iterator<Item = Stage> {
        let early = STAGED_TERMS.iter().filter(|&&least| self != Self::Own && tiles >= least).count();
        (0..early + usize::from(tiles > 1)).rev().scan(tiles, move |terms, later| {
            let stage = Stage { tiles, terms: *terms, sums: fewest_messages(*terms, later).1 };
            *terms = stage.sums;
            Some(stage)
        })
    }
}

/// The messages that a tile receives while `terms` are added in one stage and so many `later` ones, and the sums that
/// the first leaves. They are fewest if each stage divides the terms by the same factor.
fn fewest_messages(terms: usize, later: usize) -> (f64, usize) {
    if later == 0 {
        return (terms as f64, 1);
    }
    // The whole part of `terms ^ (later / (later + 1))`.
    let below =
        (1..).find(|sums: &usize| sums.pow(later as u32 + 1) > terms.pow(later as u32)).unwrap_or(2) - 1;
    let [down, up] = [below, below + 1]
        .map(|sums| (terms as f64 / sums as f64 + fewest_messages(sums, later - 1).0, sums));
    if down.0 < up.0 { down } else { up }
}

/// A step in which the `tiles` along `k` turn so many `terms` of a block into fewer `sums`.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub tiles: usize,
    pub terms: usize,
    pub sums: usize,
}

/// Consecutive groups of terms, all of one size. A group becomes one sum, and its tiles share the adding.
#[derive(Clone, Copy)]
pub(super) struct Groups {
    pub count: usize,
    pub first_term: usize,
    pub first_tile: usize,
    /// Those of each group.
    pub terms: usize,
    pub tiles: usize,
}

impl Stage {
    /// The groups that have a term more than the rest, and then the rest.
    pub fn groups(self) -> impl Iterator<Item = Groups> {
        let fewer = self.terms / self.sums;
        let longer = self.terms % self.sums;
        let tiles_of = move |terms| {
            if self.sums == 1 { self.tiles * terms / self.terms } else { self.tiles / self.terms * terms }
        };
        [(longer, 0, fewer + 1), (self.sums - longer, longer * (fewer + 1), fewer)]
            .into_iter()
            .filter(|&(count, ..)| count > 0)
            .map(move |(count, first_term, terms)| Groups {
                count,
                first_term,
                first_tile: tiles_of(first_term),
                terms,
                tiles: tiles_of(terms),
            })
    }
}
