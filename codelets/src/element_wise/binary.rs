//! Functions of two elements. The second may be a vector, one number, or a shorter vector that repeats.

use ipusim_core::{Bool, DType, Result, Target, ensure, f16};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    ElementOp,
    arithmetic::Computable,
    cycles::{self, OtherOperands},
    kernel::{self, Pattern, Source},
    op::OfArity,
};
use crate::dense::{number::Number, sweep};

/// Applies a function to each pair of elements.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((f32, f32), (f16, f16), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8), (all, Bool)))]
pub struct Binary<'tile, T: Computable = f32, Out: Number = f32> {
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
    op: OfArity<2>,
}

impl Binary<'_> {
    /// The cost of a vertex that applies `op` to `len` pairs.
    pub fn cost(target: &Target, op: ElementOp, dtype: DType, len: usize) -> Cost {
        cycles::function(target, op, dtype, OtherOperands::Vectors, len)
    }
}

impl<T: Computable, Out: Number> Compute for Binary<'_, T, Out> {
    #[inline]
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let OfArity(op) = self.op;
        sweep::check_len("b", self.b.len(), self.out.len())?;
        apply(worker, op, &self.a, Source::each(&self.b), false, &mut self.out)?;
        worker.time(|target| cycles::function(target, op, T::DTYPE, OtherOperands::Vectors, self.out.len()))
    }
}

/// Applies a function to each element and one number.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((f32, f32), (f16, f16), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8), (all, Bool)))]
pub struct BinaryNumber<'tile, T: Computable = f32, Out: Number = f32> {
    /// The left operands.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The results: `bool` for a comparison.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
    /// The right operand.
    b: T,
    /// The function.
    op: OfArity<2>,
    /// Whether `b` is the left operand instead.
    swapped: bool,
}

impl<T: Computable, Out: Number> Compute for BinaryNumber<'_, T, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let OfArity(op) = self.op;
        apply(worker, op, &self.a, Source::number(&self.b), self.swapped, &mut self.out)?;
        let op = if self.swapped { op } else { cycles::for_number(op, T::DTYPE, self.b.to_f64()) };
        worker.time(|target| cycles::function(target, op, T::DTYPE, OtherOperands::Numbers, self.out.len()))
    }
}

/// Applies a function to each element `i` of `a` and element `(i + skip) / repeat % len(b)` of `b`.
///
/// With `repeat` 1, `b` is a row that serves every row of `a`. With the length of a row, it is a column.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((f32, f32), (f16, f16), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8), (all, Bool)))]
pub struct BinaryBroadcast<'tile, T: Computable = f32, Out: Number = f32> {
    /// The left operands.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The right operands, over and over.
    b: Input<'tile, [T]>,
    /// The results: `bool` for a comparison.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
    /// The function.
    op: OfArity<2>,
    /// Whether `b` holds the left operands instead.
    swapped: bool,
    /// Consecutive elements of `a` that one element of `b` serves.
    repeat: u32,
    /// How far into the pattern `a` starts.
    skip: u32,
}

impl<T: Computable, Out: Number> Compute for BinaryBroadcast<'_, T, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let OfArity(op) = self.op;
        let pattern = Pattern { repeat: self.repeat as usize, skip: self.skip as usize };
        ensure!(self.repeat > 0 && !self.b.is_empty(), InvalidArgument, "`b` is empty, or `repeat` is zero");
        apply(
            worker,
            op,
            &self.a,
            Source { values: &self.b, pattern: Some(pattern) },
            self.swapped,
            &mut self.out,
        )?;
        let len = self.out.len();
        worker.time(|target| match (self.b.len(), pattern.repeat) {
            (1, _) => cycles::function(target, op, T::DTYPE, OtherOperands::Numbers, len),
            (row, 1) => cycles::with_row(target, (op, self.swapped), T::DTYPE, row, len),
            (_, run) => cycles::with_column(target, op, T::DTYPE, run, len),
        })
    }
}

#[inline]
fn apply<T: Computable, Out: Number>(
    worker: Worker,
    op: ElementOp,
    a: &[T],
    b: Source<T>,
    swapped: bool,
    out: &mut [Out],
) -> Result<()> {
    op.check_types(T::DTYPE, Out::DTYPE)?;
    sweep::check_len("a", a.len(), out.len())?;
    if !worker.needs_values() {
        return Ok(());
    }
    let a = Source::each(a);
    kernel::apply(op, if swapped { [b, a] } else { [a, b] }, out)
}

#[cfg(test)]
mod tests {
    use ipusim_core::Code;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn halves_round_to_even() {
        let a = [2048.0, 2050.0, 65504.0].map(f16::from_f32);
        let b = [1.0, 1.0, 16.0].map(f16::from_f32);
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
