//! 8-bit floats, whose format and scale come in a byte of metadata: their casts, and what products need of them.

use std::array;

use ipusim_core::{Code, DType, Encoding, Error, Result, Target};
use ipusim_sim::{
    codelet::{Codelet, Compute, Cost, Input, Output, Work, Worker},
    floats,
};

use crate::dense::{
    number::{Number, map, widened},
    sweep,
};

/// Rounds floats or halves to the nearest 8-bit floats. What is too large saturates, or is NaN if halves overflow so.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct ToFloat8<'tile, T: Number<Wide = f32> = f32> {
    /// The values.
    #[codelet(align = 8)]
    input: Input<'tile, [T]>,
    /// The bits.
    #[codelet(align = 8)]
    out: Output<'tile, [u8]>,
    /// Their format and scale.
    out_metadata: Input<'tile, u8>,
}

impl<T: Number<Wide = f32>> Compute for ToFloat8<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("input", self.input.len(), self.out.len())?;
        let encoding = Encoding::from_metadata(*self.out_metadata);
        let overflows_to_nan = floats::controls().overflows_to_nan();
        if worker.needs_values() {
            map(&widened(&self.input), &mut self.out, |value| match encoding.encode(value.into()) {
                (_, true) if overflows_to_nan => Encoding::NAN,
                (bits, _) => bits,
            });
        }
        Ok(cost(worker.target(), T::DTYPE, self.out.len()))
    }
}

/// Widens 8-bit floats to floats or halves.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types(floats))]
pub struct FromFloat8<'tile, T: Number<Wide = f32> = f32> {
    /// The bits.
    #[codelet(align = 8)]
    input: Input<'tile, [u8]>,
    /// Their format and scale.
    input_metadata: Input<'tile, u8>,
    /// The values.
    #[codelet(align = 8)]
    out: Output<'tile, [T]>,
}

impl<T: Number<Wide = f32>> Compute for FromFloat8<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        sweep::check_len("input", self.input.len(), self.out.len())?;
        if floats::controls().has_traps() {
            floats::vouch();
        }
        if worker.needs_values() {
            T::from_floats(&decoded(&self.input, *self.input_metadata), &mut self.out);
        }
        Ok(cost(worker.target(), T::DTYPE, self.out.len()))
    }
}

/// A type that stands for both formats in the matrix unit, if that of `target` takes them.
pub fn for_products(target: &Target) -> Result<DType> {
    if target.amp_float8_macs > 0 {
        return Ok(DType::Float8E4M3Fnuz);
    }
    Err(Error::new(Code::Unsupported, format!("the matrix unit of `{}` takes no 8-bit floats", target.name))
        .help("use the target `c600`, or `cast` the operands to float16"))
}

/// The values of 8-bit floats, with their scale.
pub(crate) fn decoded(bits: &[u8], metadata: u8) -> Vec<f32> {
    let values: [f32; 256] = array::from_fn(|bits| Encoding::from_metadata(metadata).decode(bits as u8));
    bits.iter().map(|&bits| values[usize::from(bits)]).collect()
}

/// A cast of `len` elements between 8-bit floats and `wide`. The counts are our own.
fn cost(target: &Target, wide: DType, len: usize) -> Cost {
    // Beside a plain cast's set-up, the metadata is loaded and put in two control registers.
    let work = Work::new().setup(sweep::SETUP_SLOTS + 6).loads(1).stores(1).vector_ops(1);
    // The instructions convert halves, so floats take a second. With none, the fields are shifted and rounded by hand.
    let work = work.vector_ops((wide == DType::Float32).into());
    work.integer_ops(if target.amp_float8_macs > 0 { 0 } else { 12 }).cost(
        target,
        wide,
        len.div_ceil(target.workers),
    )
}
