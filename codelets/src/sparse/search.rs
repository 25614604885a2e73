//! What the four matrix codelets share: clearing their sums, and searching buckets for their region.

use ipusim_core::{Result, Target, ensure};
use ipusim_sim::codelet::{Cost, Input};

use super::{
    bucket::{self, Subgroup},
    pass::Pass,
};

/// The slots of a worker that finds no work in a subgroup.
const IDLE_SLOTS: u64 = 11;

/// The slots that the workers take on one subgroup.
#[derive(Clone, Copy, Default)]
pub(super) struct Shares {
    workers: usize,
    most: u64,
    least: u64,
}

impl Shares {
    /// Those with another worker's.
    #[inline]
    pub fn with(self, slots: u64) -> Self {
        let least = if self.workers == 0 { slots } else { self.least.min(slots) };
        Self { workers: self.workers + 1, most: self.most.max(slots), least }
    }

    /// The cycles between the end of the first worker and that of the last.
    fn spread(self, target: &Target) -> u64 {
        let least = if self.workers < target.workers { IDLE_SLOTS } else { self.least };
        Cost::slots(self.most.saturating_sub(least)).cycles(target)
    }
}

impl Pass {
    /// Starts a vertex: clears the first `zero_info` pairs of `sums`.
    pub(super) fn enter(self, sums: &mut [f32], zero_info: u16) -> Result<Cost> {
        let floats = 2 * usize::from(zero_info);
        let held = sums.len();
        ensure!(floats <= held, OutOfBounds, "`zero_info` clears {floats} floats, but the output has {held}");
        sums[..floats].fill(0.0);
        Ok(self.entry_cost(floats))
    }

    /// Calls `process` on each subgroup of a bucket that has this `id`.
    pub(super) fn search_bucket(
        self,
        target: &Target,
        meta_info: &[u16],
        id: u16,
        mut process: impl FnMut(&Subgroup) -> Result<Shares>,
    ) -> Result<Cost> {
        let search = self.search();
        let mut cost = Cost::default();
        // The supervisor's cycles that still hide behind the slowest worker.
        let mut hidden = 0;
        for subgroup in bucket::subgroups(meta_info) {
            let subgroup = subgroup?;
            if subgroup.id() == id {
                let shares = process(&subgroup)?;
                // The way to the next subgroup is no longer than that to the end of a bucket.
                cost += Cost::supervisor(search.hit - hidden.min(search.bucket)) + Cost::slots(shares.most);
                hidden = shares.spread(target).min(search.overlap);
            } else {
                cost += Cost::supervisor(search.miss.saturating_sub(hidden));
                hidden = hidden.saturating_sub(search.miss);
            }
        }
        Ok(cost + Cost::supervisor(search.bucket.saturating_sub(hidden)))
    }

    /// The same over a list of buckets, with each subgroup's own values.
    pub(super) fn search_buckets<T>(
        self,
        target: &Target,
        values: &[Input<[T]>],
        meta_info: &[Input<[u16]>],
        id: u16,
        mut process: impl FnMut(&Subgroup, &[T]) -> Result<Shares>,
    ) -> Result<Cost> {
        let given = values.len();
        let wanted = meta_info.len();
        ensure!(given == wanted, ShapeMismatch, "`r` has {given} buckets, but `meta_info` has {wanted}");
        values.iter().zip(meta_info).try_fold(Cost::default(), |cost, (values, meta_info)| {
            let with_values = |it: &Subgroup| process(it, &values[it.values_within(values.len())?]);
            Ok(cost + self.search_bucket(target, meta_info, id, with_values)?)
        })
    }
}
