//! Searches for the quickest plan that fits.

use std::{cell::RefCell, iter};

use ipusim_core::Target;

use super::{
    plan::{BATCH, Blocks, CHANNELS, ConvPlan, FIELD, FILTERS, GROUPS, KERNEL, Loops, PIXELS, TERMS, count},
    problem::{Estimate, Estimator, Problem},
};
use crate::{dense::estimate::piece, planning::Remembered};

/// The most passes of any plan.
pub(super) const MOST_PASSES: usize = 256;
/// The fewest passes that fit may leave a poor choice of blocks, so the search goes on this much longer.
const SERIAL_ROUNDS_THAT_FIT: usize = 2;

thread_local! {
    static PLANS: RefCell<Remembered<Problem, ConvPlan>> = RefCell::default();
}

pub(super) fn plan(target: &Target, problem: &Problem) -> ConvPlan {
    PLANS.with_borrow_mut(|plans| plans.plan(target, problem, || search(target, problem)))
}

fn search(target: &Target, problem: &Problem) -> ConvPlan {
    let _span = tracing::debug_span!("plan conv").entered();
    let mut planner = Planner { problem, estimator: Estimator::new(target, problem), best: None };
    // Passes cost time, so each round allows half as many again, until a few rounds have fitted.
    let growing = iter::successors(Some(1_usize), |&passes| Some(passes + passes.div_ceil(2)));
    let mut fitting = 0;
    for passes in growing.take_while(|&passes| passes <= MOST_PASSES) {
        planner.windows(passes).into_iter().for_each(|window| planner.try_window(window));
        fitting += usize::from(planner.best.is_some_and(|(estimate, _)| estimate.excess_bytes == 0));
        if fitting == SERIAL_ROUNDS_THAT_FIT || fitting == passes {
            break;
        }
    }
    // If none fitted, the one that comes nearest may still compile, since the budget has a margin.
    let (_, Blocks { window, tile }) = planner.best.expect("one tile can take the whole convolution");
    ConvPlan { parallel: count(window, tile), serial: count(planner.estimator.extents, window) }
}

struct Planner<'a> {
    problem: &'a Problem,
    estimator: Estimator<'a>,
    best: Option<(Estimate, Blocks)>,
}

impl Planner<'_> {
    /// Ways to make at most so many `passes`: over pixels, over filters, and over both alike.
    fn windows(&self, passes: usize) -> Vec<Loops> {
        let extents = self.estimator.extents;
        let window = |over_filters: usize| {
            let mut parts = [1; _];
            let left = passes / self.spend(&mut parts, extents, [GROUPS, FILTERS], over_filters);
            self.spend(&mut parts, extents, PIXELS, left);
            self.estimator.cut(extents, parts)
        };
        let mut windows = [1, passes.isqrt(), passes].map(window).to_vec();
        windows.dedup();
        windows
    }

    /// Cuts `loops` in turn, each as finely as what is left of `most` parts allows. Returns the parts that it made.
    fn spend(
        &self,
        parts: &mut Loops,
        extents: Loops,
        loops: impl IntoIterator<Item = usize>,
        most: usize,
    ) -> usize {
        loops.into_iter().fold(1, |made, at| {
            parts[at] = extents[at].div_ceil(piece(extents[at], most / made, self.estimator.grains[at]));
            made * parts[at]
        })
    }

    /// Groups and filters take the tiles that pixels and terms leave, or one part fewer to keep tiles in pairs.
    fn try_window(&mut self, window: Loops) {
        let tiles = self.problem.tiles;
        let term_splits = self.term_splits(window);
        // The finest come first. They give a good bound early, and of equal blocks the wide one, whose runs are long.
        for pixels in self.pixel_splits(window).into_iter().rev() {
            for terms in &term_splits {
                let mut parts = pixels;
                parts[TERMS].copy_from_slice(&terms[TERMS]);
                let left @ 1.. = tiles / parts.iter().product::<usize>() else { continue };
                self.spend(&mut parts, window, [GROUPS, FILTERS], left);
                self.try_parts(window, parts);
                if parts[FILTERS] > 1 && parts[FILTERS] % 2 == 1 {
                    parts[FILTERS] -= 1;
                    self.try_parts(window, parts);
                }
            }
        }
    }

    fn try_parts(&mut self, window: Loops, parts: Loops) {
        let blocks = Blocks { window, tile: self.estimator.cut(window, parts) };
        let fitting = self.best.filter(|(best, _)| best.excess_bytes == 0);
        if let Some(estimate) =
            self.estimator.estimate(blocks, fitting.map_or(u64::MAX, |(best, _)| best.cycles))
            && self.best.is_none_or(|(best, _)| estimate < best)
        {
            self.best = Some((estimate, blocks));
        }
    }

    /// Images need no halo, so the field is cut only once each tile has at most one.
    fn pixel_splits(&self, window: Loops) -> Vec<Loops> {
        let mut splits = self.refine(&[[1; _]], window, BATCH);
        let mut images = Vec::from_iter(splits.pop_if(|parts| parts[BATCH] == window[BATCH]));
        for at in FIELD..KERNEL {
            images = self.refine(&images, window, at);
        }
        splits.extend(images);
        splits
    }

    /// Likewise the kernel is cut only once the channels are, and its outer dimensions first. But the halo of a
    /// dilated kernel is mostly gaps, so that is also tried with a tap to a tile.
    fn term_splits(&self, window: Loops) -> Vec<Loops> {
        let mut splits = vec![[1; _]];
        for at in [CHANNELS, KERNEL, KERNEL + 1, KERNEL + 2] {
            let finest = Vec::from_iter(splits.pop());
            splits.extend(self.refine(&finest, window, at));
        }
        if self.problem.shape.axes.iter().any(|axis| axis.kernel > 1 && axis.dilation > 1) {
            let mut taps = [1; _];
            self.spend(&mut taps, window, KERNEL..CHANNELS, self.problem.tiles);
            splits.extend(self.refine(&[taps], window, CHANNELS));
        }
        splits
    }

    /// Each of `splits` with each cut of loop `at` that there are tiles for. Of the cuts that give one size of
    /// piece, only that with the fewest parts is worth having.
    fn refine(&self, splits: &[Loops], window: Loops, at: usize) -> Vec<Loops> {
        let Problem { tiles, .. } = *self.problem;
        let sizes =
            (1..=tiles.min(window[at])).map(|parts| piece(window[at], parts, self.estimator.grains[at]));
        let mut counts: Vec<_> = sizes.map(|size| window[at].div_ceil(size)).collect();
        counts.dedup();
        let with = |mut parts: Loops, count: usize| {
            parts[at] = count;
            (parts.iter().product::<usize>() <= tiles).then_some(parts)
        };
        splits.iter().flat_map(|&parts| counts.iter().map_while(move |&count| with(parts, count))).collect()
    }
}
