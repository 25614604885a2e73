//! What the codelets that walk buckets share: clearing their sums, and searching for their region.

use ipusim_core::{Result, Target, ensure};
use ipusim_sim::codelet::{Cost, Input};

use super::bucket::{self, Subgroup};

/// The supervisor's cycles to have the workers clear some sums, besides one for each pair of them.
const CLEARING_CYCLES: u64 = 42;
/// The slots of a worker that finds no work in a subgroup.
const IDLE_SLOTS: u64 = 11;

/// The slots that the workers take on one subgroup.
#[derive(Clone, Copy, Default)]
pub(super) struct Shares {
    workers: usize,
    most: u64,
    least: u64,
    /// Work that the supervisor and the workers do in step.
    together: Cost,
}

impl Shares {
    pub fn together(together: Cost) -> Self {
        Self { together, ..Self::default() }
    }

    /// Those with another worker's.
    #[inline]
    pub fn with(self, slots: u64) -> Self {
        let least = if self.workers == 0 { slots } else { self.least.min(slots) };
        Self { workers: self.workers + 1, most: self.most.max(slots), least, ..self }
    }

    /// The cycles between the end of the first worker and that of the last.
    fn spread(self, target: &Target) -> u64 {
        let least = if self.workers < target.workers { IDLE_SLOTS } else { self.least };
        Cost::slots(self.most.saturating_sub(least)).cycles(target)
    }
}

/// The supervisor's cycles.
#[derive(Clone, Copy)]
pub(super) struct Search {
    /// Once for the vertex.
    pub entry: u64,
    /// For each bucket.
    pub bucket: u64,
    /// To start the workers on a subgroup.
    pub hit: u64,
    /// To pass over one.
    pub miss: u64,
    /// How far it gets after that, in the turns of a worker that has ended, before it waits for the rest.
    pub overlap: u64,
}

impl Search {
    /// To enter the vertex and clear so many `floats`.
    pub fn entry_cost(self, floats: usize) -> Cost {
        let clearing = if floats > 0 { CLEARING_CYCLES + floats.div_ceil(2) as u64 } else { 0 };
        Cost::supervisor(self.entry + clearing)
    }

    /// For a bucket that has only the wanted subgroup.
    pub fn bucket_cost(self) -> Cost {
        Cost::supervisor(self.bucket + self.hit)
    }

    /// Starts a vertex: clears the first `zero_info` pairs of `sums`.
    pub fn enter(self, sums: &mut [f32], zero_info: u16) -> Result<Cost> {
        let floats = 2 * usize::from(zero_info);
        let held = sums.len();
        ensure!(floats <= held, OutOfBounds, "`zero_info` clears {floats} floats, but the output has {held}");
        sums[..floats].fill(0.0);
        Ok(self.entry_cost(floats))
    }

    /// Calls `process` on each subgroup of a bucket that has this `id`.
    pub fn in_bucket(
        self,
        target: &Target,
        meta_info: &[u16],
        id: u16,
        mut process: impl FnMut(&Subgroup) -> Result<Shares>,
    ) -> Result<Cost> {
        let mut cost = Cost::default();
        // The supervisor's cycles that still hide behind the slowest worker.
        let mut hidden = 0;
        for subgroup in bucket::subgroups(meta_info) {
            let subgroup = subgroup?;
            if subgroup.id() == id {
                let shares = process(&subgroup)?;
                // The way to the next subgroup is no longer than that to the end of a bucket.
                cost += Cost::supervisor(self.hit - hidden.min(self.bucket))
                    + Cost::slots(shares.most)
                    + shares.together;
                hidden = shares.spread(target).min(self.overlap);
            } else {
                cost += Cost::supervisor(self.miss.saturating_sub(hidden));
                hidden = hidden.saturating_sub(self.miss);
            }
        }
        Ok(cost + Cost::supervisor(self.bucket.saturating_sub(hidden)))
    }

    /// The same over a list of buckets, with each subgroup's own values, of which there are `area` to a block.
    pub fn in_buckets<T>(
        self,
        target: &Target,
        values: &[Input<[T]>],
        meta_info: &[Input<[u16]>],
        id: u16,
        area: usize,
        mut process: impl FnMut(&Subgroup, &[T]) -> Result<Shares>,
    ) -> Result<Cost> {
        let given = values.len();
        let wanted = meta_info.len();
        ensure!(given == wanted, ShapeMismatch, "`r` has {given} buckets, but `meta_info` has {wanted}");
        values.iter().zip(meta_info).try_fold(Cost::default(), |cost, (values, meta_info)| {
            let with_values = |subgroup: &Subgroup| {
                let own = subgroup.values_within(values.len() / area)?;
                process(subgroup, &values[own.start * area..own.end * area])
            };
            Ok(cost + self.in_bucket(target, meta_info, id, with_values)?)
        })
    }
}
