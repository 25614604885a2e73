//! Copies of runs of rows whose places and lengths are read on the device.

use ipusim_codelets::indexing::{NO_ROW, SequenceRows, SequenceSlice};
use ipusim_core::{DType, Result, element_count, ensure};
use ipusim_graph::{Cut, Graph, Layout, Op, Tensor, Vertices, op};
use ipusim_sim::codelet::Codelet;

use super::{
    IndexOptions, embedding,
    offsets::{Offsets, index_layout, unsigned},
    strips::Strips,
    views::{as_table, check_shape, check_type},
};
use crate::dense::estimate::piece_len;

/// For each sequence, copies `lengths` rows from `source_offsets` on in `source` to `destination_offsets` on
/// in `destination`, whose other rows are zeroed if `zero_unused`.
///
/// A sequence is cut short at the end of either tensor. Where destinations overlap, the later one wins.
#[track_caller]
pub fn sequence_slice(
    graph: &mut Graph,
    source: &Tensor,
    destination: &Tensor,
    lengths: &Tensor,
    source_offsets: &Tensor,
    destination_offsets: &Tensor,
    zero_unused: bool,
) -> Result<()> {
    op(graph, "sequence_slice", |op| {
        let from = source.shape();
        let to = destination.shape();
        let alike = !from.is_empty() && from.get(1..) == to.get(1..);
        ensure!(alike, ShapeMismatch, "shapes {from:?} and {to:?} must be rows of one shape");
        check_type("source", source, destination)?;
        let [source, destination] = &[source, destination].map(Tensor::float8_as_bytes);
        let mut list = |name, tensor| {
            check_shape(name, tensor, &[lengths.len()])?;
            unsigned(op, name, tensor)
        };
        let sequences = Sequences {
            lengths: list("lengths", lengths)?,
            from: list("source_offsets", source_offsets)?,
            to: list("destination_offsets", destination_offsets)?,
        };
        sequences.copy(op, source, destination, zero_unused)
    })
}

/// Vectors of `uint32`, with an entry for each sequence.
pub struct Sequences {
    pub lengths: Tensor,
    pub from: Tensor,
    pub to: Tensor,
}

impl Sequences {
    /// Copies the sequences into a new tensor of so many `rows`, which is zero elsewhere.
    pub fn unpack(&self, op: &mut Op, source: &Tensor, rows: usize) -> Result<Tensor> {
        let table = as_table(source, 0, 1)?;
        let shape = [&[rows], &source.shape()[1..]].concat();
        if rows > 0 && is_long(op, &table) {
            return self.look_up(op, &table, rows)?.0.reshape(&shape);
        }
        let layout = destination_layout(op, source.dtype(), &shape)?;
        let padded = op.temporary("sequences", source.dtype(), &shape, &layout)?;
        self.copy(op, source, &padded, true)?;
        Ok(padded)
    }

    pub fn copy(&self, op: &mut Op, source: &Tensor, destination: &Tensor, zero_unused: bool) -> Result<()> {
        let table = as_table(source, 0, 1)?;
        let slots = as_table(destination, 0, 1)?;
        let [_, source_rows, width] = embedding::shape_of(&table);
        let rows = destination.shape()[0];
        if !slots.is_empty() && is_long(op, &table) {
            let (mut found, offsets) = self.look_up(op, &table, rows)?;
            // The lookup gave zeros for rows that no sequence covers. Those get their old values back.
            if !zero_unused {
                let unused = crate::equal(op, &offsets.expand(&[1])?, NO_ROW)?;
                found = crate::select(op, &unused, &slots, &found)?;
            }
            return op.copy(&found, &slots);
        }

        let layout = destination_layout(op, source.dtype(), destination.shape())?;
        op.lay_out(destination, &layout);
        if zero_unused {
            crate::fill(op, destination, 0)?;
        }
        if source.is_empty() || destination.is_empty() || self.lengths.is_empty() {
            return Ok(());
        }
        // A tile gets every source row of its columns, and writes only those that fall in its block of the destination.
        let strips = Strips::new(op, source.dtype(), width);
        let grid = strips.grid(strips.row_parts(rows));
        let block = rows.div_ceil(strips.row_parts(rows));
        op.lay_out(source, &strips.layout(source_rows));
        let vertices = self
            .vertices::<SequenceSlice>(&layout)
            .connect("src_t", source, &grid.layout(&[source_rows, width], &[strips.cut()]))
            .connect("dst_t", destination, &layout)
            .set("src_first", 0)
            .set("num_src_elements", source_rows)
            .set_by_tile("dst_first", |tile| grid.coordinate(tile, 0) * block)
            .set_by_tile("num_dst_elements", |tile| piece_len(rows, block, grid.coordinate(tile, 0)))
            .set_by_tile("region_size", |tile| strips.columns_on(tile));
        op.run("copy sequences", [vertices])
    }

    /// Fetches each of so many destination `rows` by a planned lookup. Returns them, and where each came from.
    fn look_up(&self, op: &mut Op, table: &Tensor, rows: usize) -> Result<(Tensor, Tensor)> {
        let layout = index_layout(op, rows);
        let sources = op.temporary("source rows", DType::Uint32, &[rows], &layout)?;
        let first_tile = layout.span().start;
        let each = layout.max_len();
        let vertices = self
            .vertices::<SequenceRows>(&layout)
            .connect("offsets", &sources, &layout)
            .set("num_src_elements", table.shape()[1])
            .set_by_tile("dst_first", |tile| (tile - first_tile) * each);
        op.run("find rows", [vertices])?;
        let offsets = Offsets { rows: sources, may_miss: true };
        // PopLibs has no lookup here to follow.
        let options = IndexOptions::default().planner(crate::Planner::Quickest);
        Ok((embedding::slice(op, table, &offsets, &options)?, offsets.rows))
    }

    fn vertices<C: Codelet>(&self, layout: &Layout) -> Vertices {
        Vertices::of::<C>(layout)
            .connect_whole("n_elements_t", &self.lengths)
            .connect_whole("src_offset_t", &self.from)
            .connect_whole("dst_offset_t", &self.to)
    }
}

/// Whether a table has too many rows for `SequenceSlice`, which needs them all on each tile.
fn is_long(graph: &Graph, table: &Tensor) -> bool {
    let [_, rows, width] = embedding::shape_of(table);
    !table.is_empty() && Strips::new(graph, table.dtype(), width).row_parts(rows) > 1
}

/// Where `SequenceSlice` wants a destination of `shape`.
pub fn destination_layout(graph: &Graph, dtype: DType, shape: &[usize]) -> Result<Layout> {
    let len = element_count(shape)?;
    let rows = shape[0];
    if len == 0 {
        return Ok(Layout::single(0, graph.tiles().start));
    }
    let strips = Strips::new(graph, dtype, len / rows);
    let parts = strips.row_parts(rows);
    let blocks = Cut { dim: 0, axis: 0, size: rows.div_ceil(parts) };
    Ok(strips.grid(parts).layout(&[rows, len / rows], &[blocks, strips.cut()]))
}
