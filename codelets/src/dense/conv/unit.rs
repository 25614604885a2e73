//! What a block of a convolution costs on the matrix unit.
//!
//! The structure and the counts are those of PopLibs' estimator for `ConvPartialnx1`
//! (`lib/poplin/PerformanceEstimation.hpp`). None is fitted.

use ipusim_core::{DType, Target};
use ipusim_sim::codelet::{Cost, Work};
use smallvec::{SmallVec, smallvec};

use super::{ConvAxis, ConvShape};
use crate::{dense::MatrixUnit, element_wise::Cast};

/// Products of two differences of 8-bit numbers whose sum a float holds exactly: 256 × 255² is below 2²⁴.
pub(super) const EXACT_TERMS: usize = 256;

/// The supervisor's cycles for the vertex, for each group, for each step along the channels, for each set of
/// filters in that, for each row of the kernel, and for each pass.
const ENTRY_CYCLES: u64 = 110;
const GROUP_CYCLES: u64 = 11;
const STEP_CYCLES: u64 = 14;
const FILTERS_CYCLES: u64 = 14;
const KERNEL_ROW_CYCLES: u64 = 14;
const PASS_CYCLES: u64 = 15;
/// The supervisor's work in a pass that hides behind the busiest worker, if any other ends before it.
const OVERLAPPED_CYCLES: u64 = 9;
/// Workers put the weights of several groups on the diagonal of one block, as those of `ConvPartial1x4SLIC` do.
const DIAGONAL_SLOTS: u64 = 11;
const DIAGONAL_CYCLES: u64 = 12;

/// The matrix unit as a convolution uses it.
///
/// A pass loads the weights of one tap for a few channels and filters. The workers then stream past them all
/// the pixels that the tap reaches, in *lines* along one dimension, and each line refills the pipeline.
#[derive(Clone, Copy, Debug)]
pub struct ConvUnit<'target> {
    target: &'target Target,
    dtype: DType,
    partials: DType,
    /// The unit, whose rows are channels and whose columns are filters.
    pub matrix: MatrixUnit<'target>,
}

impl<'target> ConvUnit<'target> {
    /// The unit for operands of `dtype` and sums of type `partials`, which is `int32` for `ConvInteger`.
    pub fn new(target: &'target Target, dtype: DType, partials: DType) -> Self {
        Self { target, dtype, partials, matrix: MatrixUnit::new(target, dtype, partials) }
    }

    /// How many of a shape's groups fit in the unit at once.
    pub fn groups_at_once(&self, shape: &ConvShape) -> usize {
        (self.matrix.depth / shape.channels).min(self.matrix.columns / shape.filters).clamp(1, shape.groups)
    }

    /// The cost of a vertex.
    pub fn cost(&self, shape: &ConvShape) -> Cost {
        let together = self.groups_at_once(shape);
        let groups = shape.groups.div_ceil(together);
        let products = match shape.axes.iter().all(ConvAxis::is_pointwise) {
            true => self.matrix.cost([groups, shape.pixels(), shape.channels, shape.filters]),
            false => self.windowed(shape, groups, together),
        };
        let diagonal = Cost::slots(DIAGONAL_SLOTS) + Cost::supervisor(DIAGONAL_CYCLES);
        products + diagonal * if together > 1 { groups * shape.taps() } else { 0 } + self.integers(shape)
    }

    /// Cycles that [`ConvUnit::cost`] is sure to reach, for far less arithmetic.
    pub fn least_cycles(&self, shape: &ConvShape) -> u64 {
        let whole = |axis: &ConvAxis| {
            let last = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation;
            let outside = axis.pad.max(0) as usize
                + (last as isize - axis.pad + 1 - axis.input as isize).max(0) as usize;
            if axis.spacing == 1 { axis.output.saturating_sub(outside) } else { 0 }
        };
        let pixels = shape.batch * shape.axes.iter().map(whole).product::<usize>();
        let steps = (shape.taps() * shape.groups * shape.channels).div_ceil(self.matrix.depth);
        (steps * shape.filters.div_ceil(self.matrix.columns) * pixels) as u64 * self.matrix.row_slots
    }

    fn windowed(&self, shape: &ConvShape, groups: usize, together: usize) -> Cost {
        let MatrixUnit { depth, columns, .. } = self.matrix;
        // With few channels, a pass takes two or four rows of the kernel, each with a vector or two of them.
        let tall = shape.axes.iter().position(|axis| axis.kernel > 1).unwrap_or(0);
        let room = depth / (together * shape.channels).next_multiple_of(self.target.lanes(self.dtype));
        let height = room.clamp(1, shape.axes[tall].kernel.next_power_of_two());
        let [planes, rows, across] =
            [0, 1, 2].map(|at| reaches(&shape.axes[at], if at == tall { height } else { 1 }));

        let mut kernel = Cost::supervisor(KERNEL_ROW_CYCLES) * shape.axes[tall].kernel.div_ceil(height);
        for &(planes, plane_taps) in &planes {
            for &(rows, row_taps) in &rows {
                for &(across, taps) in &across {
                    kernel += self.pass([shape.batch, planes, rows, across], height)
                        * (plane_taps * row_taps * taps);
                }
            }
        }
        let filter_sets = shape.filters.div_ceil(columns);
        let step = Cost::supervisor(STEP_CYCLES) + (Cost::supervisor(FILTERS_CYCLES) + kernel) * filter_sets;
        let share = (shape.pixels() * columns).div_ceil(self.target.workers);
        let clear =
            Cost::supervisor(23) + Work::new().setup(5).stores(1).cost(self.target, self.partials, share);
        let group =
            Cost::supervisor(GROUP_CYCLES) + clear * filter_sets + step * shape.channels.div_ceil(depth);
        // The workers work out their state once, and keep it.
        let state = Cost::slots(if self.partials == DType::Float16 { 19 } else { 18 });
        Cost::supervisor(ENTRY_CYCLES) + state + group * groups
    }

    /// Loading the weights of `height` taps, and streaming a box of pixels past them along its longest side.
    fn pass(&self, sides: [usize; 4], height: usize) -> Cost {
        let load = match height {
            1 => self.matrix.load_cycles() + 15,
            2 => self.matrix.load_cycles() + 46,
            // Four rows are interleaved too finely for loads of 128 bits.
            _ => 2 * self.matrix.load_cycles() + 60,
        };
        let pixels: usize = sides.iter().product();
        let line = sides.into_iter().fold(1, usize::max);
        let workers = self.target.workers;
        let entry = if self.partials == DType::Float16 { 18 } else { 17 };
        let shares = (0..workers).map(|worker| {
            let [first, end] = [worker, worker + 1].map(|worker| worker * pixels / workers);
            let head = (first.next_multiple_of(line) - first).min(end - first);
            let rest = end - first - head;
            let lines = self.line_slots(line) * (rest / line) as u64;
            Cost::slots(entry + self.line_slots(head) + lines + self.line_slots(rest % line))
                .cycles(self.target)
        });
        let (least, most) = shares.fold((u64::MAX, 0), |(least, most), it| (least.min(it), most.max(it)));
        Cost::supervisor(PASS_CYCLES + load + most.max(least + OVERLAPPED_CYCLES))
    }

    fn line_slots(&self, pixels: usize) -> u64 {
        // Three pixels fill the pipeline, and fewer have code of their own.
        let filling = pixels.min(3);
        let short = if self.dtype == DType::Float32 { [0, 27, 38, 39] } else { [0, 23, 28, 28] };
        short[filling] + (pixels - filling) as u64 * self.matrix.row_slots
    }

    /// Moving the float sums to the integers, each time that they could become inexact.
    fn integers(&self, shape: &ConvShape) -> Cost {
        if self.partials != DType::Int32 {
            return Cost::default();
        }
        let len = shape.pixels() * shape.groups * shape.filters;
        let moves = (shape.taps() * shape.channels).div_ceil(EXACT_TERMS);
        // All but the first also load the integers and add, and clear the floats.
        let add = Work::new().loads(1).integer_ops(1).stores(1);
        Cast::cost(self.target, DType::Float32, DType::Int32, len) * moves
            + add.cost(self.target, DType::Int32, len.div_ceil(self.target.workers)) * (moves - 1)
    }
}

/// The numbers of outputs that passes of `height` taps reach along an axis, each with how many passes do.
fn reaches(axis: &ConvAxis, height: usize) -> SmallVec<[(usize, usize); 8]> {
    if axis.is_pointwise() {
        return smallvec![(axis.output, 1)];
    }
    let mut counts = SmallVec::<[(usize, usize); 8]>::new();
    for first in (0..axis.kernel).step_by(height) {
        let count =
            (first..axis.kernel.min(first + height)).fold(0, |most, tap| axis.reach(tap).count.max(most));
        match counts.iter_mut().rfind(|(known, _)| *known == count) {
            Some((_, passes)) => *passes += 1,
            None => counts.push((count, 1)),
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use DType::{Float16, Float32};

    use super::*;

    /// The expected cycles are what PopLibs' own estimator returns, when each worker has whole rows.
    #[test]
    fn cycles_are_those_of_poplibs() {
        let shapes = [[6, 12, 3, 32, 32], [12, 20, 5, 16, 16], [6, 9, 4, 4, 16]];
        let shapes = shapes.map(|[rows, columns, kernel, channels, filters]| {
            let axis = |output| ConvAxis { input: output + kernel - 1, kernel, output, ..ConvAxis::UNIT };
            ConvShape {
                batch: 1,
                groups: 1,
                channels,
                filters,
                axes: [ConvAxis::UNIT, axis(rows), axis(columns)],
            }
        });
        let target = Target::mk2();
        for (dtype, partials, expected) in [
            (Float16, Float16, [21437, 34621, 2818]),
            (Float16, Float32, [41021, 67887, 5077]),
            (Float32, Float32, [62399, 116048, 6578]),
        ] {
            let unit = ConvUnit::new(&target, dtype, partials);
            assert_eq!(shapes.map(|shape| unit.cost(&shape).cycles(&target)), expected, "{unit:?}");
            assert!(shapes.iter().zip(expected).all(|(shape, cycles)| unit.least_cycles(shape) <= cycles));
        }
    }
}
