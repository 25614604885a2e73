//! What an embedding plan is searched for.

use ipusim_codelets::indexing::UpdateOp;
use ipusim_core::{Code, DType, Error, Result, element_count, ensure};
use ipusim_graph::Graph;

use super::{
    options::EmbeddingOptions,
    partition::{Blocks, LOOKUP, coarse_splits},
};
use crate::Planner;

/// Each pass adds steps to the program.
const MOST_PASSES: usize = 1024;

/// Where the table is before the op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// It will go wherever the plan wants it.
    Unplaced,
    /// It is laid out for any plan whose blocks have this [`Blocks::home`].
    Planned(Blocks),
    /// Any plan must fetch it.
    Elsewhere,
}

/// All that a plan depends on, apart from the target. No extent is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub dtype: DType,
    pub shape: [usize; 3],
    pub lookups: usize,
    pub slices: bool,
    pub update: Option<UpdateOp>,
    pub partials: DType,
    pub tiles: usize,
    pub home: Home,
    /// The most rows in a block.
    pub most_rows: usize,
    pub budget: usize,
    pub splits: [Option<usize>; 4],
    pub passes: Option<usize>,
    pub planner: Planner,
}

impl Problem {
    pub fn new(
        graph: &Graph,
        dtype: DType,
        shape: [usize; 3],
        lookups: usize,
        options: &EmbeddingOptions,
    ) -> Result<Self> {
        let EmbeddingOptions { used_for_slice: slices, update, splits, serial_split: passes, .. } = *options;
        let proportion = options.available_memory_proportion;
        crate::dense::estimate::check_proportion(proportion)?;
        ensure!(slices || update.is_some(), InvalidArgument, "a plan must be for a slice, an update or both");
        ensure!(
            !splits.contains(&Some(0)) && passes != Some(0),
            InvalidArgument,
            "a split must be at least 1"
        );
        ensure!(passes.unwrap_or(1) <= MOST_PASSES, Limit, "`serial_split` is more than {MOST_PASSES}");
        let partials = options.partials.unwrap_or(dtype);
        check_width("partials", partials, dtype, update)?;
        if update == Some(UpdateOp::Set) {
            refuse_split_overwrite(splits[LOOKUP].unwrap_or(1))?;
        }
        element_count(&shape)?;
        element_count(&[shape[0], lookups, shape[2]])?;
        Ok(Self {
            dtype,
            shape: shape.map(|extent| extent.max(1)),
            lookups,
            slices,
            update,
            partials,
            tiles: graph.tiles().len(),
            home: Home::Unplaced,
            most_rows: usize::MAX,
            budget: (graph.target().tile_bytes as f64 * proportion) as usize,
            splits,
            passes,
            planner: options.planner,
        })
    }

    /// The bytes of a tile's even share of the table, and of the slices.
    pub fn even_shares(&self) -> [usize; 2] {
        let [groups, rows, width] = self.shape;
        [rows, self.lookups].map(|rows| groups * rows * width * self.dtype.size() / self.tiles)
    }

    /// Whether the table is already where a plan with these `blocks` keeps it.
    pub fn lies_in(&self, blocks: Blocks) -> bool {
        self.home == Home::Planned(blocks.home(self.shape[1]))
    }

    /// The blocks that leave the table where it is.
    pub fn resident_blocks(&self) -> impl Iterator<Item = Blocks> {
        let rows = self.shape[1];
        let home = if let Home::Planned(home) = self.home { Some(home) } else { None };
        let shared = home.map(|home| Blocks { rows, lookup_parts: rows.div_ceil(home.rows), ..home });
        home.into_iter().chain(shared).filter(|&blocks| self.lies_in(blocks))
    }

    /// Whether a plan may have these `blocks`.
    pub fn allows(&self, blocks: Blocks) -> bool {
        let most_parts = match self.update {
            Some(UpdateOp::Set) => 1,
            // A table that is in place may stay there, though this op has too few lookups to give each part one.
            _ if self.lies_in(blocks) => blocks.lookup_parts,
            _ => self.splits[LOOKUP].unwrap_or(self.lookups.max(1)),
        };
        blocks.rows <= self.most_rows && blocks.lookup_parts <= most_parts
    }

    /// The numbers of passes worth trying with these `blocks`, the fewest first.
    pub fn serial_splits(&self, blocks: Blocks) -> impl Iterator<Item = usize> {
        coarse_splits(self.passes, self.lookups.div_ceil(blocks.lookup_parts).clamp(1, MOST_PASSES))
    }
}

/// Fails unless `update` on a table of `dtype` can have `name`, its partials or its scale, of the `given` type.
pub fn check_width(name: &str, given: DType, dtype: DType, update: Option<UpdateOp>) -> Result<()> {
    let widens = (dtype, given, update) == (DType::Float16, DType::Float32, Some(UpdateOp::Add));
    if given == dtype || widens {
        return Ok(());
    }
    Err(Error::new(Code::TypeMismatch, format!("`{name}` is {given}, but the table is {dtype}"))
        .help("use the table's type; only an addition to float16 can take float32"))
}

/// Fails if the lookups are split, since the last duplicate could then not be told.
pub fn refuse_split_overwrite(lookup_split: usize) -> Result<()> {
    if lookup_split == 1 {
        return Ok(());
    }
    Err(Error::new(
        Code::InvalidArgument,
        format!("an overwrite cannot split its lookups {lookup_split} ways"),
    )
    .help("plan for the update \"set\", with no `lookup_split`"))
}
