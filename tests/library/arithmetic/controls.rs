//! The library's ops under float controls.

use ipusim::{
    DType::{Float16, Float32},
    FloatControls, Overflow, SparseMatrix,
    ops::{ConvOptions, MatMulOptions, ReduceOp, SparseOptions, Sparsity},
};

use super::*;

type Build = fn(&mut Graph, f64, f64) -> Result<Tensor>;

const LEN: usize = 2048;

/// Two rows of halves, of `a` and of `b`.
fn rows(graph: &mut Graph, a: f64, b: f64) -> Result<Tensor> {
    graph.constant(Array::from_fn(Float16, &[2, LEN], |at| if at < LEN { a } else { b })?)
}

/// Ways to make many halves of `a + b`.
const SUMS: [(&str, Build); 7] = [
    ("cast", |graph, a, b| {
        let x = filled(graph, Float32, &[LEN], a + b)?;
        ops::cast(graph, &x, Float16)
    }),
    ("add", |graph, a, b| {
        let x = rows(graph, a, b)?;
        ops::add(graph, &x.index(0)?, &x.index(1)?)
    }),
    ("scaled_add", |graph, a, b| {
        let x = rows(graph, a, b)?;
        let y = ops::abs(graph, &x.index(0)?)?;
        ops::scaled_add(graph, &y, &x.index(1)?, 1.0).map(|()| y)
    }),
    ("reduce", |graph, a, b| {
        let x = rows(graph, a, b)?;
        ops::reduce(graph, &x, ReduceOp::Add, &[0])
    }),
    ("matmul", |graph, a, b| {
        let (ones, x) = (filled(graph, Float16, &[1, 2], 1.0)?, rows(graph, a, b)?);
        ops::matmul(graph, &ones, &x, &MatMulOptions::default())
    }),
    ("half partials", |graph, a, b| {
        let (ones, x) = (filled(graph, Float16, &[1, 2], 1.0)?, rows(graph, a, b)?);
        ops::matmul(graph, &ones, &x, &MatMulOptions::default().partials(Float16))
    }),
    ("conv", |graph, a, b| {
        let (ones, x) = (filled(graph, Float16, &[1, 2, 1, 1], 1.0)?, rows(graph, a, b)?);
        ops::conv(graph, &x.reshape(&[1, 2, 32, LEN / 32])?, &ones, &ConvOptions::default())
    }),
];

fn under(controls: FloatControls, build: Build, a: f64, b: f64) -> Result<Vec<f64>> {
    sanitized(|graph| ops::floating_point(graph, controls, |graph| build(graph, a, b)))
}

#[test]
fn every_op_rounds_at_random_if_told_to() -> Result<()> {
    for (name, build) in SUMS {
        println!("{name}");
        let controls = FloatControls::default();
        assert_rounded_at_random(&under(controls.stochastic_rounding(true), build, 1.0, PLACE / 4.0)?);
        assert_eq!(under(controls, build, 1.0, PLACE / 4.0)?, [1.0; LEN]);
    }
    Ok(())
}

#[test]
fn every_op_overflows_as_it_is_told_to() -> Result<()> {
    for (name, build) in SUMS {
        let overflowing = |controls| under(controls, build, 60000.0, 60000.0);
        let controls = FloatControls::default();
        assert_eq!(overflowing(controls)?, [f64::INFINITY; LEN], "{name}");
        assert_eq!(overflowing(controls.overflow(Overflow::Saturate))?, [65504.0; LEN], "{name}");
        assert!(overflowing(controls.overflow(Overflow::Nan))?.iter().all(|it| it.is_nan()), "{name}");
        let error = overflowing(controls.trap(true)).unwrap_err();
        assert!(error.code() == Code::Fault && error.message().contains("an overflow"), "{name}: {error}");
    }
    Ok(())
}

#[test]
fn sparse_products_of_halves_round_at_random_too() -> Result<()> {
    let weights = SparseMatrix::new([1, 1], vec![(0, 0, 0.75)])?;
    let mut graph = Graph::new(Target::mk2().with_tiles(4))?;
    let r =
        ops::sparse_input(&mut graph, "r", Float16, LEN, Sparsity::Of(&weights), &SparseOptions::default())?;
    let s = filled(&mut graph, Float16, &[1, LEN], 1367.0 * PLACE)?;
    let product = ops::sparse_matmul(&mut graph, &r, &s)?;
    graph.output("q", &product)?;
    let controls = FloatControls::default().stochastic_rounding(true);
    let mut engine = Engine::with_options(&graph, EngineOptions::default().float_controls(controls))?;
    engine.write_sparse(&r, &weights)?;
    engine.run()?;
    assert_rounded_at_random(&Vec::from_iter(engine.read("q")?.to_f64().iter().map(|it| it - PLACE)));
    Ok(())
}

#[test]
fn a_function_that_outgrows_even_a_float_saturates() -> Result<()> {
    let values = sanitized(|graph| {
        let x = graph.constant(Array::from([12.0_f32, 90.0, f32::INFINITY]).cast(Float16)?)?;
        ops::floating_point(graph, FloatControls::default().overflow(Overflow::Saturate), |graph| {
            ops::exp(graph, &x)
        })
    })?;
    assert_eq!(values, [65504.0, 65504.0, f64::INFINITY]);
    Ok(())
}

#[test]
fn controls_come_back_after_each_body() -> Result<()> {
    let saturating = FloatControls::default().overflow(Overflow::Saturate);
    let values = sanitized(|graph| {
        let large = filled(graph, Float32, &[1], 1e6)?;
        let narrow = |graph: &mut Graph| ops::cast(graph, &large, Float16);
        let [inner, outer] = ops::floating_point(graph, saturating, |graph| {
            Ok([ops::floating_point(graph, FloatControls::default(), narrow)?, narrow(graph)?])
        })?;
        ipusim::concat(&[inner, outer, narrow(graph)?], 0)
    })?;
    assert_eq!(values, [f64::INFINITY, 65504.0, f64::INFINITY]);
    Ok(())
}

#[test]
fn a_trap_names_what_happened_and_passes_over_what_was_not_finite_before() {
    let divide = |a: f32, b: f32| {
        sanitized(|graph| {
            let [a, b] = [graph.constant(vec![1.0, 1.0, a])?, graph.constant(vec![1.0, 2.0, b])?];
            ops::floating_point(graph, FloatControls::default().trap(true), |graph| ops::div(graph, &a, &b))
        })
    };
    for (a, b, words) in
        [(0.0, 0.0, "an invalid operation"), (1.0, 0.0, "a division by zero"), (1e30, 1e-30, "an overflow")]
    {
        let error = divide(a, b).unwrap_err();
        assert!(error.message().contains(&format!("{words}, at element 2")), "{error}");
    }
    assert_eq!(divide(f32::INFINITY, 2.0), Ok(vec![1.0, 0.5, f64::INFINITY]));
}

#[test]
fn the_seed_alone_decides_the_bits() -> Result<()> {
    let controls = FloatControls::default().stochastic_rounding(true);
    for (name, build) in SUMS {
        let run = |options: EngineOptions| {
            drawn(options.float_controls(controls), |graph| build(graph, 1.0, PLACE / 2.0))
        };
        let seeded = EngineOptions::default().seed(5);
        let first = run(seeded.clone().threads(1))?;
        assert_eq!(run(seeded.clone().threads(3))?, first, "{name}");
        assert_eq!(run(seeded.sanitize(true))?, first, "{name}");
        assert_ne!(run(EngineOptions::default().seed(6))?, first, "{name}");
    }
    Ok(())
}
