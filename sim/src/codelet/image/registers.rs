//! The words that a context keeps from one vertex to the next, which C++ and assembly share.

use ipusim_core::f16;

use crate::floats::{self, Exception, FloatControls, Generator};

/// 64 [words](word). After those, the supervisor has the weights of the matrix unit.
pub type Registers = [u32; 192];

/// Where things lie in [`Registers`]. `ipusim/worker.hpp` has the same numbers.
pub mod word {
    #![expect(missing_docs, reason = "they are the chip's registers")]

    use std::ops::Range;

    pub const ACCUMULATORS: Range<usize> = 0..32;
    pub const AXPY_SCALE: usize = 32;
    /// A worker's `$FP_CTL`, and the supervisor's `$FP_ICTL`.
    pub const FLOAT_CONTROL: usize = 33;
    /// The rest of the float controls, which no instruction can reach.
    pub(super) const NO_INFINITY: usize = 34;
    pub const GENERATOR: Range<usize> = 35..39;
    pub const WEIGHTS_ADDRESS: usize = 39;
    /// `$FP_NFMT` and `$FP_INFMT`.
    pub const FLOAT8_FORMATS: usize = 40;
    /// `$FP_SCL` and `$FP_ISCL`.
    pub const FLOAT8_SCALE: usize = 41;
    /// What a worker takes from the supervisor as it starts.
    pub const INHERITED: [usize; 3] = [FLOAT_CONTROL, FLOAT8_FORMATS, FLOAT8_SCALE];
}

/// A context's float controls.
#[inline(always)]
pub fn float_controls(words: &[u32]) -> FloatControls {
    FloatControls::from_bits(words[word::FLOAT_CONTROL] | words[word::NO_INFINITY])
}

/// Lends a context's generator.
#[inline]
pub fn with_generator<R>(words: &mut [u32], act: impl FnOnce(&mut Generator) -> R) -> R {
    let state = &mut words[word::GENERATOR];
    let mut generator = Generator((&*state).try_into().expect("it has four words"));
    let result = act(&mut generator);
    state.copy_from_slice(&generator.0);
    result
}

/// Rounds a float to a half as a context would.
pub fn narrow(words: &mut [u32], value: f32) -> Result<f16, Exception> {
    let (half, exception) = float_controls(words).narrow(value, || with_generator(words, Generator::draw));
    exception.map_or(Ok(half), Err)
}

/// Gives each context the running tile's controls, and its own generator.
pub(super) fn load(contexts: &mut [Registers]) {
    let bits = floats::controls().bits();
    floats::with_generators(|generators, _| {
        for (words, generator) in contexts.iter_mut().zip(generators) {
            words[word::FLOAT_CONTROL] = bits & !FloatControls::NO_INFINITY;
            words[word::NO_INFINITY] = bits & FloatControls::NO_INFINITY;
            words[word::GENERATOR].copy_from_slice(&generator.0);
        }
    });
}

/// Gives them back to the tile. Of the controls, only the supervisor's outlast a vertex.
pub(super) fn store(contexts: &[Registers]) {
    floats::set_controls(float_controls(contexts.last().expect("a tile has a supervisor")));
    floats::with_generators(|generators, _| {
        for (words, generator) in contexts.iter().zip(generators) {
            generator.0.copy_from_slice(&words[word::GENERATOR]);
        }
    });
}
