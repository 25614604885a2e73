//! The float controls, and what they make of one result. Rust, C++ and assembly all come here.

use std::{fmt, str::FromStr};

use ipusim_core::{Code, Error, Result, f16, text};

use crate::choices;

choices! {
    /// What a half becomes when it overflows.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Overflow {
        /// An infinity, as IEEE 754 has it. No chip does this.
        #[default]
        Inf = "inf",
        /// The largest half of its sign.
        Saturate = "saturate",
        /// NaN.
        Nan = "nan",
    }
}

impl FromStr for Overflow {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::from_name(name).ok_or_else(|| {
            Error::new(Code::UnknownName, format!("a half cannot overflow to `{name}`"))
                .help(text::suggest(name, Self::NAMES.iter().copied()))
        })
    }
}

/// What can trap. Each is the bit of `$FP_CTL` that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    /// A NaN from operands that are not.
    Invalid = 1,
    /// An infinity from a zero.
    DivisionByZero = 2,
    /// An infinity from finite operands, or a half that is too large.
    Overflow = 4,
}

impl Exception {
    /// The one that an operation has raised, to judge by its result.
    pub fn of(operands: impl IntoIterator<Item = f32, IntoIter: Clone>, result: f32) -> Option<Self> {
        let mut operands = operands.into_iter();
        if result.is_nan() {
            return (!operands.any(f32::is_nan)).then_some(Self::Invalid);
        }
        let is_new = result.is_infinite() && operands.clone().all(f32::is_finite);
        is_new.then(|| {
            if operands.any(|operand| operand == 0.0) { Self::DivisionByZero } else { Self::Overflow }
        })
    }

    /// The error of a trap on it. `place` goes on from its name.
    pub fn error(self, place: impl fmt::Display) -> Error {
        let name = match self {
            Self::Invalid => "an invalid operation",
            Self::DivisionByZero => "a division by zero",
            Self::Overflow => "an overflow",
        };
        Error::new(Code::Fault, format!("the float unit traps on {name}{place}"))
    }
}

/// How a tile rounds to half, and what stops it. The default is IEEE arithmetic.
///
/// ```
/// # use ipusim_sim::floats::{FloatControls, Overflow};
/// let for_training = FloatControls::default().stochastic_rounding(true).overflow(Overflow::Saturate);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct FloatControls(u32);

impl FloatControls {
    const TRAPS: u32 = 7;
    const STOCHASTIC: u32 = 1 << 19;
    const NAN_ON_OVERFLOW: u32 = 1 << 20;

    /// Rounds each half up or down at random, with odds that make it right on average.
    pub fn stochastic_rounding(self, is_on: bool) -> Self {
        self.with(Self::STOCHASTIC, is_on)
    }

    /// Says what a half becomes when it overflows.
    pub fn overflow(self, overflow: Overflow) -> Self {
        self.with(Self::NO_INFINITY, overflow != Overflow::Inf)
            .with(Self::NAN_ON_OVERFLOW, overflow == Overflow::Nan)
    }

    /// Stops the run with a `fault` at an invalid operation, a division by zero or an overflow.
    pub fn trap(self, is_on: bool) -> Self {
        self.with(Self::TRAPS, is_on)
    }

    fn with(self, bits: u32, is_on: bool) -> Self {
        Self(if is_on { self.0 | bits } else { self.0 & !bits })
    }
}

// For the simulator's own crates; no part of the stable API.
#[doc(hidden)]
impl FloatControls {
    pub const IEEE: Self = Self(0);
    /// The one bit that a chip's register does not have, since a chip always behaves so.
    pub const NO_INFINITY: u32 = 1 << 31;

    /// From the bits of `$FP_CTL`, and [`Self::NO_INFINITY`].
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn is_ieee(self) -> bool {
        self == Self::IEEE
    }

    #[inline]
    pub fn is_stochastic(self) -> bool {
        self.0 & Self::STOCHASTIC != 0
    }

    #[inline]
    pub fn overflows_to_nan(self) -> bool {
        self.0 & Self::NAN_ON_OVERFLOW != 0
    }

    #[inline]
    pub fn has_traps(self) -> bool {
        self.0 & Self::TRAPS != 0
    }

    #[inline]
    pub fn traps_on(self, exception: Exception) -> bool {
        self.0 & exception as u32 != 0
    }

    /// The half for `value`, and the exception that traps, if any. Only stochastic rounding asks for `noise`.
    #[inline]
    pub fn narrow(self, value: f32, noise: impl FnOnce() -> u64) -> (f16, Option<Exception>) {
        let half = f16::from_f32(if self.is_stochastic() { round_at_random(value, noise()) } else { value });
        if !(half.is_infinite() && value.is_finite()) {
            return (half, None);
        }
        let traps = |exception| self.traps_on(exception).then_some(exception);
        let overflow = traps(Exception::Overflow);
        if self.overflows_to_nan() {
            (f16::NAN, overflow.or(traps(Exception::Invalid)))
        } else {
            (if self.0 & Self::NO_INFINITY != 0 { f16::MAX.copysign(half) } else { half }, overflow)
        }
    }
}

/// One of the two multiples of a half's last place around `value`. The nearer is the likelier, in proportion.
#[inline]
fn round_at_random(value: f32, noise: u64) -> f32 {
    let binade =
        f32::from_bits(value.to_bits() & f32::INFINITY.to_bits()).max(f16::MIN_POSITIVE.to_f32_const());
    let last_place = binade * f16::EPSILON.to_f32_const();
    // Both are exact as doubles, so their sum carries with just the odds of the fraction.
    let dither = (noise >> 40) as f64 / f64::from(1 << 24);
    let steps = (f64::from(value.abs() / last_place) + dither) as u32;
    if value.is_finite() { (steps as f32 * last_place).copysign(value) } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stochastic_rounding_goes_up_with_the_odds_of_the_fraction() {
        let controls = FloatControls::default().stochastic_rounding(true);
        for bits in (0..f16::MAX.to_bits()).step_by(13) {
            let [below, above] = [bits, bits + 1].map(f16::from_bits);
            for (sign, eighths) in [(1.0, 0), (1.0, 1), (-1.0, 5), (1.0, 7)] {
                let value = below.to_f32() + (above - below).to_f32() * eighths as f32 / 8.0;
                let rounded =
                    (0..8).map(|noise| controls.narrow(sign * value, || noise << 61).0.to_f32() * sign);
                let expected = (0..8).map(|noise| if noise + eighths < 8 { below } else { above }.to_f32());
                assert!(rounded.eq(expected), "{value}");
            }
        }
    }

    #[test]
    fn only_what_is_finite_overflows() {
        for (overflow, expected) in
            [(Overflow::Inf, f16::NEG_INFINITY), (Overflow::Saturate, f16::MIN), (Overflow::Nan, f16::NAN)]
        {
            for is_stochastic in [false, true] {
                let controls =
                    FloatControls::default().overflow(overflow).trap(true).stochastic_rounding(is_stochastic);
                let narrow = |value| {
                    let (half, exception) = controls.narrow(value, || u64::MAX);
                    (half.to_bits(), exception)
                };
                assert_eq!(
                    [-65520.0, f32::MIN].map(narrow),
                    [(expected.to_bits(), Some(Exception::Overflow)); 2]
                );
                assert_eq!(
                    [65504.0, f32::INFINITY].map(narrow),
                    [f16::MAX, f16::INFINITY].map(|it| (it.to_bits(), None))
                );
            }
        }
    }
}
