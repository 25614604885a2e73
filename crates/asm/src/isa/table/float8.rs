//! The C600's instructions for 8-bit floats. `$FP_NFMT` says their formats, and `$FP_SCL` scales each result.

use std::array;

use ipusim_core::Encoding;

use super::matrix::{Flags, Input, amp, in_both_sets, slic};
use crate::isa::{
    cpu::{Cpu, word},
    form::{Form, forms},
    kinds::*,
    memory::{Fault, Faulted},
};

/// The bits of `$FP_NFMT` that are set for F143: that of the matrix unit's weights, and that of registers.
const WEIGHTS: u32 = 1;
const REGISTERS: u32 = 2;

/// The encoding of what `holder` has, in which the low six bits of `scale` count.
fn encoding(cpu: &mut Cpu, holder: u32, scale: u32) -> Result<Encoding, Faulted> {
    if cpu.memory.target.amp_float8_macs == 0 {
        return cpu
            .fail(Fault::Invalid("this chip has no instructions for 8-bit floats; the target `c600` has"));
    }
    let is_e4m3 = cpu.kept[word::FLOAT8_FORMATS] & holder != 0;
    Ok(Encoding::from_metadata(u8::from(is_e4m3) << 7 | scale as u8 & 0x3f))
}

/// The first `N` bytes of `bits`, scaled.
fn widen<const N: usize>(cpu: &mut Cpu, bits: u64) -> Result<[f32; N], Faulted> {
    let encoding = encoding(cpu, REGISTERS, cpu.kept[word::FLOAT8_SCALE])?;
    Ok(array::from_fn(|lane| encoding.decode(bits.to_le_bytes()[lane])))
}

/// Scales and rounds the values, and repeats them to fill 64 bits.
fn narrow<const N: usize>(cpu: &mut Cpu, values: [f32; N]) -> Result<u64, Faulted> {
    let encoding = encoding(cpu, REGISTERS, cpu.kept[word::FLOAT8_SCALE].wrapping_neg())?;
    Ok(u64::from_le_bytes(array::from_fn(|lane| match encoding.encode(values[lane % N].into()) {
        (_, true) if cpu.float_controls().overflows_to_nan() => Encoding::NAN,
        (bits, _) => bits,
    })))
}

/// Eight values for the matrix unit, and how it is to read its weights.
#[derive(Clone, Copy)]
struct Eight([f32; 8], Encoding);

impl Eight {
    fn new(cpu: &mut Cpu, bits: u64) -> Result<Self, Faulted> {
        Ok(Self(widen(cpu, bits)?, encoding(cpu, WEIGHTS, 0)?))
    }
}

impl Input for Eight {
    fn times(self, weights: &[u32], position: usize) -> f32 {
        let weights: &[u8] = bytemuck::cast_slice(&weights[position % 4 * 2..][..2]);
        self.0.iter().zip(weights).map(|(value, &weight)| value * self.1.decode(weight)).sum()
    }
}

pub const FORMS: &[Form] = forms! { |cpu, op|
    Float f8v2tof16(out d: Halves<2>, a: A) { d = widen(cpu, a.into())? }
    Float f8v4tof16(out d: Halves<4>, a: A) { d = widen(cpu, a.into())? }
    Float f16v2tof8(out d: A, a: Halves<2>) { d = narrow(cpu, a)? as u32 }
    Float f16v8tof8(out d: A64, a: Halves<8>) { d = narrow(cpu, a)? }

    Float f8v8hihov4amp(out d: Halves<4>, x: A64, partials: Halves<4>, flags: Flags) {
        let x = Eight::new(cpu, x)?;
        d = in_both_sets(partials, |set, pair| amp(cpu, set, x, pair, flags));
    }
    Float f8v8hihov4slic(out d: Halves<4>, x: A64, partials: Halves<4>, flags: Flags) {
        let x = Eight::new(cpu, x)?;
        d = in_both_sets(partials, |set, pair| slic(cpu, set, x, pair, flags));
    }
};
