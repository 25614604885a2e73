//! What draws on a worker's generator.

use std::array;

use ipusim_sim::{codelet::image::registers::with_generator, floats::Generator};

use crate::isa::{
    cpu::{Cpu, word},
    form::{Form, forms},
    kinds::*,
};

/// What a write to `$PRNG_SEED` does.
pub fn seed(cpu: &mut Cpu, seed: u32) {
    let words = [seed, !seed, seed << 13 | !seed >> 19, !seed << 13 | seed >> 19];
    cpu.kept[word::GENERATOR].copy_from_slice(&words);
}

fn draw(cpu: &mut Cpu) -> u64 {
    with_generator(cpu.kept, Generator::draw)
}

fn normal_pair(cpu: &mut Cpu) -> [f32; 2] {
    with_generator(cpu.kept, |generator| array::from_fn(|_| generator.normal()))
}

/// Keeps each lane or zeroes it. The low 17 bits of `odds` are the chances in 65536 of keeping it.
fn mask<Lane: Copy + Default, const N: usize>(cpu: &mut Cpu, lanes: [Lane; N], odds: u32) -> [Lane; N] {
    let is_kept = with_generator(cpu.kept, |generator| generator.mask(odds & 0x1_ffff));
    array::from_fn(|lane| if is_kept[lane] { lanes[lane] } else { Lane::default() })
}

/// Spreads the integers of `width` bits evenly between -1/2 and 1/2, missing zero.
fn centred(integer: impl Into<f64>, width: u32) -> f32 {
    ((integer.into() + 0.5) / (1_u64 << width) as f64 - 0.5) as f32
}

pub const FORMS: &[Form] = forms! { |cpu, op|
    Float urand32(out d: A) { d = draw(cpu) as u32 }
    Float urand64(out d: A64) { d = draw(cpu) }
    Float f32v2grand(out d: Floats<2>) { d = normal_pair(cpu) }
    Float f16v2grand(out d: Halves<2>) { d = normal_pair(cpu) }
    Float f32v2rmask(out d: Floats<2>, a: Floats<2>, odds: A) { d = mask(cpu, a, odds) }
    Float f16v4rmask(out d: Shorts<4>, a: Shorts<4>, odds: A) { d = mask(cpu, a, odds) }
    Float f32sufromui(out d: Float, a: A) { d = centred(a, 32) }
    Float f32v2sufromui(out d: Floats<2>, a: A64) { d = [centred(a as u32, 32), centred((a >> 32) as u32, 32)] }
    Float f16v2sufromui(out d: Halves<2>, a: Shorts<2>) { d = a.map(|a| centred(a, 16)) }
    Float f16v4sufromui(out d: Halves<4>, a: Shorts<4>) { d = a.map(|a| centred(a, 16)) }
};
