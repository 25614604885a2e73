//! A product to be planned, and the memory that there is for it.

use ipusim_core::{DType, Target};

use super::plan::{A, B, Dims, OUT, len};
use crate::planning::budget;

/// All that a plan depends on, beside the target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Problem {
    /// No extent is zero.
    pub extents: [usize; 4],
    pub dtype: DType,
    pub partials: DType,
    pub tiles: usize,
    /// Temporary bytes that a tile may use, or `None` if the tensors alone overflow it.
    pub budget: Option<usize>,
    /// The same beside copies of the operands, which a loop of passes may need, if there is room for those.
    pub budget_beside_copies: Option<usize>,
    /// Whether the result can be copied once the passes are done.
    pub has_room_for_second_result: bool,
}

impl Problem {
    /// `free` is what is left of a tile beside all that is live, the operands and the result included.
    pub fn new(
        target: &Target,
        extents: [usize; 4],
        [dtype, partials]: [DType; 2],
        tiles: usize,
        proportion: f64,
        free: Option<usize>,
    ) -> Self {
        let budget = free.map(|free| budget(target, proportion, free));
        // Copies are temporaries too. They take at most half of a budget that is small by choice.
        let share = |dims| len(extents, dims) * type_of(dims, dtype).size() / tiles;
        let copies = share(A) + share(B);
        let has_room = free.is_some_and(|free| copies <= free / 4);
        let budget_beside_copies = budget.filter(|_| has_room).map(|budget| budget - copies.min(budget / 2));
        // By then the activations are usually dead. A sixteenth of the tile is left for code and gaps.
        let has_room_for_second_result =
            free.is_some_and(|free| share(OUT) + target.tile_bytes / 16 <= free + share(A));
        Self { extents, dtype, partials, tiles, budget, budget_beside_copies, has_room_for_second_result }
    }

    pub fn type_of(&self, dims: Dims) -> DType {
        type_of(dims, self.dtype)
    }
}

/// The type of the tensor that has `dims`, in a product of `dtype`.
pub(super) fn type_of(dims: Dims, dtype: DType) -> DType {
    if dims == OUT && dtype.is_float8() { DType::Float16 } else { dtype }
}
