use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Work, Worker};

use super::{
    ReduceOp,
    number::{BLOCK, Number, Wide},
    operators::simple_ops,
    sweep,
};

/// The setup is fitted to PopLibs' scaled addition on a Mk2 tile. It has one pointer fewer than an addition.
const WORK: Work = Work::new().setup(33).loads(2).stores(1);

/// Adds `scale` times each element of `b` to `a`, in place. Halves are rounded once.
#[derive(Codelet)]
#[codelet(supervisor, types(numbers))]
pub struct ScaledAdd<'tile, T: Number = f32> {
    /// The sums.
    #[codelet(align = 8)]
    a: InOut<'tile, [T]>,
    /// The terms.
    #[codelet(align = 8)]
    b: Input<'tile, [T]>,
    /// The factor.
    scale: T,
}

impl<T: Number> Compute for ScaledAdd<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("b", self.b.len(), self.a.len())?;
        let ([mut sums, mut terms], mut scale) = ([[T::Wide::default(); BLOCK]; 2], [T::Wide::default()]);
        T::widen(&[self.scale], &mut scale);
        for (a, b) in self.a.chunks_mut(BLOCK).zip(self.b.chunks(BLOCK)) {
            let (sums, terms) = (&mut sums[..a.len()], &mut terms[..a.len()]);
            T::widen(a, sums);
            T::widen(b, terms);
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = sum.join(ReduceOp::Add, term.join(ReduceOp::Mul, scale[0]));
            }
            T::Wide::narrow(sums, a);
        }
        Ok(sweep::cost(worker.target(), simple_ops(WORK, T::DTYPE, 2), T::DTYPE, self.a.len()))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn adds_in_place() {
        let bench = Bench::of::<ScaledAdd>().connect("a", [1.0_f32; 300]).connect("b", [4.0_f32; 300]);
        bench.set("scale", -0.5).run().unwrap().assert_close("a", [-1.0; 300]);
    }
}
