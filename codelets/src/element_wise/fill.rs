use ipusim_core::{DType, Element, Result, Target};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Output, Worker};

use super::cycles::{self, group, vector};

/// Sets every element to one number.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(all))]
pub struct Fill<'tile, T: Element = f32> {
    /// The elements.
    #[codelet(align = 4)]
    out: Output<'tile, [T]>,
    /// The number.
    value: T,
}

impl Fill<'_> {
    /// The cost of a vertex that fills `len` elements, by PopLibs' estimator.
    pub fn cost(target: &Target, dtype: DType, len: usize) -> Cost {
        let share = cycles::share(target, len);
        let body = match dtype.size() {
            // A few bytes are stored a word at a time, which needs less aligning.
            1 if share < 64 => group(4, 1).after(28),
            1 => vector(1).after(39),
            2 if dtype.is_float() => vector(1).after(26),
            2 => group(2, 1).after(23),
            _ => vector(1).after(23),
        };
        body.cost(target, dtype, share)
    }
}

impl<T: Element> Compute for Fill<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        if worker.needs_values() {
            self.out.fill(self.value);
        }
        worker.time(|target| Fill::cost(target, T::DTYPE, self.out.len()))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn stores_a_vector_in_every_cycle() {
        let run = Bench::of::<Fill>().output::<i32>("out", 1200).set("value", -3).run().unwrap();
        assert_eq!((run.values::<i32>("out"), run.cycles()), (&[-3; 1200][..], 6 * (23 + 100)));
    }
}
