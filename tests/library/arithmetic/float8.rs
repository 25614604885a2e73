//! Ops on 8-bit floats. The Python tests compare every value with `ml_dtypes`.

use ipusim::{
    DType::{Float8E4M3Fnuz, Float8E5M2Fnuz, Float16, Float32},
    ops::{ConvOptions, IndexOptions, MatMulOptions, UpdateOp},
};
use proptest::{prelude::*, sample::select};

use super::*;
use crate::support::{
    Placement, assert_close, cases, element, evaluate, placements, tabulate, whole_numbers,
};

fn encodings() -> impl Strategy<Value = (DType, i32)> {
    (select(DType::FLOAT8.to_vec()), -3..4)
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn products_are_the_exact_sums_in_any_number_of_passes(
        [batch, m, k, n] in [1..3_usize, 1..50, 1..100, 1..50], tiles in 1..20_usize, passes in any::<bool>(),
        (left, right) in (encodings(), encodings()), placement in placements(),
    ) {
        let a = whole_numbers(Float32, &[batch, m, k], 1);
        let b = whole_numbers(Float32, &[k, n], 2);
        let options = if passes { MatMulOptions::default().plan("serial_m=2 serial_n=3".parse()?) } else { MatMulOptions::default() };
        let (found, _) = evaluate(Target::c600().with_tiles(tiles), [(&a, placement), (&b, placement)], |graph, [a, b]| {
            let [a, b] = [ops::cast_scaled(graph, a, left.0, left.1)?, ops::cast_scaled(graph, b, right.0, right.1)?];
            ops::matmul(graph, &a, &b, &options)
        })?;
        let sum = |at: &[usize]| (0..k).map(|term| element(&a, &[at[0], at[1], term]) * element(&b, &[term, at[2]])).sum();
        assert_close(&found, &tabulate(Float16, &[batch, m, n], sum), 0.0);
    }

    #[test]
    fn convolutions_are_those_of_the_same_values_in_half(
        [batch, inputs, outputs, side] in [1..3_usize, 1..40, 1..20, 3..9], kernel in 1..4_usize, tiles in 1..20_usize,
        (a, b) in (encodings(), encodings()), placement in placements(),
    ) {
        let x = whole_numbers(Float16, &[batch, inputs, side, side], 1);
        let w = whole_numbers(Float16, &[outputs, inputs, kernel, kernel], 2);
        let target = Target::c600().with_tiles(tiles);
        let operands = [(&x, placement), (&w, Placement::Unmapped)];
        let (expected, _) = evaluate(target.clone(), operands, |graph, [x, w]| ops::conv(graph, x, w, &ConvOptions::default()))?;
        let (found, _) = evaluate(target, operands, |graph, [x, w]| {
            let [x, w] = [ops::cast_scaled(graph, x, a.0, a.1)?, ops::cast_scaled(graph, w, b.0, b.1)?];
            ops::conv(graph, &x, &w, &ConvOptions::default())
        })?;
        assert_close(&found, &expected, 0.0);
    }
}

#[test]
fn a_scale_moves_the_range_and_goes_with_every_view() -> Result<()> {
    let values = sanitized(|graph| {
        let x = graph.constant(Array::new(&[2, 2], &[1e9_f32, 1000.0, -0.5, 0.001])?)?;
        let narrow = ops::cast_scaled(graph, &x, Float8E4M3Fnuz, 4)?;
        ops::cast(graph, &narrow.transpose(&[1, 0])?.flatten(), Float32)
    })?;
    assert_eq!(values, [240.0 * 16.0, -0.5, 1024.0, 0.0]);
    Ok(())
}

#[test]
fn what_would_lose_a_scale_is_refused() -> Result<()> {
    let mut graph = Graph::new(Target::mk2().with_tiles(2))?;
    let x = filled(&mut graph, Float32, &[1, 1, 4, 4], 1.0)?;
    let [a, b] =
        [ops::cast_scaled(&mut graph, &x, Float8E5M2Fnuz, 1)?, ops::cast(&mut graph, &x, Float8E5M2Fnuz)?];
    let errors = [
        ipusim::concat(&[a.clone(), b.clone()], 0).map(drop),
        graph.copy(&a, &b),
        ops::add(&mut graph, &a, &a).map(drop),
        ops::cast_scaled(&mut graph, &x, Float8E5M2Fnuz, 32).map(drop),
        ops::cast_scaled(&mut graph, &x, Float16, 1).map(drop),
        ops::conv(&mut graph, &a, &b, &ConvOptions::default()).map(drop),
    ];
    insta::assert_snapshot!(errors.map(|error| error.unwrap_err().message().to_owned()).join("\n"));
    Ok(())
}

#[test]
fn indexing_moves_them_with_their_scale() -> Result<()> {
    type Index = fn(&mut Graph, &Tensor, &Tensor, &IndexOptions) -> Result<Tensor>;
    let ways: [Index; 6] = [
        |graph, x, at, options| ops::multi_slice(graph, x, at, options),
        |graph, x, at, options| ops::take(graph, x, at, 1, options),
        |graph, x, at, options| ops::dynamic_slice(graph, x, at, &[0, 1], &[2, 3], options),
        |graph, x, at, options| {
            let rows = ops::multi_slice(graph, x, at, options)?;
            ops::multi_update(
                graph,
                x,
                &ipusim::concat(&[rows.slice(1..2, 0)?, rows.slice(0..1, 0)?], 0)?,
                at,
                UpdateOp::Set,
                options,
            )
            .map(|()| x.clone())
        },
        |graph, x, at, options| {
            let window = ops::dynamic_slice(graph, x, at, &[1, 0], &[2, 2], options)?;
            ops::dynamic_update(graph, x, &window, at, &[0, 1], options).map(|()| x.clone())
        },
        |graph, x, at, options| {
            ops::scatter_nd(graph, x, &at.reshape(&[2, 1])?, &x.slice(0..2, 0)?, UpdateOp::Set, options)
        },
    ];
    for index in ways {
        let through = |dtype: DType| {
            sanitized(|graph| {
                let x = graph.constant(whole_numbers(Float32, &[9, 7], 1))?;
                let x = ops::cast_scaled(graph, &x, dtype, if dtype.is_float8() { 2 } else { 0 })?;
                let at = graph.constant(vec![4_u32, 2])?;
                let found = index(graph, &x, &at, &IndexOptions::default())?;
                ops::cast(graph, &found, Float32)
            })
        };
        assert_eq!(through(Float8E5M2Fnuz)?, through(Float16)?);
    }
    Ok(())
}
