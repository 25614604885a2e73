//! Embedding plans, and the variables that they lay out.

use ipusim::{
    DType, Tensor,
    ops::{self, EmbeddingOptions, EmbeddingPlan, Planner, UpdateOp},
};

use super::entry::calls;
use crate::{call::Call, convert::Dims};

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// A plan for lookups in a table, to print, share or pin. Any split that is given is kept.
        fn plan_embedding(
            cx, dtype: DType, table_shape: Dims, lookups: usize,
            #[Named] used_for_slice: bool = true,
            #[Named] update: Option<UpdateOp> = "add",
            #[Named] partials: Option<DType> = None,
            #[Named] available_memory_proportion: f64 = 0.6,
            #[Named] group_split: Option<usize> = None,
            #[Named] row_split: Option<usize> = None,
            #[Named] column_split: Option<usize> = None,
            #[Named] lookup_split: Option<usize> = None,
            #[Named] serial_split: Option<usize> = None,
            #[Named] planner: Planner = "poplibs",
        ) -> EmbeddingPlan {
            let mut options = EmbeddingOptions::default()
                .used_for_slice(used_for_slice)
                .update(update)
                .available_memory_proportion(available_memory_proportion)
                .planner(planner);
            options = partials.into_iter().fold(options, EmbeddingOptions::partials);
            options = group_split.into_iter().fold(options, EmbeddingOptions::group_split);
            options = row_split.into_iter().fold(options, EmbeddingOptions::row_split);
            options = column_split.into_iter().fold(options, EmbeddingOptions::column_split);
            options = lookup_split.into_iter().fold(options, EmbeddingOptions::lookup_split);
            options = serial_split.into_iter().fold(options, EmbeddingOptions::serial_split);
            ops::plan_embedding(&cx.graph(), dtype, &table_shape, lookups, &options)
        }

        /// The parts that the groups are divided into.
        attribute group_split(_, plan: EmbeddingPlan) -> usize { Ok(plan.group_split()) }

        /// The parts that the table's rows are divided into.
        attribute row_split(_, plan: EmbeddingPlan) -> usize { Ok(plan.row_split()) }

        /// The parts that each row is divided into.
        attribute column_split(_, plan: EmbeddingPlan) -> usize { Ok(plan.column_split()) }

        /// The parts that the lookups are divided into, over tiles.
        attribute lookup_split(_, plan: EmbeddingPlan) -> usize { Ok(plan.lookup_split()) }

        /// The passes that the lookups take, one after another.
        attribute serial_split(_, plan: EmbeddingPlan) -> usize { Ok(plan.serial_split()) }

        /// The tiles that it uses.
        attribute tiles(_, plan: EmbeddingPlan) -> usize { Ok(plan.tiles()) }

        /// The planner's estimate, for evenly spread indices.
        attribute estimated_cycles(_, plan: EmbeddingPlan) -> u64 { Ok(plan.estimated_cycles()) }

        /// What its temporaries take on a tile.
        attribute temporary_bytes(_, plan: EmbeddingPlan) -> usize { Ok(plan.temporary_bytes()) }

        /// A variable for the plan's table.
        fn create_sliceable_tensor(cx, name: String, plan: EmbeddingPlan) -> Tensor {
            ops::create_sliceable_tensor(&mut cx.graph(), &name, &plan)
        }

        /// A variable for the plan's slices or updates.
        fn create_slice_tensor(cx, name: String, plan: EmbeddingPlan) -> Tensor {
            ops::create_slice_tensor(&mut cx.graph(), &name, &plan)
        }

        /// A variable for the plan's indices, as `uint32`.
        fn create_indices_tensor(cx, name: String, plan: EmbeddingPlan) -> Tensor {
            ops::create_indices_tensor(&mut cx.graph(), &name, &plan)
        }
    }
}
