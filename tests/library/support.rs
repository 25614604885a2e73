//! What the tests of ops share: generated chips and placements, a sanitized run, and plain references.

use ipusim::{Array, DType, Engine, EngineOptions, Executable, Graph, Result, Summary, Target, Tensor};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn chips() -> impl Strategy<Value = Target> {
    (prop::sample::select(vec![1, 3, 16, 100]), prop::bool::weighted(0.2)).prop_map(
        |(tiles, has_wide_stores)| {
            let mut target = Target::mk2().with_tiles(tiles);
            target.atomic_store_bytes *= 1 + usize::from(has_wide_stores);
            target
        },
    )
}

/// Small whole numbers, whose sums are exact in any order.
pub fn whole_numbers(dtype: DType, shape: &[usize], seed: u64) -> Array {
    let range = if dtype.is_signed() { -4.0..5.0 } else { 0.0..3.0 };
    Array::random(DType::Int32, shape, range, seed).unwrap().cast(dtype).unwrap()
}

/// Where an operand is before the op sees it.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    Unmapped,
    Linear,
    Transposed,
    /// The last dimension is cut among the tiles.
    Columns,
    /// The first dimension is dealt out among them.
    Rows,
}

pub fn placements() -> impl Strategy<Value = Placement> {
    use Placement::*;
    prop::sample::select(vec![Unmapped, Linear, Transposed, Columns, Rows])
}

fn place(graph: &mut Graph, tensor: &Tensor, placement: Placement) -> Result<()> {
    let tiles = graph.target().tiles();
    match (placement, tensor.shape()) {
        (Placement::Unmapped, _) => Ok(()),
        (Placement::Linear, _) | (_, []) => graph.map_linearly(tensor),
        (Placement::Transposed, _) => {
            graph.map_linearly(&tensor.transpose(&Vec::from_iter((0..tensor.rank()).rev()))?)
        }
        (Placement::Columns, &[.., width]) => (0..width).step_by(4).try_for_each(|first| {
            graph.map_to(&tensor.slice(first..width.min(first + 4), tensor.rank() - 1)?, first / 4 % tiles)
        }),
        (Placement::Rows, &[rows, ..]) => {
            (0..rows).try_for_each(|row| graph.map_to(&tensor.index(row)?, row % tiles))
        }
    }
}

/// Runs `build` on the inputs, under the sanitizer. A run for timing only must agree, as must a plain second run.
pub fn evaluate<const INPUTS: usize>(
    target: Target,
    inputs: [(&Array, Placement); INPUTS],
    build: impl FnOnce(&mut Graph, [&Tensor; INPUTS]) -> Result<Tensor>,
) -> Result<(Array, Summary)> {
    let mut graph = Graph::new(target)?;
    let mut tensors = Vec::new();
    for (number, (array, placement)) in inputs.into_iter().enumerate() {
        tensors.push(graph.input(&format!("in{number}"), array.dtype(), array.shape())?);
        place(&mut graph, &tensors[number], placement)?;
    }
    let result = build(&mut graph, std::array::from_fn(|number| &tensors[number]))?;
    graph.output("out", &result)?;
    let executable = Executable::new(&graph)?;
    let run = |options| {
        let mut engine = Engine::load(executable.clone(), options)?;
        for (number, (array, _)) in inputs.into_iter().enumerate() {
            engine.write(&format!("in{number}"), array)?;
        }
        engine.run().map(|summary| (engine, summary))
    };
    let (engine, summary) = run(EngineOptions::default().sanitize(true))?;
    assert_eq!(run(EngineOptions::default().timing_only(true))?.1.cycles, summary.cycles);
    let (mut plain, _) = run(EngineOptions::default())?;
    assert_eq!(plain.run()?.cycles, summary.cycles);
    assert_eq!(plain.read("out")?.bytes(), engine.read("out")?.bytes());
    Ok((engine.read("out")?, summary))
}

pub fn coordinates(shape: &[usize], position: usize) -> Vec<usize> {
    (0..shape.len()).map(|dim| position / shape[dim + 1..].iter().product::<usize>() % shape[dim]).collect()
}

/// The element at `coordinates`, once the array is broadcast to have them.
pub fn element(array: &Array, coordinates: &[usize]) -> f64 {
    let own = array.shape().iter().zip(&coordinates[coordinates.len() - array.shape().len()..]);
    array.get(own.fold(0, |position, (&extent, &at)| position * extent + at % extent))
}

pub fn tabulate(dtype: DType, shape: &[usize], value: impl Fn(&[usize]) -> f64) -> Array {
    Array::from_fn(dtype, shape, |position| value(&coordinates(shape, position))).unwrap()
}

/// The arrays have one type and shape, and values within `tolerance`, in proportion where they exceed one.
#[track_caller]
pub fn assert_close(actual: &Array, expected: &Array, tolerance: f64) {
    assert_eq!((actual.dtype(), actual.shape()), (expected.dtype(), expected.shape()));
    for (at, (got, want)) in actual.to_f64().into_iter().zip(expected.to_f64()).enumerate() {
        let close = got == want || (got - want).abs() <= tolerance * want.abs().max(1.0) && want.is_finite();
        assert!(close || got.is_nan() && want.is_nan(), "element {at} is {got}, not {want}");
    }
}
