use ipusim_core::{DType, Result, Target};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    cycles,
    kernel::{self, Source},
};
use crate::dense::{number::Number, sweep};

/// Converts each element to another type.
///
/// Halves round as the float controls say. Floats become integers by truncating and saturating. Integers wrap.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((all, all)))]
pub struct Cast<'tile, In: Number = f32, Out: Number = f32> {
    /// The elements.
    #[codelet(align = 8)]
    input: Input<'tile, [In]>,
    /// The results.
    #[codelet(align = 8)]
    out: Output<'tile, [Out]>,
}

impl Cast<'_> {
    /// The cost of a vertex that converts `len` elements.
    pub fn cost(target: &Target, from: DType, to: DType, len: usize) -> Cost {
        cycles::conversion(from, to).cost(target, to, cycles::share(target, len))
    }
}

impl<In: Number, Out: Number> Compute for Cast<'_, In, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("input", self.input.len(), self.out.len())?;
        if worker.needs_values() {
            kernel::cast(Source::each(&self.input), &mut self.out);
        }
        worker.time(|target| Cast::cost(target, In::DTYPE, Out::DTYPE, self.out.len()))
    }
}

#[cfg(test)]
mod tests {
    use ipusim_core::Bool;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn floats_saturate_and_integers_wrap() {
        let floats = Bench::of::<Cast>().connect("input", [-1.9_f32, 300.0, f32::NAN, -0.0]);
        floats.clone().output::<i8>("out", 4).run().unwrap().assert_close("out", [-1, 127, 0, 0]);
        floats.output::<Bool>("out", 4).run().unwrap().assert_close("out", [1, 1, 1, 0]);
        let integers = Bench::of::<Cast>().connect("input", [-1, 256]);
        integers.clone().output::<u8>("out", 2).run().unwrap().assert_close("out", [255, 0]);
        integers.output::<Bool>("out", 2).run().unwrap().assert_close("out", [1, 1]);
    }
}
