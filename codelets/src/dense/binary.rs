//! Functions of two elements. The second may be a vector, one number, or a shorter vector that repeats.

use ipusim_core::{Bool, Element, Result, Target, ensure, f16};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    BinaryOp,
    number::{BLOCK, Number, Wide, narrowing, widen_into, widened},
    sweep,
};

/// Slots in which a worker turns to the next run of a broadcast.
const RUN_SLOTS: u64 = 4;

/// Applies a function to each pair of elements.
#[derive(Codelet)]
#[codelet(supervisor, types((f32, f32), (f16, f16), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8), (all, Bool)))]
pub struct Binary<'tile, T: Number = f32, Out: Number = f32> {
    /// The left operands.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The right operands.
    #[codelet(align = 8)]
    b: Input<'tile, [T]>,
    /// The results: `bool` for a comparison.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
    /// The function.
    op: BinaryOp,
}

impl<T: Number, Out: Number> Compute for Binary<'_, T, Out> {
    #[inline]
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let cost = check_and_cost::<T, Out>(worker.target(), self.op, 2, &self.a, &self.out)?;
        sweep::check_len("b", self.b.len(), self.out.len())?;
        narrowing(&mut self.out, |out| T::Wide::binary(self.op, &widened(&self.a), &widened(&self.b), out))?;
        Ok(cost)
    }
}

/// Applies a function to each element and one number.
#[derive(Codelet)]
#[codelet(supervisor, types((f32, f32), (f16, f16), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8), (all, Bool)))]
pub struct BinaryNumber<'tile, T: Number = f32, Out: Number = f32> {
    /// The left operands.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The results: `bool` for a comparison.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
    /// The right operand.
    b: T,
    /// The function.
    op: BinaryOp,
    /// Whether `b` is the left operand instead.
    swapped: bool,
}

impl<T: Number, Out: Number> Compute for BinaryNumber<'_, T, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let cost = check_and_cost::<T, Out>(worker.target(), self.op, 1, &self.a, &self.out)?;
        let b = Repeating { values: &[self.b], repeat: usize::MAX, skip: 0 };
        b.apply(self.op, self.swapped, &self.a, &mut self.out)?;
        Ok(cost)
    }
}

/// Applies a function to each element `i` of `a` and element `(i + skip) / repeat % len(b)` of `b`.
///
/// With `repeat` 1, `b` is a row that serves every row of `a`. With the length of a row, it is a column.
#[derive(Codelet)]
#[codelet(supervisor, types((f32, f32), (f16, f16), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8), (all, Bool)))]
pub struct BinaryBroadcast<'tile, T: Number = f32, Out: Number = f32> {
    /// The left operands.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The right operands, over and over.
    b: Input<'tile, [T]>,
    /// The results: `bool` for a comparison.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
    /// The function.
    op: BinaryOp,
    /// Whether `b` holds the left operands instead.
    swapped: bool,
    /// Consecutive elements of `a` that one element of `b` serves.
    repeat: u32,
    /// How far into the pattern `a` starts.
    skip: u32,
}

impl<T: Number, Out: Number> Compute for BinaryBroadcast<'_, T, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let (repeat, len) = (self.repeat as usize, self.out.len());
        ensure!(repeat > 0 && !self.b.is_empty(), InvalidArgument, "`b` is empty, or `repeat` is zero");
        // A column's element stays in a register for its run; a row is loaded again for each.
        let (loads, run) = match (self.b.len(), repeat) {
            (1, _) => (1, usize::MAX),
            (row, 1) => (2, row),
            _ => (1, repeat),
        };
        let cost = check_and_cost::<T, Out>(worker.target(), self.op, loads, &self.a, &self.out)?;
        let b =
            Repeating { values: &self.b, repeat: if loads == 1 { run } else { 1 }, skip: self.skip as usize };
        b.apply(self.op, self.swapped, &self.a, &mut self.out)?;
        Ok(cost + Cost::slots(RUN_SLOTS) * len.div_ceil(worker.count()).div_ceil(run))
    }
}

#[inline]
fn check_and_cost<T: Element, Out: Element>(
    target: &Target,
    op: BinaryOp,
    loads: u64,
    a: &[T],
    out: &[Out],
) -> Result<Cost> {
    let result = op.result_type(T::DTYPE)?;
    ensure!(result == Out::DTYPE, TypeMismatch, "`{}` gives {result}, not {}", op.name(), Out::DTYPE);
    sweep::check_len("a", a.len(), out.len())?;
    Ok(sweep::cost(target, op.work(sweep::reading(loads), T::DTYPE), T::DTYPE, out.len()))
}

/// An operand whose element `i` is `values[(i + skip) / repeat % values.len()]`.
struct Repeating<'tile, T> {
    values: &'tile [T],
    repeat: usize,
    skip: usize,
}

impl<T: Number> Repeating<'_, T> {
    fn apply<Out: Number>(&self, op: BinaryOp, swapped: bool, a: &[T], out: &mut [Out]) -> Result<()> {
        let values = widened(self.values);
        let mut buffers = [[T::Wide::default(); BLOCK]; 2];
        for (block, (a, out)) in a.chunks(BLOCK).zip(out.chunks_mut(BLOCK)).enumerate() {
            let [a_buffer, b_buffer] = &mut buffers;
            let (a, b) = (widen_into(a, a_buffer), &mut b_buffer[..a.len()]);
            expand(&values, self.repeat, self.skip + block * BLOCK, b);
            let (left, right) = if swapped { (&*b, a) } else { (a, &*b) };
            narrowing(out, |out| T::Wide::binary(op, left, right, out))?;
        }
        Ok(())
    }
}

/// Writes out the pattern of a [`Repeating`] operand from `position` on.
fn expand<W: Wide>(values: &[W], repeat: usize, position: usize, mut out: &mut [W]) {
    let (mut index, mut used) = (position / repeat % values.len(), position % repeat);
    while !out.is_empty() {
        let run = if repeat == 1 { values.len() - index } else { repeat - used };
        let (run, rest) = out.split_at_mut(run.min(out.len()));
        if repeat == 1 {
            run.copy_from_slice(&values[index..][..run.len()]);
        } else {
            run.fill(values[index]);
        }
        index = if repeat == 1 || index + 1 == values.len() { 0 } else { index + 1 };
        (used, out) = (0, rest);
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::Code;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn halves_round_to_even() {
        let (a, b) = ([2048.0, 2050.0, 65504.0].map(f16::from_f32), [1.0, 1.0, 16.0].map(f16::from_f32));
        let bench = Bench::of::<Binary>().connect("a", a).connect("b", b).output::<f16>("out", 3);
        bench.set("op", "add").run().unwrap().assert_within("out", [2048.0, 2052.0, f64::INFINITY], 0.0);
    }

    #[test]
    fn integer_division_truncates_and_faults_on_zero() {
        let divide = |a: [i32; 2]| {
            let bench = Bench::of::<BinaryNumber>().connect("a", a).output::<i32>("out", 2);
            bench.set("b", -7).set("op", "div").set("swapped", true).run()
        };
        assert_eq!(divide([2, -2]).unwrap().values::<i32>("out"), [-3, 3]);
        assert_eq!(divide([2, 0]).unwrap_err().code(), Code::Fault);
    }

    #[test]
    fn rows_and_columns_repeat_from_any_start() {
        for (repeat, skip) in [(1, 0), (1, 5), (7, 0), (7, 30), (300, 299)] {
            let bench =
                Bench::of::<BinaryBroadcast>().connect("a", [100_i16; 600]).connect("b", [1_i16, 2, 3]);
            let bench = bench.output::<i16>("out", 600).set("op", "sub").set("swapped", false);
            let run = bench.set("repeat", repeat).set("skip", skip).run_at_every_alignment().unwrap();
            run.assert_close("out", (0..600).map(|at| 99 - (at + skip) / repeat % 3));
        }
    }
}
