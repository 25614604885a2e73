//! Block layouts over a grid of tiles, which is what every planner chooses.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Layout, Placement, Span};
use crate::nest::{Nest, Point};

/// Consecutive tiles arranged as a row-major grid, with an axis for each of a plan's splits.
///
/// ```
/// # use ipusim_graph::{Cut, Grid};
/// // A [10, 8] matrix in row blocks of 4 along axis 0, each sent to both tiles along axis 1.
/// let layout = Grid::new(0, &[3, 2]).layout(&[10, 8], &[Cut { dim: 0, axis: 0, size: 4 }]);
/// assert_eq!([0, 1, 4, 5].map(|tile| layout.len_on(tile)), [32, 32, 16, 16]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    first_tile: usize,
    parts: SmallVec<[usize; 4]>,
}

/// Cuts a tensor's dimension `dim` into pieces of `size`, and gives piece `i` to coordinate `i` of the
/// grid's `axis`. The last piece may be shorter, and later coordinates get nothing. A second cut of the same
/// dimension cuts each piece of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The tensor's dimension.
    pub dim: usize,
    /// The grid's axis. No two cuts share one, and it must have a coordinate for each piece.
    pub axis: usize,
    /// The length of a piece.
    pub size: usize,
}

/// Blocks of one shape.
#[derive(Clone)]
struct Blocks {
    /// The first element of each block.
    corners: Nest<Placement>,
    shape: SmallVec<[usize; 4]>,
}

impl Grid {
    /// A grid with `parts[axis]` coordinates on each axis, from `first_tile` on.
    pub fn new(first_tile: usize, parts: &[usize]) -> Self {
        Self { first_tile, parts: parts.into() }
    }

    /// The number of tiles.
    pub fn tile_count(&self) -> usize {
        self.parts.iter().product()
    }

    /// Where `tile` stands on one axis.
    pub fn coordinate(&self, tile: usize, axis: usize) -> usize {
        (tile - self.first_tile) / self.stride(axis) % self.parts[axis]
    }

    /// Where `tile` stands on each axis.
    pub fn coordinates(&self, tile: usize) -> Vec<usize> {
        (0..self.parts.len()).map(|axis| self.coordinate(tile, axis)).collect()
    }

    /// A block for each tile, row-major within it. Along an axis with no cut, every tile gets the same block.
    pub fn layout(&self, shape: &[usize], cuts: &[Cut]) -> Layout {
        let mut classes = self.cut(shape, cuts);
        for axis in self.uncut_axes(cuts) {
            let stride = Placement { position: 0, tile: self.stride(axis) as i64, offset: 0 };
            let replicate = |blocks: Blocks| Blocks {
                corners: blocks.corners.repeat(self.parts[axis] as i64, stride),
                ..blocks
            };
            classes = classes.into_iter().map(replicate).collect();
        }
        fill(shape, classes)
    }

    /// Where to keep a tensor that is used as [`Grid::layout`] says: each block is shared out among the tiles
    /// that would all get it, so that every element has one home and every tile sends about as much.
    pub fn home(&self, shape: &[usize], cuts: &[Cut]) -> Layout {
        let mut classes = self.cut(shape, cuts);
        for axis in self.uncut_axes(cuts) {
            let Some(largest) = classes.first().map(|blocks| blocks.shape.clone()) else { break };
            let parts = self.parts[axis];
            // The outermost dimension that shares out well keeps the runs long.
            let evenness = |dim: usize| largest[dim] as f64 / (largest[dim].div_ceil(parts) * parts) as f64;
            let good = (0..shape.len()).find(|&dim| evenness(dim) > 0.5);
            if let Some(dim) = good.or((0..shape.len()).rev().max_by_key(|&dim| largest[dim])) {
                classes =
                    self.cut_classes(shape, classes, Cut { dim, axis, size: largest[dim].div_ceil(parts) });
            }
        }
        fill(shape, classes)
    }

    /// A block for each tile, which has the entries `ranges[dim][coordinate]` of each dimension. The grid has an axis
    /// for each dimension. Ranges may overlap, as windows do, or be empty.
    pub fn boxes(&self, shape: &[usize], ranges: &[Vec<Range<usize>>]) -> Layout {
        Layout::of_boxes(shape.iter().zip(ranges).enumerate().map(|(dim, (&extent, ranges))| {
            let first = if dim == 0 { self.first_tile } else { 0 };
            let span = |(coordinate, range)| Span { tile: first + coordinate * self.stride(dim), range };
            (extent, ranges.iter().cloned().enumerate().map(span).collect())
        }))
    }

    /// The tiles from one coordinate of `axis` to the next.
    pub fn stride(&self, axis: usize) -> usize {
        self.parts[axis + 1..].iter().product()
    }

    fn uncut_axes(&self, cuts: &[Cut]) -> impl Iterator<Item = usize> {
        (0..self.parts.len()).filter(|&axis| self.parts[axis] > 1 && cuts.iter().all(|cut| cut.axis != axis))
    }

    /// The blocks by shape, the largest first.
    fn cut(&self, shape: &[usize], cuts: &[Cut]) -> Vec<Blocks> {
        let first = Placement { position: 0, tile: self.first_tile as i64, offset: 0 };
        let whole = Blocks { corners: Nest::point(first), shape: shape.into() };
        let classes = if shape.contains(&0) { Vec::new() } else { vec![whole] };
        cuts.iter().fold(classes, |classes, &cut| self.cut_classes(shape, classes, cut))
    }

    fn cut_classes(
        &self,
        shape: &[usize],
        classes: Vec<Blocks>,
        Cut { dim, axis, size }: Cut,
    ) -> Vec<Blocks> {
        let position = size * shape[dim + 1..].iter().product::<usize>();
        let stride = Placement { position: position as i64, tile: self.stride(axis) as i64, offset: 0 };
        let mut pieces = Vec::new();
        for blocks in classes {
            let extent = blocks.shape[dim];
            assert!(
                size * self.parts[axis] >= extent,
                "axis {axis} is too short for {extent} in pieces of {size}"
            );
            // The full pieces make one class, and a short last piece another.
            let full = extent / size;
            for (first, count, len) in [(0, full, size), (full, 1, extent % size)] {
                if count > 0 && len > 0 {
                    let mut piece = blocks.clone();
                    piece.corners.origin = piece.corners.origin.advance(first as i64, stride);
                    piece.corners = piece.corners.repeat(count as i64, stride);
                    piece.shape[dim] = len;
                    pieces.push(piece);
                }
            }
        }
        pieces
    }
}

/// Extends each corner to its block.
fn fill(shape: &[usize], classes: Vec<Blocks>) -> Layout {
    let nests = classes.into_iter().map(|Blocks { corners: mut nest, shape: block }| {
        let mut stride = Placement::NEXT;
        for (&extent, &len) in shape.iter().zip(&block).rev() {
            nest = nest.repeat(len as i64, stride);
            stride.position *= extent as i64;
            stride.offset *= len as i64;
        }
        nest.ordered_by(Placement::position)
    });
    Layout::new(shape.iter().product(), nests.collect())
}
