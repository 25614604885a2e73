//! The codelets of a sparse layer, and the [`bucket`] format that those for dynamic patterns walk.
//!
//! R is a sparse X×Y matrix and Z is the batch. For single elements, that is innermost in every dense operand. For
//! square blocks, operands are *grouped*: one along Y is `[Y / block, Z, block]`.

mod block;
pub mod bucket;
mod forward;
mod grad_a;
mod grad_w;
mod kernel;
mod pass;
mod propagation;
mod search;
mod static_;
#[cfg(test)]
mod testing;
mod transpose;

pub use block::{
    BLOCK_SIDES, BlockPass, SparseDenseMatMulBlock, SparseDenseMatMulBlockAmpGradW,
    SparseDenseMatMulBlockGradA, SparseDenseMatMulBlockGradW,
};
pub use forward::SparseDenseMatMulElementWise;
pub use grad_a::SparseDenseMatMulGradAElementWise;
pub use grad_w::SparseDenseMatMulGradWElementWise;
use ipusim_sim::codelet::Library;
pub use kernel::Weight;
pub use pass::{Pass, RowLoop};
pub use propagation::{SparsePropagationStep, overflow_record};
pub use static_::{StaticSparseDenseMatMul, StaticSparseReduce, work_list};
pub use transpose::SparseDenseMatMulElementWiseTranspose;

pub(crate) fn register(library: Library) -> Library {
    library
        .with::<SparseDenseMatMulElementWise>()
        .with::<SparseDenseMatMulGradAElementWise>()
        .with::<SparseDenseMatMulElementWiseTranspose>()
        .with::<SparseDenseMatMulGradWElementWise>()
        .with::<SparseDenseMatMulBlock>()
        .with::<SparseDenseMatMulBlockGradA>()
        .with::<SparseDenseMatMulBlockGradW>()
        .with::<SparseDenseMatMulBlockAmpGradW>()
        .with::<SparsePropagationStep>()
        .with::<StaticSparseDenseMatMul>()
        .with::<StaticSparseReduce>()
}
