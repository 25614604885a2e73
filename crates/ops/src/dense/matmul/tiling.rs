//! The compute sets of a product that the tiles do at once.

use std::array;

use ipusim_codelets::{
    dense::{MatMul, MatMulFloat8, MatMulPartial, Reduce, ReduceOp},
    element_wise::Cast,
};
use ipusim_core::{DType, Result};
use ipusim_graph::{Cut, Grid, Layout, Op, Tensor, Vertices, concat};

use super::{
    lowering::{Groups, Lowering, Stage},
    plan::{A, B, Blocks, Dims, K, N, OUT, count, share, sharing_axis},
    problem::Problem,
};
use crate::dense::estimate::piece_len;

/// A product cut into one block for each tile. The grid has an axis for each of its dimensions.
pub(super) struct Tiling {
    grid: Grid,
    first_tile: usize,
    lowering: Lowering,
    extents: [usize; 4],
    block: [usize; 4],
    /// The tiles along each dimension.
    parts: [usize; 4],
    /// The grid's axis for each dimension.
    axes: [usize; 4],
    partials: DType,
    lanes: usize,
    /// Operands of 8-bit floats travel as bytes. These say what the bytes stand for.
    pub float8: Option<[Tensor; 2]>,
}

impl Tiling {
    pub fn new(op: &Op, problem: &Problem, Blocks { window, tile, lowering }: Blocks) -> Self {
        let parts = count(window, tile);
        let mut axes = [0; 4];
        for (axis, dim) in lowering.axes().into_iter().enumerate() {
            axes[dim] = axis;
        }
        let first_tile = op.tiles().start;
        Self {
            grid: Grid::new(first_tile, &lowering.axes().map(|dim| parts[dim])),
            first_tile,
            lowering,
            extents: window,
            block: tile,
            parts,
            axes,
            partials: problem.partials,
            lanes: op.target().lanes(problem.dtype),
            float8: None,
        }
    }

    pub fn shape(&self, dims: Dims) -> [usize; 3] {
        dims.map(|dim| self.extents[dim])
    }

    /// Cuts for a tensor that has `dims` after so many `leading` dimensions.
    fn cuts(&self, dims: Dims, leading: usize) -> [Cut; 3] {
        array::from_fn(|at| Cut { dim: leading + at, axis: self.axes[dims[at]], size: self.block[dims[at]] })
    }

    /// The same cuts, and one more that shares each block among so many of the tiles which work on it.
    fn shared_cuts(&self, dims: Dims, leading: usize, sharers: usize) -> [Cut; 4] {
        let (dim, size) = share(dims.map(|dim| self.block[dim]), sharers, self.lanes);
        let [batch, rows, columns] = self.cuts(dims, leading);
        [batch, rows, columns, Cut { dim: leading + dim, axis: self.axes[sharing_axis(dims)], size }]
    }

    /// Where so many operands or results are best kept: every tile then sends, or adds, about as much.
    pub fn home(&self, count: usize, dims: Dims) -> Layout {
        let [batch, rows, columns] = self.shape(dims);
        let cuts = self.shared_cuts(dims, 1, self.parts[sharing_axis(dims)]);
        self.grid.layout(&[count, batch, rows, columns], &cuts)
    }

    /// The blocks' products, and then their sum over `k`.
    pub fn multiply(&self, op: &mut Op, a: &Tensor, b: &Tensor, out: &Tensor) -> Result<()> {
        let [batch, m, n] = self.shape(OUT);
        let terms = self.parts[K];
        let shape = [terms, batch, m, n];
        let by_term = [Cut { dim: 0, axis: self.axes[K], size: 1 }];
        let blocks = self.grid.layout(&shape, &[&by_term[..], &self.cuts(OUT, 1)].concat());
        let direct = terms == 1 && self.partials == out.dtype();
        let mut sums = if direct {
            out.clone()
        } else {
            op.temporary("matmul partials", self.partials, &shape, &blocks)?
        };

        let extent_on = |tile, dim: usize| {
            piece_len(self.extents[dim], self.block[dim], self.grid.coordinate(tile, self.axes[dim]))
        };
        let products = match (&self.float8, self.lowering) {
            (Some([a, b]), _) => {
                let vertices = op.connect_metadata(Vertices::of::<MatMulFloat8>(&blocks), "a", a)?;
                op.connect_metadata(vertices, "b", b)?
            }
            (None, Lowering::Own) => Vertices::of::<MatMul>(&blocks),
            (None, Lowering::Poplibs { method, swapped }) => {
                Vertices::of::<MatMulPartial>(&blocks).set("method", method).set("swapped", swapped)
            }
        };
        let products = products
            .connect("a", a, &self.grid.layout(a.shape(), &self.cuts(A, 0)))
            .connect("b", b, &self.grid.layout(b.shape(), &self.cuts(B, 0)))
            .connect("out", &sums, &blocks)
            .set_by_tile("k", |tile| extent_on(tile, K))
            .set_by_tile("n", |tile| extent_on(tile, N));
        op.run("matmul", [products])?;
        if direct {
            return Ok(());
        }

        for stage in self.lowering.stages(terms).filter(|stage| stage.sums > 1) {
            sums = self.add_in_groups(op, &sums, stage)?;
        }
        let results = self.home(1, OUT);
        let finish = match terms {
            1 => {
                Vertices::of::<Cast>(&results).connect("input", &sums, &blocks).connect("out", out, &results)
            }
            _ => adders(&sums, &self.home(sums.shape()[0], OUT), out, &results),
        };
        op.run("matmul partials", [finish])
    }

    /// An early stage of the sum over `k`.
    fn add_in_groups(&self, op: &mut Op, partials: &Tensor, stage: Stage) -> Result<Tensor> {
        let [batch, m, n] = self.shape(OUT);
        let mut vertices = Vec::new();
        let mut sums = Vec::new();
        for groups in stage.groups() {
            let Groups { count, first_term, terms, .. } = groups;
            let layout = |terms| self.by_group(groups, [count, terms, batch, m, n]);
            let results = layout(1);
            let out = op.temporary("matmul sums", self.partials, &[count, batch, m, n], &results)?;
            let input = partials.slice(first_term..first_term + count * terms, 0)?;
            vertices.push(adders(&input, &layout(terms), &out, &results));
            sums.push(out);
        }
        op.run("matmul sums", vertices)?;
        concat(&sums, 0)
    }

    /// Shares out each group's blocks among its tiles. Only plans whose outermost axis is `k` have groups, so they
    /// make one more axis before it.
    fn by_group(&self, groups: Groups, shape: [usize; 5]) -> Layout {
        let [_, batch, rows, columns] = self.lowering.axes().map(|dim| self.parts[dim]);
        let first_tile = self.first_tile + groups.first_tile * batch * rows * columns;
        let within = self.shared_cuts(OUT, 2, groups.tiles).map(|cut| Cut { axis: cut.axis + 1, ..cut });
        let cuts = [&[Cut { dim: 0, axis: 0, size: 1 }], &within[..]].concat();
        Grid::new(first_tile, &[groups.count, groups.tiles, batch, rows, columns]).layout(&shape, &cuts)
    }
}

/// Vertices that each add up the `terms` of their piece of the `results`.
fn adders(input: &Tensor, terms: &Layout, out: &Tensor, results: &Layout) -> Vertices {
    Vertices::of::<Reduce>(results)
        .connect("input", input, terms)
        .connect("out", out, results)
        .set("op", ReduceOp::Add)
        .set_by_tile("inner", |tile| results.len_on(tile))
}
