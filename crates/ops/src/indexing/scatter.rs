//! ONNX's scatters, which leave their data as it is and return a changed copy, and their gradients.

use ipusim_core::{Result, ensure};
use ipusim_graph::{Graph, Layout, Op, Tensor, op};

use super::{
    IndexOptions, UpdateOp, embedding,
    gather::{Selection, gather_elements},
    offsets::IndexRules,
    views::{check_shape, check_type, crop, dimension, indexed_lines, lines_along, restore_lines},
};
use crate::chips::{Demand, op_for};

/// ONNX's ScatterElements: a copy of `data` in which each of `updates` is combined, in order, with the element
/// that [`gather_elements`] would read for it. Updates beyond the shape of `indices` are ignored.
#[track_caller]
pub fn scatter_elements(
    graph: &mut Graph,
    data: &Tensor,
    indices: &Tensor,
    updates: &Tensor,
    axis: isize,
    reduction: UpdateOp,
    options: &IndexOptions,
) -> Result<Tensor> {
    let operands = [data, updates, indices];
    let demand = Demand::of(&operands).pinned(options.plan.is_some());
    op_for(graph, "scatter_elements", &demand, |op| {
        let dim = dimension(axis, data.shape())?;
        let given = updates.shape();
        let needed = indices.shape();
        let covers = given.len() == needed.len() && given.iter().zip(needed).all(|(has, needs)| has >= needs);
        ensure!(
            covers,
            ShapeMismatch,
            "`updates` of shape {given:?} do not cover `indices` of shape {needed:?}"
        );
        check_type("updates", updates, data)?;
        // Only for its checks: the lines that are updated are those of the copy.
        indexed_lines(data, indices, dim)?;

        let lines = copy_to_update(op, &lines_along(data, dim)?, needed[dim], reduction, options)?;
        let result = restore_lines(&lines, data.shape(), dim)?;
        let offsets = IndexRules::from_end(options.out_of_range).rows(op, indices, data.shape()[dim])?;
        let offsets = offsets.view(|rows| lines_along(rows, dim))?;
        let updates = lines_along(&crop(updates, needed)?, dim)?;
        embedding::update(
            op,
            &indexed_lines(&result, indices, dim)?,
            &updates,
            &offsets,
            &reduction.into(),
            options,
        )?;
        Ok(result)
    })
}

/// The gradient of an overwriting [`scatter_elements`] for its data: `grad`, with zeros where it wrote.
#[track_caller]
pub fn scatter_data_grad(
    graph: &mut Graph,
    grad: &Tensor,
    indices: &Tensor,
    axis: isize,
    options: &IndexOptions,
) -> Result<Tensor> {
    op(graph, "scatter_data_grad", |op| {
        let layout = Layout::spread(indices.len(), grad.dtype(), op.tiles());
        let zeros = op.temporary("zeros", grad.dtype(), indices.shape(), &layout)?;
        crate::fill(op, &zeros, 0)?;
        scatter_elements(op, grad, indices, &zeros, axis, UpdateOp::Set, options)
    })
}

/// The gradient of an overwriting [`scatter_elements`] for its updates: `grad` where each was written. As in
/// PopART, an update that a later duplicate overwrote gets one too.
#[track_caller]
pub fn scatter_update_grad(
    graph: &mut Graph,
    grad: &Tensor,
    indices: &Tensor,
    axis: isize,
    options: &IndexOptions,
) -> Result<Tensor> {
    op(graph, "scatter_update_grad", |op| gather_elements(op, grad, indices, axis, options))
}

/// ONNX's ScatterND: a copy of `data` in which `updates` are combined, in order, with what
/// [`gather_nd`](super::gather_nd) would read for them.
#[track_caller]
pub fn scatter_nd(
    graph: &mut Graph,
    data: &Tensor,
    indices: &Tensor,
    updates: &Tensor,
    reduction: UpdateOp,
    options: &IndexOptions,
) -> Result<Tensor> {
    let operands = [data, updates, indices];
    let demand = Demand::of(&operands).pinned(options.plan.is_some());
    op_for(graph, "scatter_nd", &demand, |op| {
        let selection = Selection::new(data, indices, 0)?;
        check_shape("updates", updates, &selection.shape)?;
        check_type("updates", updates, data)?;
        let offsets = selection.offsets(op, indices, options)?;
        let table =
            copy_to_update(op, &data.reshape(&selection.table)?, offsets.rows.len(), reduction, options)?;
        embedding::update(op, &table, updates, &offsets, &reduction.into(), options)?;
        table.reshape(data.shape())
    })
}

fn copy_to_update(
    op: &mut Op,
    table: &Tensor,
    lookups: usize,
    reduction: UpdateOp,
    options: &IndexOptions,
) -> Result<Tensor> {
    let copy = embedding::table_to_update(
        op,
        table.dtype(),
        embedding::shape_of(table),
        lookups,
        reduction,
        options,
    )?
    .reinterpret_like(table)?;
    op.copy(table, &copy)?;
    Ok(copy)
}
