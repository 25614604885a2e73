//! How a convolution is cut, over tiles and over time.

use std::{array, fmt, ops::Range, str::FromStr};

use ipusim_codelets::dense::ConvShape;
use ipusim_core::{Error, Result};

use crate::planning::Notation;

/// A number for each of a convolution's loops. Tiles are numbered in this order, so that neighbours differ in
/// their filters and receive the same input.
pub(super) type Loops<T = usize> = [T; 10];

pub(super) const GROUPS: usize = 0;
pub(super) const BATCH: usize = 1;
/// The first of three loops over outputs, and of three over taps.
pub(super) const FIELD: usize = 2;
pub(super) const KERNEL: usize = 5;
pub(super) const CHANNELS: usize = 8;
pub(super) const FILTERS: usize = 9;

/// The loops that weights do not have, and those that results do not.
pub(super) const PIXELS: Range<usize> = BATCH..KERNEL;
pub(super) const TERMS: Range<usize> = KERNEL..FILTERS;

/// The loop behind each dimension of the weights, and of the result.
pub(super) const WEIGHTS: [usize; 6] = [KERNEL, KERNEL + 1, KERNEL + 2, GROUPS, CHANNELS, FILTERS];
pub(super) const RESULT: [usize; 6] = [BATCH, FIELD, FIELD + 1, FIELD + 2, GROUPS, FILTERS];

const NAMES: Loops<&str> = [
    "groups",
    "batch",
    "depth",
    "height",
    "width",
    "kernel_depth",
    "kernel_height",
    "kernel_width",
    "channels",
    "filters",
];

/// How a convolution is split.
///
/// It prints and parses as text such as `batch=8 height=4 channels=2 filters=16 serial_batch=2`. The splits
/// `groups`, `batch`, `depth`, `height`, `width` and `filters` cut the result over tiles, and with `serial_`
/// before them into passes. `channels`, `kernel_depth`, `kernel_height` and `kernel_width` cut its sums. A split
/// that is left out is 1. Blocks are rounded up to suit the matrix unit, so a dimension may get fewer parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConvPlan {
    pub(super) parallel: Loops,
    /// The entries for terms are always 1.
    pub(super) serial: Loops,
}

impl ConvPlan {
    /// The most tiles that it uses.
    pub fn tiles(&self) -> usize {
        self.parallel.into_iter().fold(1, usize::saturating_mul)
    }

    /// The most passes that it makes.
    pub fn passes(&self) -> usize {
        self.serial.into_iter().fold(1, usize::saturating_mul)
    }

    fn splits(&mut self) -> impl Iterator<Item = (String, &mut usize)> {
        let parallel = NAMES.map(str::to_owned).into_iter().zip(&mut self.parallel);
        let serial = self.serial.iter_mut().enumerate().filter(|(at, _)| !TERMS.contains(at));
        parallel.chain(serial.map(|(at, parts)| (format!("serial_{}", NAMES[at]), parts)))
    }
}

impl fmt::Display for ConvPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut plan = self.clone();
        let shown = plan.splits().filter(|(name, parts)| **parts > 1 || name == NAMES[FILTERS]);
        f.write_str(&shown.map(|(name, parts)| format!("{name}={parts}")).collect::<Vec<_>>().join(" "))
    }
}

const NOTATION: Notation = Notation { op: "a convolution", example: "height=4 channels=2 filters=16" };

impl FromStr for ConvPlan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut plan = Self { parallel: [1; _], serial: [1; _] };
        let (names, mut splits): (Vec<_>, Vec<_>) = plan.splits().unzip();
        for entry in Notation::entries(text) {
            let (position, parts) = NOTATION.split(entry, &names)?;
            *splits[position] = parts;
        }
        Ok(plan)
    }
}

/// The sizes that a plan comes to.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    /// The extents of the convolution that one pass does.
    pub window: Loops,
    /// The extents of a tile's block of that.
    pub tile: Loops,
}

pub(super) fn extents(shape: &ConvShape) -> Loops {
    let ConvShape { batch, groups, channels, filters, axes: [d, h, w] } = *shape;
    [groups, batch, d.output, h.output, w.output, d.kernel, h.kernel, w.kernel, channels, filters]
}

/// The shape of the block that has these `ranges` of the loops, none of them empty.
pub(super) fn part(shape: &ConvShape, ranges: &Loops<Range<usize>>) -> ConvShape {
    let axis = |at: usize| shape.axes[at].part(ranges[FIELD + at].clone(), ranges[KERNEL + at].clone()).1;
    let [batch, groups, channels, filters] = [BATCH, GROUPS, CHANNELS, FILTERS].map(|at| ranges[at].len());
    ConvShape { batch, groups, channels, filters, axes: array::from_fn(axis) }
}

/// The number of pieces along each loop.
pub(super) fn count(extents: Loops, sizes: Loops) -> Loops {
    array::from_fn(|at| extents[at].div_ceil(sizes[at]))
}

/// The piece that each of `tiles` keeps of a block that they all work on, whose elements have `size` bytes. Outer
/// dimensions are cut first unless that is much less even, since it keeps runs long.
pub(super) fn share(block: [usize; 6], tiles: usize, size: usize) -> [usize; 6] {
    /// Each piece is a message, whose code would outweigh a smaller one.
    const LEAST_PIECE_BYTES: usize = 64;
    /// Runs of channels or filters stay whole words, and can be received at a pair's width.
    const GRAIN_BYTES: usize = 8;
    let len = |piece: &[usize; 6]| piece.iter().product::<usize>();
    let tiles = tiles.min(len(&block) * size / LEAST_PIECE_BYTES);
    let Some(innermost) = block.iter().rposition(|&extent| extent > 1).filter(|_| tiles > 1) else {
        return block;
    };
    let cut_from = |first: usize| {
        let mut piece = block;
        let mut left = tiles;
        for dim in (first..=innermost).filter(|&dim| block[dim] > 1) {
            let grain = if dim == innermost { GRAIN_BYTES / size } else { 1 };
            piece[dim] = crate::dense::estimate::piece(block[dim], left, grain);
            left /= block[dim].div_ceil(piece[dim]);
        }
        piece
    };
    let pieces = (0..=innermost).filter(|&dim| block[dim] > 1).map(cut_from);
    pieces.reduce(|best, next| if 5 * len(&next) < 4 * len(&best) { next } else { best }).unwrap_or(block)
}
