//! Simulated cycles beside published measurements from Bow chips. `docs/accuracy.md` gives the sources.

use ipusim::ops::{self, MatMulOptions};

use super::*;

/// What two readings of the cycle counter add to a measurement.
const COUNTER_CYCLES: u64 = 45;

fn measure(
    target: Target,
    dtype: DType,
    shapes: [&[usize]; 2],
    build: impl FnOnce(&mut Graph, &Tensor, &Tensor) -> Result<Tensor>,
) -> Result<Summary> {
    let mut graph = Graph::new(target)?;
    let (a, b) = (graph.input("a", dtype, shapes[0])?, graph.input("b", dtype, shapes[1])?);
    let result = build(&mut graph, &a, &b)?;
    graph.output("out", &result)?;
    let mut engine = Engine::new(&graph)?;
    engine.write("a", Array::zeros(dtype, shapes[0])?)?;
    engine.write("b", Array::zeros(dtype, shapes[1])?)?;
    engine.run()
}

fn product(target: Target, dtype: DType, [m, k, n]: [usize; 3]) -> Result<Summary> {
    let options = MatMulOptions::default().partials(dtype);
    measure(target, dtype, [&[m, k], &[k, n]], |graph, a, b| ops::matmul(graph, a, b, &options))
}

#[track_caller]
fn assert_near(simulated: u64, measured: u64, percent: u64) {
    assert!(
        simulated.abs_diff(measured) * 100 <= measured * percent,
        "{simulated} cycles, against {measured}"
    );
}

#[test]
fn single_vertices_take_as_long_as_on_a_tile() -> Result<()> {
    let tile = || Target::bow().with_tiles(1);
    for (len, measured) in [(10, 330), (1024, 1860)] {
        let summary = measure(tile(), DType::Float32, [&[len]; 2], |graph, a, b| ops::add(graph, a, b))?;
        assert_near(summary.cycles.compute, measured - COUNTER_CYCLES, 2);
    }
    for (len, measured) in [(64, 375), (512, 1043)] {
        let in_place =
            |graph: &mut Graph, a: &Tensor, b: &Tensor| ops::scaled_add(graph, a, b, 2).map(|()| a.clone());
        assert_near(
            measure(tile(), DType::Float32, [&[len]; 2], in_place)?.cycles.compute,
            measured - COUNTER_CYCLES,
            2,
        );
    }
    for (rows, measured) in [(16, 402), (128, 845), (2048, 8525)] {
        assert_near(product(tile(), DType::Float16, [rows, 16, 16])?.cycles.compute, measured, 4);
    }
    Ok(())
}

#[test]
fn products_take_about_as_long_as_on_a_chip() -> Result<()> {
    // The measurements are in TFLOP/s.
    for (dtype, shape, rate) in
        [(DType::Float16, [16, 2048, 2048], 44.7), (DType::Float32, [4, 2048, 2048], 5.7)]
    {
        let seconds = 2.0 * shape.iter().product::<usize>() as f64 / (rate * 1e12);
        let measured = seconds / Target::bow().seconds(1);
        assert_near(product(Target::bow(), dtype, shape)?.cycles.device(), measured as u64, 15);
    }
    Ok(())
}
