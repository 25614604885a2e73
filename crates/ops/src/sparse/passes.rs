//! The three passes on the device.
//!
//! Dense slices stay put, and buckets come to them. *Distribution* shows each tile the buckets of its own region,
//! which is all the work unless some spilled. *Propagation* then moves the buckets past the other regions.

use ipusim_codelets::sparse::{
    Pass, SparseDenseMatMulElementWise, SparseDenseMatMulElementWiseTranspose,
    SparseDenseMatMulGradAElementWise, SparseDenseMatMulGradWElementWise, bucket::Listing,
};
use ipusim_core::{Array, Code, DType, Error, Result};
use ipusim_graph::{Cut, Graph, Layout, Op, Tensor, Vertices, concat};

use super::{
    SparseTensor,
    plan::{X, Y, Z},
    propagation::{Finish, MovingBuckets, run},
    tensor::Pattern,
};
use crate::{ReduceOp, cast, reduce};

/// `R·S`, for `s` of shape `[Y, Z]`. The result is `[X, Z]`.
#[track_caller]
pub fn sparse_matmul(graph: &mut Graph, r: &SparseTensor, s: &Tensor) -> Result<Tensor> {
    ipusim_graph::op(graph, "sparse_matmul", |op| product(op, Pass::Forward, r, ("s", s)))
}

/// `Rᵀ·dQ`, for `q_grad` of shape `[X, Z]`. The result is `[Y, Z]`.
#[track_caller]
pub fn sparse_grad_a(graph: &mut Graph, r: &SparseTensor, q_grad: &Tensor) -> Result<Tensor> {
    let pass = r.pattern.plan.layer.grad_a_pass();
    ipusim_graph::op(graph, "sparse_grad_a", |op| product(op, pass, r, ("q_grad", q_grad)))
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
        let pattern = &*r.pattern;
        let partition = pattern.plan.partition;
        let values = pattern.plan.capacity.values;
        op.record_plan(pattern.plan);
        let q_grad = Slices::distribute(op, pattern, X, ("q_grad", q_grad))?;
        let s = Slices::distribute(op, pattern, Y, ("s", s))?;

        // A gradient is a sum over the whole batch, which is cut among a region's tiles. Taking the gradients' bucket
        // past each of them adds the parts up on the way, so there is no reduction.
        let mut buckets = MovingBuckets::new(pattern);
        let gradients = buckets.add(op, "gradients", DType::Float32, values)?;
        let meta_info = buckets.add_copy(op, "meta-info", pattern.meta_info(Listing::Forward))?;
        let [tiles, gradient_layout, meta_layout] =
            [1, values, meta_info[0].shape()[1]].map(|width| pattern.own_bucket(width));
        let ids: Vec<u16> = tiles.tiles().map(|tile| pattern.id_on(tile) as u16).collect();
        let ids = op.named_constant("region ids", ids)?;
        op.lay_out(&ids, &tiles);
        let vertices = |buffer: usize, cleared: usize| {
            Vertices::of::<SparseDenseMatMulGradWElementWise>(&tiles)
                .connect("q_grad", &q_grad.tensor, &q_grad.layout)
                .connect("r_grad", &gradients[buffer], &gradient_layout)
                .connect("meta_info", &meta_info[buffer], &meta_layout)
                .connect("s", &s.tensor, &s.layout)
                .connect("sub_group_id_to_process", &ids, &tiles)
                .set("num_z", partition.sizes[Z] as u32)
                .set("zero_info", cleared as u32 / 2)
        };
        let meet_whole_batch = |graph: &mut Graph, name: &str, cleared: usize| {
            run(graph, name, vertices(0, cleared))?;
            buckets.rotate_within_region(graph, |graph, buffer| run(graph, name, vertices(buffer, 0)))
        };
        meet_whole_batch(op, "distribution", values)?;
        // The gradients must end on the tiles of their weights, for the update to be element-wise.
        buckets.propagate(op, Finish::AtHome, |graph| meet_whole_batch(graph, "propagation", 0))?;
        r.with_values(&narrow(op, gradients[0].clone(), r.dtype())?)
    })
}

/// The forward pass, or either kind of GradA.
fn product(op: &mut Op, pass: Pass, r: &SparseTensor, operand: (&str, &Tensor)) -> Result<Tensor> {
    let pattern = &*r.pattern;
    op.record_plan(pattern.plan);
    let (kept, summed) = if pass == Pass::Forward { (X, Y) } else { (Y, X) };
    let dense = Slices::distribute(op, pattern, summed, operand)?;
    let partials = Slices::new(op, pattern, kept, "partials", DType::Float32)?;

    let (vertices, dense_field, partials_field) = match pass {
        Pass::Forward => (Vertices::of::<SparseDenseMatMulElementWise>(&partials.layout), "s", "q"),
        Pass::GradA => (Vertices::of::<SparseDenseMatMulGradAElementWise>(&partials.layout), "s", "q"),
        _ => (Vertices::of::<SparseDenseMatMulElementWiseTranspose>(&partials.layout), "q", "s"),
    };
    let vertices = vertices
        .connect(dense_field, &dense.tensor, &dense.layout)
        .connect(partials_field, &partials.tensor, &partials.layout)
        .set_by_tile("sub_group_id_to_process", |tile| pattern.id_on(tile));
    let reading = |values: &Tensor, meta_info: &Tensor| {
        let vertices = vertices.clone().connect_list("r", region_buckets(pattern, values)?);
        Ok::<_, Error>(vertices.connect_list("meta_info", region_buckets(pattern, meta_info)?))
    };

    let meta_info = pattern.meta_info(Listing::read_by(pass));
    let cleared_pairs = |tile| partials.layout.len_on(tile) as u32 / 2;
    op.run("distribution", [reading(&r.values, meta_info)?.set_by_tile("zero_info", cleared_pairs)])?;
    if pattern.plan.partition.regions() > 1 {
        // Copies travel and the weights stay, so nothing has to come back.
        let mut buckets = MovingBuckets::new(pattern);
        let [values, _] = buckets.add_copy(op, "values", &r.values)?;
        let [meta_info, _] = buckets.add_copy(op, "meta-info", meta_info)?;
        let vertices = reading(&values, &meta_info)?.set("zero_info", 0);
        buckets.propagate(op, Finish::Anywhere, |graph| run(graph, "propagation", vertices))?;
    }

    // Each part of the summed axis has made partial sums of the same results.
    let sums = match pattern.plan.partition.parts[summed] {
        1 => partials.tensor.index(0)?,
        _ => reduce(op, &partials.tensor, ReduceOp::Add, &[0])?,
    };
    narrow(op, sums, r.dtype())?.slice(..r.batch(), 1)
}

fn narrow(graph: &mut Graph, sums: Tensor, dtype: DType) -> Result<Tensor> {
    if dtype == sums.dtype() { Ok(sums) } else { cast(graph, &sums, dtype) }
}

/// A list that gives each tile all the buckets of its region.
fn region_buckets(pattern: &Pattern, buckets: &Tensor) -> Result<Vec<(Tensor, Layout)>> {
    let [x, y, z] = pattern.plan.partition.parts;
    let width = buckets.shape()[1];
    let layout = pattern.grid.layout(&[x, y, width], &[X, Y].map(|axis| Cut { dim: axis, axis, size: 1 }));
    let by_tile = buckets.reshape(&[x, y, z, width])?;
    (0..z).map(|bucket| Ok((by_tile.slice(bucket..=bucket, Z)?, layout.clone()))).collect()
}

/// A dense matrix that lies along X or Y, cut as the plan says, and with a replica for each part of the other.
struct Slices {
    /// `[replicas, X or Y, padded Z]`.
    tensor: Tensor,
    layout: Layout,
}

impl Slices {
    fn new(op: &mut Op, pattern: &Pattern, axis: usize, name: &str, dtype: DType) -> Result<Self> {
        let parts = pattern.plan.partition.parts;
        let sizes = pattern.plan.partition.sizes;
        let shape = [parts[1 - axis], pattern.plan.layer.extents[axis], parts[Z] * sizes[Z]];
        let cuts = [
            Cut { dim: 0, axis: 1 - axis, size: 1 },
            Cut { dim: 1, axis, size: sizes[axis] },
            Cut { dim: 2, axis: Z, size: sizes[Z] },
        ];
        let layout = pattern.grid.layout(&shape, &cuts);
        Ok(Self { tensor: op.temporary(name, dtype, &shape, &layout)?, layout })
    }

    /// Sends each tile its slice of an operand, with the batch padded with zeros.
    fn distribute(
        op: &mut Op,
        pattern: &Pattern,
        axis: usize,
        (name, operand): (&str, &Tensor),
    ) -> Result<Self> {
        let layer = pattern.plan.layer;
        let sizes = pattern.plan.partition.sizes;
        let shape @ [lines, batch] = [layer.extents[axis], layer.extents[Z]];
        if operand.dtype() != layer.dtype {
            let message = format!("`{name}` is {}, but the weights are {}", operand.dtype(), layer.dtype);
            return Err(Error::new(Code::TypeMismatch, message).help("convert it with `cast`"));
        }
        if operand.shape() != shape {
            let message = format!("`{name}` has shape {:?}, but the weights need {shape:?}", operand.shape());
            let line = ["row", "column"][axis];
            return Err(Error::new(Code::ShapeMismatch, message).help(format!(
                "give it a row for each {line} of the weights, and the `batch` of `sparse_input` last"
            )));
        }
        let cuts = [Cut { dim: 0, axis, size: sizes[axis] }, Cut { dim: 1, axis: Z, size: sizes[Z] }];
        op.lay_out(operand, &pattern.grid.home(&shape, &cuts));

        let slices = Self::new(op, pattern, axis, &format!("slices of {name}"), layer.dtype)?;
        let padding = slices.tensor.shape()[2] - batch;
        let mut padded = operand.clone();
        if padding > 0 {
            let zeros = op.named_constant("padding", Array::zeros(layer.dtype, &[lines, padding])?)?;
            padded = concat(&[padded, zeros], 1)?;
        }
        op.copy(&padded.broadcast_to(slices.tensor.shape())?, &slices.tensor)?;
        Ok(slices)
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::SparseMatrix;

    use super::*;
    use crate::{
        SparseOptions, Sparsity, agreement,
        sparse::{estimate::estimate, plan::Load},
        sparse_input,
    };

    /// The estimate for one of each pass over a full matrix, and what their vertices take.
    fn estimated_and_simulated(
        tiles: usize,
        dtype: DType,
        [rows, columns, batch]: [usize; 3],
    ) -> Result<[u64; 2]> {
        let target = agreement::target(tiles);
        let matrix = SparseMatrix::random([rows, columns], 1.0, 0)?;
        let mut estimated = 0;
        let simulated = agreement::vertex_cycles(&target, |graph| {
            let options = SparseOptions::default().shared_buckets(false);
            let r = sparse_input(graph, "r", dtype, batch, Sparsity::Of(&matrix), &options)?;
            let s = graph.constant(Array::zeros(dtype, &[columns, batch])?)?;
            let q_grad = graph.constant(Array::zeros(dtype, &[rows, batch])?)?;
            sparse_matmul(graph, &r, &s)?;
            sparse_grad_a(graph, &r, &q_grad)?;
            sparse_grad_w(graph, &r, &q_grad, &s)?;
            let plan = r.pattern.plan;
            let region = Load::even(&plan.partition, (rows * columns / plan.partition.regions()) as f64);
            estimated = estimate(&target, &plan, region).cycles;
            r.pack(&matrix)
        })?;
        Ok([estimated, simulated])
    }

    #[test]
    fn the_estimate_is_what_the_vertices_take() -> Result<()> {
        for dtype in [DType::Float32, DType::Float16] {
            let [estimated, simulated] = estimated_and_simulated(1, dtype, [24, 36, 16])?;
            assert_eq!(estimated, simulated, "{dtype}");
            // Across tiles, the reduction has a plan of its own, and the loop that propagates is tested once.
            let [estimated, simulated] = estimated_and_simulated(4, dtype, [96, 96, 8])?;
            assert!(estimated.abs_diff(simulated) < simulated / 20, "{estimated}, against {simulated}");
        }
        Ok(())
    }
}
