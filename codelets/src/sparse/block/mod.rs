//! The codelets for square blocks whose pattern is data. Sums are floats.

mod cost;
mod grad_w;
mod product;
#[cfg(test)]
mod tests;

pub use cost::BlockPass;
pub(super) use cost::Streaming;
pub use grad_w::{SparseDenseMatMulBlockAmpGradW, SparseDenseMatMulBlockGradW};
use ipusim_core::{Result, ensure};
pub use product::{SparseDenseMatMulBlock, SparseDenseMatMulBlockGradA};

/// The sides of the blocks that there are kernels for.
pub const BLOCK_SIDES: [usize; 3] = [4, 8, 16];

/// The side that a `block` field gives.
fn side(block: u16) -> Result<usize> {
    ensure!(BLOCK_SIDES.contains(&block.into()), InvalidArgument, "`block` is {block}, not 4, 8 or 16");
    Ok(block.into())
}
