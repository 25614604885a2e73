//! The three passes of a sparse layer, however its pattern is kept.

use ipusim_core::Result;
use ipusim_graph::{Graph, Op, Tensor};

use super::{
    SparseTensor,
    layer::{X, Y},
    operand::{Operand, ungrouped},
    tensor::Storage,
};

/// `R·S`, for `s` of shape `[Y, Z]`. The result is `[X, Z]`.
#[track_caller]
pub fn sparse_matmul(graph: &mut Graph, r: &SparseTensor, s: &Tensor) -> Result<Tensor> {
    ipusim_graph::op(graph, "sparse_matmul", |op| product(op, r, X, Operand::new(r.layer(), Y, "s", s)?))
}

/// `Rᵀ·dQ`, for `q_grad` of shape `[X, Z]`. The result is `[Y, Z]`.
#[track_caller]
pub fn sparse_grad_a(graph: &mut Graph, r: &SparseTensor, q_grad: &Tensor) -> Result<Tensor> {
    ipusim_graph::op(graph, "sparse_grad_a", |op| {
        product(op, r, Y, Operand::new(r.layer(), X, "q_grad", q_grad)?)
    })
}

/// `dQ·Sᵀ` at the stored entries of `r`, for `q_grad` of shape `[X, Z]` and `s` of shape `[Y, Z]`. The result
/// has the pattern and the layout of `r`.
#[track_caller]
pub fn sparse_grad_w(
    graph: &mut Graph,
    r: &SparseTensor,
    q_grad: &Tensor,
    s: &Tensor,
) -> Result<SparseTensor> {
    ipusim_graph::op(graph, "sparse_grad_w", |op| {
        let operands = [Operand::new(r.layer(), X, "q_grad", q_grad)?, Operand::new(r.layer(), Y, "s", s)?];
        op.record_plan(r.storage());
        r.with_values(&match r.storage() {
            Storage::Dynamic(buckets) => buckets.grad_w(op, operands)?,
            Storage::Static(bands) => bands.grad_w(op, operands)?,
        })
    })
}

/// The pass whose result lies along the axis `kept`.
fn product(op: &mut Op, r: &SparseTensor, kept: usize, operand: Operand) -> Result<Tensor> {
    op.record_plan(r.storage());
    let grouped = match r.storage() {
        Storage::Dynamic(buckets) => buckets.product(op, kept, r.values(), operand)?,
        Storage::Static(bands) if kept == X => bands.forward(op, r.values(), operand)?,
        Storage::Static(bands) => bands.grad_a(op, r.values(), operand)?,
    };
    ungrouped(&grouped, r.batch())
}
