//! What the four matrix codelets share: clearing their sums, searching buckets, and the shape of their costs.
//!
//! Instruction counts are those of PopLibs' planner (`lib/popsparse/PerformanceEstimation.hpp`). PopLibs applies
//! them to an average bucket; a vertex here applies them to the rows that each worker really walks.

use ipusim_core::{DType, Result, Target, ensure};
use ipusim_sim::codelet::{Cost, Input};

use super::{
    bucket::{self, Listing, Subgroup},
    forward, grad_a, grad_w, transpose,
};

/// One of the four matrix codelets, as a planner sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// `R·S`.
    Forward,
    /// `Rᵀ·dQ`, from meta-info that lists the transpose.
    GradA,
    /// `Rᵀ·dQ`, from the forward meta-info.
    Transpose,
    /// `dQ·Sᵀ` at the non-zeros.
    GradW,
}

/// The slots of a worker's loop over rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowLoop {
    pub(super) start: u64,
    pub(super) row: u64,
    pub(super) value: u64,
}

impl RowLoop {
    /// The slots for one worker to handle `values` non-zeros in `rows` rows.
    #[inline]
    pub fn slots(self, rows: usize, values: usize) -> u64 {
        self.start + self.row * rows as u64 + self.value * values as u64
    }

    /// The same loop with a tail for leftover elements of the batch, if there are any.
    pub(super) fn with_tail(self, leftover: u64, row: u64, value: u64) -> Self {
        if leftover == 0 { self } else { Self { row: self.row + row, value: self.value + value, ..self } }
    }
}

/// The supervisor's cycles.
pub(super) struct Search {
    /// Once for the vertex.
    pub entry: u64,
    /// To start the workers on a bucket that has the wanted block.
    pub hit: u64,
    /// For each subgroup of such a bucket. The published figure is half of this, as the wanted subgroup is
    /// taken to lie halfway along.
    pub subgroup_in_hit: u64,
    /// For each subgroup of any other bucket.
    pub subgroup_in_miss: u64,
}

impl Pass {
    /// The meta-info that it reads.
    pub fn listing(self) -> Listing {
        if self == Self::GradA { Listing::GradA } else { Listing::Forward }
    }

    /// The loop of a worker that has `width` elements of the batch.
    #[inline]
    pub fn row_loop(self, dtype: DType, width: usize) -> RowLoop {
        let row_loop = match self {
            Self::Forward => forward::row_loop,
            Self::GradA => grad_a::row_loop,
            Self::Transpose => transpose::row_loop,
            Self::GradW => grad_w::row_loop,
        };
        row_loop(dtype, width as u64)
    }

    /// The supervisor's cost to enter the vertex and clear so many `floats`.
    pub fn entry_cost(self, target: &Target, floats: usize) -> Cost {
        Cost::supervisor(self.search().entry) + Cost::slots(floats.div_ceil(target.workers) as u64)
    }

    /// The supervisor's cost to search a bucket of so many `subgroups`.
    pub fn search_cost(self, subgroups: usize, found: bool) -> Cost {
        let (search, subgroups) = (self.search(), subgroups as u64);
        Cost::supervisor(match found {
            true => search.hit + search.subgroup_in_hit * (subgroups + 1) / 2,
            false => search.subgroup_in_miss * subgroups,
        })
    }

    fn search(self) -> Search {
        match self {
            Self::Forward => forward::SEARCH,
            Self::GradA => grad_a::SEARCH,
            Self::Transpose => transpose::SEARCH,
            Self::GradW => grad_w::SEARCH,
        }
    }

    /// Starts a vertex: clears the first `zero_info` pairs of `sums`.
    pub(super) fn enter(self, target: &Target, sums: &mut [f32], zero_info: u16) -> Result<Cost> {
        let (floats, held) = (2 * usize::from(zero_info), sums.len());
        ensure!(floats <= held, OutOfBounds, "`zero_info` clears {floats} floats, but the output has {held}");
        sums[..floats].fill(0.0);
        Ok(self.entry_cost(target, floats))
    }

    /// Calls `process` on each subgroup of a bucket that has this `id`.
    pub(super) fn search_bucket(
        self,
        meta_info: &[u16],
        id: u16,
        mut process: impl FnMut(&Subgroup) -> Result<Cost>,
    ) -> Result<Cost> {
        let (mut cost, mut subgroups, mut found) = (Cost::default(), 0, false);
        for subgroup in bucket::subgroups(meta_info) {
            let subgroup = subgroup?;
            subgroups += 1;
            if subgroup.id() == id {
                cost += process(&subgroup)?;
                found = true;
            }
        }
        Ok(cost + self.search_cost(subgroups, found))
    }

    /// The same over a list of buckets, with each subgroup's own values.
    pub(super) fn search_buckets<T>(
        self,
        values: &[Input<[T]>],
        meta_info: &[Input<[u16]>],
        id: u16,
        mut process: impl FnMut(&Subgroup, &[T]) -> Result<Cost>,
    ) -> Result<Cost> {
        let (given, wanted) = (values.len(), meta_info.len());
        ensure!(given == wanted, ShapeMismatch, "`r` has {given} buckets, but `meta_info` has {wanted}");
        values.iter().zip(meta_info).try_fold(Cost::default(), |cost, (values, meta_info)| {
            let with_values = |it: &Subgroup| process(it, &values[it.values_within(values.len())?]);
            Ok(cost + self.search_bucket(meta_info, id, with_values)?)
        })
    }
}
