//! Norms, padding, resizing, ordering and running sums.

use ipusim::{
    __internal::{ensure, text},
    Array, Code, Error, Result, Scalar, Tensor,
    ops::{self, NearestMode, PadMode, ResizeCoordinates, ResizeMode, ResizeOptions},
};

use super::entry::calls;
use crate::{
    call::Call,
    convert::{Dims, Either, convert},
    types::Type,
};

macro_rules! choices {
    ($($choice:ty),*) => {$(
        convert!($choice = Type::Choice(<$choice>::NAMES), from |value| {
            let known = |name: String| <$choice>::from_name(&name).ok_or_else(|| unknown(&name, <$choice>::NAMES));
            String::from_value(value)?.map(known).transpose()
        });
    )*};
}

choices!(PadMode, ResizeMode, ResizeCoordinates, NearestMode);

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// The mean and the variance along `dims`, in `float32`, without those dimensions.
        fn moments(cx, t: Tensor, dims: Dims<isize>) -> (Tensor, Tensor) {
            ops::moments(&mut cx.graph(), &t, &dims.of(&t)?)
        }

        /// `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with one of each for each channel of `x`.
        fn batch_norm(
            cx, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: f64 = 1e-5,
        ) -> Tensor {
            ops::batch_norm(&mut cx.graph(), &x, &scale, &bias, &mean, &variance, epsilon as f32)
        }

        /// Normalises each sample over each group of consecutive channels, then scales and shifts each channel.
        fn group_norm(cx, x: Tensor, groups: usize, scale: Tensor, bias: Tensor, epsilon: f64 = 1e-5) -> Tensor {
            ops::group_norm(&mut cx.graph(), &x, groups, &scale, &bias, epsilon as f32)
        }

        /// `group_norm` with a group for each channel.
        fn instance_norm(cx, x: Tensor, scale: Tensor, bias: Tensor, epsilon: f64 = 1e-5) -> Tensor {
            ops::instance_norm(&mut cx.graph(), &x, &scale, &bias, epsilon as f32)
        }

        /// A view with margins: the leading one of each dimension, then the trailing ones. Negative ones crop.
        fn pad(
            cx, t: Tensor, pads: Dims<isize>, mode: PadMode = "constant", value: Either<Tensor, Scalar> = 0,
        ) -> Tensor {
            let mut graph = cx.graph();
            let value = match value {
                Either::Right(number) if mode == PadMode::Constant => {
                    Some(graph.named_constant("padding", Array::from_scalars(t.dtype(), &[], &[number])?)?)
                }
                Either::Right(_) => None,
                Either::Left(tensor) => Some(tensor),
            };
            ops::pad(&mut graph, &t, &pads, mode, value.as_ref())
        }

        /// `t` stretched or shrunk to `shape`, as by ONNX's Resize.
        fn resize(
            cx, t: Tensor, shape: Dims, mode: ResizeMode = "nearest",
            #[Named] coordinates: ResizeCoordinates = "half_pixel",
            #[Named] nearest_mode: NearestMode = "round_prefer_floor", #[Named] cubic_coefficient: f64 = (-0.75),
            #[Named] exclude_outside: bool = false, #[Named] antialias: bool = false,
            #[Named] scales: Vec<f64> = [], #[Named] roi: Vec<f64> = [], #[Named] extrapolation_value: f64 = 0,
        ) -> Tensor {
            let options = ResizeOptions::new(mode)
                .coordinates(coordinates)
                .nearest_mode(nearest_mode)
                .cubic_coefficient(cubic_coefficient)
                .exclude_outside(exclude_outside)
                .antialias(antialias)
                .scales(&scales)
                .roi(&roi, extrapolation_value);
            ops::resize(&mut cx.graph(), &t, &shape, &options)
        }

        /// The index of the greatest element along `dim`, which is dropped. Of equals the first wins, or the `last`.
        fn arg_max(cx, t: Tensor, dim: isize = (-1), #[Named] last: bool = false) -> Tensor {
            ops::arg_max(&mut cx.graph(), &t, dimension(&t, dim)?, last)
        }

        /// The index of the least element along `dim`.
        fn arg_min(cx, t: Tensor, dim: isize = (-1), #[Named] last: bool = false) -> Tensor {
            ops::arg_min(&mut cx.graph(), &t, dimension(&t, dim)?, last)
        }

        /// The `k` largest elements along `dim`, or else the smallest, in order; and their indices.
        fn top_k(cx, t: Tensor, k: usize, dim: isize = (-1), #[Named] largest: bool = true) -> (Tensor, Tensor) {
            ops::top_k(&mut cx.graph(), &t, k, dimension(&t, dim)?, largest)
        }

        /// The elements in order along `dim`, and the index that each had. Equal ones keep their order.
        fn sort(cx, t: Tensor, dim: isize = (-1), #[Named] descending: bool = false) -> (Tensor, Tensor) {
            ops::sort(&mut cx.graph(), &t, dimension(&t, dim)?, descending)
        }

        /// The running sums along `dim`. An `exclusive` one leaves out its own element.
        fn cumsum(
            cx, t: Tensor, dim: isize = (-1), #[Named] exclusive: bool = false, #[Named] reverse: bool = false,
        ) -> Tensor {
            ops::cumsum(&mut cx.graph(), &t, dimension(&t, dim)?, &ops::ScanOptions::default().exclusive(exclusive).reverse(reverse))
        }

        /// The running products along `dim`.
        fn cumprod(
            cx, t: Tensor, dim: isize = (-1), #[Named] exclusive: bool = false, #[Named] reverse: bool = false,
        ) -> Tensor {
            ops::cumprod(&mut cx.graph(), &t, dimension(&t, dim)?, &ops::ScanOptions::default().exclusive(exclusive).reverse(reverse))
        }
    }
}

/// A negative `dim` counts from the end.
fn dimension(t: &Tensor, dim: isize) -> Result<usize> {
    let rank = t.rank() as isize;
    ensure!(
        (-rank..rank).contains(&dim),
        OutOfBounds,
        "a tensor of shape {:?} has no dimension {dim}",
        t.shape()
    );
    Ok(dim.rem_euclid(rank) as usize)
}

fn unknown(name: &str, names: &[&'static str]) -> Error {
    Error::new(Code::UnknownName, format!("there is no choice `{name}`"))
        .help(text::suggest(name, names.iter().copied()))
}
