use ipusim::{
    Code,
    ops::{self, MatMulOptions, MatMulPlan},
};

use super::{Placement::*, *};

/// The product of operands of rank 2 or more, whose batches broadcast to `batch`.
fn reference(a: &Array, b: &Array, batch: &[usize]) -> Array {
    let (&[.., m, k], &[.., n]) = (a.shape(), b.shape()) else { panic!("the operands are not matrices") };
    tabulate(a.dtype(), &[batch, &[m, n]].concat(), |at| {
        let (batch, &[row, column]) = at.split_last_chunk().unwrap();
        let entry = |array, matrix: [usize; 2]| element(array, &[batch, &matrix].concat());
        (0..k).map(|term| entry(a, [row, term]) * entry(b, [term, column])).sum()
    })
}

fn multiply(target: Target, a: &Array, b: &Array, options: &MatMulOptions) -> Result<(Array, Summary)> {
    evaluate(target, [(a, Unmapped), (b, Unmapped)], |graph, [a, b]| ops::matmul(graph, a, b, options))
}

fn types() -> impl Strategy<Value = (DType, DType)> {
    use DType::{Float16, Float32};
    prop::sample::select(vec![(Float32, Float32), (Float16, Float32), (Float16, Float16)])
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn batches_broadcast_from_any_layout(
        target in chips(),
        [m, k, n] in [0..30_usize, 0..50, 0..30],
        batch in prop::collection::vec((1..4_usize, 0..3), 0..3),
        (dtype, partials) in types(),
        placed in [placements(), placements()],
    ) {
        let side = |side| Vec::from_iter(batch.iter().map(|&(extent, one)| if one == side { 1 } else { extent }));
        let a = whole_numbers(dtype, &[side(0), vec![m, k]].concat(), 1);
        let b = whole_numbers(dtype, &[side(1), vec![k, n]].concat(), 2);
        let options = MatMulOptions::default().partials(partials);
        let inputs = [(&a, placed[0]), (&b, placed[1])];
        let (actual, _) = evaluate(target, inputs, |graph, [a, b]| ops::matmul(graph, a, b, &options))?;
        assert_close(&actual, &reference(&a, &b, &side(-1)), 0.0);
    }

    #[test]
    fn every_plan_gives_the_product(
        [batch, m, k, n] in [1..6_usize, 1..25, 1..50, 1..60],
        splits in [1..4_usize, 1..5, 1..5, 1..4, 1..3, 1..4, 1..4],
        (dtype, partials) in types(),
    ) {
        let names = ["batch", "m", "k", "n", "serial_batch", "serial_m", "serial_n"];
        let text = Vec::from_iter(names.iter().zip(splits).map(|(name, parts)| format!("{name}={parts}")));
        let plan: MatMulPlan = text.join(" ").parse()?;
        assert_eq!(plan.to_string().parse(), Ok(plan.clone()));
        let (a, b) = (whole_numbers(dtype, &[batch, m, k], 1), whole_numbers(dtype, &[batch, k, n], 2));
        let options = MatMulOptions::default().partials(partials).plan(plan);
        let (actual, _) = multiply(Target::mk2().with_tiles(144), &a, &b, &options)?;
        assert_close(&actual, &reference(&a, &b, &[batch]), 0.0);
    }
}

#[test]
fn vectors_are_rows_on_the_left_and_columns_on_the_right() {
    let (vector, matrix) =
        (Array::from([1.0_f32, 2.0]), Array::new(&[2, 2], &[1.0_f32, 2.0, 3.0, 4.0]).unwrap());
    let product = |a, b| multiply(Target::mk2(), a, b, &MatMulOptions::default()).unwrap().0;
    assert_eq!(product(&vector, &matrix), Array::from([7.0_f32, 10.0]));
    assert_eq!(product(&matrix, &vector), Array::from([5.0_f32, 11.0]));
    assert_eq!(product(&vector, &vector), Array::scalar(5.0_f32));
}

#[test]
fn less_memory_costs_passes() {
    let (a, b) =
        (whole_numbers(DType::Float32, &[256, 256], 1), whole_numbers(DType::Float32, &[256, 256], 2));
    let [(free, roomy), (serial, tight)] = [0.6, 0.05].map(|proportion| {
        let options = MatMulOptions::default().available_memory_proportion(proportion);
        multiply(Target::mk2().with_tiles(8), &a, &b, &options).unwrap()
    });
    assert_close(&serial, &free, 0.0);
    assert!(
        tight.memory.max_tile_bytes < roomy.memory.max_tile_bytes && tight.cycles.total > roomy.cycles.total
    );
}

#[test]
fn creators_give_the_layout_that_unmapped_operands_get() -> Result<()> {
    let (mut graph, options) = (Graph::new(Target::mk2())?, MatMulOptions::default());
    let (a_shape, b_shape) = ([2, 64, 384], [384, 200]);
    let a = graph.input("a", DType::Float16, &a_shape)?;
    let b = graph.input("b", DType::Float16, &b_shape)?;
    ops::matmul(&mut graph, &a, &b, &options)?;
    let lhs = ops::create_matmul_lhs(&mut graph, "lhs", DType::Float16, &a_shape, &b_shape, &options)?;
    let rhs = ops::create_matmul_rhs(&mut graph, "rhs", DType::Float16, &a_shape, &b_shape, &options)?;
    assert_eq!(graph.tile_mapping(&lhs)?, graph.tile_mapping(&a)?);
    assert_eq!(graph.tile_mapping(&rhs)?, graph.tile_mapping(&b)?);
    assert!(ops::plan_matmul(&mut graph, DType::Float16, &a_shape, &b_shape, &options)?.tiles() > 700);
    Ok(())
}

#[test]
fn a_created_operand_keeps_its_value_between_runs() -> Result<()> {
    let (mut graph, options) = (Graph::new(Target::mk2().with_tiles(1))?, MatMulOptions::default());
    let x = graph.input("x", DType::Float32, &[1, 1])?;
    let weights = ops::create_matmul_rhs(&mut graph, "weights", DType::Float32, &[1, 1], &[1, 1], &options)?;
    ops::scaled_add(&mut graph, &weights, &x, 1)?;
    graph.output("weights", &weights)?;
    let later = ops::mul(&mut graph, &x, 100)?;
    graph.output("later", &later)?;
    let mut engine = Engine::new(&graph)?;
    engine.write("x", Array::new(&[1, 1], &[3.0_f32])?)?;
    engine.run()?;
    engine.run()?;
    assert_eq!(engine.read("weights")?.values::<f32>()?, [6.0]);
    Ok(())
}

#[test]
fn passes_stop_when_they_no_longer_save_memory() -> Result<()> {
    let (mut graph, options) =
        (Graph::new(Target::mk2())?, MatMulOptions::default().available_memory_proportion(0.0));
    let mut plan = |size| ops::plan_matmul(&mut graph, DType::Float32, &[size; 2], &[size; 2], &options);
    assert!((2..64).contains(&plan(1024)?.passes()));
    assert_eq!(plan(32_768).unwrap_err().code(), Code::OutOfMemory);
    Ok(())
}

#[test]
fn bad_plans_and_options_are_refused() {
    let plan = |options: MatMulOptions| {
        let mut graph = Graph::new(Target::mk2())?;
        ops::plan_matmul(&mut graph, DType::Float32, &[8, 8], &[8, 8], &options)
    };
    let pinned = |text: &str| plan(MatMulOptions::default().plan(text.parse()?));
    let codes =
        ["m=0", "m", "rows=2", "m=100 n=100", "serial_m=5000"].map(|text| pinned(text).unwrap_err().code());
    use Code::{InvalidArgument, Limit, TypeMismatch, UnknownName};
    assert_eq!(codes, [InvalidArgument, InvalidArgument, UnknownName, InvalidArgument, Limit]);
    assert_eq!(plan(MatMulOptions::default().partials(DType::Float16)).unwrap_err().code(), TypeMismatch);
    assert_eq!(
        plan(MatMulOptions::default().available_memory_proportion(f64::NAN)).unwrap_err().code(),
        InvalidArgument
    );
}
