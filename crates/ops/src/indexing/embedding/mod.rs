//! Planned row lookups and updates on `[groups, rows, width]` tables.

mod choose;
mod creators;
mod estimate;
mod home;
mod merge;
mod options;
mod partition;
mod picks;
mod plan;
mod planner;
mod poplibs;
mod problem;
mod quickest;
mod slice;
mod update;

pub use choose::{layout_to_slice, shape_of, table_to_update, within_memory};
pub use creators::{create_indices_tensor, create_slice_tensor, create_sliceable_tensor};
pub use options::EmbeddingOptions;
pub use plan::{EmbeddingPlan, plan_embedding};
pub use slice::slice;
pub use update::update;
