//! Float controls, random numbers and 8-bit floats.

mod controls;
mod float8;
mod random;
mod written;

use ipusim::prelude::*;

/// Runs what `build` makes on four tiles, and gives its values.
fn drawn(options: EngineOptions, build: impl FnOnce(&mut Graph) -> Result<Tensor>) -> Result<Vec<f64>> {
    let mut graph = Graph::new(Target::c600().with_tiles(4))?;
    let result = build(&mut graph)?;
    graph.output("y", &result)?;
    let mut engine = Engine::with_options(&graph, options)?;
    engine.run()?;
    Ok(engine.read("y")?.to_f64())
}

fn sanitized(build: impl FnOnce(&mut Graph) -> Result<Tensor>) -> Result<Vec<f64>> {
    drawn(EngineOptions::default().sanitize(true), build)
}

fn filled(graph: &mut Graph, dtype: DType, shape: &[usize], value: f64) -> Result<Tensor> {
    graph.constant(Array::from_fn(dtype, shape, |_| value)?)
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

/// A half's last place from 1 to 2.
const PLACE: f64 = 1.0 / 1024.0;

/// Each value is a half next to 1 and a quarter of a place, and a quarter of them are the one above.
#[track_caller]
fn assert_rounded_at_random(values: &[f64]) {
    assert!(values.iter().all(|&it| it == 1.0 || it == 1.0 + PLACE), "{values:?}");
    let share = (mean(values.iter().copied()) - 1.0) / PLACE;
    let deviation = (0.25 * 0.75 / values.len() as f64).sqrt();
    assert!((share - 0.25).abs() < 4.0 * deviation && deviation < 0.03, "{share} went up");
}
