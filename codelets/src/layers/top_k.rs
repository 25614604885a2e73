use ipusim_core::{DType, Element, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::order::{MEETING_SLOTS, key, swap_slots};
use crate::dense::sweep::check_len;

// Around the loop of PopLibs' `CompareAndSwapAtDistanceKeyVal`.
const SUPERVISOR_CYCLES: u64 = 19;
const ENTRY_SLOTS: u64 = 23;
const ROUND_SLOTS: u64 = 15;
/// To load an element, and to store it and its index where they are sorted. An estimate.
const COPY_SLOTS: u64 = 4;

/// Sorts each row, and keeps its first elements with their indices. Equal ones stay in the order of those.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(all))]
pub struct TopK<'tile, T: Element = f32> {
    /// The rows.
    input: Input<'tile, [T]>,
    /// The index of each element, if the rows are made of earlier results. Otherwise it is empty.
    indices: Input<'tile, [u32]>,
    /// What is kept of each row.
    #[codelet(align = 4)]
    out: Output<'tile, [T]>,
    /// The indices of that.
    out_indices: Output<'tile, [u32]>,
    /// Elements in a row.
    width: u32,
    /// The index of a row's first element, if `indices` is empty.
    first: u32,
    /// Whether the greatest come first.
    largest: bool,
}

impl TopK<'_> {
    /// The cost of keeping `k` of each of so many `rows`, which may be made of sorted runs of `k` already.
    ///
    /// It is that of PopLibs' method, a bitonic network: sort runs of `k`, and then keep the better half of two
    /// runs until one is left. The workers share the pairs of each round.
    pub fn cost(target: &Target, dtype: DType, [rows, width]: [usize; 2], k: usize, has_runs: bool) -> Cost {
        let share = |count: usize| (rows * count).div_ceil(target.workers);
        let round = |pairs: usize| {
            Cost::slots(ROUND_SLOTS + MEETING_SLOTS) + Cost::slots(swap_slots(dtype)) * share(pairs)
        };
        let k = k.clamp(1, width);
        let levels = k.next_power_of_two().ilog2() as usize;
        let mut cost = Cost::supervisor(SUPERVISOR_CYCLES) + Cost::slots(ENTRY_SLOTS);
        cost += Cost::slots(COPY_SLOTS) * share(width);
        if !has_runs {
            cost += round(width / 2) * (levels * (levels + 1) / 2);
        }
        let mut runs = width.div_ceil(k);
        while runs > 1 {
            let kept = runs / 2 * k;
            cost += round(kept) + round(kept / 2) * levels;
            runs = runs.div_ceil(2);
        }
        cost
    }
}

impl<T: Element> Compute for TopK<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let len = self.input.len();
        let kept = self.out.len();
        let width = self.width as usize;
        ensure!(
            (1..=len).contains(&kept) && len.is_multiple_of(width) && kept.is_multiple_of(len / width),
            ShapeMismatch,
            "{kept} elements cannot be kept of {len} in rows of {width}"
        );
        check_len("out_indices", self.out_indices.len(), kept)?;
        let has_runs = !self.indices.is_empty();
        if has_runs {
            check_len("indices", self.indices.len(), len)?;
        }
        let rows = len / width;
        let k = kept / rows;
        if worker.needs_values() {
            let mut sorted = Vec::with_capacity(width);
            for row in 0..rows {
                sorted.clear();
                sorted.extend((0..width).map(|column| {
                    let at = row * width + column;
                    let index =
                        self.indices.get(at).copied().unwrap_or(self.first.wrapping_add(column as u32));
                    (key(self.input[at], index, self.largest), at)
                }));
                sorted.sort_unstable();
                for (place, &((_, index), at)) in (row * k..).zip(&sorted[..k]) {
                    self.out[place] = self.input[at];
                    self.out_indices[place] = index;
                }
            }
        }
        Ok(TopK::cost(worker.target(), T::DTYPE, [rows, width], k, has_runs))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn equal_elements_keep_their_order() {
        let bench = Bench::of::<TopK>().connect("input", [1, 7, 3, 7, 3]).connect("indices", [0_u32; 0]);
        let bench = bench.output::<i32>("out", 3).output::<u32>("out_indices", 3);
        let run = bench.set("width", 5).set("first", 10).set("largest", true).run().unwrap();
        run.assert_close("out", [7, 7, 3]).assert_close("out_indices", [11, 13, 12]);
    }
}
