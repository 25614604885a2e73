//! What a plan will cost, by the codelets' own formulas.

use ipusim_codelets::{
    dense::{Reduce, ReduceOp},
    element_wise::Cast,
    sparse::{
        Pass,
        bucket::{Listing, MOST_WORKERS},
    },
};
use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use super::plan::{Load, Plan, X, Y, Z, row_axis};
use crate::dense::estimate::{exchange, exchange_latency, links, parted_bytes, superstep};

/// The cost of a plan on its busiest tile.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// For one of each pass.
    pub cycles: u64,
    /// The weights, and the temporaries of the hungriest pass.
    pub bytes: usize,
}

const FLOAT: usize = size_of::<f32>();

/// Estimates `plan` when its fullest region has this load.
pub fn estimate(target: &Target, plan: &Plan, region: Load) -> Estimate {
    let model = Model { target, plan, bucket: region.dealt(plan.partition.parts[Z]) };
    let passes =
        [model.product(Pass::Forward, X), model.product(plan.layer.grad_a_pass(), Y), model.grad_w()];
    let weights: usize = plan.layer.listings().iter().map(|&listing| model.meta_bytes(listing)).sum();
    Estimate {
        cycles: passes.iter().map(|pass| pass.cycles).sum(),
        bytes: model.value_bytes() + weights + passes.iter().map(|pass| pass.bytes).max().unwrap_or(0),
    }
}

/// The cycles that one of each pass would spend on the spills of `entries` evenly scattered non-zeros.
///
/// A count that is made of independent entries strays from its mean by about the root of that mean, and by a few
/// entries however small that is. So the room to spare in small buckets is soon used up.
pub fn propagation(target: &Target, plan: &Plan, entries: usize) -> u64 {
    const DEVIATIONS: f64 = 3.0;
    /// A step counts and tests on the device, and then moves buckets and searches them.
    const SUPERSTEPS: u64 = 3;
    let [along_x, along_y, along_z] = plan.partition.parts;
    let overflows = |regions: usize| {
        let mean = (entries * regions) as f64 / plan.partition.regions() as f64;
        mean + DEVIATIONS * (mean.sqrt() + 1.0) > (plan.capacity.values * along_z * regions) as f64
    };
    let within_a_part = if overflows(1) { along_y - 1 } else { 0 };
    let to_the_next = if along_x > 1 && overflows(along_y) { along_y + 1 } else { 0 };

    let model = Model { target, plan, bucket: Load::even(&plan.partition, 0.0) };
    let bucket_bytes = model.value_bytes() + model.meta_bytes(Listing::Forward);
    let step =
        SUPERSTEPS * (exchange_latency(target) + model.links(0)) + exchange(target, along_z * bucket_bytes);
    // Forward and GradA take each step once, and GradW once for each part of the batch.
    ((within_a_part + to_the_next) * (2 + along_z)) as u64 * step
}

struct Model<'a> {
    target: &'a Target,
    plan: &'a Plan,
    bucket: Load,
}

impl Model<'_> {
    /// A pass whose result lies along the axis `kept`.
    fn product(&self, pass: Pass, kept: usize) -> Estimate {
        let parts = self.plan.partition.parts;
        let summed = 1 - kept;
        // A tile gets its slice of the dense operand, and works through all the buckets of its region.
        let bucket_bytes = self.value_bytes() + self.meta_bytes(Listing::read_by(pass));
        let received = self.slice(summed) * self.plan.layer.dtype.size() + parts[Z] * bucket_bytes;
        let sums = self.slice(kept);
        let vertex = pass.entry_cost(sums) + self.bucket_cost(pass) * parts[Z];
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
        // The reduction receives as many sums as the tile made, and spills travel through two more buckets.
        Estimate { cycles, bytes: sums * FLOAT + (sums * FLOAT).max(received + 2 * bucket_bytes) }
    }

    fn grad_w(&self) -> Estimate {
        let slices = (self.slice(X) + self.slice(Y)) * self.plan.layer.dtype.size();
        let values = self.plan.capacity.values;
        let gradients = values * FLOAT;
        let meta_info = self.meta_bytes(Listing::Forward);
        // A bucket visits each tile of its region, and is cleared at the first.
        let visit = |cleared: usize| {
            let vertex = Pass::GradW.entry_cost(cleared) + self.bucket_cost(Pass::GradW);
            exchange(self.target, gradients) + superstep(self.target, meta_info, vertex) + 2 * self.links(0)
        };
        let visits = visit(values) + visit(0) * (self.plan.partition.parts[Z] as u64 - 1);
        let crossing = self.links(self.shared_bytes(X) + self.shared_bytes(Y));
        let cycles = exchange(self.target, slices) + crossing + visits + self.narrowing(values);
        Estimate { cycles, bytes: slices + 2 * (gradients + meta_info) }
    }

    /// Finding one subgroup, and its slowest worker.
    fn bucket_cost(&self, pass: Pass) -> Cost {
        let values = self.bucket.values as usize;
        let rows = (self.bucket.lines[row_axis(Listing::read_by(pass))] as usize).max(1);
        let dtype = self.plan.layer.dtype;
        let batch = self.plan.partition.sizes[Z];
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
        self.slice(axis) * parts[Z] * if axis == X { 1 } else { parts[Y] } * self.plan.layer.dtype.size()
    }

    /// A tile's elements of a dense operand that lies along `axis`.
    fn slice(&self, axis: usize) -> usize {
        self.plan.partition.sizes[axis] * self.plan.partition.sizes[Z]
    }

    fn value_bytes(&self) -> usize {
        self.plan.capacity.values * self.plan.layer.dtype.size()
    }

    fn meta_bytes(&self, listing: Listing) -> usize {
        self.plan.capacity.words(listing) * size_of::<u16>()
    }
}
