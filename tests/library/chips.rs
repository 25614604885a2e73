//! Ops on a machine with more chips than they need, and with just enough.

use ipusim::{
    SparseMatrix, Summary,
    ops::{
        ConvOptions, IndexOptions, MatMulOptions, PoolOptions, ReduceOp, SparseOptions, Sparsity, UpdateOp,
    },
    prelude::*,
};
use proptest::prelude::*;

use crate::support::{assert_close, cases, whole_numbers};

/// Links as slow beside 48 tiles as a Mk2's are beside its 1,472.
fn pod(ipus: usize) -> Target {
    let mut target = Target::mk2().with_tiles(48).with_ipus(ipus);
    target.link_gb_per_s /= 32.0;
    target
}

/// Builds an op on a tensor of `[4, 8, rows, columns]`.
type Build = fn(&mut Graph, &Tensor) -> Result<Tensor>;

fn weights(graph: &mut Graph, shape: &[usize]) -> Result<Tensor> {
    graph.constant(whole_numbers(DType::Float32, shape, 2))
}

fn as_matrix(x: &Tensor) -> Result<Tensor> {
    x.reshape(&[8 * x.shape()[2], 4 * x.shape()[3]])
}

fn lookups(graph: &mut Graph, rows: usize) -> Result<Tensor> {
    graph.constant(Array::random(DType::Uint32, &[200], 0.0..rows as f64, 3)?)
}

const OPS: [(&str, Build); 12] = [
    ("square, then softmax", |graph, x| {
        let squares = ops::square(graph, x)?;
        ops::softmax(graph, &squares, 0)
    }),
    ("matmul", |graph, x| {
        let b = weights(graph, &[4 * x.shape()[3], 96])?;
        ops::matmul(graph, &as_matrix(x)?, &b, &MatMulOptions::default())
    }),
    ("conv", |graph, x| {
        let w = weights(graph, &[16, 8, 3, 3])?;
        ops::conv(graph, x, &w, &ConvOptions::default())
    }),
    ("reduce", |graph, x| ops::reduce(graph, x, ReduceOp::Add, &[0, 2])),
    ("softmax", |graph, x| ops::softmax(graph, x, 1)),
    ("layer_norm", |graph, x| {
        let scale = weights(graph, &x.shape()[2..])?;
        ops::layer_norm(graph, x, &scale, &scale, 1e-5)
    }),
    ("moments", |graph, x| Ok(ops::moments(graph, x, &[0, 2, 3])?.1)),
    ("max_pool", |graph, x| ops::max_pool(graph, x, &PoolOptions::new(&[3, 3]))),
    ("cumsum", |graph, x| ops::cumsum(graph, &x.flatten(), 0, &Default::default())),
    ("top_k", |graph, x| Ok(ops::top_k(graph, &x.flatten(), 10, 0, true)?.0)),
    ("take", |graph, x| {
        let at = lookups(graph, 8 * x.shape()[2])?;
        ops::take(graph, &as_matrix(x)?, &at, 0, &IndexOptions::default())
    }),
    ("multi_update", |graph, x| {
        let table = as_matrix(x)?;
        let at = lookups(graph, table.shape()[0])?;
        let rows = weights(graph, &[200, table.shape()[1]])?;
        ops::multi_update(graph, &table, &rows, &at, UpdateOp::Add, &IndexOptions::default())?;
        Ok(table)
    }),
];

/// Runs `build` on `x`, which lies on the last chip if it `is_placed`.
fn run(target: Target, x: &Array, is_placed: bool, build: Build) -> Result<(Array, Summary)> {
    let mut graph = Graph::new(target)?;
    let input = graph.input("x", x.dtype(), x.shape())?;
    if is_placed {
        graph.on_ipu(graph.target().ipus - 1, |graph| graph.map_linearly(&input))?;
    }
    let result = build(&mut graph, &input)?;
    graph.output("y", &result)?;
    let mut engine = Engine::new(&graph)?;
    engine.write("x", x)?;
    let summary = engine.run()?;
    Ok((engine.read("y")?, summary))
}

fn sparse_cycles(target: Target, matrix: &SparseMatrix, batch: usize) -> Result<u64> {
    let mut graph = Graph::new(target)?;
    let sparsity = Sparsity::Of(matrix);
    let r = ops::sparse_input(&mut graph, "r", DType::Float32, batch, sparsity, &SparseOptions::default())?;
    let s = weights(&mut graph, &[matrix.shape()[1], batch])?;
    let q = ops::sparse_matmul(&mut graph, &r, &s)?;
    ops::sparse_grad_a(&mut graph, &r, &q)?;
    ops::sparse_grad_w(&mut graph, &r, &q, &s)?;
    let mut engine = Engine::new(&graph)?;
    engine.write_sparse(&r, matrix)?;
    Ok(engine.run()?.cycles.device())
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn more_chips_do_not_slow_an_op(rows in 4..60_usize, columns in 4..60_usize, ipus in 2..5_usize, is_placed: bool) {
        let x = whole_numbers(DType::Float32, &[4, 8, rows, columns], 1);
        for (name, build) in OPS {
            let [(wanted, one), (found, several)] = [1, ipus].map(|ipus| run(pod(ipus), &x, is_placed, build).unwrap());
            assert_close(&found, &wanted, 1e-4);
            let [one, several] = [one, several].map(|summary| summary.cycles.device());
            prop_assert!(several <= one + one / 4, "{name}: {several} cycles, and {one} on one chip");
        }
    }

    #[test]
    fn more_chips_do_not_slow_a_sparse_layer(rows in 30..600_usize, columns in 30..600_usize, batch in 2..64_usize, ipus in 2..5_usize) {
        let matrix = SparseMatrix::random([rows, columns], 0.1, 1).unwrap();
        let [one, several] = [1, ipus].map(|ipus| sparse_cycles(pod(ipus), &matrix, batch).unwrap());
        prop_assert!(several <= one + one / 4, "{several} cycles, and {one} on one chip");
    }
}

#[test]
fn a_product_that_outweighs_its_data_gains_from_more_chips() -> Result<()> {
    let x = whole_numbers(DType::Float32, &[256, 256], 1);
    let square: Build = |graph, x| ops::matmul(graph, x, x, &MatMulOptions::default());
    let cycles = |ipus| run(Target::mk2().with_tiles(8).with_ipus(ipus), &x, false, square);
    assert!(cycles(4)?.1.cycles.device() < cycles(1)?.1.cycles.device() / 2);
    Ok(())
}

#[test]
fn on_tiles_has_the_last_word() -> Result<()> {
    let x = whole_numbers(DType::Float32, &[192, 64], 1);
    let free: Build = |graph, x| ops::softmax(graph, x, 1);
    let told: Build = |graph, x| graph.on_tiles(graph.tiles(), |graph| ops::softmax(graph, x, 1));
    assert_eq!(run(pod(2), &x, false, free)?.1.tiles_used, 48);
    assert_eq!(run(pod(2), &x, false, told)?.1.tiles_used, 96);
    Ok(())
}

#[test]
fn what_fits_only_on_several_chips_runs_there() {
    let large_table: Build = |graph, _| {
        let table = weights(graph, &[5000, 64])?;
        let at = lookups(graph, 5000)?;
        ops::take(graph, &table, &at, 0, &IndexOptions::default())
    };
    let many_small_layers: Build = |graph, x| {
        (0..18).try_fold(x.clone(), |x, _| {
            let w = weights(graph, &[128, 128])?;
            let product = ops::matmul(graph, &x, &w, &MatMulOptions::default())?;
            ops::softmax(graph, &product, 1)
        })
    };
    let x = whole_numbers(DType::Float32, &[4, 128], 1);
    for build in [large_table, many_small_layers] {
        let mut small = pod(1).with_tiles(8);
        small.tile_bytes = 128 << 10;
        assert_eq!(run(small.clone(), &x, false, build).unwrap_err().code(), Code::OutOfMemory);
        let (found, _) = run(small.with_ipus(2), &x, false, build).unwrap();
        assert_close(&found, &run(pod(1), &x, false, build).unwrap().0, 1e-3);
    }
}
