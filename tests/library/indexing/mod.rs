//! The indexing ops, against plain loops. Every run is under the sanitizer.

mod embedding;
mod gather_scatter;
mod plans;
mod refusals;
mod sequences;
mod stress;
mod windows;

use ipusim::{
    Array, Code, DType, Graph, Result, Target, Tensor,
    ops::{self, EmbeddingOptions, IndexOptions, OutOfRange, Planner, Update, UpdateOp},
};
use proptest::{prelude::*, sample::select};

use crate::support::*;

const LENIENT: &[OutOfRange] = &[OutOfRange::Skip, OutOfRange::Remap, OutOfRange::Clamp];
const COMBINABLE: &[DType] = &[DType::Float32, DType::Float16, DType::Int32];

fn chip(tiles: usize) -> Target {
    Target::mk2().with_tiles(tiles)
}

fn policy(policy: OutOfRange) -> IndexOptions {
    IndexOptions::default().out_of_range(policy)
}

/// Runs `build` on inputs that it may lay out.
fn run<const INPUTS: usize>(
    tiles: usize,
    inputs: [&Array; INPUTS],
    build: impl FnOnce(&mut Graph, [&Tensor; INPUTS]) -> Result<Tensor>,
) -> Result<Array> {
    Ok(evaluate(chip(tiles), inputs.map(|array| (array, Placement::Unmapped)), build)?.0)
}

/// Values that tell nearby elements apart, and that any type holds.
fn counting(dtype: DType, shape: &[usize]) -> Array {
    let period = if dtype.size() == 1 { 101 } else { 2039 };
    Array::from_fn(dtype, shape, |position| (position % period) as f64).unwrap()
}

fn indices_in(range: std::ops::Range<i64>, shape: &[usize], seed: u64) -> Array {
    Array::random(DType::Int32, shape, range.start as f64..range.end as f64, seed).unwrap()
}

/// The row that `index` stands for, among so many `rows`.
fn row_for(index: f64, rows: usize, policy: OutOfRange) -> Option<usize> {
    match policy {
        _ if (0.0..rows as f64).contains(&index) => Some(index as usize),
        OutOfRange::Remap => Some(0),
        OutOfRange::Clamp => Some(if index < 0.0 { 0 } else { rows - 1 }),
        _ => None,
    }
}

fn combine(op: UpdateOp, old: f64, update: f64) -> f64 {
    match op {
        UpdateOp::Add => old + update,
        UpdateOp::Max => old.max(update),
        UpdateOp::Min => old.min(update),
        UpdateOp::Mul => old * update,
        _ => update,
    }
}

/// Updates whose sums and products are exact in any order.
fn updates_for(op: UpdateOp, dtype: DType, shape: &[usize], seed: u64) -> Array {
    let numbers = whole_numbers(dtype, shape, seed);
    let sign = |at| if numbers.get(at) < 0.0 { -1.0 } else { 1.0 };
    if op == UpdateOp::Mul { Array::from_fn(dtype, shape, sign).unwrap() } else { numbers }
}

/// The reference for `multi_slice` on a grouped table.
fn looked_up(table: &Array, indices: &Array, policy: OutOfRange) -> Array {
    tabulate(table.dtype(), &[indices.shape(), &table.shape()[2..]].concat(), |at| {
        let row = row_for(element(indices, &at[..2]), table.shape()[1], policy);
        row.map_or(0.0, |row| element(table, &[at[0], row, at[2]]))
    })
}

/// `data`, with each update in turn combined into the element that `target` gives for its coordinates.
fn scattered(
    data: &Array,
    updates: &Array,
    op: UpdateOp,
    target: impl Fn(&[usize]) -> Option<Vec<usize>>,
) -> Array {
    let mut values = data.to_f64();
    for position in 0..updates.len() {
        if let Some(at) = target(&coordinates(updates.shape(), position)) {
            let flat = at.iter().zip(data.shape()).fold(0, |flat, (at, extent)| flat * extent + at);
            values[flat] = combine(op, values[flat], updates.get(position));
        }
    }
    Array::from_fn(data.dtype(), data.shape(), |at| values[at]).unwrap()
}

/// The reference for `multi_update` on a grouped table.
fn updated(table: &Array, updates: &Array, indices: &Array, op: UpdateOp, policy: OutOfRange) -> Array {
    scattered(table, updates, op, |at| {
        row_for(element(indices, &at[..2]), table.shape()[1], policy).map(|row| vec![at[0], row, at[2]])
    })
}

/// Options that pin the splits by group, row, column, parallel lookup and serial lookup.
fn pinned([groups, rows, columns, lookups, passes]: [usize; 5]) -> EmbeddingOptions {
    let options = EmbeddingOptions::default().group_split(groups).row_split(rows).column_split(columns);
    options.lookup_split(lookups).serial_split(passes)
}

/// Checks a slice and an update of a grouped table, skipping bad indices, under each planner's plan with these options.
#[track_caller]
fn check_plan(tiles: usize, options: &EmbeddingOptions, table: &Array, indices: &Array, op: UpdateOp) {
    for &planner in Planner::ALL {
        check_one_plan(tiles, &options.clone().planner(planner), table, indices, op);
    }
}

#[track_caller]
fn check_one_plan(tiles: usize, options: &EmbeddingOptions, table: &Array, indices: &Array, op: UpdateOp) {
    let dtype = table.dtype();
    let graph = Graph::new(chip(tiles)).unwrap();
    let plan = ops::plan_embedding(&graph, dtype, table.shape(), indices.shape()[1], options).unwrap();
    let options = policy(OutOfRange::Skip).plan(&plan);
    let expected = looked_up(table, indices, OutOfRange::Skip);
    let found =
        run(tiles, [table, indices], |graph, [table, at]| ops::multi_slice(graph, table, at, &options));
    assert_close(&found.unwrap(), &expected, 0.0);

    let updates = updates_for(op, dtype, expected.shape(), 7);
    let changed = run(tiles, [table, &updates, indices], |graph, [table, updates, at]| {
        ops::multi_update(graph, table, updates, at, op, &options).map(|()| table.clone())
    });
    assert_close(&changed.unwrap(), &updated(table, &updates, indices, op, OutOfRange::Skip), 0.0);
}
