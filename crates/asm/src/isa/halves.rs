//! Halves, which instructions widen to floats and round back. A sum or a product is then still rounded correctly.

use half::{f16, slice::HalfFloatSliceExt};
use ipusim_sim::codelet::image::registers;

use super::{
    cpu::Cpu,
    memory::{Fault, Faulted},
};

/// It has no branch and no call, so that the lanes of an operand are widened together.
#[inline(always)]
pub fn widen(half: u16) -> f32 {
    const REBIAS: f32 = f32::from_bits((127 + 127 - 15) << 23);
    let magnitude = u32::from(half & 0x7fff) << 13;
    let special = if half & 0x7c00 == 0x7c00 { f32::INFINITY.to_bits() } else { 0 };
    let sign = u32::from(half & 0x8000) << 16;
    f32::from_bits((f32::from_bits(magnitude) * REBIAS).to_bits() | special | sign)
}

/// Rounds as the context's float controls say.
#[inline]
pub fn narrow<const N: usize>(cpu: &mut Cpu, floats: [f32; N]) -> Result<[u16; N], Faulted> {
    let mut halves = [f16::ZERO; N];
    if cpu.float_controls().is_ieee() {
        halves.convert_from_f32_slice(&floats);
    } else {
        narrow_controlled(cpu, &floats, &mut halves)?;
    }
    Ok(halves.map(f16::to_bits))
}

#[inline(never)]
fn narrow_controlled(cpu: &mut Cpu, floats: &[f32], halves: &mut [f16]) -> Result<(), Faulted> {
    for (lane, (half, &float)) in halves.iter_mut().zip(floats).enumerate() {
        *half = registers::narrow(cpu.kept, float)
            .or_else(|exception| cpu.fail(Fault::Float(exception, Some(lane))))?;
    }
    Ok(())
}

#[test]
fn every_half_widens_exactly() {
    for bits in 0..=u16::MAX {
        let expected = f16::from_bits(bits).to_f32();
        assert!(widen(bits).to_bits() == expected.to_bits() || widen(bits).is_nan() && expected.is_nan());
    }
}
