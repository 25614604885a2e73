//! What blocks cost. The counts are those of PopLibs' assembly for float sums (`lib/popsparse/codelets/asm/Block*.S`),
//! as the interpreter runs it. None is fitted.

use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use crate::sparse::search::Search;

/// One of the four codelets for blocks, as a planner sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockPass {
    /// `R·S`.
    Forward,
    /// `Rᵀ·dQ`, from transposed blocks.
    GradA,
    /// `dQ·Sᵀ` at the blocks, which the workers share out.
    GradW,
    /// The same on the matrix unit.
    AmpGradW,
}

/// The supervisor loads a block into the matrix unit, and then each worker streams its share of the batch past it.
#[derive(Clone, Copy)]
pub struct Streaming {
    /// The cycles for a block if the busiest worker has one, two and three samples. Three fill the pipeline, and fewer
    /// have code of their own.
    pub short: [u64; 3],
    /// The slots for each further sample.
    pub sample_slots: u64,
    /// The loads that a block takes, if the unit cannot hold all of it.
    pub loads: u64,
}

impl Streaming {
    /// Which of the three paths the busiest worker takes.
    pub fn path(target: &Target, num_z: usize) -> usize {
        num_z.div_ceil(target.workers).clamp(1, 3) - 1
    }

    pub fn block_cost(self, target: &Target, num_z: usize) -> Cost {
        let samples = num_z.div_ceil(target.workers).max(1);
        // Workers start a cycle apart, and the last with a full share ends last.
        let stagger = (num_z / samples).saturating_sub(1) as u64;
        Cost::supervisor(self.short[Self::path(target, num_z)] + self.loads * stagger)
            + Cost::slots(self.sample_slots) * samples.saturating_sub(3)
    }
}

impl BlockPass {
    /// The samples that the matrix unit sums over at once in GradW.
    pub fn amp_batch(dtype: DType) -> usize {
        32 / dtype.size()
    }

    /// The supervisor's cost to enter the vertex and clear so many `floats`.
    pub fn entry_cost(self, floats: usize) -> Cost {
        self.search().entry_cost(floats)
    }

    /// The supervisor's cost to find the wanted subgroup in a bucket that has no other.
    pub fn bucket_cost(self) -> Cost {
        self.search().bucket_cost()
    }

    /// The cost of a subgroup that has so many `rows` and `blocks`, for a batch of `num_z`.
    pub fn cost(
        self,
        target: &Target,
        dtype: DType,
        side: usize,
        num_z: usize,
        [rows, blocks]: [usize; 2],
    ) -> Cost {
        // The unit takes 8 floats at once, so PopLibs stores such a block as four.
        if dtype == DType::Float32 && side == 16 {
            return self.cost(target, dtype, 8, num_z, [2 * rows, 4 * blocks]);
        }
        let kernels = Kernels::of(dtype, side);
        match self {
            Self::Forward | Self::GradA => {
                let start = Cost::supervisor(kernels.product_start[Streaming::path(target, num_z)]);
                let block = kernels.product.block_cost(target, num_z);
                // Workers find their sums once for a row in the forward pass, but for every load in GradA.
                let [row, load] = if self == Self::Forward { [28, 0] } else { [9, 18] }.map(Cost::supervisor);
                start + row * rows + (block + load * kernels.product.loads as usize) * blocks
            }
            Self::GradW => {
                let [start, row, block, sample] = kernels.grad_w_slots.map(Cost::slots);
                start
                    + row * rows.div_ceil(target.workers)
                    + (block + sample * num_z) * blocks.div_ceil(target.workers)
            }
            Self::AmpGradW => {
                let [start, block, step] = kernels.amp_grad_w.map(Cost::supervisor);
                start
                    + Cost::supervisor(32) * rows
                    + (block + step * num_z.div_ceil(Self::amp_batch(dtype))) * blocks
            }
        }
    }

    pub(super) fn search(self) -> Search {
        match self {
            Self::Forward | Self::GradA => Search { entry: 73, bucket: 33, hit: 39, miss: 28, overlap: 0 },
            Self::GradW => Search { entry: 51, bucket: 30, hit: 36, miss: 27, overlap: 0 },
            Self::AmpGradW => Search { entry: 49, bucket: 30, hit: 33, miss: 40, overlap: 0 },
        }
    }
}

/// The code for one type and size of block.
struct Kernels {
    product: Streaming,
    /// The cycles in which workers set themselves up for a subgroup, on each of the product's paths.
    product_start: [u64; 3],
    /// A worker's slots to start, for a row, for a block, and for each sample of that.
    grad_w_slots: [u64; 4],
    /// The cycles to start, for a block, and for each step of that along the batch.
    amp_grad_w: [u64; 3],
}

impl Kernels {
    fn of(dtype: DType, side: usize) -> Self {
        match (dtype, side) {
            (DType::Float16, 4) => Self {
                product: Streaming { short: [110, 128, 146], sample_slots: 2, loads: 1 },
                product_start: [144, 138, 132],
                grad_w_slots: [25, 9, 33, 6],
                amp_grad_w: [30, 12, 98],
            },
            (DType::Float16, 8) => Self {
                product: Streaming { short: [163, 193, 211], sample_slots: 4, loads: 1 },
                product_start: [144, 138, 120],
                grad_w_slots: [26, 9, 113, 24],
                amp_grad_w: [30, 24, 160],
            },
            (DType::Float16, _) => Self {
                product: Streaming { short: [374, 434, 470], sample_slots: 8, loads: 2 },
                product_start: [150, 150, 138],
                grad_w_slots: [26, 9, 504, 96],
                amp_grad_w: [45, 12, 406],
            },
            (_, 4) => Self {
                product: Streaming { short: [113, 137, 167], sample_slots: 4, loads: 1 },
                product_start: [150, 144, 138],
                grad_w_slots: [26, 9, 45, 12],
                amp_grad_w: [30, 12, 122],
            },
            _ => Self {
                product: Streaming { short: [203, 251, 305], sample_slots: 8, loads: 1 },
                product_start: [156, 150, 132],
                grad_w_slots: [24, 7, 208, 48],
                amp_grad_w: [30, 12, 208],
            },
        }
    }
}
