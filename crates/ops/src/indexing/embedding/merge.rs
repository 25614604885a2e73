//! The end of an update whose tiles filled partial tables.

use ipusim_codelets::{
    dense::{Reduce, ReduceOp},
    indexing::{MergePartials, UpdateOp},
};
use ipusim_core::{Result, Target};
use ipusim_graph::{Cut, Grid, Layout, Op, Tensor, Vertices};

use super::{
    choose::shape_of,
    partition::{COLUMN, GROUP, LOOKUP, Partition, ROW},
};
use crate::{Planner, dense::reduce::is_last_poplibs_stage};

/// Combines `table` with `scale` times the reduction of `partials`, which lie in [`Partition::own_blocks`].
pub fn merge(
    op: &mut Op,
    partition: &Partition,
    table: &Tensor,
    partials: &Tensor,
    update: UpdateOp,
    scale: &Tensor,
) -> Result<()> {
    let mut partials = partials.clone();
    // PopLibs reduces them in steps of their own, where one vertex could do it all.
    if partition.planner == Planner::Poplibs && partition.parts[LOOKUP] > 1 {
        if let Some(terms) = first_stage_terms(op.target(), partition.parts) {
            partials = reduce_in_teams(op, partition, &partials, update, terms)?;
        }
        let layouts = [partials.shape()[0], 1].map(|copies| beside_table(partition, copies, shape_of(table)));
        partials = reduce(op, &partials, update, 1, layouts)?;
    }
    let home = partition.table_home(shape_of(table));
    let merge = Vertices::of::<MergePartials>(&home)
        .connect("base_t", table, &home)
        .connect("partials", &partials, &beside_table(partition, partials.shape()[0], shape_of(table)))
        .connect_whole("scale", scale)
        .set("op", update);
    op.run("merge partials", [merge])
}

/// How many partial tables each tile reduces in a first stage, if PopLibs has one for a grid of these `parts`.
pub fn first_stage_terms(target: &Target, parts: [usize; 4]) -> Option<usize> {
    let copies = parts[LOOKUP];
    (!is_last_poplibs_stage(target, copies, parts.iter().product())).then(|| copies.div_ceil(copies.isqrt()))
}

/// The reduction that joins partial tables of `update`. An overwrite has none.
pub fn reduction(update: UpdateOp) -> ReduceOp {
    match update {
        UpdateOp::Max => ReduceOp::Max,
        UpdateOp::Min => ReduceOp::Min,
        UpdateOp::Mul => ReduceOp::Mul,
        _ => ReduceOp::Add,
    }
}

/// Each run of so many `terms` among a block's copies is reduced by a team of its tiles, which share the rows.
fn reduce_in_teams(
    op: &mut Op,
    partition: &Partition,
    partials: &Tensor,
    update: UpdateOp,
    terms: usize,
) -> Result<Tensor> {
    let [group_parts, copies, row_parts, column_parts] = partition.parts;
    let blocks = partition.blocks;
    let teams = copies.div_ceil(terms);
    let members = copies / teams;
    let grid = Grid::new(op.tiles().start, &[group_parts, teams, members, row_parts, column_parts]);
    let layouts = [(copies, terms), (teams, 1)].map(|(copies, each)| {
        let cuts = [
            Cut { dim: 0, axis: 1, size: each },
            Cut { dim: 1, axis: 0, size: blocks.groups },
            Cut { dim: 2, axis: 3, size: blocks.rows },
            Cut { dim: 2, axis: 2, size: blocks.rows.div_ceil(members) },
            Cut { dim: 3, axis: 4, size: blocks.columns },
        ];
        grid.layout(&[&[copies], &partials.shape()[1..]].concat(), &cuts)
    });
    reduce(op, partials, update, teams, layouts)
}

/// Reduces `partials` to so many `copies`, of which a tile makes a part of one.
fn reduce(
    op: &mut Op,
    partials: &Tensor,
    update: UpdateOp,
    copies: usize,
    [terms, results]: [Layout; 2],
) -> Result<Tensor> {
    let shape = [&[copies], &partials.shape()[1..]].concat();
    let reduced = op.temporary("reduced partials", partials.dtype(), &shape, &results)?;
    let vertices = Vertices::of::<Reduce>(&results)
        .connect("input", partials, &terms)
        .connect("out", &reduced, &results)
        .set("op", reduction(update))
        .set_by_tile("inner", |tile| results.len_on(tile));
    op.run("reduce partials", [vertices]).map(|()| reduced)
}

/// So many `copies` of a table, each element beside the table's own.
fn beside_table(partition: &Partition, copies: usize, [groups, rows, width]: [usize; 3]) -> Layout {
    partition.layout(&[(copies, &[]), (groups, &[GROUP]), (rows, &[ROW, LOOKUP]), (width, &[COLUMN])])
}
