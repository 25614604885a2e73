//! Pooling, norms, resizing, padding, ordering and running sums, against plain loops over `f64`.

mod norms;
mod ordering;
mod pooling;
mod resizing;

use ipusim::{Array, Code, DType, Graph, Result, Target, Tensor, concat, ops};
use proptest::prelude::*;

use crate::support::{Placement::*, *};

fn one_of<T: Clone + std::fmt::Debug + 'static>(choices: &[T]) -> impl Strategy<Value = T> + use<T> {
    prop::sample::select(choices.to_vec())
}

fn floats() -> impl Strategy<Value = DType> {
    one_of(&[DType::Float32, DType::Float16])
}

fn tolerance(dtype: DType) -> f64 {
    if dtype == DType::Float16 { 2e-3 } else { 1e-5 }
}

/// Two results of one shape as floats, along a new first dimension.
fn stacked(graph: &mut Graph, (first, second): (Tensor, Tensor)) -> Result<Tensor> {
    let mut row = |tensor: Tensor| ops::cast(graph, &tensor, DType::Float32)?.expand(&[0]);
    concat(&[row(first)?, row(second)?], 0)
}

/// `list`, with `entry` at `dim`.
fn with(list: &[usize], dim: usize, entry: usize) -> Vec<usize> {
    [&list[..dim], &[entry], &list[dim + 1..]].concat()
}

/// The elements along `dim` that have the other coordinates of `at`.
fn line(x: &Array, at: &[usize], dim: usize) -> Vec<f64> {
    (0..x.shape()[dim]).map(|entry| element(x, &with(at, dim, entry))).collect()
}

#[test]
fn mistakes_are_named() {
    use ops::{PadMode, PoolOptions, ResizeMode, ResizeOptions};
    let graph = &mut Graph::new(Target::mk2()).unwrap();
    let x = &graph.input("x", DType::Float32, &[1, 6, 4, 4]).unwrap();
    let six = &graph.input("six", DType::Float32, &[6]).unwrap();
    let none = &x.slice(..0, 3).unwrap();
    let square = PoolOptions::new(&[2, 2]);
    let linear = ResizeOptions::new(ResizeMode::Linear);
    let mistakes = [
        (ops::max_pool(graph, x, &PoolOptions::new(&[2])), Code::ShapeMismatch, "a kernel of [2]"),
        (ops::max_pool(graph, x, &PoolOptions::new(&[5, 2])), Code::ShapeMismatch, "spans 5 entries"),
        (ops::max_pool(graph, x, &square.clone().strides(&[1, 0])), Code::InvalidArgument, "`strides`"),
        (ops::max_pool(graph, x, &square.clone().pads(&[1, 1])), Code::InvalidArgument, "2 leading"),
        (ops::max_pool(graph, x, &square.clone().pads(&[usize::MAX; 4])), Code::Limit, "padded extent"),
        (ops::max_pool(graph, x, &square.clone().pads(&[1 << 28; 4])), Code::Limit, "elements"),
        (ops::max_pool(graph, none, &square), Code::ShapeMismatch, "is empty"),
        (ops::sum_pool(graph, &x.reinterpret(DType::Int32).unwrap(), &square), Code::TypeMismatch, "int32"),
        (ops::max_pool_grad(graph, x, x, &square, false), Code::ShapeMismatch, "gives [1, 6, 3, 3]"),
        (ops::group_norm(graph, x, 4, six, six, 0.0), Code::ShapeMismatch, "into 4 groups"),
        (ops::group_norm(graph, x, 0, six, six, 0.0), Code::ShapeMismatch, "into 0 groups"),
        (ops::batch_norm(graph, x, six, six, x, six, 0.0), Code::ShapeMismatch, "`mean`"),
        (ops::pad(graph, six, &[-4, -3], PadMode::Edge, None), Code::ShapeMismatch, "crop more"),
        (ops::pad(graph, six, &[-6, 1], PadMode::Wrap, None), Code::ShapeMismatch, "no entries"),
        (ops::pad(graph, six, &[isize::MAX; 2], PadMode::Wrap, None), Code::Limit, "elements"),
        (ops::resize(graph, x, &[8, 8], &linear), Code::ShapeMismatch, "to [8, 8]"),
        (ops::resize(graph, six, &[1 << 30], &linear), Code::Limit, "weights"),
        (ops::resize(graph, six, &[3], &linear.clone().scales(&[f64::NAN])), Code::InvalidArgument, "NaN"),
        (ops::arg_max(graph, none, 3, false), Code::ShapeMismatch, "nothing to choose"),
        (ops::top_k(graph, six, 7, 0, true).map(|it| it.0), Code::InvalidArgument, "`k` is 7"),
        (ops::cumsum(graph, six, 1, &Default::default()), Code::OutOfBounds, "no dimension 1"),
    ];
    for (result, code, words) in mistakes {
        let error = result.expect_err(words);
        assert!(error.code() == code && error.message().contains(words), "{words}: {error:?}");
    }
}
