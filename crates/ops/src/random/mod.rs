//! Random numbers, which the tiles draw anew each time that a step runs.

mod distribution;
mod seeds;

use std::ops::Range;

pub use distribution::Distribution;
use distribution::odds;
use ipusim_codelets::random::Dropout;
use ipusim_core::{DType, Result, element_count, ensure};
use ipusim_graph::{Graph, Layout, Op, Tensor, Vertices, op};
pub use seeds::{read_generators, set_seed, write_generators};

use crate::{chips::Demand, element_wise::operand::result_layout};

/// Floats, halves or `int32`s that are spread evenly over `range`.
#[track_caller]
pub fn uniform(graph: &mut Graph, dtype: DType, shape: &[usize], range: Range<f64>) -> Result<Tensor> {
    op(graph, "uniform", |op| {
        drawn(op, dtype, shape, Distribution::Uniform { low: range.start, high: range.end })
    })
}

/// Floats or halves from a normal distribution. As on the chip, they come in steps of `std / 32`, and lie within 5.8
/// standard deviations.
#[track_caller]
pub fn normal(graph: &mut Graph, dtype: DType, shape: &[usize], mean: f64, std: f64) -> Result<Tensor> {
    op(graph, "normal", |op| drawn(op, dtype, shape, Distribution::Normal { mean, std }))
}

/// As [`normal`], within `bound` standard deviations of the mean.
#[track_caller]
pub fn truncated_normal(
    graph: &mut Graph,
    dtype: DType,
    shape: &[usize],
    mean: f64,
    std: f64,
    bound: f64,
) -> Result<Tensor> {
    op(graph, "truncated_normal", |op| {
        drawn(op, dtype, shape, Distribution::TruncatedNormal { mean, std, bound })
    })
}

/// Floats, halves or `int32`s that are 1 with this `probability`, and otherwise 0.
#[track_caller]
pub fn bernoulli(graph: &mut Graph, dtype: DType, shape: &[usize], probability: f64) -> Result<Tensor> {
    op(graph, "bernoulli", |op| drawn(op, dtype, shape, Distribution::Bernoulli { probability }))
}

/// Fills `out`, where it lies.
#[doc(hidden)]
#[track_caller]
pub fn draw(graph: &mut Graph, out: &Tensor, distribution: Distribution) -> Result<()> {
    op(graph, "draw", |op| {
        let layout = op.layout_of(out)?;
        let vertices = distribution.vertices(out.dtype(), &layout)?;
        op.run(distribution.name(), [vertices.connect("out", out, &layout)])
    })
}

fn drawn(op: &mut Op, dtype: DType, shape: &[usize], distribution: Distribution) -> Result<Tensor> {
    let len = element_count(shape)?;
    let layout =
        Demand::making(&[], dtype, shape).meet(op, |op| Ok(Layout::spread(len, dtype, op.tiles())))?;
    let out = op.temporary(distribution.name(), dtype, shape, &layout)?;
    draw(op, &out, distribution).map(|()| out)
}

/// Zeroes each element of `x` with the probability `rate`, and scales the others by `1 / (1 - rate)`.
#[track_caller]
pub fn dropout(graph: &mut Graph, x: &Tensor, rate: f64) -> Result<Tensor> {
    op(graph, "dropout", |op| {
        odds("rate", rate)?;
        let layout = Demand::of(&[x]).meet(op, |op| result_layout(op, &[x]))?;
        let out = op.temporary("dropout", x.dtype(), x.shape(), &layout)?;
        drop_into(op, x, &out, 1.0 - rate, if rate < 1.0 { 1.0 / (1.0 - rate) } else { 0.0 }).map(|()| out)
    })
}

/// Writes `x * scale` to each element of `out` with the probability `kept`, and otherwise zero. The draws follow the
/// layout of `out`.
#[doc(hidden)]
#[track_caller]
pub fn drop_into(graph: &mut Graph, x: &Tensor, out: &Tensor, kept: f64, scale: f64) -> Result<()> {
    op(graph, "dropout", |op| {
        ensure!(x.dtype().is_float(), TypeMismatch, "`dropout` takes floats, not {}", x.dtype());
        ensure!(
            x.shape() == out.shape(),
            ShapeMismatch,
            "shapes {:?} and {:?} differ",
            x.shape(),
            out.shape()
        );
        let layout = op.layout_of(out)?;
        let vertices =
            Vertices::of::<Dropout>(&layout).connect("input", x, &layout).connect("out", out, &layout);
        op.run("dropout", [vertices.set("odds", odds("probability", kept)?).set("scale", scale)])
    })
}
