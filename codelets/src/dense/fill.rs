use ipusim_core::{Element, Result};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Output, Work, Worker};

use super::sweep;

/// With nothing to read, a worker only finds its share and spreads the value over a vector.
const WORK: Work = Work::new().setup(20).stores(1);

/// Sets every element to one number.
#[derive(Codelet)]
#[codelet(supervisor, types(all))]
pub struct Fill<'tile, T: Element = f32> {
    /// The elements.
    #[codelet(align = 4)]
    out: Output<'tile, [T]>,
    /// The number.
    value: T,
}

impl<T: Element> Compute for Fill<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        self.out.fill(self.value);
        Ok(sweep::cost(worker.target(), WORK, T::DTYPE, self.out.len()))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn stores_a_vector_in_every_cycle() {
        let run = Bench::of::<Fill>().output::<i16>("out", 2400).set("value", -3).run().unwrap();
        assert_eq!((run.values::<i16>("out"), run.cycles()), (&[-3; 2400][..], 120 + 600));
    }
}
