//! What the element-wise vertices cost: a set-up, then whole trips of a loop over the busiest worker's share.
//!
//! A loop with `tails` is counted from PopLibs' assembly, as the interpreter runs it. The other figures are those of its
//! estimators (graphcore/poplibs, `lib/popops`), unless they say otherwise.

use ipusim_core::{DType, DType::*, Target};
use ipusim_sim::codelet::Cost;

use super::ElementOp;

/// The set-up of PopLibs' assembly for a sum of floats. It stands for that of any function of two vectors.
const BINARY_SETUP_SLOTS: u64 = 38;
/// What a worker saves by having no trip to make.
const LOOP_ENTRY_SLOTS: u64 = 3;
/// Cycles that the estimator gives a unary vertex's supervisor, beyond the launch.
const UNARY_SUPERVISOR_CYCLES: u64 = 9;
/// Slots in which a worker turns to the next run of a broadcast, where PopLibs has no such vertex. Assumed.
pub(super) const RUN_SLOTS: u64 = 4;

/// One trip of a worker's loop, with its loads and stores.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    /// The elements that it handles, unless that is one vector of the target's.
    elements: Option<usize>,
    slots: u64,
    divides: u64,
    sqrts: u64,
    exps: u64,
    tanhs: u64,
    /// Slots before the loop, unless they are the usual ones for the vertex.
    setup: Option<u64>,
    /// For each number of elements that whole trips leave over, the slots of the worker whose turn is next.
    tails: Option<[u8; 4]>,
}

/// So many slots for one element.
#[inline]
pub(super) fn each(slots: u64) -> Loop {
    group(1, slots)
}

/// So many slots for a few elements: a power of two.
#[inline]
pub(super) fn group(elements: usize, slots: u64) -> Loop {
    Loop { elements: Some(elements), ..vector(slots) }
}

/// So many slots for one vector.
#[inline]
pub(super) const fn vector(slots: u64) -> Loop {
    Loop { elements: None, slots, divides: 0, sqrts: 0, exps: 0, tanhs: 0, setup: None, tails: None }
}

// Sums, differences and products share their assembly.
const FLOAT_PAIRS: Loop = vector(3).assembly(38, [0, 10, 10, 10]);
const HALF_PAIRS: Loop = vector(3).assembly(41, [4, 11, 10, 17]);
const FLOATS_BY_NUMBER: Loop = vector(2).assembly(41, [0, 9, 9, 9]);
const HALVES_BY_NUMBER: Loop = vector(2).assembly(44, [4, 10, 9, 15]);

/// The slow instructions are counted apart, because their slots are parameters of the target.
macro_rules! slow_instructions {
    ($($name:ident),*) => {$(
        #[inline]
        fn $name(self, $name: u64) -> Self {
            Self { $name, ..self }
        }
    )*};
}

impl Loop {
    slow_instructions!(divides, sqrts, exps, tanhs);

    /// The loop with a set-up of its own.
    #[inline]
    pub fn after(self, slots: u64) -> Self {
        Self { setup: Some(slots), ..self }
    }

    /// The loop as assembly has it, with a set-up and tails.
    #[inline]
    pub const fn assembly(self, setup: u64, tails: [u8; 4]) -> Self {
        Self { setup: Some(setup), tails: Some(tails), ..self }
    }

    /// The slots of the slowest worker, after the set-up, when they take turns at `len` elements.
    #[inline(always)]
    fn shared(self, target: &Target, dtype: DType, len: usize) -> u64 {
        let Some(tails) = self.tails else { return self.over(target, dtype, share(target, len)) };
        let width = self.width(target, dtype);
        let whole = len >> width.trailing_zeros();
        let most = share(target, whole);
        let fewest = most - usize::from(most * target.workers > whole);
        let tail = u64::from(tails[(len & (width - 1)).min(3)]);
        let last = if fewest == 0 { tail.saturating_sub(LOOP_ENTRY_SLOTS) } else { tail };
        (most as u64 * self.trip(target)).max(fewest as u64 * self.trip(target) + last)
    }

    /// The elements that a trip handles.
    #[inline]
    pub fn width(self, target: &Target, dtype: DType) -> usize {
        self.elements.unwrap_or_else(|| target.lanes(dtype))
    }

    /// The slots of one trip.
    #[inline]
    pub fn trip(self, target: &Target) -> u64 {
        self.slots
            + self.divides * target.divide_slots
            + self.sqrts * target.sqrt_slots
            + self.exps * target.exp_slots
            + self.tanhs * target.tanh_slots
    }

    /// The slots that one worker takes for `len` elements.
    #[inline]
    fn over(self, target: &Target, dtype: DType, len: usize) -> u64 {
        trips(len, self.width(target, dtype)) * self.trip(target)
    }

    /// What all the workers take for `len` elements, with the loop's own set-up.
    #[inline]
    pub fn shared_cost(self, target: &Target, dtype: DType, len: usize) -> Cost {
        Cost::slots(self.setup.unwrap_or(0) + self.shared(target, dtype, len))
    }

    /// What one worker takes for `len` elements, with the loop's own set-up.
    #[inline]
    pub fn cost(self, target: &Target, dtype: DType, len: usize) -> Cost {
        Cost::slots(self.setup.unwrap_or(0) + self.over(target, dtype, len))
    }
}

/// The trips that `len` elements take, `width` at a time.
#[inline]
pub(super) fn trips(len: usize, width: usize) -> u64 {
    // Widths are powers of two, and this runs for every vertex.
    ((len + width - 1) >> width.trailing_zeros()) as u64
}

/// The most elements that a worker gets.
#[inline]
pub(super) fn share(target: &Target, len: usize) -> usize {
    // A tile's worth of elements fits in 32 bits, where the host divides faster.
    (len as u32).div_ceil(target.workers as u32) as usize
}

/// How the operands after the first reach a function's loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OtherOperands {
    /// They are loaded in each trip.
    Vectors,
    /// They stay in registers.
    Numbers,
}

macro_rules! loops {
    ($(
        #[doc = $help:literal]
        $variant:ident = $name:ident $parameters:tt for $domain:ident $(-> $result:ident)? {
            values $values:tt cycles $cycles:tt $(by_number $by_number:tt)?
        }
    )*) => {
        /// The loop that applies `op` to elements of `dtype`.
        #[inline(always)]
        pub(super) fn loop_of(op: ElementOp, dtype: DType, others: OtherOperands) -> Loop {
            match (op, others) {$(
                $((ElementOp::$variant, OtherOperands::Numbers) => match dtype $by_number,)?
                (ElementOp::$variant, _) => match dtype $cycles,
            )*}
        }
    };
}

crate::element_ops!(loops);

/// The function whose loop serves for `op` when its right operand is this number. As in PopLibs, the common
/// powers need no logarithm.
#[inline]
pub(super) fn for_number(op: ElementOp, dtype: DType, number: f64) -> ElementOp {
    match (op, number, dtype.is_float()) {
        (ElementOp::Pow, 2.0, _) => ElementOp::Square,
        (ElementOp::Pow, 0.5, true) => ElementOp::Sqrt,
        (ElementOp::Pow, -0.5, true) => ElementOp::Rsqrt,
        (ElementOp::Pow, -1.0, true) => ElementOp::Reciprocal,
        _ => op,
    }
}

/// The cost of a vertex that applies `op` to `len` elements.
#[inline(always)]
pub(super) fn function(
    target: &Target,
    op: ElementOp,
    dtype: DType,
    others: OtherOperands,
    len: usize,
) -> Cost {
    let body = loop_of(op, dtype, others);
    let (setup, supervisor) = match (op.parameters().len(), others) {
        (1, _) => (17, UNARY_SUPERVISOR_CYCLES),
        (2, OtherOperands::Numbers) => (20, 0),
        (2, OtherOperands::Vectors) => (BINARY_SETUP_SLOTS, 0),
        _ => (11, 0),
    };
    let slots = body.setup.unwrap_or(setup) + body.shared(target, dtype, len);
    Cost::slots(slots) + Cost::supervisor(if body.tails.is_some() { 0 } else { supervisor })
}

/// The cost of a function of `len` elements and a column, each of whose elements serves `run` of them.
pub(super) fn with_column(target: &Target, op: ElementOp, dtype: DType, run: usize, len: usize) -> Cost {
    use ElementOp::{Add, Mul, Sub};
    let rows = len.div_ceil(run);
    let run = run.min(len);
    let body = |len| loop_of(op, dtype, OtherOperands::Numbers).over(target, dtype, len);
    let whole_rows = |per_row| share(target, rows) as u64 * (per_row + body(run));
    let shared_rows = |per_row| rows as u64 * (per_row + body(share(target, run)));
    // PopLibs has assembly for float sums and products, whose workers share each row that has a vector for all of
    // them. Any other function is a number applied to each row, and the rows are dealt out or cut as suits.
    Cost::slots(if dtype.is_float() && matches!(op, Add | Sub | Mul) {
        let lanes = target.lanes(dtype);
        let per_row = if run.is_multiple_of(lanes) { 7 } else { 25 };
        15 + if run < target.workers * lanes { whole_rows(per_row) } else { shared_rows(per_row) }
    } else {
        20 + whole_rows(28).min(shared_rows(28))
    })
}

/// The cost of a function of `len` elements and a row of `row` elements, which is its left operand if `swapped`.
pub(super) fn with_row(
    target: &Target,
    (op, swapped): (ElementOp, bool),
    dtype: DType,
    row: usize,
    len: usize,
) -> Cost {
    use ElementOp::{Add, Div, Mul, Sub};
    // PopLibs' vertex gives each worker whole rows. It holds a piece of the row in registers while it runs down
    // them, so a trip is one piece.
    let rows = share(target, len / row) as u64;
    let in_vectors = dtype == Float16 && row.is_multiple_of(4);
    let down_rows = match op {
        _ if len == row || !len.is_multiple_of(row) || swapped && matches!(op, Sub | Div) => None,
        Add | Sub if in_vectors && row > 2048 => Some(each(5 + 9 * rows).after(31)),
        Add | Sub if in_vectors && row.is_multiple_of(8) && rows == 1 => Some(group(8, 7).after(33)),
        Add | Sub if in_vectors && row.is_multiple_of(8) => Some(group(8, 13 + 2 * rows).after(34)),
        Add | Sub if in_vectors && rows == 1 => Some(each(14).after(35)),
        Add | Sub if in_vectors => Some(group(4, 11 + rows).after(37)),
        Mul if in_vectors && (rows == 1 || row > 2044) => Some(group(4, 7 + 2 * rows).after(58)),
        Mul if in_vectors => Some(group(4, 9 + rows).after(58)),
        Div if dtype == Float16 && row.is_multiple_of(2) => {
            Some(group(2, 5 + 2 * rows).divides(2 * rows).after(38))
        }
        Div if dtype == Float16 => Some(group(2, 7 * rows / 2).divides(2 * rows).after(34)),
        Div if dtype == Float32 && row.is_multiple_of(2) => Some(group(2, 5).divides(2 * rows).after(29)),
        Div if dtype == Float32 => Some(each(5 + rows).divides(rows).after(28)),
        _ => None,
    };
    match down_rows {
        Some(body) => body.cost(target, dtype, row),
        // PopLibs would copy the row out first. Ours goes back to its start instead.
        None => {
            function(target, op, dtype, OtherOperands::Vectors, len)
                + Cost::slots(RUN_SLOTS) * share(target, len).div_ceil(row)
        }
    }
}

/// The loop that converts elements, with its set-up.
pub(super) fn conversion(from: DType, to: DType) -> Loop {
    match (from, to) {
        (Float32, Float16) => group(4, 2).after(39),
        (Float16, Float16) => group(4, 1).after(39),
        (Float32 | Float16, Float32) => group(2, 1).after(38),
        (Uint8, Float16) => group(4, 9).after(29),
        (Float16, Uint8 | Int8) => group(4, 16).after(31),
        _ => each(2).after(37),
    }
}

#[cfg(test)]
mod tests {
    use super::{ElementOp::*, OtherOperands::*, *};
    use crate::element_wise::{Cast, Fill};

    #[test]
    fn vertices_take_what_poplibs_estimates() {
        let chip = &Target::mk2();
        // The estimator's set-up for two vectors of integers is 26 slots.
        let excess = (BINARY_SETUP_SLOTS - 26) * 6;
        let cases = [
            (function(chip, Exp, Float32, Vectors, 1200), 3818),
            (function(chip, BitwiseAnd, Int32, Vectors, 1200), 8567 + excess),
            (function(chip, Add, Int32, Numbers, 1200), 7331),
            (function(chip, for_number(Pow, Float32, 2.0), Float32, Numbers, 1200), 1322),
            (function(chip, Select, Float32, Vectors, 1200), 6077),
            (with_row(chip, (Add, false), Float16, 12, 144), 475),
            (with_row(chip, (Div, false), Float16, 33, 1980), 9852),
            (with_column(chip, Mul, Float16, 200, 2400), 1901),
            (Cast::cost(chip, Float32, Float16, 1200), 846),
            (Cast::cost(chip, Float32, Int32, 1200), 2634),
            (Fill::cost(chip, Float16, 1200), 467),
            (Fill::cost(chip, Int16, 1200), 749),
        ];
        for (cost, estimate) in cases {
            let cycles = chip.supervisor_launch_cycles + cost.cycles(chip);
            assert!(cycles.abs_diff(estimate) * 50 <= estimate, "{cycles} cycles, against {estimate}");
        }
    }

    #[test]
    fn vertices_take_the_slots_of_poplibs_assembly() {
        for (op, dtype, others, expected) in [
            (Add, Float32, Vectors, [45, 41, 45, 51, 54, 78, 338]),
            (Mul, Float16, Vectors, [49, 48, 55, 55, 64, 82, 345]),
            (Sub, Float32, Numbers, [47, 43, 47, 52, 54, 70, 241]),
            (Relu, Float16, Vectors, [30, 29, 33, 35, 40, 53, 229]),
            (Tanh, Float32, Vectors, [31, 37, 37, 44, 54, 134, 1027]),
        ] {
            let chip = Target::mk2();
            let lanes = chip.lanes(dtype);
            let lens = [1, 2, 3, 6 * lanes + 1, 13 * lanes - 1, 60 * lanes + 1, 600 * lanes];
            let costs = lens.map(|len| function(&chip, op, dtype, others, len));
            assert_eq!(costs, expected.map(Cost::slots), "{op:?} of {dtype}");
        }
    }

    #[test]
    fn slow_instructions_follow_the_target() {
        let mut chip = Target::mk2();
        let before = function(&chip, Exp, Float32, Vectors, 600);
        chip.exp_slots += 1;
        assert_eq!(function(&chip, Exp, Float32, Vectors, 600), before + Cost::slots(100));
    }
}
