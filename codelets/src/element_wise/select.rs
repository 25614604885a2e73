//! Choosing between elements, or between an element and a number.

use ipusim_core::{Bool, Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    ElementOp,
    cycles::{self, OtherOperands},
    kernel::{self, Source},
};
use crate::dense::sweep;

/// Takes each element from `a` where `condition` is true, and otherwise from `b`.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(all))]
pub struct Select<'tile, T: Element = f32> {
    /// The choices.
    condition: Input<'tile, [Bool]>,
    /// The elements for true.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The elements for false.
    #[codelet(align = 8)]
    b: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
}

impl<T: Element> Compute for Select<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        for (name, len) in [("condition", self.condition.len()), ("a", self.a.len()), ("b", self.b.len())] {
            sweep::check_len(name, len, self.out.len())?;
        }
        if worker.needs_values() {
            let [a, b] = [&self.a, &self.b].map(|operand| Source::each(operand));
            kernel::select(Source::each(&self.condition), a, b, &mut self.out);
        }
        worker.time(|target| {
            cycles::function(target, ElementOp::Select, T::DTYPE, OtherOperands::Vectors, self.out.len())
        })
    }
}

/// Takes each element from `a` where `condition` is true, and otherwise gives the number `b`.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(all))]
pub struct SelectNumber<'tile, T: Element = f32> {
    /// The choices.
    condition: Input<'tile, [Bool]>,
    /// The elements for true.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// The number for false.
    b: T,
    /// Whether `b` is for true instead.
    swapped: bool,
}

impl<T: Element> Compute for SelectNumber<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("condition", self.condition.len(), self.out.len())?;
        sweep::check_len("a", self.a.len(), self.out.len())?;
        if worker.needs_values() {
            let mut choices = [Source::each(&self.a), Source::number(&self.b)];
            if self.swapped {
                choices.reverse();
            }
            kernel::select(Source::each(&self.condition), choices[0], choices[1], &mut self.out);
        }
        worker.time(|target| {
            cycles::function(target, ElementOp::Select, T::DTYPE, OtherOperands::Vectors, self.out.len())
        })
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn the_condition_chooses() {
        let start = |bench: Bench| {
            bench
                .connect("condition", [true, false].map(Bool::from))
                .connect("a", [1, 2])
                .output::<i32>("out", 2)
        };
        start(Bench::of::<Select>()).connect("b", [8, 9]).run().unwrap().assert_close("out", [1, 9]);
        let swapped = start(Bench::of::<SelectNumber>()).set("b", 7).set("swapped", true);
        swapped.run().unwrap().assert_close("out", [7, 2]);
    }
}
