//! `multi_slice`, `multi_update` and the grouped op.

use super::*;

fn sizes() -> impl Strategy<Value = [usize; 4]> {
    (1..4_usize, 1..60_usize, 0..12_usize, 0..50_usize).prop_map(Into::into)
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn slices_match(
        [groups, rows, width, lookups] in sizes(), dtype in select(DType::ALL), lenient in select(LENIENT),
        index_type in select(&[DType::Int32, DType::Int8][..]), target in chips(), placement in placements(),
        proportion in select(&[0.0, 0.6][..]), planner in select(Planner::ALL), seed: u64,
    ) {
        let table = counting(dtype, &[groups, rows, width]);
        let indices = indices_in(-2..rows as i64 + 2, &[groups, lookups], seed).cast(index_type)?;
        let options = policy(lenient).available_memory_proportion(proportion).planner(planner);
        let (found, _) = evaluate(target, [(&table, placement), (&indices, placement)], |graph, [table, at]| {
            ops::multi_slice(graph, table, at, &options)
        })?;
        assert_close(&found, &looked_up(&table, &indices, lenient), 0.0);
    }

    #[test]
    fn updates_match(
        [groups, rows, width, lookups] in sizes(), dtype in select(COMBINABLE), lenient in select(LENIENT),
        op in select(UpdateOp::ALL), target in chips(), placement in placements(), planner in select(Planner::ALL),
        seed: u64,
    ) {
        let table = whole_numbers(dtype, &[groups, rows, width], seed);
        let updates = updates_for(op, dtype, &[groups, lookups, width], seed ^ 1);
        let indices = indices_in(-2..rows as i64 + 2, &[groups, lookups], seed ^ 2);
        let inputs = [&table, &updates, &indices].map(|array| (array, placement));
        let (changed, _) = evaluate(target, inputs, |graph, [table, updates, at]| {
            ops::multi_update(graph, table, updates, at, op, &policy(lenient).planner(planner)).map(|()| table.clone())
        })?;
        assert_close(&changed, &updated(&table, &updates, &indices, op, lenient), 0.0);
    }

    #[test]
    fn any_pinned_plan_gives_the_same_values(
        [groups, rows, width, lookups] in sizes(), mut splits in prop::array::uniform5(1..5_usize),
        dtype in select(COMBINABLE), op in select(UpdateOp::ALL), seed: u64,
    ) {
        splits[3] = if op == UpdateOp::Set { 1 } else { splits[3] };
        let indices = indices_in(-1..rows as i64 + 2, &[groups, lookups], seed);
        check_plan(256, &pinned(splits), &whole_numbers(dtype, &[groups, rows, width], seed), &indices, op);
    }
}

#[test]
fn many_partial_tables_are_reduced_in_two_stages() {
    for (op, splits) in [(UpdateOp::Add, [2, 2, 1, 67, 1]), (UpdateOp::Max, [1, 1, 2, 101, 2])] {
        let table = whole_numbers(DType::Float32, &[3, 21, 3], 1);
        check_plan(512, &pinned(splits), &table, &indices_in(-1..22, &[3, 250], 2), op);
    }
}

#[test]
fn a_scale_may_be_a_tensor_and_is_applied_once_whatever_the_plan() {
    let table = Array::new(&[2, 1], &[10, 20]).unwrap();
    let updates = Array::new(&[3, 1], &[1, 2, 4]).unwrap();
    for lookup_split in [1, 3] {
        let changed = run(
            4,
            [&table, &updates, &[1, 0, 1].into(), &Array::scalar(-3)],
            |graph, [table, updates, at, scale]| {
                let plan = ops::plan_embedding(
                    graph,
                    DType::Int32,
                    &[2, 1],
                    3,
                    &pinned([1, 1, 1, lookup_split, 1]),
                )?;
                let update = Update::new(UpdateOp::Add).scale(scale);
                ops::multi_update(graph, table, updates, at, update, &IndexOptions::default().plan(&plan))?;
                Ok(table.clone())
            },
        );
        assert_eq!(changed.unwrap().to_f64(), [4.0, 5.0]);
    }
}

#[test]
fn the_grouped_op_gathers_and_sums_and_skips_padding() {
    let table = counting(DType::Float16, &[3, 9, 5]);
    let rows = whole_numbers(DType::Float16, &[3, 20, 5], 1);
    let indices = indices_in(-1..10, &[3, 20], 2);
    let grouped = |attribute, operand| {
        run(16, [operand, &indices], |graph, [operand, at]| {
            ops::grouped_gather_scatter(graph, attribute, operand, at)
        })
    };
    assert_eq!(
        grouped("v0 gather half 3 9 5 20", &table).unwrap(),
        looked_up(&table, &indices, OutOfRange::Skip)
    );
    let zeros = Array::zeros(DType::Float16, &[3, 9, 5]).unwrap();
    let sums = updated(&zeros, &rows, &indices, UpdateOp::Add, OutOfRange::Skip);
    assert_close(&grouped("v0 scatter half 3 9 5 20", &rows).unwrap(), &sums, 0.0);
    assert_eq!(grouped("v0 scatter half 3 9 5 20", &table).unwrap_err().code(), Code::ShapeMismatch);
    assert_eq!(grouped("v0 gather float 3 9 5 20", &table).unwrap_err().code(), Code::TypeMismatch);
}
