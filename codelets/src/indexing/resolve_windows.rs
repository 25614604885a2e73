//! Turns vectors of coordinates into the rows of a table whose indexed dimensions are flattened.

use ipusim_core::{Element, Result, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker};

use super::{NO_ROW, OutOfRange, checks::expect_rows, out_of_range::Starts};
use crate::dense::sweep::{self, SETUP_SLOTS};

const ROW_WORK: Work = Work::new().setup(SETUP_SLOTS).stores(1).scalar();
/// For each coordinate: check it, step and wrap the window, then multiply and add.
const COORDINATE_LOADS: u64 = 3;
const COORDINATE_OPS: u64 = 7;

/// Checks the corner of each window, and lists the flat positions that the window covers in row-major order.
#[derive(Codelet)]
#[codelet(multi_worker, types(integers))]
pub struct ResolveWindows<'tile, I: Element = i32> {
    /// A vector of coordinates for each window.
    corners: Input<'tile, [I]>,
    /// For each coordinate, its dimension's extent and the window's size.
    bounds: Input<'tile, [u32]>,
    /// The same run of each window's positions. A window that is skipped gets 2³² − 1 throughout.
    offsets: Output<'tile, [u32]>,
    /// Where in a window that run starts.
    first_offset: u32,
    /// Whether negative coordinates count from the end.
    from_end: bool,
    /// Whether a window that starts inside may run off the end, and on from 0.
    wraps: bool,
    /// What becomes of a window that does not fit.
    out_of_range: OutOfRange,
    /// The position that a fault gives for the first window.
    first_position: u32,
}

impl<I: Element> ResolveWindows<'_, I> {
    /// The flat position of element `inside` of a window.
    fn locate(&self, window: usize, mut inside: u32) -> Result<u32> {
        let rank = self.bounds.len() / 2;
        let mut position = 0_u32;
        let mut stride = 1_u32;
        for (axis, &[extent, size]) in self.bounds.as_chunks().0.iter().enumerate().rev() {
            ensure!(
                (1..=extent).contains(&size),
                OutOfBounds,
                "a window of {size} does not suit {extent} rows"
            );
            let starts = Starts { extent, window: size, wraps: self.wraps, from_end: self.from_end };
            let index = self.corners[window * rank + axis].to_f64() as i64;
            let Some(start) = starts.resolve(index, self.out_of_range) else {
                if self.out_of_range == OutOfRange::Skip {
                    return Ok(NO_ROW);
                }
                let vector = self.first_position as usize + window;
                return Err(starts.fault(index, format_args!("position {vector} of the index vectors")));
            };
            position =
                position.wrapping_add((start.wrapping_add(inside % size) % extent).wrapping_mul(stride));
            (inside, stride) = (inside / size, stride.wrapping_mul(extent));
        }
        Ok(position)
    }
}

impl<I: Element> Compute for ResolveWindows<'_, I> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let rank = (self.bounds.len() / 2).max(1);
        let windows = self.corners.len() / rank;
        let run = self.offsets.len().checked_div(windows).unwrap_or(0);
        expect_rows("bounds", self.bounds.len(), rank, 2)?;
        expect_rows("corners", self.corners.len(), windows, rank)?;
        expect_rows("offsets", self.offsets.len(), windows, run)?;
        let mine = sweep::own_words(worker, self.offsets.len());
        for at in mine.clone() {
            self.offsets[at] = self.locate(at / run, self.first_offset.wrapping_add((at % run) as u32))?;
        }
        let work = ROW_WORK.loads(COORDINATE_LOADS * rank as u64).integer_ops(COORDINATE_OPS * rank as u64);
        Ok(worker.cost::<u32>(work, mine.len()))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::Code;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn a_window_off_the_edge_follows_the_policy() {
        let bench =
            Bench::of::<ResolveWindows>().connect("corners", [1, 1, 0, 4]).output::<u32>("offsets", 6);
        let bench = bench.connect("bounds", [3_u32, 2, 5, 2]).set("first_offset", 1).set("first_position", 0);
        let bench = bench.set("from_end", false);
        let run = |policy| bench.clone().set("wraps", policy == "remap").set("out_of_range", policy).run();
        assert_eq!(run("clamp").unwrap().values::<u32>("offsets"), [7, 11, 12, 4, 8, 9]);
        assert_eq!(run("remap").unwrap().values::<u32>("offsets"), [7, 11, 12, 0, 9, 5]);
        assert_eq!(run("skip").unwrap().values::<u32>("offsets"), [7, 11, 12, NO_ROW, NO_ROW, NO_ROW]);
        assert_eq!(run("error").unwrap_err().code(), Code::IndexOutOfRange);
    }
}
