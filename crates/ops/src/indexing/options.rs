//! The settings that indexing ops share.

use ipusim_core::DType;

use super::{EmbeddingPlan, OutOfRange, UpdateOp};
use crate::{Operand, Planner};

/// Settings for an op that reads or writes by index.
#[derive(Clone, Debug)]
#[must_use]
pub struct IndexOptions {
    pub(super) out_of_range: OutOfRange,
    pub(super) available_memory_proportion: f64,
    pub(super) max_elements_per_tile: usize,
    pub(super) plan: Option<EmbeddingPlan>,
    pub(super) planner: Planner,
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self {
            out_of_range: OutOfRange::Error,
            available_memory_proportion: 0.6,
            max_elements_per_tile: 65535,
            plan: None,
            planner: Planner::default(),
        }
    }
}

impl IndexOptions {
    /// What becomes of a bad index. By default it stops the run.
    pub fn out_of_range(self, out_of_range: OutOfRange) -> Self {
        Self { out_of_range, ..self }
    }

    /// The share of a tile that the plan should keep its temporaries within. The default is 0.6.
    pub fn available_memory_proportion(self, available_memory_proportion: f64) -> Self {
        Self { available_memory_proportion, ..self }
    }

    /// The longest piece of the indexed axis that a tile holds, as far as there are tiles to split it among.
    /// The default is 65,535.
    pub fn max_elements_per_tile(self, max_elements_per_tile: usize) -> Self {
        Self { max_elements_per_tile, ..self }
    }

    /// Uses `plan` instead of choosing one.
    pub fn plan(self, plan: &EmbeddingPlan) -> Self {
        Self { plan: Some(plan.clone()), ..self }
    }

    /// Whose plan to choose, and whose steps to take. The default is PopLibs'. A given plan keeps its own.
    pub fn planner(self, planner: Planner) -> Self {
        Self { planner, ..self }
    }
}

/// How [`multi_update`](super::multi_update) changes the rows that it names. A bare [`UpdateOp`] converts to it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Update {
    pub(super) op: UpdateOp,
    pub(super) scale: Option<Operand>,
    pub(super) partials: Option<DType>,
}

impl Update {
    /// Combines rows with `op`.
    pub fn new(op: UpdateOp) -> Self {
        Self { op, ..Self::default() }
    }

    /// Multiplies what is added by a number, or by a scalar tensor of the table's type. A `float16` table
    /// takes a `float32` scale too.
    pub fn scale(self, scale: impl Into<Operand>) -> Self {
        Self { scale: Some(scale.into()), ..self }
    }

    /// Sums in this type and rounds once. The only choice beside the table's own is `float32` for `float16`.
    pub fn partials(self, partials: DType) -> Self {
        Self { partials: Some(partials), ..self }
    }
}

impl From<UpdateOp> for Update {
    fn from(op: UpdateOp) -> Self {
        Self::new(op)
    }
}
