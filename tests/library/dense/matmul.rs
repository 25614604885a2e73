use ipusim::{
    Code, Executable, Profile,
    ops::{self, MatMulOptions, MatMulPlan, Planner},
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
        planner in prop::sample::select(Planner::ALL),
    ) {
        let side = |side| Vec::from_iter(batch.iter().map(|&(extent, one)| if one == side { 1 } else { extent }));
        let a = whole_numbers(dtype, &[side(0), vec![m, k]].concat(), 1);
        let b = whole_numbers(dtype, &[side(1), vec![k, n]].concat(), 2);
        let options = MatMulOptions::default().partials(partials).planner(planner);
        let inputs = [(&a, placed[0]), (&b, placed[1])];
        let (actual, _) = evaluate(target, inputs, |graph, [a, b]| ops::matmul(graph, a, b, &options))?;
        assert_close(&actual, &reference(&a, &b, &side(-1)), 0.0);
    }

    #[test]
    fn every_plan_gives_the_product(
        [batch, m, k, n] in [1..6_usize, 1..25, 1..50, 1..60],
        splits in [1..4_usize, 1..5, 1..5, 1..4, 1..3, 1..4, 1..4],
        (dtype, partials) in types(),
        placed in [placements(), placements()],
        kind in prop::sample::select(&["", "", "weights=a", "method=amp", "method=hmac weights=a", "method=hmac weights=b"]),
    ) {
        let names = ["batch", "m", "k", "n", "serial_batch", "serial_m", "serial_n"];
        let text = Vec::from_iter(names.iter().zip(splits).map(|(name, parts)| format!("{name}={parts}")));
        let plan: MatMulPlan = format!("{} {kind}", text.join(" ")).parse()?;
        assert_eq!(plan.to_string().parse(), Ok(plan.clone()));
        let a = whole_numbers(dtype, &[batch, m, k], 1);
        let b = whole_numbers(dtype, &[batch, k, n], 2);
        let options = MatMulOptions::default().partials(partials).plan(plan);
        let inputs = [(&a, placed[0]), (&b, placed[1])];
        let target = Target::mk2().with_tiles(144);
        let (actual, _) = evaluate(target, inputs, |graph, [a, b]| ops::matmul(graph, a, b, &options))?;
        assert_close(&actual, &reference(&a, &b, &[batch]), 0.0);
    }

    #[test]
    fn sums_in_stages_give_the_product(
        [batch, m, k, n] in [1..3_usize, 1..20, 60..700, 1..12],
        [m_parts, k_parts] in [1..3_usize, 14..180],
        weights in prop::sample::select(&["a", "b"]),
        (dtype, partials) in types(),
    ) {
        // Sums of these stay small, so halves hold them exactly.
        let a = tabulate(dtype, &[batch, m, k], |at| ((at[0] + 2 * at[1] + at[2]) % 3) as f64);
        let b = tabulate(dtype, &[batch, k, n], |at| f64::from((at[0] + at[1] * at[1] + at[2]) % 5 < 2));
        let plan = format!("batch={batch} m={m_parts} k={k_parts} method=hmac weights={weights}");
        let options = MatMulOptions::default().partials(partials).plan(plan.parse()?);
        assert_close(&multiply(Target::mk2(), &a, &b, &options)?.0, &reference(&a, &b, &[batch]), 0.0);
    }
}

#[test]
fn poplibs_keeps_the_left_operand_as_the_weights_even_if_the_right_is_thin() -> Result<()> {
    let mut graph = Graph::new(Target::mk2())?;
    let mut plan = |[m, n]: [usize; 2], planner| {
        let options = MatMulOptions::default().planner(planner);
        ops::plan_matmul(&mut graph, DType::Float32, &[m, 3072], &[3072, n], &options)
            .map(|plan| plan.to_string())
    };
    assert!(plan([3072, 8], Planner::Poplibs)?.ends_with("method=amp weights=a"));
    assert!(!plan([3072, 8], Planner::Quickest)?.contains("weights=a"));
    // One row would leave the matrix unit nearly empty.
    assert!(plan([1, 3072], Planner::Poplibs)?.ends_with("method=hmac weights=a"));
    Ok(())
}

#[test]
fn vectors_are_rows_on_the_left_and_columns_on_the_right() {
    let vector = Array::from([1.0_f32, 2.0]);
    let matrix = Array::new(&[2, 2], &[1.0_f32, 2.0, 3.0, 4.0]).unwrap();
    let product = |a, b| multiply(Target::mk2(), a, b, &MatMulOptions::default()).unwrap().0;
    assert_eq!(product(&vector, &matrix), Array::from([7.0_f32, 10.0]));
    assert_eq!(product(&matrix, &vector), Array::from([5.0_f32, 11.0]));
    assert_eq!(product(&vector, &vector), Array::scalar(5.0_f32));
}

#[test]
fn less_memory_costs_passes() {
    let a = whole_numbers(DType::Float32, &[256, 256], 1);
    let b = whole_numbers(DType::Float32, &[256, 256], 2);
    let [(free, roomy), (serial, tight)] = [0.6, 0.05].map(|proportion| {
        let options = MatMulOptions::default().available_memory_proportion(proportion);
        multiply(Target::mk2().with_tiles(8), &a, &b, &options).unwrap()
    });
    assert_close(&serial, &free, 0.0);
    assert!(
        tight.memory.max_tile_bytes < roomy.memory.max_tile_bytes && tight.cycles.total > roomy.cycles.total
    );
}

/// The profile of a product of two inputs of 192 × 192, compiled under `plan`.
fn compiled(plan: &str) -> Result<Profile> {
    let mut graph = Graph::new(Target::mk2().with_tiles(4))?;
    let a = graph.input("a", DType::Float32, &[192, 192])?;
    let b = graph.input("b", DType::Float32, &[192, 192])?;
    let product = ops::matmul(&mut graph, &a, &b, &MatMulOptions::default().plan(plan.parse()?))?;
    graph.output("product", &product)?;
    Ok(Executable::new(&graph)?.profile())
}

#[test]
fn passes_are_one_loop_over_operands_that_are_not_copied() -> Result<()> {
    let few = compiled("m=2 k=2 serial_m=2 serial_n=2")?;
    let many = compiled("m=2 k=2 serial_m=16 serial_n=12")?;
    assert_eq!(few.steps().len(), many.steps().len());
    assert!(many.blocks().all(|block| !block.name().starts_with("matmul windows of")));
    Ok(())
}

#[test]
fn operands_too_large_to_copy_are_multiplied_where_they_lie() -> Result<()> {
    let a = whole_numbers(DType::Float32, &[271, 700], 1);
    let b = whole_numbers(DType::Float32, &[700, 40], 2);
    let options = MatMulOptions::default().plan("k=2 serial_m=6".parse()?);
    let target = Target::mk2().with_tiles(2);
    let (actual, _) =
        evaluate(target, [(&a, Linear), (&b, Linear)], |graph, [a, b]| ops::matmul(graph, a, b, &options))?;
    assert_eq!(actual, multiply(Target::mk2().with_tiles(16), &a, &b, &MatMulOptions::default())?.0);
    Ok(())
}

#[test]
fn weights_and_sums_lie_in_interleaved_memory() -> Result<()> {
    let profile = compiled("k=2 n=2")?;
    for name in ["b", "matmul partials"] {
        let block = profile.blocks().find(|block| block.name() == name).unwrap();
        let interleaved = |address: &Option<u64>| address.is_some_and(|it| it >= 0x80000 && it % 16 == 0);
        assert!(block.address_by_tile().iter().all(interleaved), "{name}");
    }
    Ok(())
}

#[test]
fn weights_that_outgrow_interleaved_memory_are_copied_in_for_each_use() -> Result<()> {
    // Eight of these take 512 KiB, and the region has 416.
    let identity = tabulate(DType::Float32, &[128, 128], |at| f64::from(at[0] == at[1]));
    let x = whole_numbers(DType::Float32, &[2, 128], 1);
    let (actual, _) = evaluate(Target::mk2().with_tiles(1), [(&x, Unmapped)], |graph, [x]| {
        (0..8).try_fold(x.clone(), |x, _| {
            let weights = graph.constant(identity.clone())?;
            ops::matmul(graph, &x, &weights, &MatMulOptions::default())
        })
    })?;
    assert_eq!(actual, x);
    Ok(())
}

#[test]
fn a_product_and_a_function_of_it_may_nearly_fill_the_tiles() -> Result<()> {
    // The first has a padded last window. The second fits only if interleaved blocks leave the free space whole.
    for (tiles, [m, k, n]) in [(7, [927, 84, 467]), (1, [320, 128, 160])] {
        let mut graph = Graph::new(Target::mk2().with_tiles(tiles))?;
        let a = graph.input("a", DType::Float32, &[m, k])?;
        let b = graph.input("b", DType::Float32, &[k, n])?;
        let product = ops::matmul(&mut graph, &a, &b, &MatMulOptions::default())?;
        let hidden = ops::relu(&mut graph, &product)?;
        let back = ops::matmul(&mut graph, &hidden, &b.transpose(&[1, 0])?, &MatMulOptions::default())?;
        graph.output("back", &back)?;
        Executable::new(&graph)?.check_fit()?;
    }
    Ok(())
}

#[test]
fn a_tile_smaller_than_the_linear_region_can_multiply() -> Result<()> {
    let a = whole_numbers(DType::Float32, &[40, 40], 1);
    let mut target = Target::mk2().with_tiles(4);
    target.tile_bytes = 32 << 10;
    assert_eq!(multiply(target, &a, &a, &MatMulOptions::default())?.0, reference(&a, &a, &[]));
    Ok(())
}

#[test]
fn creators_give_the_layout_that_unmapped_operands_get() -> Result<()> {
    let mut graph = Graph::new(Target::mk2())?;
    let options = MatMulOptions::default();
    let a_shape = [2, 64, 384];
    let b_shape = [384, 200];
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
    let mut graph = Graph::new(Target::mk2().with_tiles(1))?;
    let options = MatMulOptions::default();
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
    let mut graph = Graph::new(Target::mk2())?;
    let options = MatMulOptions::default().available_memory_proportion(0.0);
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
    assert_eq!(["method=slic", "weights=c"].map(|text| pinned(text).unwrap_err().code()), [UnknownName; 2]);
    assert_eq!(codes, [InvalidArgument, InvalidArgument, UnknownName, InvalidArgument, Limit]);
    assert_eq!(plan(MatMulOptions::default().partials(DType::Float16)).unwrap_err().code(), TypeMismatch);
    assert_eq!(
        plan(MatMulOptions::default().available_memory_proportion(f64::NAN)).unwrap_err().code(),
        InvalidArgument
    );
}
