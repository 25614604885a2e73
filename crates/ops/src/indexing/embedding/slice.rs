//! The vertices of a planned lookup.

use ipusim_codelets::indexing::{CandidateOffsets, MultiSlice};
use ipusim_core::{DType, Result, element_count};
use ipusim_graph::{Layout, Op, Tensor, Vertices, concat};

use super::{
    EmbeddingOptions,
    choose::{prepare, shape_of, within_memory},
    partition::{COLUMN, GROUP, LOOKUP, Partition, ROW},
    picks::Picks,
};
use crate::{
    Planner,
    indexing::{IndexOptions, offsets::Offsets},
};

/// The `[groups, lookups, width]` rows of `table` that `offsets` name. Those are divided among the groups in
/// order, whatever their shape. Misses give zeros.
pub fn slice(op: &mut Op, table: &Tensor, offsets: &Offsets, options: &IndexOptions) -> Result<Tensor> {
    if table.dtype().is_float8() {
        return slice(op, &table.float8_as_bytes(), offsets, options)?.reinterpret_like(table);
    }
    let [groups, _, width] = shape_of(table);
    let lookups = offsets.rows.len() / groups.max(1);
    if table.is_empty() || lookups == 0 {
        let shape = [groups, lookups, width];
        let layout = Layout::spread(element_count(&shape)?, table.dtype(), op.tiles());
        let zeros = op.temporary("slices", table.dtype(), &shape, &layout)?;
        return crate::fill(op, &zeros, 0).map(|()| zeros);
    }
    let may_miss = offsets.may_miss;
    let rows = offsets.rows.reshape(&[groups, lookups])?;
    within_memory(op, [table, &rows], options, move |op, [table, rows], options| {
        let partition = prepare(op, table, lookups, options, EmbeddingOptions::default().update(None))?;
        let passes = Passes::new(op, &partition, table, lookups)?;
        let mut found = Vec::new();
        for pass in partition.passes(lookups) {
            found.push(passes.run(op, &Offsets { rows: rows.slice(pass, 1)?, may_miss })?);
        }
        concat(&found, 1)
    })
}

/// What the passes of a slice share.
struct Passes<'a> {
    partition: &'a Partition,
    shape: [usize; 3],
    /// The table or a copy, and each tile's block of it.
    base: (Tensor, Layout),
    /// For a second stage that takes PopLibs' steps.
    picks: Option<Picks<'a>>,
}

impl<'a> Passes<'a> {
    fn new(op: &mut Op, partition: &'a Partition, table: &Tensor, lookups: usize) -> Result<Self> {
        let shape @ [groups, rows, width] = shape_of(table);
        let mut passes =
            Self { partition, shape, base: (table.clone(), partition.table_blocks()), picks: None };
        if partition.planner != Planner::Poplibs {
            return Ok(passes);
        }
        let in_pass = partition.passes(lookups).next().map_or(0, |pass| pass.len());
        // Tiles that share a block fetch it once for all passes.
        if in_pass < lookups && partition.parts[LOOKUP] > 1 {
            let shape = [partition.parts[LOOKUP], groups, rows, width];
            let layout = partition.own_blocks();
            let copies = op.temporary("blocks", table.dtype(), &shape, &layout)?;
            op.copy(&table.broadcast_to(&shape)?, &copies)?;
            passes.base = (copies, layout);
        }
        if partition.parts[ROW] > 1 {
            passes.picks = Some(Picks::new(op, partition, rows, in_pass)?);
        }
        Ok(passes)
    }

    /// The slices for one pass's `[groups, lookups]` offsets.
    fn run(&self, op: &mut Op, offsets: &Offsets) -> Result<Tensor> {
        let Self { partition, shape: [groups, rows, width], base: (ref base, ref base_blocks), .. } = *self;
        let lookups = offsets.rows.shape()[1];
        let dtype = base.dtype();
        let blocks = partition.parts[ROW];
        let home = partition.slices(lookups, &[LOOKUP, ROW]);
        let slices = op.temporary("slices", dtype, &[groups, lookups, width], &home)?;
        if offsets.may_miss {
            crate::fill(op, &slices, 0)?;
        }
        let look_up = |op: &Op, (found, layout): (&Tensor, &Layout)| {
            let vertices = vertices(op, partition, found, layout)
                .connect("offsets", &offsets.rows, &partition.offsets(lookups, &[LOOKUP]))
                .connect("base_t", base, base_blocks);
            partition.name_rows(vertices)
        };
        if blocks == 1 {
            let vertices = look_up(op, (&slices, &home));
            return op.run("slice", [vertices]).map(|()| slices);
        }

        // Every block of rows offers a candidate for each lookup, and only one of them is written.
        let candidates_by = |block: &[usize], lookup: &[usize]| {
            partition.layout(&[(groups, &[GROUP]), (blocks, block), (lookups, lookup), (width, &[COLUMN])])
        };
        let offered = candidates_by(&[ROW], &[LOOKUP]);
        let candidates = op.temporary("candidates", dtype, &[groups, blocks, lookups, width], &offered)?;
        let offer = look_up(op, (&candidates, &offered));

        // Then the blocks' tiles share out the lookups, and each picks among the candidates for its own.
        let picks_each = partition.offsets(lookups, &[LOOKUP, ROW]);
        let lookups_on = |tile| picks_each.len_on(tile) / partition.block_on(tile)[0];
        let pick = vertices(op, partition, &slices, &home)
            .connect("base_t", &candidates, &candidates_by(&[], &[LOOKUP, ROW]))
            .set("base_offset", 0)
            .set_by_tile("num_base_elements", |tile| blocks * lookups_on(tile));
        let pick = if let Some(picks) = &self.picks {
            op.run("slice blocks", [offer])?;
            pick.connect("offsets", &picks.find(op, &offsets.rows)?, &picks_each)
        } else {
            // Each tile works out its own offsets, in the same step as the first stage.
            let per_strip = partition.offsets_for_each_strip(lookups);
            let shape = [groups, lookups, partition.parts[COLUMN]];
            let picks = op.temporary("picks", DType::Uint32, &shape, &per_strip)?;
            let find = Vertices::of::<CandidateOffsets>(&home)
                .connect("rows", &offsets.rows, &picks_each)
                .connect("offsets", &picks, &per_strip)
                .set("table_rows", rows)
                .set("block_rows", partition.blocks.rows)
                .set_by_tile("lookups", lookups_on);
            op.run("slice blocks", [offer, find])?;
            pick.connect("offsets", &picks, &per_strip)
        };
        op.run("pick candidates", [pick])?;
        Ok(slices)
    }
}

/// `MultiSlice` vertices that write their parts of `found`.
fn vertices(op: &Op, partition: &Partition, found: &Tensor, layout: &Layout) -> Vertices {
    let vertices =
        Vertices::of::<MultiSlice>(layout).connect("sub_t", found, layout).set("split_single_region", false);
    partition.share_rows(vertices, op.target(), found.dtype(), |tile| {
        layout.len_on(tile) / partition.block_on(tile)[2]
    })
}
