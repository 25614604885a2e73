use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    arithmetic::Computable,
    cycles::{self, OtherOperands},
    kernel::{self, Source},
    op::OfArity,
};
use crate::dense::sweep;

/// Applies a function to each element.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(all))]
pub struct Unary<'tile, T: Computable = f32> {
    /// The arguments.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
    /// The function.
    op: OfArity<1>,
}

impl<T: Computable> Compute for Unary<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let OfArity(op) = self.op;
        op.check_types(T::DTYPE, T::DTYPE)?;
        sweep::check_len("input", self.input.len(), self.out.len())?;
        if worker.needs_values() {
            kernel::apply(op, [Source::each(&self.input)], &mut self.out)?;
        }
        worker.time(|target| cycles::function(target, op, T::DTYPE, OtherOperands::Vectors, self.out.len()))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::Code;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn narrow_integers_wrap() {
        let bench = Bench::of::<Unary>().connect("input", [-128_i8, -3, 0, 12]).output::<i8>("out", 4);
        assert_eq!(bench.clone().set("op", "abs").run().unwrap().values::<i8>("out"), [-128, 3, 0, 12]);
        assert_eq!(bench.clone().set("op", "square").run().unwrap().values::<i8>("out"), [0, 9, 0, -112]);
        assert_eq!(bench.set("op", "sqrt").run().unwrap_err().code(), Code::TypeMismatch);
    }
}
