//! Tells from a table's layout which plan gave it.

use ipusim_graph::{Graph, Layout};

use super::{
    partition::{Blocks, GROUP, Partition, exact_splits},
    problem::{Home, Problem},
};

/// Finds out whether some plan, of either planner, gave the table of `problem` its `layout`.
pub fn recognise(graph: &Graph, problem: &Problem, layout: &Layout) -> Home {
    let Problem { shape, tiles, planner, .. } = *problem;
    let first_tile = graph.tiles().start;
    let first_len = layout.len_on(first_tile);
    if first_len == 0 {
        return Home::Elsewhere;
    }
    // Building a layout is dear, so what the first tile holds and which is the last rule out nearly all blocks first.
    let candidates = blocks_holding(first_len, shape, tiles, graph.target().lanes(problem.dtype));
    let found = candidates
        .filter(|&blocks| span(blocks, shape) == layout.span().len())
        .find(|&blocks| Partition::new(first_tile, shape, blocks, 1, planner).table_home(shape) == *layout);
    found.map_or(Home::Elsewhere, |blocks| Home::Planned(blocks.home(shape[1])))
}

/// The blocks that fit on so many `tiles`, and make the first of them home to `len` elements.
fn blocks_holding(len: usize, shape: [usize; 3], tiles: usize, grain: usize) -> impl Iterator<Item = Blocks> {
    let [all_groups, all_rows, width] = shape;
    let pieces = move |extent: usize| exact_splits(extent, tiles).map(move |parts| extent.div_ceil(parts));
    let in_grains = pieces(width.div_ceil(grain)).map(|grains| (grains * grain).min(width));
    let mut widths = Vec::from_iter(pieces(width).chain(in_grains));
    widths.sort_unstable();
    widths.dedup();

    let mut found = Vec::new();
    for groups in pieces(all_groups) {
        for &columns in widths.iter().filter(|&&columns| len.is_multiple_of(groups * columns)) {
            let home_rows = len / (groups * columns);
            for rows in pieces(all_rows) {
                let least = Blocks { groups, rows, columns, lookup_parts: rows.div_ceil(home_rows) };
                // Further sharers are home to nothing, so they show only by where the next groups start.
                let most = if least.parts(shape)[GROUP] > 1 { tiles } else { least.lookup_parts };
                let sharers =
                    (least.lookup_parts..=most).map(|lookup_parts| Blocks { lookup_parts, ..least });
                found.extend(sharers.take_while(|blocks| {
                    blocks.home_rows() == home_rows && blocks.parts(shape).iter().product::<usize>() <= tiles
                }));
            }
        }
    }
    found.into_iter()
}

/// The tiles from the first to the last that is home to some of the table.
fn span(blocks: Blocks, shape: [usize; 3]) -> usize {
    let [group_parts, lookup_parts, row_parts, column_parts] = blocks.parts(shape);
    let last_sharer = (blocks.rows - 1) / blocks.home_rows();
    // A short last block may not reach that sharer.
    let reaching = (shape[1] - last_sharer * blocks.home_rows()).div_ceil(blocks.rows);
    (((group_parts - 1) * lookup_parts + last_sharer) * row_parts + reaching) * column_parts
}
