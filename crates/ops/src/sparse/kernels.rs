//! The codelets that walk buckets: which one does a pass, and how it is connected.

use ipusim_codelets::sparse::{
    BlockPass, Pass, SparseDenseMatMulBlock, SparseDenseMatMulBlockAmpGradW, SparseDenseMatMulBlockGradA,
    SparseDenseMatMulBlockGradW, SparseDenseMatMulElementWise, SparseDenseMatMulElementWiseTranspose,
    SparseDenseMatMulGradAElementWise, SparseDenseMatMulGradWElementWise, bucket::Listing,
};
use ipusim_core::{Result, Target};
use ipusim_graph::{Layout, Op, Tensor, Vertices};
use ipusim_sim::codelet::Cost;

use super::{layer::Layer, operand::Slices};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Element(Pass),
    Block(BlockPass),
}

impl Kernel {
    pub fn forward(layer: &Layer) -> Self {
        if layer.side == 1 { Self::Element(Pass::Forward) } else { Self::Block(BlockPass::Forward) }
    }

    pub fn grad_a(layer: &Layer, shared_buckets: bool) -> Self {
        match layer.side {
            1 => Self::Element(if shared_buckets { Pass::Transpose } else { Pass::GradA }),
            _ => Self::Block(BlockPass::GradA),
        }
    }

    /// The quickest for tiles that have so much of the `batch`.
    pub fn grad_w(target: &Target, layer: &Layer, batch: usize) -> Self {
        if layer.side == 1 {
            return Self::Element(Pass::GradW);
        }
        let cycles = |pass: BlockPass| {
            pass.cost(target, layer.dtype, layer.side, batch, [1, target.workers]).cycles(target)
        };
        let on_the_matrix_unit = batch.is_multiple_of(BlockPass::amp_batch(layer.dtype))
            && cycles(BlockPass::AmpGradW) < cycles(BlockPass::GradW);
        Self::Block(if on_the_matrix_unit { BlockPass::AmpGradW } else { BlockPass::GradW })
    }

    /// The meta-info that it reads.
    pub fn listing(self) -> Listing {
        match self {
            Self::Element(pass) => Listing::read_by(pass),
            Self::Block(_) => Listing::Blocks,
        }
    }

    /// The side of the groups that it takes its dense operands in. The matrix unit sums over what is innermost, which
    /// for GradW is the batch.
    pub fn grouping(self, layer: &Layer) -> usize {
        if self == Self::Block(BlockPass::AmpGradW) { 1 } else { layer.side }
    }

    /// The supervisor's cost to enter the vertex and clear so many `floats`.
    pub fn entry_cost(self, floats: usize) -> Cost {
        match self {
            Self::Element(pass) => pass.entry_cost(floats),
            Self::Block(pass) => pass.entry_cost(floats),
        }
    }

    /// The `values`, which lie as `layout` says, in the order that it reads them. GradA's blocks are transposed.
    pub fn arrange(self, op: &mut Op, layer: &Layer, values: &Tensor, layout: &Layout) -> Result<Tensor> {
        if self != Self::Block(BlockPass::GradA) {
            return Ok(values.clone());
        }
        let shape = [values.len() / layer.area(), layer.side, layer.side];
        let transposed = op.temporary("transposed blocks", layer.dtype, &shape, layout)?;
        op.copy(&values.reshape(&shape)?.transpose(&[0, 2, 1])?, &transposed)?;
        transposed.reshape(values.shape())
    }

    /// Vertices of the forward pass or of GradA, which add to `partials`. They lack their buckets, their id and their
    /// `zero_info`.
    pub fn product(self, layer: &Layer, dense: &Slices, partials: &Slices) -> Vertices {
        let on = &partials.layout;
        let vertices = match self {
            Self::Element(Pass::Forward) => Vertices::of::<SparseDenseMatMulElementWise>(on),
            Self::Element(Pass::GradA) => Vertices::of::<SparseDenseMatMulGradAElementWise>(on),
            Self::Element(_) => Vertices::of::<SparseDenseMatMulElementWiseTranspose>(on),
            Self::Block(BlockPass::Forward) => {
                Vertices::of::<SparseDenseMatMulBlock>(on).set("block", layer.side)
            }
            Self::Block(_) => Vertices::of::<SparseDenseMatMulBlockGradA>(on).set("block", layer.side),
        };
        let [s, q] =
            if self == Self::Element(Pass::Transpose) { [partials, dense] } else { [dense, partials] };
        vertices.connect("s", &s.tensor, &s.layout).connect("q", &q.tensor, &q.layout)
    }

    /// GradW's vertices on the tiles of `ids`, each with so much of the `batch`. They lack their bucket and their
    /// `zero_info`.
    pub fn gradients(
        self,
        layer: &Layer,
        ids: &Slices,
        [q_grad, s]: [&Slices; 2],
        batch: impl FnMut(usize) -> usize,
    ) -> Vertices {
        let on = &ids.layout;
        let vertices = match self {
            Self::Element(_) => {
                Vertices::of::<SparseDenseMatMulGradWElementWise>(on).set_by_tile("num_z", batch)
            }
            Self::Block(BlockPass::AmpGradW) => {
                Vertices::of::<SparseDenseMatMulBlockAmpGradW>(on).set("block", layer.side)
            }
            Self::Block(_) => Vertices::of::<SparseDenseMatMulBlockGradW>(on).set("block", layer.side),
        };
        (vertices.connect("sub_group_id_to_process", &ids.tensor, on))
            .connect("q_grad", &q_grad.tensor, &q_grad.layout)
            .connect("s", &s.tensor, &s.layout)
    }
}
