//! Windows whose place is read on the device. They are cut a dimension at a time.

use ipusim_codelets::indexing::{DynamicSlice1D, DynamicUpdateSlice1D};
use ipusim_core::{Result, ensure};
use ipusim_graph::{Graph, Op, Tensor, Vertices};
use ipusim_sim::codelet::Codelet;

use super::{
    IndexOptions, OutOfRange, UpdateOp, embedding,
    offsets::{IndexRules, Offsets},
    strips::Strips,
    views::{check_dims, check_shape, check_type, crop, restore_rows, rows_along},
};
use crate::chips::op_near;

/// A copy of the window of `tensor` that has `sizes` in `dims`, and starts there at `offsets`. A window that
/// runs off the end wraps, unless the policy is to clamp.
#[track_caller]
pub fn dynamic_slice(
    graph: &mut Graph,
    tensor: &Tensor,
    offsets: &Tensor,
    dims: &[usize],
    sizes: &[usize],
    options: &IndexOptions,
) -> Result<Tensor> {
    op_near(graph, "dynamic_slice", &[tensor, offsets], |op| {
        let shape = window_shape(tensor, offsets, dims, sizes)?;
        if shape.contains(&0) {
            return crop(tensor, &shape);
        }
        let cuts = Window::along_each(op, tensor, offsets, dims, &shape, options)?;
        cuts.iter()
            .try_fold(tensor.float8_as_bytes(), |outer, cut| cut.read(op, &outer, options))?
            .reinterpret_like(tensor)
    })
}

/// Writes `window` over the part of `tensor` that [`dynamic_slice`] would read for its shape.
#[track_caller]
pub fn dynamic_update(
    graph: &mut Graph,
    tensor: &Tensor,
    window: &Tensor,
    offsets: &Tensor,
    dims: &[usize],
    options: &IndexOptions,
) -> Result<()> {
    op_near(graph, "dynamic_update", &[tensor, window, offsets], |op| {
        let sizes: Vec<usize> =
            dims.iter().map(|&dim| window.shape().get(dim).copied().unwrap_or(1)).collect();
        let shape = window_shape(tensor, offsets, dims, &sizes)?;
        check_shape("window", window, &shape)?;
        check_type("window", window, tensor)?;
        if window.is_empty() {
            return Ok(());
        }
        let cuts = Window::along_each(op, tensor, offsets, dims, &shape, options)?;
        write_through(op, &tensor.float8_as_bytes(), &window.float8_as_bytes(), &cuts, options)
    })
}

/// Reads inwards as far as the last cut, then writes each level back.
fn write_through(
    op: &mut Op,
    outer: &Tensor,
    window: &Tensor,
    cuts: &[Window],
    options: &IndexOptions,
) -> Result<()> {
    match cuts {
        [] => op.copy(window, outer),
        [last] => last.write(op, outer, window, options),
        [first, rest @ ..] => {
            let inner = first.read(op, outer, options)?;
            write_through(op, &inner, window, rest, options)?;
            first.write(op, outer, &inner, options)
        }
    }
}

fn window_shape(tensor: &Tensor, offsets: &Tensor, dims: &[usize], sizes: &[usize]) -> Result<Vec<usize>> {
    check_dims("dims", dims, tensor.rank())?;
    ensure!(sizes.len() == dims.len(), ShapeMismatch, "`sizes` {sizes:?} must be as many as `dims` {dims:?}");
    if offsets.rank() > 0 || dims.len() != 1 {
        check_shape("offsets", offsets, &[dims.len()])?;
    }
    let mut shape = tensor.shape().to_vec();
    for (&dim, &size) in dims.iter().zip(sizes) {
        let whole = tensor.shape();
        ensure!(
            size <= whole[dim],
            ShapeMismatch,
            "a window of {size} is longer than dimension {dim} of {whole:?}"
        );
        shape[dim] = size;
    }
    Ok(shape)
}

/// A window along one dimension.
pub struct Window {
    pub dim: usize,
    pub size: usize,
    pub start: Offsets,
}

impl Window {
    /// The cuts that take `tensor` to `shape`, the one that leaves the least first.
    fn along_each(
        op: &mut Op,
        tensor: &Tensor,
        offsets: &Tensor,
        dims: &[usize],
        shape: &[usize],
        options: &IndexOptions,
    ) -> Result<Vec<Self>> {
        let mut cuts = Vec::new();
        let mut vertices = Vec::new();
        let extents = tensor.shape();
        for (position, &dim) in dims.iter().enumerate() {
            let offset = offsets.flatten().index(position)?;
            let size = shape[dim];
            let (start, resolve) = IndexRules::wrapping(options.out_of_range).starts(
                op,
                &offset,
                (extents[dim], size),
                position,
            )?;
            cuts.push(Self { dim, size, start });
            vertices.extend(resolve);
        }
        op.run("resolve offsets", vertices)?;
        // This compares `size / extent` with no division. The deepest cut goes first, so the later ones copy less.
        cuts.sort_by(|a, b| (a.size * extents[b.dim]).cmp(&(b.size * extents[a.dim])));
        Ok(cuts)
    }

    /// A copy of this window of `tensor`, which must not be empty.
    pub fn read(&self, op: &mut Op, tensor: &Tensor, options: &IndexOptions) -> Result<Tensor> {
        let table = rows_along(tensor, self.dim)?;
        let [_, rows, width] = embedding::shape_of(&table);
        let strips = Strips::new(op, tensor.dtype(), width);
        let window = if strips.row_parts(rows) > 1 {
            let offsets = self.each_row(op, rows)?;
            embedding::slice(op, &table, &offsets, options)?
        } else {
            let window =
                op.temporary("window", tensor.dtype(), &[self.size, width], &strips.layout(self.size))?;
            // A vertex writes nothing for a start that is skipped.
            if self.start.may_miss {
                crate::fill(op, &window, 0)?;
            }
            self.run::<DynamicSlice1D>(op, "slice", &strips, &table, &window)?;
            window
        };
        restore_rows(&window, tensor.shape(), self.dim, &[self.size])
    }

    fn write(&self, op: &mut Op, tensor: &Tensor, window: &Tensor, options: &IndexOptions) -> Result<()> {
        let table = rows_along(tensor, self.dim)?;
        let window = rows_along(window, self.dim)?;
        let [_, rows, width] = embedding::shape_of(&table);
        let strips = Strips::new(op, tensor.dtype(), width);
        if strips.row_parts(rows) > 1 {
            let offsets = self.each_row(op, rows)?;
            return embedding::update(op, &table, &window, &offsets, &UpdateOp::Set.into(), options);
        }
        self.run::<DynamicUpdateSlice1D>(op, "update", &strips, &table, &window)
    }

    /// The window as a list of lookups, for a dimension that is too long to hold on one tile.
    fn each_row(&self, op: &mut Op, rows: usize) -> Result<Offsets> {
        let offsets =
            IndexRules::wrapping(OutOfRange::Skip).windows(op, &self.start.rows, &[rows], &[self.size])?;
        Ok(Offsets { may_miss: self.start.may_miss, ..offsets })
    }

    fn run<C: Codelet>(
        &self,
        op: &mut Op,
        name: &str,
        strips: &Strips,
        table: &Tensor,
        window: &Tensor,
    ) -> Result<()> {
        let rows = table.shape()[1];
        let base = strips.layout(rows);
        let sub = strips.layout(self.size);
        op.lay_out(table, &base);
        op.lay_out(window, &sub);
        let vertices = Vertices::of::<C>(&base)
            .connect_whole("offset", &self.start.rows)
            .connect("base_t", table, &base)
            .connect("sub_t", window, &sub)
            .set("num_base_elements", rows)
            .set("num_sub_elements", self.size)
            .set_by_tile("region_size", |tile| strips.columns_on(tile));
        op.run(name, [vertices])
    }
}
