//! Steering the loop that carries spilled non-zeros to their regions.
//!
//! The *overflow record* says how far they have to go. Its words are the number of X offsets to try, the number
//! of Y offsets to try at each, and then a flag for each X offset: whether anything lies at that distance.

use ipusim_core::{Bool, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Output, Worker};

use super::bucket::corrupt;

/// The overflow record for subgroups that lie these cyclic `distances` before their regions, of which there are
/// `parts` along X and Y. Its length depends only on `parts`.
pub fn overflow_record(parts: [usize; 2], distances: impl IntoIterator<Item = [usize; 2]>) -> Vec<u16> {
    let mut flags = vec![0; parts[0]];
    let mut farthest = [0, 0];
    for distance in distances {
        flags[distance[0]] = 1;
        farthest = farthest.max(distance);
    }
    let y_offsets = if farthest[0] == 0 { farthest[1] + 1 } else { parts[1] };
    [vec![farthest[0] as u16 + 1, y_offsets as u16], flags].concat()
}

/// Decides the next move of a sparse layer's buckets, which go one region forward along X or Y, cyclically.
#[derive(Codelet)]
pub struct SparsePropagationStep<'tile> {
    /// The overflow record.
    overflow: Input<'tile, [u16]>,
    /// The moves so far along X, and along Y since the last of those. Both start at zero.
    moves: InOut<'tile, [u32]>,
    /// Whether there is another move.
    more: Output<'tile, Bool>,
    /// Whether it is along X.
    along_x: Output<'tile, Bool>,
    /// Whether tiles should search the buckets that it brings them.
    search: Output<'tile, Bool>,
    /// Regions along Y.
    y_parts: u16,
    /// Whether the buckets must end where they began.
    return_home: bool,
}

/// Loads of the record and the counters, the comparisons below, and five stores.
const SLOTS: u64 = 24;

impl Compute for SparsePropagationStep<'_> {
    fn compute(&mut self, _: Worker) -> Result<Cost> {
        let ([x_offsets, y_offsets, flags @ ..], [x, y]) = (&*self.overflow, &mut *self.moves) else {
            return Err(corrupt("`overflow` needs two words before its flags, and `moves` two elements"));
        };
        let [x_offsets, y_offsets, y_parts] = [*x_offsets, *y_offsets, self.y_parts].map(u32::from);
        let x_parts = flags.len() as u32;
        if x_offsets > x_parts || y_offsets > y_parts {
            return Err(corrupt(format_args!(
                "the overflow record tries {x_offsets}×{y_offsets} offsets among {x_parts}×{y_parts} regions"
            )));
        }
        let occupied = |x: u32| x < x_offsets && flags[x as usize] != 0;
        let x_remains = *x < x_offsets.saturating_sub(1);
        let (more, along_x, search) = if occupied(*x) && *y < y_offsets.saturating_sub(1) {
            (true, false, true)
        } else if (x_remains || self.return_home) && (1..y_parts).contains(y) {
            (true, false, false)
        } else if x_remains || (self.return_home && (1..x_parts).contains(x)) {
            (true, true, occupied(*x + 1))
        } else {
            (false, false, false)
        };
        if more {
            (*x, *y) = if along_x { (*x + 1, 0) } else { (*x, *y + 1) };
        }
        (*self.more, *self.along_x, *self.search) = (more.into(), along_x.into(), search.into());
        Ok(Cost::slots(SLOTS))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::Code;
    use ipusim_sim::bench::Bench;

    use super::*;

    /// The moves as letters, in upper case where a search follows.
    fn itinerary(record: &[u16], y_parts: u32, return_home: bool) -> Result<String> {
        let mut moves = vec![0_u32; 2];
        let mut letters = String::new();
        loop {
            let bench =
                Bench::of::<SparsePropagationStep>().connect("overflow", record).connect("moves", moves);
            let bench =
                ["more", "along_x", "search"].iter().fold(bench, |bench, name| bench.output::<Bool>(name, 1));
            let run = bench.set("y_parts", y_parts).set("return_home", return_home).run()?;
            let flag = |name| usize::from(run.values::<Bool>(name)[0].get());
            if flag("more") == 0 {
                return Ok(letters);
            }
            letters.push([['y', 'Y'], ['x', 'X']][flag("along_x")][flag("search")]);
            moves = run.values("moves").to_vec();
        }
    }

    #[test]
    fn buckets_go_as_far_as_the_farthest_spill() {
        for (spill, outward, homeward) in [([0, 0], "", ""), ([0, 1], "Y", "yy"), ([2, 1], "YYyxXYY", "yxx")]
        {
            let record = overflow_record([4, 3], [[0, 0], spill]);
            assert_eq!(itinerary(&record, 3, false).unwrap(), outward);
            assert_eq!(itinerary(&record, 3, true).unwrap(), [outward, homeward].concat());
        }
    }

    #[test]
    fn a_record_that_outruns_the_regions_is_refused() {
        assert_eq!(itinerary(&[65535, 1, 1], 1, false).unwrap_err().code(), Code::OutOfBounds);
    }
}
