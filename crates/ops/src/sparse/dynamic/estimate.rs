//! What a plan will cost, by the codelets' own formulas.

use ipusim_codelets::{
    dense::{Reduce, ReduceOp},
    element_wise::Cast,
    sparse::{
        BlockPass, Pass,
        bucket::{Listing, MOST_WORKERS},
    },
};
use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use super::plan::{Load, Plan, row_axis};
use crate::{
    Planner,
    dense::estimate::{exchange, exchange_latency, links, parted_bytes, superstep},
    sparse::{
        kernels::Kernel,
        layer::{X, Y, Z},
    },
};

/// The cost of a plan on its busiest tile.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// For the forward pass, GradA and GradW.
    pub cycles: [u64; 3],
    /// The weights, and the temporaries of the hungriest pass.
    pub bytes: usize,
}

/// The cycles of a pass, and its temporaries.
struct PassEstimate {
    cycles: u64,
    bytes: usize,
}

const FLOAT: usize = size_of::<f32>();

/// Estimates `plan` when its fullest region has this load.
pub fn estimate(target: &Target, plan: &Plan, region: Load) -> Estimate {
    let model = Model { target, plan, bucket: region.dealt(plan.partition.parts[Z]) };
    let passes = [model.product(X), model.product(Y), model.grad_w()];
    let weights: usize = plan.listings().iter().map(|&listing| model.meta_bytes(listing)).sum();
    Estimate {
        bytes: model.value_bytes() + weights + passes.iter().map(|pass| pass.bytes).max().unwrap_or(0),
        cycles: passes.map(|pass| pass.cycles),
    }
}

/// The cycles that each pass would spend on the spills of `entries` evenly scattered blocks.
///
/// A count that is made of independent entries strays from its mean by about the root of that mean, and by a few
/// entries however small that is. So the room to spare in small buckets is soon used up.
pub fn propagation(target: &Target, plan: &Plan, entries: usize) -> [u64; 3] {
    const DEVIATIONS: f64 = 3.0;
    /// A step counts and tests on the device, and then moves buckets and searches them.
    const SUPERSTEPS: u64 = 3;
    let [along_x, along_y, along_z] = plan.partition.parts;
    let overflows = |regions: usize| {
        let mean = (entries * regions) as f64 / plan.partition.regions() as f64;
        mean + DEVIATIONS * (mean.sqrt() + 1.0) > (plan.capacity.blocks * along_z * regions) as f64
    };
    let within_a_part = if overflows(1) { along_y - 1 } else { 0 };
    let to_the_next = if along_x > 1 && overflows(along_y) { along_y + 1 } else { 0 };

    let model = Model { target, plan, bucket: Load::even(&plan.partition, 0.0) };
    let bucket_bytes = plan.bucket_bytes(plan.listings()[0]);
    let step =
        SUPERSTEPS * (exchange_latency(target) + model.links(0)) + exchange(target, along_z * bucket_bytes);
    // Forward and GradA take each step once, and GradW once for each part of the batch.
    [1, 1, along_z].map(|times| ((within_a_part + to_the_next) * times) as u64 * step)
}

struct Model<'a> {
    target: &'a Target,
    plan: &'a Plan,
    bucket: Load,
}

impl Model<'_> {
    /// A pass whose result lies along the axis `kept`.
    fn product(&self, kept: usize) -> PassEstimate {
        let kernel = self.plan.product(kept);
        let parts = self.plan.partition.parts;
        let summed = 1 - kept;
        // A tile gets its slice of the dense operand, and works through all the buckets of its region.
        let bucket_bytes = self.plan.bucket_bytes(kernel.listing());
        let received = self.plan.slice(summed) * self.plan.layer.dtype.size() + parts[Z] * bucket_bytes;
        let sums = self.plan.slice(kept);
        let vertex = kernel.entry_cost(sums) + self.bucket_cost(kernel) * parts[Z];
        let mut cycles = superstep(self.target, received, vertex) + self.links(self.shared_bytes(summed));
        // The tiles that have sums for the same results share out the adding.
        let results = sums.div_ceil(parts[summed]);
        if parts[summed] > 1 {
            let adding =
                Reduce::cost(self.target, ReduceOp::Add, DType::Float32, [1, parts[summed], results]);
            cycles += superstep(self.target, sums * FLOAT, adding);
            cycles += self.links(parted_bytes(self.target, parts[summed..].iter().product(), sums * FLOAT));
        }
        cycles += self.narrowing(results);
        let added = match self.plan.planner {
            Planner::Poplibs => {
                let [lines, batch] = self.plan.share_of_sums(self.target, kept);
                parts[summed] * lines * batch * self.plan.layer.side
            }
            Planner::Quickest => sums,
        };
        // Spills travel through two more buckets.
        let transposed = if kernel == Kernel::Block(BlockPass::GradA) { self.value_bytes() } else { 0 };
        PassEstimate {
            cycles,
            bytes: sums * FLOAT + (added * FLOAT).max(received + 2 * bucket_bytes + transposed),
        }
    }

    fn grad_w(&self) -> PassEstimate {
        let kernel = Kernel::grad_w(self.target, &self.plan.layer, self.plan.partition.sizes[Z]);
        let slices = (self.plan.slice(X) + self.plan.slice(Y)) * self.plan.layer.dtype.size();
        let values = self.plan.values();
        let gradients = values * FLOAT;
        let meta_info = self.meta_bytes(kernel.listing());
        // A bucket visits each tile of its region, and is cleared at the first.
        let visit = |cleared: usize| {
            let vertex = kernel.entry_cost(cleared) + self.bucket_cost(kernel);
            exchange(self.target, gradients) + superstep(self.target, meta_info, vertex) + 2 * self.links(0)
        };
        let visits = visit(values) + visit(0) * (self.plan.partition.parts[Z] as u64 - 1);
        let crossing = self.links(self.shared_bytes(X) + self.shared_bytes(Y));
        let cycles = exchange(self.target, slices) + crossing + visits + self.narrowing(values);
        PassEstimate { cycles, bytes: slices + 2 * (gradients + meta_info) }
    }

    /// Finding one subgroup, and its slowest worker.
    fn bucket_cost(&self, kernel: Kernel) -> Cost {
        let values = self.bucket.blocks as usize;
        let rows = (self.bucket.lines[row_axis(kernel.listing())] as usize).max(1);
        let dtype = self.plan.layer.dtype;
        let batch = self.plan.partition.sizes[Z];
        let pass = match kernel {
            Kernel::Element(pass) => pass,
            Kernel::Block(pass) => {
                return pass.bucket_cost()
                    + pass.cost(self.target, dtype, self.plan.layer.side, batch, [rows, values]);
            }
        };
        let workers = self.target.workers.min(MOST_WORKERS);
        let own_rows = rows.div_ceil(workers);
        let (width, rows, values) = match pass {
            Pass::GradW => (batch, own_rows, values.div_ceil(workers)),
            // A row's last round is half empty, on average.
            Pass::Transpose => (batch, rows, rows.max((values + rows * (workers - 1) / 2) / workers)),
            // Workers take whole rows, and share a row by its batch only if rows are fewer than they.
            Pass::Forward | Pass::GradA => {
                let width =
                    batch.div_ceil((workers / rows).max(1)).next_multiple_of(self.target.lanes(dtype));
                (width, own_rows, (values * own_rows).div_ceil(rows))
            }
        };
        pass.bucket_cost() + Cost::slots(pass.row_loop(dtype, width).slots(rows, values))
    }

    /// Casting so many float sums on each tile to the layer's type, if that is another.
    fn narrowing(&self, sums: usize) -> u64 {
        match self.plan.layer.dtype {
            DType::Float32 => 0,
            dtype => superstep(self.target, 0, Cast::cost(self.target, DType::Float32, dtype, sums)),
        }
    }

    fn links(&self, bytes: usize) -> u64 {
        links(self.target, self.plan.partition.buckets(), bytes)
    }

    /// What two chips both need of a dense operand that lies along `axis`. Tiles are numbered by X first, so that is
    /// one part of such an operand, and all of one along Y.
    fn shared_bytes(&self, axis: usize) -> usize {
        let parts = self.plan.partition.parts;
        self.plan.slice(axis) * parts[Z] * if axis == X { 1 } else { parts[Y] } * self.plan.layer.dtype.size()
    }

    fn value_bytes(&self) -> usize {
        self.plan.values() * self.plan.layer.dtype.size()
    }

    fn meta_bytes(&self, listing: Listing) -> usize {
        self.plan.capacity.words(listing) * size_of::<u16>()
    }
}
