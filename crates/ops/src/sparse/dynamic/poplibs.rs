//! What PopLibs' planner expects of a plan (`lib/popsparse/FullyConnectedPlan.cpp`, and the estimators beside it).
//!
//! It decides which plan a chip runs, and not what that plan takes. It counts no syncs, latencies or spills, takes
//! every region to be as full as the mean, and has the blind spots that are noted below. So the plan that it likes
//! best is often not the quickest.

use ipusim_codelets::{
    element_wise::Cast,
    sparse::{BlockPass, Pass},
};
use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use super::plan::Plan;
use crate::sparse::{
    blocks::chance_of_any,
    kernels::Kernel,
    layer::{X, Y, Z},
};

/// The cycles of the pass whose result lies along the axis `kept`, when this share of the blocks is stored.
pub fn product_cycles(target: &Target, plan: &Plan, kept: usize, density: f64) -> u64 {
    let parts = plan.partition.parts;
    let summed = 1 - kept;
    let kernel = plan.product(kept);

    // Neighbours differ in their part of X, or if there is only one, in that of Z, or else of Y. What goes to all the
    // parts of that axis arrives twice as fast, if they pair up.
    let neighbours = [X, Z, Y].into_iter().find(|&axis| parts[axis] > 1);
    let multicast = |axis: usize, bytes: usize| {
        let pairs_up = parts[axis].is_multiple_of(2) || parts[axis] == plan.partition.buckets();
        let paired = target.paired_exchange && neighbours == Some(axis) && pairs_up;
        let rate = target.exchange_bytes_per_cycle * if paired { 2 } else { 1 };
        if parts[axis] > 1 { bytes / rate } else { 0 }
    };
    let distribution = multicast(kept, plan.slice(summed) * plan.layer.dtype.size())
        + multicast(Z, parts[Z] * plan.bucket_bytes(kernel.listing()));

    // It takes a cycle to clear each sum, where the kernels clear two.
    let sums = plan.slice(kept);
    let compute = Cost::supervisor(sums as u64)
        + bucket_cost(kernel) * parts[Z]
        + region_cost(target, plan, kept, density);
    distribution as u64 + (compute + reduction(target, plan, sums, parts[summed])).cycles(target)
}

/// The supervisor's part in each bucket.
fn bucket_cost(kernel: Kernel) -> Cost {
    Cost::supervisor(match kernel {
        Kernel::Element(Pass::Transpose) => 112,
        Kernel::Element(_) => 93,
        Kernel::Block(_) => 102,
    })
}

/// The work on a region, as if it came in one bucket and every row had the mean length, rounded up.
fn region_cost(target: &Target, plan: &Plan, kept: usize, density: f64) -> Cost {
    let Plan { layer, partition, .. } = plan;
    let [lines, length, batch] = [kept, 1 - kept, Z].map(|axis| partition.sizes[axis]);
    let rows = ((lines as f64 * chance_of_any(density, length)).ceil() as usize).max(1);
    let row_length = (((lines * length) as f64 * density).ceil() as usize).div_ceil(rows);
    match plan.product(kept) {
        Kernel::Block(pass) => {
            let runs = if pass == BlockPass::GradA { row_length } else { rows };
            pass.cost(target, layer.dtype, layer.side, batch, [runs, rows * row_length])
        }
        // It takes the region for as many full rows as a column has entries.
        Kernel::Element(Pass::Transpose) => {
            let [row, round] = transpose_slots(layer.dtype, batch);
            Cost::slots((row_length * (row + round * lines.div_ceil(target.workers))) as u64)
        }
        Kernel::Element(_) => {
            let [row, value] = forward_slots(layer.dtype, batch);
            Cost::slots((rows.div_ceil(target.workers) * (row + value * row_length)) as u64)
        }
    }
}

/// The slots for a row and for a non-zero. The kernel starts a sweep of the row for every two vectors of the batch, but
/// this pays for only one. So the planner does not mind short rows, and the chip does.
fn forward_slots(dtype: DType, batch: usize) -> [usize; 2] {
    match (dtype, batch) {
        (DType::Float16, 4) | (DType::Float32, 2) => [11, 2],
        (DType::Float16, 8) => [15, 3],
        (DType::Float16, _) if batch.is_multiple_of(8) => [28, batch / 8 * 3],
        (DType::Float16, _) => [41, batch / 8 * 3 + 2],
        (_, 4) => [13, 3],
        _ if batch.is_multiple_of(4) => [26, batch / 4 * 3],
        _ => [36, batch / 4 * 3 + batch],
    }
}

/// The slots for a row, and for a round in which each worker has one of its non-zeros.
fn transpose_slots(dtype: DType, batch: usize) -> [usize; 2] {
    match (dtype, batch) {
        (DType::Float16, 4) => [21, 7],
        (DType::Float16, 8) => [18, 10],
        (DType::Float16, _) => [30, 2 + batch / 4 * 5],
        _ => [32, 2 + batch / 2 * 3],
    }
}

/// Exchanging a tile's `sums`, and adding its share of them from `depth` tiles.
fn reduction(target: &Target, plan: &Plan, sums: usize, depth: usize) -> Cost {
    /// `ReduceAdd`'s slots to start, for each four results, and for each of their terms.
    const SLOTS: [usize; 3] = [32, 7, 3];
    match plan.layer.dtype {
        DType::Float32 if depth == 1 => Cost::default(),
        dtype if depth == 1 => Cast::cost(target, DType::Float32, dtype, sums),
        _ => {
            let [start, strand, term] = SLOTS;
            let strands = sums.div_ceil(depth).div_ceil(4).div_ceil(target.workers);
            Cost::supervisor((sums * size_of::<f32>() / target.exchange_bytes_per_cycle) as u64)
                + Cost::slots((start + strands * (strand + term * depth)) as u64)
        }
    }
}
