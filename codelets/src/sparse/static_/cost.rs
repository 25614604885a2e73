//! What a static product costs. The counts are those of PopLibs' assembly (`lib/popsparse/codelets/asm/Static*.S`), as
//! the interpreter runs it. None is fitted.

use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use crate::sparse::{block::Streaming, pass::static_loop};

/// The cost of rows of single elements that have these `lengths`: that of the slowest worker.
pub fn elements(target: &Target, dtype: DType, num_z: usize, lengths: &[usize]) -> Cost {
    // With rows for only half the workers, two share the batch of each.
    let is_shared = 2 * lengths.len() <= target.workers && num_z.is_multiple_of(8);
    let (workers, width) = if is_shared { (target.workers / 2, num_z / 2) } else { (target.workers, num_z) };
    let row_loop = static_loop(dtype, width as u64);
    // A worker takes rows until it has its share of the non-zeros, or just one if there are no more than workers.
    let alone = !is_shared && lengths.len() <= workers;
    let share = if alone { 0 } else { lengths.iter().sum::<usize>().div_ceil(workers.max(1)) };
    let mut slowest = 0;
    let mut rows = 0;
    let mut values = 0;
    for length in lengths {
        rows += 1;
        values += length;
        slowest = slowest.max(row_loop.slots(rows, values));
        if values >= share {
            rows = 0;
            values = 0;
        }
    }
    Cost::slots(slowest)
}

/// The cost of so many `rows` and `blocks` of this `side`.
pub fn blocks(target: &Target, dtype: DType, side: usize, num_z: usize, [rows, blocks]: [usize; 2]) -> Cost {
    let streaming = |short, sample_slots, loads| Streaming { short, sample_slots, loads };
    // The widest float kernels have their sums cleared, two in a cycle. The others start them as they go.
    let clearing = (num_z * side / 2) as u64;
    let (start, row, block) = match (dtype, side) {
        (DType::Float16, 4) => {
            (129, [32, 32, 20][Streaming::path(target, num_z)], streaming([63, 69, 105], 1, 1))
        }
        (DType::Float16, 8) => (123, 26, streaming([110, 122, 134], 2, 1)),
        (DType::Float16, _) => (123, 20, streaming([188, 212, 236], 4, 1)),
        (_, 4) => (123, 20, streaming([96, 120, 144], 4, 1)),
        (_, 8) => (204, 38 + clearing, streaming([156, 204, 252], 8, 1)),
        _ => (230, 38 + clearing, streaming([489, 597, 693], 16, 2)),
    };
    Cost::supervisor(start) + Cost::supervisor(row) * rows + block.block_cost(target, num_z) * blocks
}
