//! From a distribution's parameters to the vertices that draw from it.

use std::f64::consts::FRAC_1_SQRT_2;

use ipusim_codelets::{
    element_wise::ElementOp,
    random::{Bernoulli, CERTAIN, Normal, TruncatedNormal, Uniform},
};
use ipusim_core::{DType, Result, bail, ensure, f16, rounding::to_half};
use ipusim_graph::{Layout, Vertices};
use serde::{Deserialize, Serialize};

/// A truncated normal is tried until no more than this share of its elements is still out of bounds.
const MISSES: f64 = 1e-4;

/// What random numbers are drawn from.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub enum Distribution {
    /// `high` is left out.
    Uniform {
        low: f64,
        high: f64,
    },
    Normal {
        mean: f64,
        std: f64,
    },
    TruncatedNormal {
        mean: f64,
        std: f64,
        bound: f64,
    },
    Bernoulli {
        probability: f64,
    },
}

impl Distribution {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Uniform { .. } => "uniform",
            Self::Normal { .. } => "normal",
            Self::TruncatedNormal { .. } => "truncated_normal",
            Self::Bernoulli { .. } => "bernoulli",
        }
    }

    /// Vertices that lack only their `out`.
    pub(super) fn vertices(self, dtype: DType, layout: &Layout) -> Result<Vertices> {
        let has_integers = matches!(self, Self::Uniform { .. } | Self::Bernoulli { .. });
        let types = if has_integers { "float32, float16 or int32" } else { "float32 or float16" };
        let suits = dtype.is_float() || has_integers && dtype == DType::Int32;
        ensure!(suits, TypeMismatch, "`{}` gives {types}, not {dtype}", self.name());
        let spread = |vertices: Vertices, mean: f64, std: f64| {
            let is_sound = mean.is_finite() && std.is_finite() && std >= 0.0;
            ensure!(
                is_sound,
                InvalidArgument,
                "there is no normal distribution with `mean` {mean} and `std` {std}"
            );
            Ok(vertices.set("mean", mean).set("std", std))
        };
        match self {
            Self::Uniform { low, high } => {
                let [least, most] = ends(dtype, low, high)?;
                Ok(Vertices::of::<Uniform>(layout).set("least", least).set("most", most))
            }
            Self::Normal { mean, std } => spread(Vertices::of::<Normal>(layout), mean, std),
            Self::TruncatedNormal { mean, std, bound } => {
                ensure!(bound > 0.0, InvalidArgument, "`bound` is {bound}, but must be more than 0");
                let outside = 1.0 - ElementOp::Erf.fold(&[&[bound * FRAC_1_SQRT_2]])?[0];
                let tries = (MISSES.log(outside).ceil() as u8).max(1);
                spread(
                    Vertices::of::<TruncatedNormal>(layout).set("bound", bound).set("tries", tries),
                    mean,
                    std,
                )
            }
            Self::Bernoulli { probability } => {
                Ok(Vertices::of::<Bernoulli>(layout).set("odds", odds("probability", probability)?))
            }
        }
    }
}

/// The chances in 65,536 that come nearest to the argument `name`.
pub(super) fn odds(name: &str, probability: f64) -> Result<u32> {
    ensure!(
        (0.0..=1.0).contains(&probability),
        InvalidArgument,
        "`{name}` is {probability}, not from 0 to 1"
    );
    Ok((probability * f64::from(CERTAIN)).round() as u32)
}

/// The least and the greatest values of `dtype` from `low` up to `high`, which is left out.
fn ends(dtype: DType, low: f64, high: f64) -> Result<[f64; 2]> {
    let (least, most): (f64, f64) = match dtype {
        DType::Float32 => (f32::MIN.into(), f32::MAX.into()),
        DType::Float16 => (f16::MIN.into(), f16::MAX.into()),
        _ => (i32::MIN.into(), f64::from(i32::MAX) + 1.0),
    };
    let fits = least <= low && high.next_down() <= most;
    let ends = [-round_down(dtype, -low), round_down(dtype, high.next_down())];
    match (fits, ends[0] <= ends[1]) {
        (true, true) => Ok(ends),
        (true, false) => bail!(InvalidArgument, "there is no {dtype} from {low} up to {high}"),
        _ => bail!(TypeMismatch, "values from {low} up to {high} do not fit in {dtype}"),
    }
}

/// The greatest value of `dtype` that is no more than `value`.
fn round_down(dtype: DType, value: f64) -> f64 {
    match dtype {
        DType::Float32 if f64::from(value as f32) > value => (value as f32).next_down().into(),
        DType::Float32 => (value as f32).into(),
        DType::Float16 => match to_half(value) {
            half if half.to_f64() <= value => half.into(),
            // Bits count the magnitude.
            half => f16::from_bits(half.to_bits().wrapping_add_signed(if half.is_sign_negative() {
                1
            } else {
                -1
            }))
            .into(),
        },
        _ => value.floor(),
    }
}
