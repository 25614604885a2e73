//! Ops that move data by indices read on the device. `docs/indexing.md` describes them.
//!
//! Nearly all of them view their operand as a `[groups, rows, width]` table, turn their indices into row
//! offsets (`offsets`), and hand both to the planned slice or update in `embedding`.

mod dynamic;
mod embedding;
mod gather;
mod grouped;
mod multi;
mod offsets;
mod options;
mod packed;
mod scatter;
mod sequence;
mod strips;
mod views;

pub use dynamic::{dynamic_slice, dynamic_update};
pub use embedding::{
    EmbeddingOptions, EmbeddingPlan, create_indices_tensor, create_slice_tensor, create_sliceable_tensor,
    plan_embedding,
};
pub use gather::{GatherDimensions, create_gather_input, gather, gather_elements, gather_nd, take};
pub use grouped::grouped_gather_scatter;
pub use ipusim_codelets::indexing::{OutOfRange, UpdateOp};
pub use multi::{multi_slice, multi_update};
pub use options::{IndexOptions, Update};
pub use packed::{PackedInput, packed_data_block};
pub use scatter::{scatter_data_grad, scatter_elements, scatter_nd, scatter_update_grad};
pub use sequence::sequence_slice;
