//! The matrix unit: AMP for products of a matrix and a vector, and SLIC for narrow convolutions.
//!
//! Each unit multiplies the input by its own weights. Units come in pairs, called engines.

use std::array;

use super::accumulators::{Bank, UNITS};
use crate::isa::{
    cpu::Cpu,
    form::{Form, forms},
    halves,
    kinds::*,
};

/// The last operand, as our headers make it: a phase in three bits, under the number of engines that are off.
pub(super) type Flags = Unsigned<5>;

fn phase(flags: u32) -> usize {
    flags as usize & 7
}

fn units(flags: u32) -> usize {
    UNITS - 2 * (flags as usize >> 3)
}

/// What the units multiply by their weights.
pub(super) trait Input: Copy {
    /// `weights` are one unit's, and `position` counts inputs along them.
    fn times(self, weights: &[u32], position: usize) -> f32;

    #[inline(always)]
    fn product(self, cpu: &Cpu, set: usize, unit: usize, position: usize) -> f32 {
        self.times(&cpu.weights[8 * (UNITS * set + unit)..][..8], position)
    }
}

impl Input for f32 {
    #[inline(always)]
    fn times(self, weights: &[u32], position: usize) -> f32 {
        self * f32::from_bits(weights[position])
    }
}

/// Four halves.
impl Input for [f32; 4] {
    #[inline(always)]
    fn times(self, weights: &[u32], position: usize) -> f32 {
        let weights: [u16; 4] = bytemuck::cast([weights[position % 4 * 2], weights[position % 4 * 2 + 1]]);
        let products: [f32; 4] = array::from_fn(|lane| self[lane] * halves::widen(weights[lane]));
        (products[0] + products[1]) + (products[2] + products[3])
    }
}

/// One phase of a product. In the first, the finished sums and the partial sums that have queued up change places.
#[inline(always)]
fn multiply(cpu: &mut Cpu, set: usize, input: impl Input, flags: u32) {
    let [sums, queue] = [Bank::even(set), Bank::odd(set)];
    for unit in 0..units(flags) {
        let mut sum = sums.get(cpu, unit);
        if phase(flags) == 0 {
            let partial = queue.get(cpu, unit);
            queue.set(cpu, unit, sum);
            sum = partial;
        }
        sums.set(cpu, unit, sum + input.product(cpu, set, unit, phase(flags)));
    }
}

/// Takes a pair of results from a set's queue, and adds a pair of partial sums to it.
#[inline(always)]
fn exchange(cpu: &mut Cpu, set: usize, partials: [f32; 2], flags: u32) -> [f32; 2] {
    Bank::odd(set).shift(cpu, units(flags), partials)
}

#[inline(always)]
pub(super) fn amp(cpu: &mut Cpu, set: usize, input: impl Input, partials: [f32; 2], flags: u32) -> [f32; 2] {
    multiply(cpu, set, input, flags);
    exchange(cpu, set, partials, flags)
}

/// One step of a convolution: a pair of sums passes through each engine in turn, and gains a product in each.
#[inline(always)]
pub(super) fn slic(cpu: &mut Cpu, set: usize, input: impl Input, partials: [f32; 2], flags: u32) -> [f32; 2] {
    let results = Bank::even(set).shift(cpu, units(flags), partials);
    add_products(cpu, set, input, flags);
    results
}

#[inline(always)]
fn add_products(cpu: &mut Cpu, set: usize, input: impl Input, flags: u32) {
    let sums = Bank::even(set);
    for unit in 0..units(flags) {
        sums.set(cpu, unit, sums.get(cpu, unit) + input.product(cpu, set, unit, phase(flags)));
    }
}

/// Gives each set a pair of the partial sums.
#[inline(always)]
pub(super) fn in_both_sets(
    partials: [f32; 4],
    mut step: impl FnMut(usize, [f32; 2]) -> [f32; 2],
) -> [f32; 4] {
    bytemuck::cast([step(0, [partials[0], partials[1]]), step(1, [partials[2], partials[3]])])
}

pub const FORMS: &[Form] = forms! { |cpu, op|
    Float f16v4sisoamp(out d: Floats<2>, x: Halves<4>, partials: Floats<2>, flags: Flags) { d = amp(cpu, 0, x, partials, flags) }
    Float f16v4sihoamp(out d: Halves<2>, x: Halves<4>, partials: Floats<2>, flags: Flags) { d = amp(cpu, 0, x, partials, flags) }
    Float f16v4hihoamp(out d: Halves<2>, x: Halves<4>, partials: Halves<2>, flags: Flags) { d = amp(cpu, 0, x, partials, flags) }
    Float f16v4hihov4amp(out d: Halves<4>, x: Halves<4>, partials: Halves<4>, flags: Flags) {
        d = in_both_sets(partials, |set, pair| amp(cpu, set, x, pair, flags))
    }
    // A product of floats has twice the phases, so a set's queue moves in every other one.
    Float f32sisoamp(out d: Floats<2>, x: Float, partials: Floats<2>, flags: Flags) {
        multiply(cpu, 0, x, flags);
        d = if phase(flags).is_multiple_of(2) { exchange(cpu, 0, partials, flags) } else { [0.0; 2] };
    }
    Float f32sisov2amp(out d: Floats<2>, x: Float, partials: Floats<2>, flags: Flags) {
        multiply(cpu, 0, x, flags);
        multiply(cpu, 1, x, flags);
        d = exchange(cpu, phase(flags) % 2, partials, flags);
    }

    // Here the phase only picks the weights.
    Float f16v4sisoslic(out d: Floats<2>, x: Halves<4>, partials: Floats<2>, flags: Flags) { d = slic(cpu, 0, x, partials, flags) }
    Float f16v4sihoslic(out d: Halves<2>, x: Halves<4>, partials: Floats<2>, flags: Flags) { d = slic(cpu, 0, x, partials, flags) }
    Float f16v4hihoslic(out d: Halves<2>, x: Halves<4>, partials: Halves<2>, flags: Flags) { d = slic(cpu, 0, x, partials, flags) }
    Float f16v4hihov4slic(out d: Halves<4>, x: Halves<4>, partials: Halves<4>, flags: Flags) {
        d = in_both_sets(partials, |set, pair| slic(cpu, set, x, pair, flags))
    }
    Float f32sisoslic(out d: Floats<2>, x: Float, partials: Floats<2>, flags: Flags) {
        d = if phase(flags).is_multiple_of(2) {
            slic(cpu, 0, x, partials, flags)
        } else {
            add_products(cpu, 0, x, flags);
            [0.0; 2]
        }
    }
};
