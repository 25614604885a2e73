//! Reductions, in the stages that PopLibs would take, or in as many as is quickest.
//!
//! A tensor is seen as `[outer, terms, inner]`, and cut into a block for each tile. If `terms` is cut, the
//! blocks' results are a smaller tensor of the same form, which the next stage reduces.

use std::{array, iter};

use ipusim_codelets::dense::{Reduce, ReduceOp};
use ipusim_core::{Code, DType, Element, Error, Result, Target, with_element};
use ipusim_graph::{Cut, Graph, Grid, Layout, Op, Tensor, Vertices};

use super::estimate::{piece, piece_len, superstep};
use crate::{Planner, chips::op_near, fill};

/// A smaller block is not worth a tile of its own.
const LEAST_BLOCK_BYTES: usize = 128;
/// PopLibs ends a reduction once each result has no more terms than this. Until then, it gives a tile at least so many
/// elements to join.
const POPLIBS_TERMS: usize = 64;
/// It gives a tile at least so many vectors of the final results.
const POPLIBS_RESULT_VECTORS: usize = 4;

/// How [`reduce_with`] plans.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ReduceOptions {
    planner: Planner,
}

impl ReduceOptions {
    /// Whose stages it takes. The default is PopLibs'.
    pub fn planner(self, planner: Planner) -> Self {
        Self { planner }
    }
}

/// Joins the elements of `x` along `dims`, which the result does not have.
///
/// Halves are joined as floats, and rounded once. With no elements to join, the result is the identity of
/// `join`. The order of a float sum depends on the plan, hence on the target and on where `x` is.
#[track_caller]
pub fn reduce(graph: &mut Graph, x: &Tensor, join: ReduceOp, dims: &[usize]) -> Result<Tensor> {
    reduce_with(graph, x, join, dims, &ReduceOptions::default())
}

/// As [`reduce`], with `options`.
#[track_caller]
pub fn reduce_with(
    graph: &mut Graph,
    x: &Tensor,
    join: ReduceOp,
    dims: &[usize],
    options: &ReduceOptions,
) -> Result<Tensor> {
    op_near(graph, "reduce", &[x], |op| {
        let (x, result_shape) = three_dimensional(x, dims)?;
        if x.is_empty() {
            let layout = Layout::spread(result_shape.iter().product(), x.dtype(), op.tiles());
            let out = op.temporary("reduce", x.dtype(), &result_shape, &layout)?;
            fill(op, &out, with_element!(x.dtype(), T => Element::to_f64(join.identity::<T>())))?;
            return Ok(out);
        }
        let dtype = x.dtype();
        let mut partials = x;
        let mut stages = Vec::new();
        loop {
            let stage = Stage::choose(op, &partials, join, options.planner)?;
            partials = stage.run(op, &partials, join, dtype)?;
            stages.push(format!("{:?} in blocks of {:?}", stage.shape, stage.block));
            if partials.shape()[1] == 1 {
                op.record_plan(stages.join(", then "));
                return partials.reshape(&result_shape);
            }
        }
    })
}

/// Checks that `x` has a dimension `dim`.
pub(crate) fn check_dim(x: &Tensor, dim: usize) -> Result<()> {
    if dim < x.rank() {
        return Ok(());
    }
    Err(Error::new(Code::OutOfBounds, format!("a tensor of shape {:?} has no dimension {dim}", x.shape()))
        .help("dimensions count from 0"))
}

/// The view of `x` as `[outer, terms, inner]`, and the shape of the result.
pub(crate) fn three_dimensional(x: &Tensor, dims: &[usize]) -> Result<(Tensor, Vec<usize>)> {
    for (position, &dim) in dims.iter().enumerate() {
        check_dim(x, dim)?;
        if dims[..position].contains(&dim) {
            let message = format!("dimension {dim} comes twice in {dims:?}");
            return Err(Error::new(Code::InvalidArgument, message).help("name each dimension once"));
        }
    }
    let (joined, kept): (Vec<_>, Vec<_>) = (0..x.rank()).partition(|dim| dims.contains(dim));
    // Dimensions after the last joined one stay innermost, so that a tensor in its natural order is not permuted.
    let (outer, inner) = kept.split_at(kept.partition_point(|dim| Some(dim) < joined.last()));
    let extent = |&dim: &usize| x.shape()[dim];
    let groups = [outer, &joined, inner];
    let view =
        x.transpose(&groups.concat())?.reshape(&groups.map(|dims| dims.iter().map(extent).product()))?;
    Ok((view, kept.iter().map(extent).collect()))
}

/// Whether PopLibs joins so many `terms` of each result at once, when so many tiles are their `holders`
/// (`lib/popops/reduction/ReductionPlan.cpp`).
pub(crate) fn is_last_poplibs_stage(target: &Target, terms: usize, holders: usize) -> bool {
    let chip = target.tiles_per_ipu;
    terms <= POPLIBS_TERMS || terms * terms < 4 * chip && 4 * holders > 3 * chip
}

/// Partial results keep the precision in which they were joined.
fn partial_type(dtype: DType) -> DType {
    if dtype.is_float() { DType::Float32 } else { dtype }
}

/// One compute set of a reduction.
#[derive(Clone, Copy)]
struct Stage {
    shape: [usize; 3],
    block: [usize; 3],
    first_tile: usize,
}

impl Stage {
    /// The next stage for `x`. It may be to reduce the blocks that `x` is in already, as PopLibs always does.
    fn choose(op: &mut Op, x: &Tensor, join: ReduceOp, planner: Planner) -> Result<Self> {
        let shape = array::from_fn(|dim| x.shape()[dim]);
        let unmapped = op.is_unmapped(x);
        let resident =
            if unmapped || x.is_broadcast() { None } else { Self::resident(shape, &op.layout_of(x)?) };
        let search = Search { target: op.target(), tiles: op.tiles().len(), join };
        let moved = |block| Self { shape, block, first_tile: op.tiles().start };
        if let (Planner::Poplibs, Some(stage)) = (planner, resident) {
            let holders = stage.grid().tile_count();
            return Ok(if stage.progresses() {
                stage
            } else {
                moved(search.as_poplibs(shape, x.dtype(), holders))
            });
        }
        let (cycles, block) = search.best(shape, x.dtype(), !unmapped);
        let resident = resident.filter(|stage| {
            stage.progresses() && search.cycles(shape, stage.block, x.dtype(), false) <= cycles
        });
        Ok(resident.unwrap_or(moved(block)))
    }

    /// A stage that joins nothing would be chosen again and again.
    fn progresses(&self) -> bool {
        self.block[1] > 1 || self.shape[1] == 1
    }

    /// The stage that needs no exchange, if `layout` is a grid of blocks.
    fn resident(shape: [usize; 3], layout: &Layout) -> Option<Self> {
        let [_, terms, inner] = shape;
        let blocks = layout.blocks()?;
        let first = blocks[0];
        let len = first.rows * first.run;
        // If there is a grid, the first tile has a full block. Guess its extents from that tile's runs, and then
        // check the guess against the whole layout.
        let block = if first.stride == terms * inner {
            [first.rows, first.run.div_ceil(inner), first.run.min(inner)]
        } else {
            let width = first.run.min(inner);
            [len.div_ceil(terms * width), (len / width).min(terms), width]
        };
        let stage = Self { shape, block, first_tile: first.tile };
        let fits = stage.grid().tile_count() == blocks.len();
        (fits && stage.layout(shape, block).blocks() == Some(blocks)).then_some(stage)
    }

    fn grid(&self) -> Grid {
        Grid::new(self.first_tile, &[0, 1, 2].map(|dim| self.shape[dim].div_ceil(self.block[dim])))
    }

    fn layout(&self, shape: [usize; 3], block: [usize; 3]) -> Layout {
        self.grid().layout(&shape, &[0, 1, 2].map(|dim| Cut { dim, axis: dim, size: block[dim] }))
    }

    fn run(&self, op: &mut Op, x: &Tensor, join: ReduceOp, final_type: DType) -> Result<Tensor> {
        let [outer, terms, inner] = self.shape;
        let block = self.block;
        let grid = self.grid();
        let shape = [outer, terms.div_ceil(block[1]), inner];
        let blocks = self.layout(self.shape, block);
        let results = self.layout(shape, [block[0], 1, block[2]]);
        op.lay_out(x, &blocks);
        let out = match shape[1] {
            1 => op.temporary("reduce", final_type, &shape, &results)?,
            _ => op.temporary("reduce partials", partial_type(final_type), &shape, &results)?,
        };
        let vertices = Vertices::of::<Reduce>(&blocks)
            .connect("input", x, &blocks)
            .connect("out", &out, &results)
            .set("op", join)
            .set_by_tile("inner", |tile| piece_len(inner, block[2], grid.coordinate(tile, 2)));
        op.run("reduce", [vertices])?;
        Ok(out)
    }
}

struct Search<'target> {
    target: &'target Target,
    tiles: usize,
    join: ReduceOp,
}

impl Search<'_> {
    /// The block that PopLibs takes next, when each of a result's terms is on a tile of its own. The tiles that have
    /// terms are so many `holders`.
    fn as_poplibs(&self, shape: [usize; 3], dtype: DType, holders: usize) -> [usize; 3] {
        let [outer, terms, inner] = shape;
        let results = outer * inner;
        let lanes = self.target.lanes(partial_type(dtype));
        let (parts, width) = if is_last_poplibs_stage(self.target, terms, holders) {
            (1, POPLIBS_RESULT_VECTORS * lanes)
        } else {
            // Sums take two vectors at once. Wide pieces keep the messages few, and leave about the root of the terms.
            let grain = self.target.lanes(dtype) * if self.join == ReduceOp::Add { 2 } else { 1 };
            let held = results * terms / holders;
            let width = (held / grain / terms.isqrt() * grain).max(piece(results, self.tiles, grain));
            let parts = (width * self.tiles / results).min(width * terms / POPLIBS_TERMS).min(terms / 2);
            (parts.clamp(1, self.tiles), width)
        };
        let [outer_size, terms_size, inner_size] = self.block(shape, dtype, parts, self.tiles);
        if width >= inner {
            return [outer_size.max(width / inner).min(outer), terms_size, inner];
        }
        [outer_size, terms_size, inner_size.max(width)]
    }

    /// The block that cuts the terms into `parts`, and shares the results among what that leaves of the `tiles`.
    fn block(
        &self,
        [outer, terms, inner]: [usize; 3],
        dtype: DType,
        parts: usize,
        tiles: usize,
    ) -> [usize; 3] {
        // Tiles go to `outer` first, since cutting `inner` shortens the runs that are exchanged.
        let outer_size = piece(outer, tiles / parts, 1);
        let inner_size = piece(inner, tiles / parts / outer.div_ceil(outer_size), self.target.lanes(dtype));
        [outer_size, piece(terms, parts, 1), inner_size]
    }

    /// The fewest cycles for the whole reduction, and the first stage's block.
    fn best(&self, shape: [usize; 3], dtype: DType, travels: bool) -> (u64, [usize; 3]) {
        let [outer, terms, inner] = shape;
        let tiles = self.tiles.min((outer * terms * inner * dtype.size()).div_ceil(LEAST_BLOCK_BYTES));
        // Each part has at least two terms, so every stage leaves fewer and the recursion ends.
        let most_parts = tiles.min(terms / 2).max(1);
        let powers =
            iter::successors(Some(1), |parts| Some(parts * 2)).take_while(|&parts| parts < most_parts);
        let candidates = powers.chain([most_parts]).map(|parts| {
            let block = self.block(shape, dtype, parts, tiles);
            (self.cycles(shape, block, dtype, travels), block)
        });
        candidates.min().expect("there is a candidate")
    }

    fn cycles(
        &self,
        [outer, terms, inner]: [usize; 3],
        block: [usize; 3],
        dtype: DType,
        travels: bool,
    ) -> u64 {
        let bytes = if travels { block.iter().product::<usize>() * dtype.size() } else { 0 };
        let later = match terms.div_ceil(block[1]) {
            1 => 0,
            parts => self.best([outer, parts, inner], partial_type(dtype), true).0,
        };
        superstep(self.target, bytes, Reduce::cost(self.target, self.join, dtype, block)) + later
    }
}
