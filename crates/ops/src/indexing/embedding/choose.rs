//! The plan for one use of a table.

use ipusim_core::{DType, Result, ensure};
use ipusim_graph::{Layout, Op, Tensor};

use super::{
    home::recognise,
    options::EmbeddingOptions,
    partition::Partition,
    plan::EmbeddingPlan,
    problem::{Home, Problem},
};
use crate::{
    Planner,
    indexing::{IndexOptions, UpdateOp},
};

/// The extents of a table of rank 3.
pub fn shape_of(table: &Tensor) -> [usize; 3] {
    table.shape().try_into().expect("a table has groups, rows and columns")
}

/// Where a table of `shape` should be for so many `lookups` in each group.
pub fn layout_to_slice(
    op: &Op,
    dtype: DType,
    shape: [usize; 3],
    lookups: usize,
    options: &IndexOptions,
) -> Result<Layout> {
    let plan = choose(op, (dtype, shape), lookups, options, EmbeddingOptions::default().update(None), None)?;
    Ok(plan.partition(op)?.table_home(shape))
}

/// An unwritten table that is laid out for an update.
pub fn table_to_update(
    op: &mut Op,
    dtype: DType,
    shape: [usize; 3],
    lookups: usize,
    update: UpdateOp,
    options: &IndexOptions,
) -> Result<Tensor> {
    let plan = choose(op, (dtype, shape), lookups, options, only_update(update), None)?;
    let layout = plan.partition(op)?.table_home(shape);
    op.temporary("table", dtype, &shape, &layout)
}

pub fn only_update(update: UpdateOp) -> EmbeddingOptions {
    EmbeddingOptions::default().used_for_slice(false).update(Some(update))
}

/// Calls `build` with `options`. If the program then overflows there, it is built again for what is really free, by
/// the planner whose steps take the least.
pub fn within_memory<const N: usize>(
    op: &mut Op,
    operands: [&Tensor; N],
    options: &IndexOptions,
    build: impl Fn(&mut Op, &[Tensor; N], &IndexOptions) -> Result<Tensor> + Send + Sync + 'static,
) -> Result<Tensor> {
    if options.plan.is_some() {
        return build(op, &operands.map(Tensor::clone), options);
    }
    let options = options.clone();
    op.within_memory(operands, move |op, operands, free| {
        let share = free as f64 / op.target().tile_bytes as f64;
        if share >= 1.0 {
            return build(op, operands, &options);
        }
        let proportion = options.available_memory_proportion.min(share);
        build(
            op,
            operands,
            &options.clone().planner(Planner::Quickest).available_memory_proportion(proportion),
        )
    })
}

/// Plans one use of `table`, and lays the table out if it has no tiles yet.
pub fn prepare(
    op: &mut Op,
    table: &Tensor,
    lookups: usize,
    options: &IndexOptions,
    usage: EmbeddingOptions,
) -> Result<Partition> {
    let placed =
        if op.is_unmapped(table) || options.plan.is_some() { None } else { Some(op.layout_of(table)?) };
    let plan = choose(op, (table.dtype(), shape_of(table)), lookups, options, usage, placed.as_ref())?;
    let partition = plan.partition(op)?;
    op.record_plan(plan);
    op.lay_out(table, &partition.table_home(shape_of(table)));
    Ok(partition)
}

/// The plan in `options`, or else the best for a table that may be `placed` already.
fn choose(
    op: &Op,
    (dtype, shape): (DType, [usize; 3]),
    lookups: usize,
    options: &IndexOptions,
    usage: EmbeddingOptions,
    placed: Option<&Layout>,
) -> Result<EmbeddingPlan> {
    if let Some(plan) = &options.plan {
        plan.check_table(dtype, shape)?;
        return Ok(plan.clone());
    }
    ensure!(options.max_elements_per_tile > 0, InvalidArgument, "`max_elements_per_tile` must be at least 1");
    let usage =
        usage.available_memory_proportion(options.available_memory_proportion).planner(options.planner);
    let mut problem = Problem::new(op, dtype, shape, lookups, &usage)?;
    problem.most_rows = options.max_elements_per_tile.max(shape[1].div_ceil(problem.tiles));
    problem.home = placed.map_or(Home::Unplaced, |layout| recognise(op, &problem, layout));
    EmbeddingPlan::solve(op.target(), &problem, shape.to_vec())
}
