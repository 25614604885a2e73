//! The three passes on the device.
//!
//! Dense slices stay put, and buckets come to them. *Distribution* shows each tile the buckets of its own region,
//! which is all the work unless some spilled. *Propagation* then moves the buckets past the other regions.

use std::iter;

use ipusim_codelets::dense::Reduce;
use ipusim_core::{DType, Error, Result};
use ipusim_graph::{Graph, Layout, Op, Span, Tensor, Vertices};

use super::{
    Buckets,
    plan::Plan,
    propagation::{Finish, MovingBuckets, run},
};
use crate::{
    Planner, ReduceOp, cast, reduce,
    sparse::{
        kernels::Kernel,
        layer::{X, Y, Z},
        operand::{Operand, Slices},
    },
};

impl Buckets {
    /// The forward pass or GradA: the one whose result lies along the axis `kept`. That result is grouped.
    pub fn product(&self, op: &mut Op, kept: usize, values: &Tensor, operand: Operand) -> Result<Tensor> {
        let Plan { layer, partition, .. } = &self.plan;
        let kernel = self.plan.product(kept);
        let summed = 1 - kept;
        let values = &kernel.arrange(op, layer, values, &self.tiles.own_bucket(self.plan.values()))?;
        let dense = self.distribute(op, summed, layer.side, operand)?;
        let partials = self.slices(op, kept, layer.side, "partials", DType::Float32)?;

        let vertices = kernel
            .product(layer, &dense, &partials)
            .set_by_tile("sub_group_id_to_process", |tile| self.tiles.id_on(tile));
        let reading = |values: &Tensor, meta_info: &Tensor| {
            let vertices = vertices.clone().connect_list("r", self.region_buckets(values)?);
            Ok::<_, Error>(vertices.connect_list("meta_info", self.region_buckets(meta_info)?))
        };

        let meta_info = self.meta_info(kernel.listing());
        let cleared_pairs = |tile| partials.layout.len_on(tile) as u32 / 2;
        op.run("distribution", [reading(values, meta_info)?.set_by_tile("zero_info", cleared_pairs)])?;
        if partition.regions() > 1 {
            // Copies travel and the weights stay, so nothing has to come back.
            let mut buckets = MovingBuckets::new(self);
            let [values, _] = buckets.add_copy(op, "values", values)?;
            let [meta_info, _] = buckets.add_copy(op, "meta-info", meta_info)?;
            let vertices = reading(&values, &meta_info)?.set("zero_info", 0);
            buckets.propagate(op, Finish::Anywhere, |graph| run(graph, "propagation", vertices))?;
        }

        // Each part of the summed axis has made partial sums of the same results.
        let sums = match self.plan.planner {
            _ if partition.parts[summed] == 1 => partials.tensor.index(0)?,
            Planner::Poplibs => self.reduce_in_one_stage(op, kept, &partials.tensor)?,
            Planner::Quickest => reduce(op, &partials.tensor, ReduceOp::Add, &[0])?,
        };
        narrow(op, sums, layer.dtype)
    }

    /// The gradients of the values, given `q_grad` and `s`.
    pub fn grad_w(&self, op: &mut Op, [q_grad, s]: [Operand; 2]) -> Result<Tensor> {
        let Plan { layer, partition, .. } = &self.plan;
        let kernel = Kernel::grad_w(op.target(), layer, partition.sizes[Z]);
        let values = self.plan.values();
        let q_grad = self.distribute(op, X, kernel.grouping(layer), q_grad)?;
        let s = self.distribute(op, Y, kernel.grouping(layer), s)?;

        // A gradient is a sum over the whole batch, which is cut among a region's tiles. Taking the gradients' bucket
        // past each of them adds the parts up on the way, so there is no reduction.
        let mut buckets = MovingBuckets::new(self);
        let gradients = buckets.add(op, "gradients", DType::Float32, values)?;
        let meta_info = buckets.add_copy(op, "meta-info", self.meta_info(kernel.listing()))?;
        let [tiles, gradient_layout, meta_layout] =
            [1, values, meta_info[0].shape()[1]].map(|width| self.tiles.own_bucket(width));
        let ids = (0..partition.buckets()).map(|bucket| (bucket / partition.parts[Z] + 1) as u16);
        let ids = Slices { tensor: op.named_constant("region ids", Vec::from_iter(ids))?, layout: tiles };
        op.lay_out(&ids.tensor, &ids.layout);
        let vertices = |buffer: usize, cleared: usize| {
            kernel
                .gradients(layer, &ids, [&q_grad, &s], |_| partition.sizes[Z])
                .connect("r_grad", &gradients[buffer], &gradient_layout)
                .connect("meta_info", &meta_info[buffer], &meta_layout)
                .set("zero_info", cleared as u32 / 2)
        };
        let meet_whole_batch = |graph: &mut Graph, name: &str, cleared: usize| {
            run(graph, name, vertices(0, cleared))?;
            buckets.rotate_within_region(graph, |graph, buffer| run(graph, name, vertices(buffer, 0)))
        };
        meet_whole_batch(op, "distribution", values)?;
        // The gradients must end on the tiles of their weights, for the update to be element-wise.
        buckets.propagate(op, Finish::AtHome, |graph| meet_whole_batch(graph, "propagation", 0))?;
        narrow(op, gradients[0].clone(), layer.dtype)
    }

    /// A list that gives each tile all the buckets of its region.
    fn region_buckets(&self, buckets: &Tensor) -> Result<Vec<(Tensor, Layout)>> {
        let [x, y, z] = self.plan.partition.parts;
        let width = buckets.shape()[1];
        let layout =
            self.tiles.grid.layout(&[x, y, width], &[X, Y].map(|axis| self.tiles.cut(axis, axis, 1)));
        let by_tile = buckets.reshape(&[x, y, z, width])?;
        (0..z).map(|bucket| Ok((by_tile.slice(bucket..=bucket, Z)?, layout.clone()))).collect()
    }

    /// A dense matrix along `axis` in groups of `side`, cut as the plan says, and with a replica for each part of the
    /// other axis. Its shape is `[replicas, lines, padded Z, side]`.
    fn slices(&self, op: &mut Op, axis: usize, side: usize, name: &str, dtype: DType) -> Result<Slices> {
        let Plan { layer, partition, .. } = &self.plan;
        let padded = partition.parts[Z] * partition.sizes[Z];
        let shape = [partition.parts[1 - axis], layer.shape()[axis] / side, padded, side];
        let cuts = [
            self.tiles.cut(0, 1 - axis, 1),
            self.tiles.cut(1, axis, partition.sizes[axis] * layer.side / side),
            self.tiles.cut(2, Z, partition.sizes[Z]),
        ];
        let layout = self.tiles.grid.layout(&shape, &cuts);
        Ok(Slices { tensor: op.temporary(name, dtype, &shape, &layout)?, layout })
    }

    /// Sends each tile its slice of an operand.
    fn distribute(&self, op: &mut Op, axis: usize, side: usize, operand: Operand) -> Result<Slices> {
        let Plan { layer, partition, .. } = &self.plan;
        let cuts = [
            self.tiles.cut(0, axis, partition.sizes[axis] * layer.side / side),
            self.tiles.cut(1, Z, partition.sizes[Z]),
        ];
        let padded = partition.parts[Z] * partition.sizes[Z];
        let grouped = operand.grouped(op, side, padded, |shape| self.tiles.grid.home(shape, &cuts))?;
        let slices = self.slices(op, axis, side, &format!("slices of {}", operand.name), layer.dtype)?;
        op.copy(&grouped.broadcast_to(slices.tensor.shape())?, &slices.tensor)?;
        Ok(slices)
    }

    /// PopLibs' reduction: the tiles that have partial sums of the same results share those out, and finish them in
    /// one stage.
    fn reduce_in_one_stage(&self, op: &mut Op, kept: usize, partials: &Tensor) -> Result<Tensor> {
        let Plan { layer, partition, .. } = &self.plan;
        let [depth, all_lines, padded, side] = [0, 1, 2, 3].map(|dim| partials.shape()[dim]);
        let [lines, batch] = self.plan.share_of_sums(op.target(), kept);
        // The tiles along the summed axis take the shares of a part in row-major order.
        let stride = self.tiles.stride(1 - kept);
        let across = partition.sizes[Z].div_ceil(batch);
        let dims = [
            (all_lines, self.shares(kept, all_lines, lines, across * stride)),
            (padded, self.shares(Z, padded, batch, stride)),
            (side, vec![Span { tile: self.tiles.first, range: 0..side }]),
        ];
        let terms = (depth, vec![Span { tile: 0, range: 0..depth }]);
        let gathered = Layout::of_boxes(iter::once(terms).chain(dims.clone()));
        let results = Layout::of_boxes(dims);
        let shape = &partials.shape()[1..];
        let sums = op.temporary("sums", layer.dtype, shape, &results)?;
        let vertices = Vertices::of::<Reduce>(&results)
            .connect("input", partials, &gathered)
            .connect("out", &sums, &results)
            .set("op", ReduceOp::Add)
            .set_by_tile("inner", |tile| results.len_on(tile));
        op.run("reduce", [vertices])?;
        Ok(sums)
    }

    /// Cuts each part of an `axis` of this `extent` into shares of `size`, whose tiles are `stride` apart.
    fn shares(&self, axis: usize, extent: usize, size: usize, stride: usize) -> Vec<Span> {
        let part_size = self.plan.partition.sizes[axis];
        let parts = (0..extent).step_by(part_size).map(|start| start..extent.min(start + part_size));
        let shares = parts.enumerate().flat_map(|(number, part)| {
            part.clone().step_by(size).enumerate().map(move |(share, start)| Span {
                tile: number * self.tiles.stride(axis) + share * stride,
                range: start..part.end.min(start + size),
            })
        });
        shares.collect()
    }
}

fn narrow(graph: &mut Graph, sums: Tensor, dtype: DType) -> Result<Tensor> {
    if dtype == sums.dtype() { Ok(sums) } else { cast(graph, &sums, dtype) }
}

#[cfg(test)]
mod tests {
    use ipusim_core::{Array, SparseMatrix};

    use super::*;
    use crate::{
        SparseOptions, Sparsity, agreement,
        sparse::{
            dynamic::{estimate::estimate, plan::Load},
            tensor::Storage,
        },
        sparse_grad_a, sparse_grad_w, sparse_input, sparse_matmul,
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
            let options = SparseOptions::default()
                .planner(Planner::Quickest)
                .shared_buckets(false)
                .do_grad_w_pass(true);
            let r = sparse_input(graph, "r", dtype, batch, Sparsity::Of(&matrix), &options)?;
            let s = graph.constant(Array::zeros(dtype, &[columns, batch])?)?;
            let q_grad = graph.constant(Array::zeros(dtype, &[rows, batch])?)?;
            sparse_matmul(graph, &r, &s)?;
            sparse_grad_a(graph, &r, &q_grad)?;
            sparse_grad_w(graph, &r, &q_grad, &s)?;
            let Storage::Dynamic(buckets) = r.storage() else { unreachable!() };
            let plan = buckets.plan;
            let region = Load::even(&plan.partition, (rows * columns / plan.partition.regions()) as f64);
            estimated = estimate(&target, &plan, region).cycles.iter().sum();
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
