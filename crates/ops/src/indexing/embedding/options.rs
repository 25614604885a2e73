//! What a user asks of an embedding plan.

use ipusim_codelets::indexing::UpdateOp;
use ipusim_core::DType;

use super::partition::{COLUMN, GROUP, LOOKUP, ROW};
use crate::Planner;

/// What [`plan_embedding`](crate::plan_embedding) plans for. A split that is set is pinned, and the planner chooses the others.
#[derive(Clone, Debug)]
#[must_use]
pub struct EmbeddingOptions {
    pub(super) used_for_slice: bool,
    pub(super) update: Option<UpdateOp>,
    pub(super) partials: Option<DType>,
    pub(super) available_memory_proportion: f64,
    /// For each axis of the grid.
    pub(super) splits: [Option<usize>; 4],
    pub(super) serial_split: Option<usize>,
    pub(super) planner: Planner,
}

/// For both slices and additions, with nothing pinned.
impl Default for EmbeddingOptions {
    fn default() -> Self {
        Self {
            used_for_slice: true,
            update: Some(UpdateOp::Add),
            partials: None,
            available_memory_proportion: 0.6,
            splits: [None; 4],
            serial_split: None,
            planner: Planner::default(),
        }
    }
}

impl EmbeddingOptions {
    /// Whether the cost of a slice counts.
    pub fn used_for_slice(self, used_for_slice: bool) -> Self {
        Self { used_for_slice, ..self }
    }

    /// The update whose cost counts, if any.
    pub fn update(self, update: Option<UpdateOp>) -> Self {
        Self { update, ..self }
    }

    /// The type that the update will sum in.
    pub fn partials(self, partials: DType) -> Self {
        Self { partials: Some(partials), ..self }
    }

    /// The share of a tile to keep temporaries within. The default is 0.6.
    pub fn available_memory_proportion(self, available_memory_proportion: f64) -> Self {
        Self { available_memory_proportion, ..self }
    }

    /// Whose plan to choose, and whose steps the ops that use it take. The default is PopLibs'.
    pub fn planner(self, planner: Planner) -> Self {
        Self { planner, ..self }
    }

    /// Pins the number of parts that the groups are cut into.
    pub fn group_split(self, parts: usize) -> Self {
        self.pin(GROUP, parts)
    }

    /// Pins the number of parts that the table's rows are cut into.
    pub fn row_split(self, parts: usize) -> Self {
        self.pin(ROW, parts)
    }

    /// Pins the number of parts that the table's columns are cut into.
    pub fn column_split(self, parts: usize) -> Self {
        self.pin(COLUMN, parts)
    }

    /// Pins the number of tiles that share the lookups of each block of the table.
    pub fn lookup_split(self, parts: usize) -> Self {
        self.pin(LOOKUP, parts)
    }

    /// Pins the number of passes that the lookups are done in, one after another.
    pub fn serial_split(self, passes: usize) -> Self {
        Self { serial_split: Some(passes), ..self }
    }

    fn pin(mut self, axis: usize, parts: usize) -> Self {
        self.splits[axis] = Some(parts);
        self
    }
}
