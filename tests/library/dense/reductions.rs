use ipusim::ops::{self, Planner, ReduceOp};

use super::{Placement::*, *};

fn reference(x: &Array, join: ReduceOp, dims: &[usize]) -> Array {
    let kept = Vec::from_iter((0..x.shape().len()).filter(|dim| !dims.contains(dim)));
    let shape = Vec::from_iter(kept.iter().map(|&dim| x.shape()[dim]));
    let (start, join): (f64, fn(f64, f64) -> f64) = match join {
        ReduceOp::Add => (0.0, |a, b| a + b),
        ReduceOp::Mul => (1.0, |a, b| a * b),
        ReduceOp::Max => (f64::NEG_INFINITY, f64::max),
        _ => (f64::INFINITY, f64::min),
    };
    let mut results = vec![start; shape.iter().product()];
    for position in 0..x.len() {
        let at = coordinates(x.shape(), position);
        let result = &mut results[kept.iter().fold(0, |result, &dim| result * x.shape()[dim] + at[dim])];
        *result = join(*result, x.get(position));
    }
    Array::from_fn(x.dtype(), &shape, |at| results[at]).unwrap()
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn any_dimensions_reduce_from_any_layout(
        target in chips(),
        dims in prop::collection::vec((prop_oneof![0..4_usize, 1..30_usize], any::<bool>()), 0..4),
        dtype in prop::sample::select(vec![DType::Float32, DType::Float16, DType::Int32, DType::Uint16]),
        join in prop::sample::select(vec![ReduceOp::Add, ReduceOp::Max, ReduceOp::Min]),
        placement in placements(),
        planner in prop::sample::select(Planner::ALL),
    ) {
        let x = whole_numbers(dtype, &Vec::from_iter(dims.iter().map(|dim| dim.0)), 1);
        let dims = Vec::from_iter((0..dims.len()).rev().filter(|&dim| dims[dim].1));
        let (actual, _) = evaluate(target, [(&x, placement)], |graph, [x]| ops::reduce_with(graph, x, join, &dims, &ops::ReduceOptions::default().planner(planner)))?;
        assert_close(&actual, &reference(&x, join, &dims), 0.0);
    }
}

proptest! {
    #![proptest_config(cases(20))]

    #[test]
    fn a_term_on_each_tile_is_no_slower_by_our_plan(
        [terms, width] in [2..1472_usize, 1..80],
        join in prop::sample::select(vec![ReduceOp::Add, ReduceOp::Max]),
    ) {
        let x = whole_numbers(DType::Float32, &[terms, width], 1);
        let mut cycles = Vec::new();
        for planner in [Planner::Poplibs, Planner::Quickest] {
            let (actual, summary) = evaluate(Target::mk2(), [(&x, Rows)], |graph, [x]| ops::reduce_with(graph, x, join, &[0], &ops::ReduceOptions::default().planner(planner)))?;
            assert_close(&actual, &reference(&x, join, &[0]), 0.0);
            cycles.push((summary.cycles.total - summary.cycles.host) as f64);
        }
        prop_assert!(cycles[1] <= 1.1 * cycles[0], "{cycles:?}");
    }
}

#[test]
fn poplibs_adds_a_stage_for_more_than_64_terms() {
    let vertices = |terms| {
        let x = whole_numbers(DType::Float32, &[terms, 1], 1);
        let sum = |graph: &mut Graph, [x]: [&Tensor; 1]| ops::reduce(graph, x, ReduceOp::Add, &[0]);
        evaluate(Target::mk2(), [(&x, Rows)], sum).unwrap().1.vertices_run
    };
    assert_eq!([64, 128, 1472].map(vertices), [1, 2 + 1, 23 + 1]);
}

#[test]
fn a_long_product_takes_several_stages() {
    let x =
        Array::from_fn(DType::Float16, &[200_000], |at| if at % 20_000 == 7 { -2.0 } else { 1.0 }).unwrap();
    let (product, summary) =
        evaluate(Target::mk2(), [(&x, Linear)], |graph, [x]| ops::reduce(graph, x, ReduceOp::Mul, &[0]))
            .unwrap();
    assert_eq!(product.to_f64(), [1024.0]);
    assert!(summary.tiles_used > 200 && summary.exchange_bytes < 10_000, "{summary:?}");
}

#[test]
fn rows_are_reduced_where_they_are() {
    let x = whole_numbers(DType::Float32, &[40, 300], 1);
    let (sums, summary) =
        evaluate(Target::mk2(), [(&x, Rows)], |graph, [x]| ops::reduce(graph, x, ReduceOp::Add, &[1]))
            .unwrap();
    assert_close(&sums, &reference(&x, ReduceOp::Add, &[1]), 0.0);
    assert_eq!((summary.exchange_bytes, summary.vertices_run), (0, 40));
}

/// Shapes whose rows go whole to tiles, and whose rows are spread.
const ROWS: [([usize; 2], Placement); 5] =
    [([7, 33], Unmapped), ([7, 33], Columns), ([9, 1], Rows), ([1, 50_001], Linear), ([2, 3000], Linear)];
const TOLERANCES: [(DType, f64); 2] = [(DType::Float32, 1e-5), (DType::Float16, 4e-3)];

#[test]
fn softmax_works_along_either_dimension() {
    for ((shape, placement), (dtype, tolerance)) in
        ROWS.into_iter().flat_map(|rows| TOLERANCES.map(|it| (rows, it)))
    {
        let x = Array::random(dtype, &shape, 90.0..100.0, 1).unwrap();
        let weights = Array::from_fn(DType::Float32, &shape, |at| (x.get(at) - 95.0).exp()).unwrap();
        for dim in 0..2 {
            let totals = reference(&weights, ReduceOp::Add, &[dim]);
            let expected = tabulate(dtype, &shape, |at| element(&weights, at) / totals.get(at[1 - dim]));
            let target = Target::mk2().with_tiles(16);
            let (actual, _) =
                evaluate(target, [(&x, placement)], |graph, [x]| ops::softmax(graph, x, dim)).unwrap();
            assert_close(&actual, &expected, tolerance / shape[dim].min(100) as f64);
        }
    }
}

#[test]
fn layer_norm_centres_and_scales_each_row() {
    for ((shape, placement), (dtype, tolerance)) in
        ROWS.into_iter().flat_map(|rows| TOLERANCES.map(|it| (rows, it)))
    {
        let x = Array::random(dtype, &shape, 1.0..9.0, 1).unwrap();
        let width = shape[1];
        let [scale, bias] = [2, 3].map(|seed| Array::random(dtype, &[width], -1.0..1.0, seed).unwrap());
        let statistics = Vec::from_iter(x.to_f64().chunks(width).map(|row| {
            let mean = row.iter().sum::<f64>() / width as f64;
            (mean, row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64)
        }));
        let expected = tabulate(dtype, &shape, |at| {
            let (mean, variance) = statistics[at[0]];
            (element(&x, at) - mean) / (variance + 0.5).sqrt() * element(&scale, at) + element(&bias, at)
        });
        let inputs = [(&x, placement), (&scale, Unmapped), (&bias, Linear)];
        let normal = evaluate(Target::mk2().with_tiles(16), inputs, |graph, [x, scale, bias]| {
            ops::layer_norm(graph, x, scale, bias, 0.5)
        });
        assert_close(&normal.unwrap().0, &expected, tolerance);
    }
}
