//! Codelets that move rows chosen at run time: windows, table lookups and packed sequences.

mod arithmetic;
mod candidate_offsets;
mod check_lengths;
mod checks;
mod copy_cycles;
mod dynamic_slice_1d;
mod dynamic_slice_2d;
mod dynamic_update_slice_1d;
mod dynamic_update_slice_2d;
mod find_blocks;
mod lookups;
mod merge_partials;
mod multi_slice;
mod multi_update;
mod multi_update_op;
mod out_of_range;
mod resolve_indices;
mod resolve_windows;
mod scaled_multi_update_op;
mod sequence_rows;
mod sequence_slice;
mod window;

pub use arithmetic::{Accumulator, UpdateOp};
pub use candidate_offsets::{CandidateOffsets, candidate_offsets_cost};
pub use check_lengths::CheckLengths;
pub use dynamic_slice_1d::DynamicSlice1D;
pub use dynamic_slice_2d::DynamicSlice2D;
pub use dynamic_update_slice_1d::DynamicUpdateSlice1D;
pub use dynamic_update_slice_2d::DynamicUpdateSlice2D;
pub use find_blocks::FindBlocks;
use ipusim_sim::codelet::Library;
pub use lookups::{ScanCost, rows_per_worker};
pub use merge_partials::{MergePartials, merge_partials_cost};
pub use multi_slice::MultiSlice;
pub use multi_update::MultiUpdate;
pub use multi_update_op::MultiUpdateOp;
pub use out_of_range::{NO_ROW, OutOfRange};
pub use resolve_indices::ResolveIndices;
pub use resolve_windows::ResolveWindows;
pub use scaled_multi_update_op::ScaledMultiUpdateOp;
pub use sequence_rows::SequenceRows;
pub use sequence_slice::SequenceSlice;
pub use window::{REMAP_BAD_START, flat_window_cost};

/// `library` with the codelets of this module added.
pub(crate) fn register(library: Library) -> Library {
    library
        .with::<CandidateOffsets>()
        .with::<CheckLengths>()
        .with::<DynamicSlice1D>()
        .with::<DynamicSlice2D>()
        .with::<DynamicUpdateSlice1D>()
        .with::<DynamicUpdateSlice2D>()
        .with::<FindBlocks>()
        .with::<MergePartials>()
        .with::<MultiSlice>()
        .with::<MultiUpdate>()
        .with::<MultiUpdateOp>()
        .with::<ResolveIndices>()
        .with::<ResolveWindows>()
        .with::<ScaledMultiUpdateOp>()
        .with::<SequenceRows>()
        .with::<SequenceSlice>()
}
