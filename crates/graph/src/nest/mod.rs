//! Nested-stride boxes: the one representation of views, mappings and transfers.
//!
//! A [`Nest`] is a set of points with several coordinates, each an affine function of a few loop counters.
//! With the coordinates *(position, tile, offset)* it says where elements live, and a regular layout over
//! the whole chip is a single nest. A [`Table`] is a set of nests read as a function of their first
//! coordinate, and [`Table::lookup`] composes a nest with it in closed form.

mod coalesce;
mod coverage;
mod split;
mod table;

use std::ops::Range;

pub use coalesce::coalesce;
pub use coverage::{Coverage, overlap_each_other};
use smallvec::SmallVec;
pub use table::Table;

/// In [`Nest::pick`], a coordinate that is always zero.
pub const ZERO: usize = usize::MAX;

/// One loop of a nest: each of its `count` steps adds `stride` to the coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dim<const N: usize> {
    pub count: i64,
    pub stride: [i64; N],
}

/// The points `origin + Σ iₖ · dims[k].stride`, for every `iₖ` below `dims[k].count`.
///
/// The order of the dims means nothing. Every count is at least 2, so a nest is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nest<const N: usize> {
    pub origin: [i64; N],
    pub dims: SmallVec<[Dim<N>; 4]>,
}

impl<const N: usize> Nest<N> {
    /// A single point.
    pub fn point(origin: [i64; N]) -> Self {
        Self { origin, dims: SmallVec::new() }
    }

    /// The nest repeated `count` times, `stride` apart.
    pub fn repeat(mut self, count: i64, stride: [i64; N]) -> Self {
        debug_assert!(count > 0);
        if count > 1 {
            self.dims.push(Dim { count, stride });
        }
        self
    }

    /// The number of points.
    pub fn size(&self) -> usize {
        self.dims.iter().map(|dim| dim.count as usize).product()
    }

    /// The smallest range that holds every value of a coordinate.
    pub fn bounds(&self, coordinate: usize) -> Range<i64> {
        let start = self.origin[coordinate];
        self.dims.iter().fold(start..start + 1, |bounds, dim| {
            let reach = (dim.count - 1) * dim.stride[coordinate];
            bounds.start + reach.min(0)..bounds.end + reach.max(0)
        })
    }

    /// The same points with other coordinates: each is one of the old ones, or [`ZERO`].
    pub fn pick<const M: usize>(&self, coordinates: [usize; M]) -> Nest<M> {
        let pick = |old: &[i64; N]| coordinates.map(|from| old.get(from).copied().unwrap_or(0));
        let dims = self.dims.iter().map(|dim| Dim { count: dim.count, stride: pick(&dim.stride) });
        Nest { origin: pick(&self.origin), dims: dims.collect() }
    }

    /// The same points, with every dim ascending in `coordinate`, the longest stride first, and no dim that
    /// merely continues another.
    pub fn ordered_by(mut self, coordinate: usize) -> Self {
        for dim in self.dims.iter_mut().filter(|dim| dim.stride[coordinate] < 0) {
            self.origin = advance(self.origin, dim.count - 1, dim.stride);
            dim.stride = dim.stride.map(|step| -step);
        }
        while let Some((outer, inner)) = self.continuation() {
            self.dims[inner].count *= self.dims[outer].count;
            self.dims.remove(outer);
        }
        self.dims.sort_unstable_by_key(|dim| std::cmp::Reverse((dim.stride[coordinate], dim.stride)));
        self
    }

    /// A dim that steps by the whole length of another, and that other.
    fn continuation(&self) -> Option<(usize, usize)> {
        self.dims.iter().enumerate().find_map(|(inner, dim)| {
            let length = advance([0; N], dim.count, dim.stride);
            let mut others = self.dims.iter().enumerate().filter(|&(outer, _)| outer != inner);
            others.find(|(_, other)| other.stride == length).map(|(outer, _)| (outer, inner))
        })
    }

    /// Whether each dim steps over all that the later ones span in `coordinate`, as digits of a number do.
    /// Then no value comes twice. The nest must be [`ordered_by`](Self::ordered_by) that coordinate.
    pub fn is_positional(&self, coordinate: usize) -> bool {
        let mut span = 0;
        self.dims.iter().rev().all(|dim| {
            let clears = dim.stride[coordinate] > span;
            span += (dim.count - 1) * dim.stride[coordinate];
            clears
        })
    }

    /// Separates the dims that move `coordinate` from those that do not. Both parts keep the origin.
    pub fn partition(&self, coordinate: usize) -> (Self, Self) {
        let (moving, fixed) = self.dims.iter().copied().partition(|dim| dim.stride[coordinate] != 0);
        (Self { origin: self.origin, dims: moving }, Self { origin: self.origin, dims: fixed })
    }

    /// Visits every point, the last dim fastest.
    pub fn for_each_point(&self, mut visit: impl FnMut([i64; N])) {
        fn walk<const N: usize>(origin: [i64; N], dims: &[Dim<N>], visit: &mut impl FnMut([i64; N])) {
            match dims {
                [] => visit(origin),
                [last] => (0..last.count).for_each(|step| visit(advance(origin, step, last.stride))),
                [dim, inner @ ..] => {
                    (0..dim.count).for_each(|step| walk(advance(origin, step, dim.stride), inner, visit));
                }
            }
        }
        walk(self.origin, &self.dims, &mut visit);
    }

    /// Visits, for each value of `coordinate` in turn, the nest of the points that have it.
    pub fn for_each_section(&self, coordinate: usize, mut visit: impl FnMut(Self)) {
        let (moving, fixed) = self.partition(coordinate);
        moving.for_each_point(|origin| visit(Self { origin, dims: fixed.dims.clone() }));
    }

    /// Visits the values of `coordinate` as runs. A value that only repeats is visited once.
    pub fn for_each_run(&self, coordinate: usize, mut visit: impl FnMut(Range<usize>)) {
        let mut starts = self.pick([coordinate]).partition(0).0.ordered_by(0);
        let len = match starts.dims.last() {
            Some(&Dim { count, stride: [1] }) => {
                starts.dims.pop();
                count as usize
            }
            _ => 1,
        };
        starts.for_each_point(|[start]| visit(start as usize..start as usize + len));
    }

    /// Visits parts that each span about `width` of `coordinate`, or one step of a dim if that is more. The
    /// nest must be [`ordered_by`](Self::ordered_by) that coordinate.
    pub fn for_each_window(&self, coordinate: usize, width: i64, visit: &mut impl FnMut(&Self)) {
        let bounds = self.bounds(coordinate);
        // A sparse nest touches little of what it spans.
        if bounds.end - bounds.start <= width || self.size() as i64 <= width / 8 {
            return visit(self);
        }
        let Dim { count, stride } = self.dims[0];
        let steps = (width / stride[coordinate]).max(1);
        for first in (0..count).step_by(steps as usize) {
            let part = self.slice(0, first..count.min(first + steps)).ordered_by(coordinate);
            if steps > 1 { visit(&part) } else { part.for_each_window(coordinate, width, visit) }
        }
    }

    /// The part in which the counter of dim `along` stays within `steps`.
    fn slice(&self, along: usize, steps: Range<i64>) -> Self {
        let mut part = self.clone();
        let Dim { stride, .. } = part.dims.swap_remove(along);
        part.origin = advance(part.origin, steps.start, stride);
        part.repeat(steps.end - steps.start, stride)
    }
}

#[inline]
fn advance<const N: usize>(point: [i64; N], steps: i64, stride: [i64; N]) -> [i64; N] {
    std::array::from_fn(|coordinate| point[coordinate] + steps * stride[coordinate])
}
