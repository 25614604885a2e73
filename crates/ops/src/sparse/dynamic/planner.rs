//! Choosing a layer's plan: the fewest cycles over its passes, within a memory budget.

use std::{collections::BTreeSet, iter};

use ipusim_core::{Code, Error, Result, Target};
use ipusim_graph::Op;

use super::{
    estimate::{Estimate, estimate, propagation},
    partitioner,
    plan::{Capacity, Load, Partition, Plan},
    poplibs,
};
use crate::{
    Planner, SparseOptions,
    sparse::{
        blocks::Place,
        layer::{Layer, X, Y, Z},
    },
};

/// Searches the plans of one layer.
pub struct Search<'a> {
    target: &'a Target,
    layer: Layer,
    options: &'a SparseOptions,
    tiles: usize,
    /// Bytes on each tile.
    budget: usize,
}

/// A plan, and its merit: first the bytes by which it passes the budget, then its cycles.
#[derive(Clone, Copy)]
struct Candidate {
    score: (usize, u64),
    plan: Plan,
}

impl<'a> Search<'a> {
    pub fn new(op: &'a Op, layer: Layer, options: &'a SparseOptions) -> Self {
        Self {
            target: op.target(),
            layer,
            options,
            tiles: op.tiles().len(),
            budget: options.budget(op.target()),
        }
    }

    /// The best plan whose buckets hold any pattern of `entries` blocks.
    pub fn for_any_pattern(&self, entries: usize) -> Result<Plan> {
        self.as_poplibs_would(entries)
            .map_or_else(|| self.quickest_for_any_pattern(entries), |best| Ok(best.plan))
    }

    /// The best plan whose buckets just hold `pattern`. If that would pass the budget, the pattern spills.
    pub fn for_pattern(&self, pattern: &[Place]) -> Result<Plan> {
        let sized =
            self.as_poplibs_would(pattern.len()).and_then(|Candidate { score: (allowance, _), plan }| {
                let capacity = self.tight(&plan.partition, pattern);
                self.judge(Plan { capacity, ..plan }, Load::default()).filter(|it| it.score.0 <= allowance)
            });
        sized.map_or_else(|| self.quickest_for_pattern(pattern), |it| Ok(it.plan))
    }

    /// PopLibs' plan, if that is wanted and there is one. It keeps to one chip, and cuts the batch only evenly.
    fn as_poplibs_would(&self, entries: usize) -> Option<Candidate> {
        if self.options.planner != Planner::Poplibs {
            return None;
        }
        let [rows, columns, _] = self.layer.extents;
        let density = entries as f64 / (rows as f64 * columns as f64).max(1.0);
        let mut best = None::<Candidate>;
        let tiles = self.tiles.min(self.target.tiles_per_ipu);
        for partition in self.partitions(tiles, every_cut).filter(|it| self.cuts_the_batch_evenly(it)) {
            let capacity = Capacity::for_any_pattern(&self.layer, &partition, entries);
            let plan = Plan { planner: Planner::Poplibs, ..self.plan(partition, capacity) };
            if !plan.fits_the_format() {
                continue;
            }
            let [forward, grad_a] =
                [X, Y].map(|kept| poplibs::product_cycles(self.target, &plan, kept, density));
            let wins = |score| best.is_none_or(|best| score < best.score);
            // Memory and GradW take longer to estimate, and most plans have lost without them.
            if !wins((0, self.total([forward, grad_a, 0]))) {
                continue;
            }
            let Estimate { cycles: [.., grad_w], bytes } =
                estimate(self.target, &plan, even_load(&partition, entries));
            // Once the budget has to be passed, all of the leeway may be used.
            let allowance = if bytes <= self.budget { 0 } else { self.leeway() };
            let score = (allowance, self.total([forward, grad_a, grad_w]));
            if bytes <= self.budget + allowance && wins(score) {
                best = Some(Candidate { score, plan });
            }
        }
        best
    }

    /// The bytes by which PopLibs' plan may pass the budget, if all of them do. It tries again with twice as much, but
    /// half of what the budget left of a tile is kept for the rest of the program.
    fn leeway(&self) -> usize {
        self.budget.min(self.target.tile_bytes.saturating_sub(self.budget) / 2)
    }

    fn quickest_for_any_pattern(&self, entries: usize) -> Result<Plan> {
        let candidates = self.partitions(self.tiles, cuts).filter_map(|partition| {
            let plan = self.plan(partition, Capacity::for_any_pattern(&self.layer, &partition, entries));
            let mut candidate = self.judge(plan, even_load(&partition, entries))?;
            candidate.score.1 += self.total(propagation(self.target, &plan, entries));
            Some(candidate)
        });
        let best = candidates.min_by_key(|candidate| candidate.score).ok_or_else(|| {
            let [rows, columns] = self.layer.shape();
            let non_zeros = entries.saturating_mul(self.layer.area());
            let batch = self.layer.extents[Z];
            let tiles = self.tiles;
            let message = format!(
                "a {rows}×{columns} sparse layer with {non_zeros} non-zeros and a batch of {batch} cannot be cut \
                 small enough for 16-bit meta-info on {tiles} tiles"
            );
            Error::new(Code::Limit, message).help("use more tiles or a smaller batch")
        })?;
        Ok(best.plan)
    }

    fn quickest_for_pattern(&self, pattern: &[Place]) -> Result<Plan> {
        let judge_tight = |partition: Partition, region: Load| {
            let capacity = Capacity::tight(&self.layer, &partition, region.dealt(partition.parts[Z]));
            self.judge(self.plan(partition, capacity), region)
        };
        let mut hopefuls: Vec<_> = (self.partitions(self.tiles, cuts))
            .filter_map(|partition| judge_tight(partition, even_load(&partition, pattern.len())))
            .collect();
        hopefuls.sort_by_key(|candidate| candidate.score);

        // Counting a partition's real loads takes a pass over the pattern, so only the first to try each cut of
        // Y or Z gets one, and only while it could win by a tenth.
        let mut tried = BTreeSet::new();
        let mut best = None::<Candidate>;
        for Candidate { score: (excess, cycles), plan: Plan { partition, .. } } in hopefuls {
            if excess > 0 || best.is_some_and(|best| best.score.1 <= cycles + cycles / 10) {
                break;
            }
            if tried.insert((Y, partition.parts[Y])) | tried.insert((Z, partition.parts[Z])) {
                let real = judge_tight(partition, fullest_region(&partition, pattern));
                best = best.into_iter().chain(real.filter(|it| it.score.0 == 0)).min_by_key(|it| it.score);
            }
        }
        match best {
            Some(Candidate { plan, .. }) => {
                Ok(Plan { capacity: self.tight(&plan.partition, pattern), ..plan })
            }
            None => self.quickest_for_any_pattern(pattern.len()),
        }
    }

    fn plan(&self, partition: Partition, capacity: Capacity) -> Plan {
        let shared_buckets = self.options.shared_buckets;
        Plan { layer: self.layer, planner: Planner::Quickest, shared_buckets, partition, capacity }
    }

    fn tight(&self, partition: &Partition, pattern: &[Place]) -> Capacity {
        Capacity::tight(&self.layer, partition, partitioner::fullest_bucket(partition, pattern))
    }

    fn judge(&self, plan: Plan, region: Load) -> Option<Candidate> {
        let estimate = plan.fits_the_format().then(|| estimate(self.target, &plan, region))?;
        Some(Candidate {
            score: (estimate.bytes.saturating_sub(self.budget), self.total(estimate.cycles)),
            plan,
        })
    }

    /// The cycles of the passes that count.
    fn total(&self, [forward, grad_a, grad_w]: [u64; 3]) -> u64 {
        forward
            + u64::from(self.options.do_grad_a_pass) * grad_a
            + u64::from(self.options.do_grad_w_pass) * grad_w
    }

    /// What a tile's part of the batch is a multiple of. Kernels for single elements load 64 bits of it at a time.
    fn batch_grain(&self) -> usize {
        if self.layer.side == 1 { self.layer.lanes(self.target) } else { 1 }
    }

    fn cuts_the_batch_evenly(&self, partition: &Partition) -> bool {
        partition.parts[Z] * partition.sizes[Z] == self.layer.extents[Z].next_multiple_of(self.batch_grain())
    }

    fn partitions<Cuts: Iterator<Item = (usize, usize)>>(
        &self,
        tiles: usize,
        cuts: fn(usize, usize) -> Cuts,
    ) -> impl Iterator<Item = Partition> {
        let [rows, columns, batch] = self.layer.extents;
        let grain = self.batch_grain();
        cuts(batch.div_ceil(grain), tiles).flat_map(move |(z, grains)| {
            cuts(columns, tiles / z).flat_map(move |(y, width)| {
                cuts(rows, tiles / z / y).map(move |(x, height)| Partition {
                    parts: [x, y, z],
                    sizes: [height, width, grains * grain],
                })
            })
        })
    }
}

/// All the ways to cut `extent` into at most `most` parts, none empty, as (parts, size).
fn every_cut(extent: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    iter::successors(cut(extent, most), move |&(parts, _)| cut(extent, parts - 1))
}

/// Some of those: each has at least an eighth fewer parts than the last.
fn cuts(extent: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    iter::successors(cut(extent, most), move |&(parts, _)| cut(extent, parts * 7 / 8))
}

fn cut(extent: usize, most: usize) -> Option<(usize, usize)> {
    let extent = extent.max(1);
    let size = (most > 0).then(|| extent.div_ceil(most))?;
    Some((extent.div_ceil(size), size))
}

fn even_load(partition: &Partition, entries: usize) -> Load {
    Load::even(partition, entries as f64 / partition.regions() as f64)
}

/// The most blocks, and the most rows, that any region has.
fn fullest_region(partition: &Partition, pattern: &[Place]) -> Load {
    let mut regions = vec![(0_u32, 0_u32); partition.regions()];
    let mut previous = None;
    for &[row, column] in pattern {
        let region = partition.region_of(row, column);
        regions[region].0 += 1;
        regions[region].1 += u32::from(previous.replace((row, region)) != Some((row, region)));
    }
    let (values, rows) =
        regions.iter().fold((0, 0), |most, region| (most.0.max(region.0), most.1.max(region.1)));
    let mut load = Load::even(partition, values.into());
    load.lines[X] = rows.into();
    load
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use ipusim_core::DType;

    use super::*;

    static POPLIBS: LazyLock<SparseOptions> = LazyLock::new(SparseOptions::default);
    static QUICKEST: LazyLock<SparseOptions> =
        LazyLock::new(|| SparseOptions::default().planner(Planner::Quickest).do_grad_w_pass(true));

    fn search<'a>(
        target: &'a Target,
        options: &'a SparseOptions,
        dtype: DType,
        extents: [usize; 3],
    ) -> Search<'a> {
        let layer = Layer { dtype, side: 1, extents };
        Search { target, layer, options, tiles: target.tiles(), budget: options.budget(target) }
    }

    #[test]
    fn a_large_layer_fills_the_chip_within_sixteen_bits() {
        let target = Target::mk2();
        for options in [&*POPLIBS, &*QUICKEST] {
            let plan =
                search(&target, options, DType::Float32, [4096, 4096, 512]).for_any_pattern(1 << 18).unwrap();
            let [_, columns, batch] = plan.partition.sizes;
            assert_eq!(plan.planner, options.planner);
            assert!((1300..=1472).contains(&plan.partition.buckets()), "{plan}");
            assert!((columns - 1) * batch * 4 <= 65535, "{plan}");
        }
    }

    #[test]
    fn poplibs_plan_follows_the_passes_that_count() {
        let target = Target::mk2();
        let parts = |options: &SparseOptions| {
            search(&target, options, DType::Float32, [4096, 4096, 512])
                .for_any_pattern(1 << 18)
                .unwrap()
                .partition
                .parts
        };
        assert_eq!(parts(&POPLIBS), [8, 23, 8]);
        assert_eq!(parts(&POPLIBS.clone().do_grad_a_pass(false)), [11, 8, 16]);
    }

    #[test]
    fn a_small_layer_gets_regions_that_a_random_pattern_does_not_overflow() {
        let plan =
            search(&Target::mk2(), &QUICKEST, DType::Float32, [48, 64, 16]).for_any_pattern(308).unwrap();
        assert!(plan.capacity.blocks * plan.partition.parts[Z] >= 10, "{plan}");
    }

    #[test]
    fn a_ragged_batch_is_padded_to_64_bit_groups() {
        let target = Target::mk2().with_tiles(1);
        for (dtype, padded) in [(DType::Float32, 6), (DType::Float16, 8)] {
            let plan = search(&target, &POPLIBS, dtype, [9, 9, 5]).for_any_pattern(9).unwrap();
            assert_eq!(plan.partition.sizes[Z], padded);
        }
    }

    #[test]
    fn a_batch_that_poplibs_cannot_cut_gets_our_own_plan() {
        let target = Target::mk2().with_tiles(64);
        let plan =
            search(&target, &POPLIBS, DType::Float32, [512, 512, 2 * 1009]).for_any_pattern(5000).unwrap();
        assert!(plan.planner == Planner::Quickest && plan.partition.parts[Z] > 1, "{plan}");
    }

    #[test]
    fn a_smaller_budget_buys_memory_with_cycles() {
        let target = Target::mk2().with_tiles(64);
        let [loose, tight] = [usize::MAX, 0].map(|budget| {
            let search = Search { budget, ..search(&target, &QUICKEST, DType::Float16, [2048, 512, 64]) };
            let plan = search.for_any_pattern(50_000).unwrap();
            let estimate = estimate(&target, &plan, even_load(&plan.partition, 50_000));
            (estimate.bytes, search.total(estimate.cycles))
        });
        assert!(tight.0 < loose.0 && tight.1 > loose.1, "{tight:?} {loose:?}");
    }

    #[test]
    fn a_pattern_too_lopsided_for_tight_buckets_spills() {
        let corner = Vec::from_iter((0..200 * 200).map(|at| [at / 200, at % 200]));
        let target = Target::mk2().with_tiles(64);
        let search =
            Search { budget: 100_000, ..search(&target, &POPLIBS, DType::Float32, [20_000, 20_000, 2]) };
        assert!(search.for_pattern(&corner).unwrap().capacity.subgroups > 1);
    }

    #[test]
    fn a_layer_beyond_the_format_is_refused() {
        let target = Target::mk2();
        for extents in [[8, 1 << 31, 4], [8, 8, 1 << 40]] {
            let refused = search(&target, &POPLIBS, DType::Float32, extents).for_any_pattern(8).unwrap_err();
            assert_eq!(refused.code(), Code::Limit);
        }
    }
}
