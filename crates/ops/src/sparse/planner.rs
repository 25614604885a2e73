//! Choosing a layer's plan: the fewest cycles over the three passes, within a memory budget.

use std::{collections::BTreeSet, iter};

use ipusim_core::{Code, Error, Result, SparseMatrix, Target};

use super::{
    estimate::{estimate, propagation},
    partitioner,
    plan::{Capacity, Layer, Load, Partition, Plan, X, Y, Z},
};

/// Searches the plans of one layer.
pub struct Planner<'a> {
    pub target: &'a Target,
    pub layer: Layer,
    pub tiles: usize,
    /// Bytes on each tile.
    pub budget: usize,
}

/// A plan, and its merit: first the bytes by which it passes the budget, then its cycles.
#[derive(Clone, Copy)]
struct Candidate {
    score: (usize, u64),
    plan: Plan,
}

impl Planner<'_> {
    /// The best plan whose buckets hold any pattern of `entries` non-zeros.
    pub fn for_any_pattern(&self, entries: usize) -> Result<Plan> {
        let candidates = self.partitions().filter_map(|partition| {
            let capacity = Capacity::for_any_pattern(&partition, entries);
            let mut candidate = self.judge(partition, capacity, even_load(&partition, entries))?;
            candidate.score.1 += propagation(self.target, &candidate.plan, entries);
            Some(candidate)
        });
        let best = candidates.min_by_key(|candidate| candidate.score).ok_or_else(|| {
            let [rows, columns, batch] = self.layer.extents;
            let tiles = self.tiles;
            let message = format!(
                "a {rows}×{columns} sparse layer with {entries} non-zeros and a batch of {batch} cannot be cut \
                 small enough for 16-bit meta-info on {tiles} tiles"
            );
            Error::new(Code::Limit, message).help("use more tiles or a smaller batch")
        })?;
        Ok(best.plan)
    }

    /// The best plan whose buckets just hold `pattern`. If that would pass the budget, the pattern spills.
    pub fn for_pattern(&self, pattern: &SparseMatrix) -> Result<Plan> {
        let entries = pattern.entries().len();
        let judge_tight = |partition: Partition, region: Load| {
            self.judge(partition, Capacity::tight(&partition, region.dealt(partition.parts[Z])), region)
        };
        let mut hopefuls: Vec<_> = self
            .partitions()
            .filter_map(|partition| judge_tight(partition, even_load(&partition, entries)))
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
        let Some(Candidate { plan, .. }) = best else { return self.for_any_pattern(entries) };
        let capacity =
            Capacity::tight(&plan.partition, partitioner::fullest_bucket(&plan.partition, pattern));
        Ok(Plan { capacity, ..plan })
    }

    fn judge(&self, partition: Partition, capacity: Capacity, region: Load) -> Option<Candidate> {
        let plan = Some(Plan { layer: self.layer, partition, capacity }).filter(Plan::fits_the_format)?;
        let estimate = estimate(self.target, &plan, region);
        Some(Candidate { score: (estimate.bytes.saturating_sub(self.budget), estimate.cycles), plan })
    }

    fn partitions(&self) -> impl Iterator<Item = Partition> {
        let [rows, columns, batch] = self.layer.extents;
        let tiles = self.tiles;
        let group = (size_of::<u64>() / self.layer.dtype.size()).max(self.target.lanes(self.layer.dtype));
        cuts(batch.div_ceil(group), tiles).flat_map(move |(z, groups)| {
            cuts(columns, tiles / z).flat_map(move |(y, width)| {
                cuts(rows, tiles / z / y).map(move |(x, height)| Partition {
                    parts: [x, y, z],
                    sizes: [height, width, groups * group],
                })
            })
        })
    }
}

/// Ways to cut `extent` into at most `most` parts, none empty, as (parts, size). Each has at least an eighth fewer
/// parts than the last.
fn cuts(extent: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let extent = extent.max(1);
    let cut = move |parts: usize| {
        let size = (parts > 0).then(|| extent.div_ceil(parts))?;
        Some((extent.div_ceil(size), size))
    };
    iter::successors(cut(most), move |&(parts, _)| cut(parts * 7 / 8))
}

fn even_load(partition: &Partition, entries: usize) -> Load {
    Load::even(partition, entries as f64 / partition.regions() as f64)
}

/// The most values, and the most rows, that any region has.
fn fullest_region(partition: &Partition, pattern: &SparseMatrix) -> Load {
    let mut regions = vec![(0_u32, 0_u32); partition.regions()];
    let mut previous = None;
    for &(row, column, _) in pattern.entries() {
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
    use ipusim_core::DType;

    use super::*;

    fn planner(target: &Target, dtype: DType, extents: [usize; 3]) -> Planner<'_> {
        let layer = Layer { dtype, extents, shared_buckets: true };
        Planner { target, layer, tiles: target.tiles(), budget: target.tile_bytes * 3 / 5 }
    }

    #[test]
    fn a_large_layer_fills_the_chip_within_sixteen_bits() {
        let plan =
            planner(&Target::mk2(), DType::Float32, [4096, 4096, 512]).for_any_pattern(1 << 18).unwrap();
        let [_, columns, batch] = plan.partition.sizes;
        assert!((1300..=1472).contains(&plan.partition.buckets()), "{plan}");
        assert!((columns - 1) * batch * 4 <= 65535, "{plan}");
    }

    #[test]
    fn a_small_layer_gets_regions_that_a_random_pattern_does_not_overflow() {
        let plan = planner(&Target::mk2(), DType::Float32, [48, 64, 16]).for_any_pattern(308).unwrap();
        assert!(plan.capacity.values * plan.partition.parts[Z] >= 10, "{plan}");
    }

    #[test]
    fn a_ragged_batch_is_padded_to_64_bit_groups() {
        let target = Target::mk2().with_tiles(1);
        for (dtype, padded) in [(DType::Float32, 6), (DType::Float16, 8)] {
            assert_eq!(
                planner(&target, dtype, [9, 9, 5]).for_any_pattern(9).unwrap().partition.sizes[Z],
                padded
            );
        }
    }

    #[test]
    fn a_smaller_budget_buys_memory_with_cycles() {
        let target = Target::mk2().with_tiles(64);
        let [loose, tight] = [usize::MAX, 0].map(|budget| {
            let planner = Planner { budget, ..planner(&target, DType::Float16, [2048, 512, 64]) };
            let plan = planner.for_any_pattern(50_000).unwrap();
            estimate(&target, &plan, even_load(&plan.partition, 50_000))
        });
        assert!(tight.bytes < loose.bytes && tight.cycles > loose.cycles, "{tight:?} {loose:?}");
    }

    #[test]
    fn a_pattern_too_lopsided_for_tight_buckets_spills() {
        let corner = SparseMatrix::random([200, 200], 1.0, 0).unwrap().entries().to_vec();
        let pattern = SparseMatrix::new([20_000, 20_000], corner).unwrap();
        let target = Target::mk2().with_tiles(64);
        let plan = Planner { budget: 100_000, ..planner(&target, DType::Float32, [20_000, 20_000, 2]) };
        assert!(plan.for_pattern(&pattern).unwrap().capacity.subgroups > 1);
    }

    #[test]
    fn a_layer_beyond_the_format_is_refused() {
        let target = Target::mk2();
        for extents in [[8, 1 << 31, 4], [8, 8, 1 << 40]] {
            assert_eq!(
                planner(&target, DType::Float32, extents).for_any_pattern(8).unwrap_err().code(),
                Code::Limit
            );
        }
    }
}
