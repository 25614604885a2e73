//! A dynamic pattern in a graph: its tensors, and the tiles that have its buckets.

use ipusim_codelets::sparse::{bucket::Listing, overflow_record};
use ipusim_core::{Array, DType, Result, Target};
use ipusim_graph::{Cut, Grid, Layout, Op, Tensor};

use super::{partitioner, plan::Plan};
use crate::{
    Planner,
    sparse::{
        blocks::Blocks,
        layer::{X, Y, Z},
    },
};

/// The names of the pattern's parts.
pub const META_INFO: [&str; 2] = ["meta_info", "grad_a_meta_info"];
const OVERFLOW: &str = "overflow";

/// The buckets' values, and the parts of their pattern by name.
type Contents = (Vec<f32>, Vec<(&'static str, Array)>);

pub struct Buckets {
    target: Target,
    pub plan: Plan,
    pub(super) tiles: Tiles,
    /// One for each of the plan's listings, with a row for each bucket.
    pub meta_info: Vec<Tensor>,
    pub overflow: Tensor,
}

impl Buckets {
    /// The pattern and the `values` of `plan`, each made by `part` from a name, a type, a shape and a home.
    pub fn new(
        op: &mut Op,
        plan: Plan,
        values: &str,
        mut part: impl FnMut(&mut Op, &str, DType, &[usize], &Layout) -> Result<Tensor>,
    ) -> Result<(Self, Tensor)> {
        let Plan { layer, partition, capacity, .. } = plan;
        let first_tile = op.tiles().start;
        let tiles = Tiles::new(first_tile, &plan);
        let mut bucket_part = |name, dtype, width| {
            part(op, name, dtype, &[partition.buckets(), width], &tiles.own_bucket(width))
        };
        let values = bucket_part(values, layer.dtype, plan.values())?;
        let meta_info = (plan.listings().iter().zip(META_INFO))
            .map(|(&listing, name)| bucket_part(name, DType::Uint16, capacity.words(listing)))
            .collect::<Result<_>>()?;
        let words = overflow_record([partition.parts[X], partition.parts[Y]], []).len();
        let overflow = part(op, OVERFLOW, DType::Uint16, &[words], &Layout::single(words, first_tile))?;
        Ok((Self { target: op.target().clone(), plan, tiles, meta_info, overflow }, values))
    }

    pub(super) fn meta_info(&self, listing: Listing) -> &Tensor {
        &self.meta_info[usize::from(listing == Listing::GradA)]
    }

    /// What the tensors hold for `blocks`, if they fit.
    pub fn pack(&self, blocks: &Blocks) -> Result<Option<Contents>> {
        Ok(partitioner::pack(&self.target, &self.plan, blocks)?.map(|packed| {
            let meta_info = META_INFO.into_iter().zip(packed.meta_info);
            (packed.values, meta_info.chain([(OVERFLOW, packed.overflow)]).collect())
        }))
    }

    /// The reverse, given the forward meta-info.
    pub fn unpack(&self, values: &[f32], meta_info: &[u16]) -> Result<Blocks> {
        partitioner::unpack(&self.plan, values, meta_info)
    }
}

/// The tile of each part of X, Y and Z.
pub(super) struct Tiles {
    pub grid: Grid,
    pub first: usize,
    parts: [usize; 3],
    /// The grid's axis for each of the layer's.
    axes: [usize; 3],
}

impl Tiles {
    /// Two neighbours receive twice as fast what they both want. PopLibs has them share a slice of the input. Our own
    /// plans have them share buckets, which also keeps the parts of X apart when there are several chips.
    fn new(first: usize, plan: &Plan) -> Self {
        let parts @ [x, y, z] = plan.partition.parts;
        let (grid, axes) = match plan.planner {
            Planner::Poplibs => ([y, z, x], [2, 0, 1]),
            Planner::Quickest => (parts, [X, Y, Z]),
        };
        Self { grid: Grid::new(first, &grid), first, parts, axes }
    }

    /// From the tile of one part of an axis of the layer to that of the next.
    pub fn stride(&self, axis: usize) -> usize {
        self.grid.stride(self.axes[axis])
    }

    /// Cuts a tensor's dimension `dim` into pieces of `size`, along one of the layer's axes.
    pub fn cut(&self, dim: usize, axis: usize, size: usize) -> Cut {
        Cut { dim, axis: self.axes[axis], size }
    }

    /// A row on each tile, for a tensor that has one of this `width` for each bucket.
    pub fn own_bucket(&self, width: usize) -> Layout {
        let [x, y, z] = self.parts;
        self.grid.layout(&[x, y, z, width], &[X, Y, Z].map(|axis| self.cut(axis, axis, 1)))
    }

    /// The id of the region that a tile works on.
    pub fn id_on(&self, tile: usize) -> u32 {
        let [x, y] = [X, Y].map(|axis| self.grid.coordinate(tile, self.axes[axis]));
        (x * self.parts[Y] + y + 1) as u32
    }
}
