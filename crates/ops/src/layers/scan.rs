//! Running sums and products.
//!
//! A line that is cut among tiles takes three stages: the total of each piece, the running results of those, and then
//! each piece's own, starting from what came before it.

use ipusim_codelets::{
    dense::{Reduce, ReduceOp},
    layers::Scan,
};
use ipusim_core::{DType, Result, ensure};
use ipusim_graph::{Graph, Op, Tensor, Vertices};

use super::tiling::{Tiling, connect_optional, empty};
use crate::{
    chips::op_near,
    dense::{
        estimate::superstep,
        reduce::{check_dim, three_dimensional},
    },
    element_wise::as_type,
};

/// Which elements a running result takes in. By default, its own and those before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ScanOptions {
    exclusive: bool,
    reverse: bool,
}

impl ScanOptions {
    /// Whether each leaves out its own element.
    pub fn exclusive(self, exclusive: bool) -> Self {
        Self { exclusive, ..self }
    }

    /// Whether they run from the end.
    pub fn reverse(self, reverse: bool) -> Self {
        Self { reverse, ..self }
    }
}

/// The running sums along `dim`. Halves are summed as floats, and integers wrap.
#[track_caller]
pub fn cumsum(graph: &mut Graph, x: &Tensor, dim: usize, options: &ScanOptions) -> Result<Tensor> {
    op_near(graph, "cumsum", &[x], |op| along(op, x, ReduceOp::Add, dim, options))
}

/// As [`cumsum`], for products.
#[track_caller]
pub fn cumprod(graph: &mut Graph, x: &Tensor, dim: usize, options: &ScanOptions) -> Result<Tensor> {
    op_near(graph, "cumprod", &[x], |op| along(op, x, ReduceOp::Mul, dim, options))
}

fn along(op: &mut Op, x: &Tensor, join: ReduceOp, dim: usize, options: &ScanOptions) -> Result<Tensor> {
    let ScanOptions { exclusive, reverse } = *options;
    check_dim(x, dim)?;
    let dtype = x.dtype();
    ensure!(dtype != DType::Bool, TypeMismatch, "running results take numbers, not {dtype}");
    if x.is_empty() {
        return empty(op, dtype, x.shape());
    }
    let length = x.shape()[dim];
    let turned = |lines: Tensor| if reverse { lines.step(length - 1, length, -1, 1) } else { Ok(lines) };
    let lines = turned(three_dimensional(x, &[dim])?.0)?;
    let lines =
        if dtype.is_integer() && dtype.size() < 4 { as_type(op, &lines, DType::Int32)? } else { lines };
    let results = scan(op, &lines, join, exclusive)?;
    turned(as_type(op, &results, dtype)?)?.reshape(x.shape())
}

/// Works along the middle dimension of `[outer, length, inner]`.
fn scan(op: &mut Op, x: &Tensor, join: ReduceOp, exclusive: bool) -> Result<Tensor> {
    let (_, tiling) = plan(op, x.shape(), x.dtype(), join);
    op.record_plan(&tiling);
    tiling.lay_out(op, x);
    let blocks = tiling.layout();
    let by_piece = tiling.layout_with(tiling.parts(), |part| part..part + 1);
    let mut carry = None;
    if tiling.parts() > 1 {
        let totals =
            op.temporary("totals", wide(x.dtype()), &tiling.shape_with(tiling.parts()), &by_piece)?;
        let vertices = Vertices::of::<Reduce>(&blocks).connect("input", x, &blocks).set("op", join);
        op.run("totals", [tiling.with_inner(vertices.connect("out", &totals, &by_piece))])?;
        carry = Some(scan(op, &totals, join, true)?);
    }
    let out = op.temporary("scan", x.dtype(), x.shape(), &blocks)?;
    let vertices = Vertices::of::<Scan>(&blocks)
        .connect("input", x, &blocks)
        .connect("out", &out, &blocks)
        .set("op", join)
        .set("exclusive", exclusive)
        .set_by_tile("length", |tile| tiling.piece_on(tile).len());
    let nothing = empty(op, wide(x.dtype()), &[0])?;
    let vertices =
        connect_optional(vertices, "carry", carry.as_ref().map(|carry| (carry, &by_piece)), &nothing)?;
    op.run("scan", [tiling.with_inner(vertices)])?;
    Ok(out)
}

/// The fewest cycles for all stages, and the blocks of the first.
fn plan(op: &Op, shape: &[usize], dtype: DType, join: ReduceOp) -> (u64, Tiling) {
    let target = op.target();
    let bytes = shape.iter().product::<usize>() * dtype.size();
    // Pieces of one entry would leave as many totals, and so never end.
    let tilings =
        Tiling::candidates(op, shape, 1, dtype, bytes, 2.0).filter(|it| it.parts() <= shape[1].div_ceil(2));
    let priced = tilings.map(|tiling| {
        let block = tiling.block();
        let bytes = block.iter().product::<usize>() * dtype.size();
        let mut cycles = superstep(target, bytes, Scan::cost(target, dtype, block));
        if tiling.parts() > 1 {
            cycles += superstep(target, bytes, Reduce::cost(target, join, dtype, block));
            cycles += plan(op, &tiling.shape_with(tiling.parts()), wide(dtype), join).0;
        }
        (cycles, tiling)
    });
    priced.min_by_key(|&(cycles, _)| cycles).expect("whole lines are a candidate")
}

fn wide(dtype: DType) -> DType {
    if dtype.is_float() { DType::Float32 } else { dtype }
}
