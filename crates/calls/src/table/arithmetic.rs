//! Float controls and random numbers.

use ipusim::{DType, FloatControls, Overflow, Scalar, Tensor, ops};

use super::entry::calls;
use crate::{
    call::Call,
    convert::{Callback, Dims},
    value::Value,
};

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// Calls `body` with the tiles' float controls set so, and returns its result.
        fn floating_point(
            cx, body: Callback, stochastic_rounding: bool = false, overflow: Overflow = "inf", trap: bool = false,
        ) -> Value {
            let controls = FloatControls::default().stochastic_rounding(stochastic_rounding).overflow(overflow).trap(trap);
            cx.with_callbacks(|graph| ops::floating_point(graph, controls, |graph| cx.call(graph, &body)))
        }

        /// Floats, halves or `int32`s from `low` up to `high`, drawn anew each time that the step runs.
        fn uniform(cx, shape: Dims, dtype: DType = "float32", low: f64 = 0, high: f64 = 1) -> Tensor {
            ops::uniform(&mut cx.graph(), dtype, &shape, low..high)
        }

        /// Floats or halves from a normal distribution.
        fn normal(cx, shape: Dims, dtype: DType = "float32", mean: f64 = 0, std: f64 = 1) -> Tensor {
            ops::normal(&mut cx.graph(), dtype, &shape, mean, std)
        }

        /// The same, within `bound` standard deviations of the mean.
        fn truncated_normal(cx, shape: Dims, dtype: DType = "float32", mean: f64 = 0, std: f64 = 1, bound: f64 = 2) -> Tensor {
            ops::truncated_normal(&mut cx.graph(), dtype, &shape, mean, std, bound)
        }

        /// Floats, halves or `int32`s that are 1 with this probability, and otherwise 0.
        fn bernoulli(cx, shape: Dims, dtype: DType = "float32", probability: f64 = 0.5) -> Tensor {
            ops::bernoulli(&mut cx.graph(), dtype, &shape, probability)
        }

        /// Zeroes each element with the probability `rate`, and scales the others by `1 / (1 - rate)`.
        fn dropout(cx, t: Tensor, rate: f64) -> Tensor {
            ops::dropout(&mut cx.graph(), &t, rate)
        }

        /// Seeds the workers' generators from two `uint32`s. The same seed and modifier give the same draws again.
        fn set_seed(cx, seed: Tensor, modifier: usize = 0) -> () {
            ops::set_seed(&mut cx.graph(), &seed, Scalar::from(modifier).to()?)
        }
    }
}
