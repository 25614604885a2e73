//! Variables that are laid out as a plan wants its operands. An unmapped input needs none of these: the first
//! op to use it lays it out the same way.

use ipusim_core::{DType, Result};
use ipusim_graph::{Graph, Tensor, op};

use super::{
    EmbeddingPlan,
    partition::{COLUMN, GROUP, LOOKUP, ROW},
};
use crate::indexing::offsets::index_layout;

/// A variable for the table of `plan`.
#[track_caller]
pub fn create_sliceable_tensor(graph: &mut Graph, name: &str, plan: &EmbeddingPlan) -> Result<Tensor> {
    op(graph, "create_sliceable_tensor", |op| {
        let layout = plan.partition(op)?.table_home(plan.shape());
        op.laid_out_variable(name, plan.dtype, &plan.table_shape, &layout)
    })
}

/// A variable for the slices or the updates of `plan`.
#[track_caller]
pub fn create_slice_tensor(graph: &mut Graph, name: &str, plan: &EmbeddingPlan) -> Result<Tensor> {
    op(graph, "create_slice_tensor", |op| {
        let [groups, _, width] = plan.shape();
        let dims = [(groups, &[GROUP][..]), (plan.lookups, &[LOOKUP, ROW]), (width, &[COLUMN])];
        let layout = plan.partition(op)?.layout(&dims);
        op.laid_out_variable(name, plan.dtype, &[indices_shape(plan), vec![width]].concat(), &layout)
    })
}

/// A `uint32` variable for the indices of `plan`.
#[track_caller]
pub fn create_indices_tensor(graph: &mut Graph, name: &str, plan: &EmbeddingPlan) -> Result<Tensor> {
    op(graph, "create_indices_tensor", |op| {
        let shape = indices_shape(plan);
        let layout = index_layout(op, shape.iter().product());
        op.laid_out_variable(name, DType::Uint32, &shape, &layout)
    })
}

fn indices_shape(plan: &EmbeddingPlan) -> Vec<usize> {
    let groups = &plan.table_shape[..plan.table_shape.len() - 2];
    [groups, &[plan.lookups]].concat()
}
