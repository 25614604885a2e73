//! Dense arithmetic: element-wise work, reductions, normalisation and the matrix unit.
//!
//! These are supervisor vertices. Each splits its work evenly among the workers, and costs the busiest.

mod arithmetic;
mod binary;
mod cast;
mod fill;
mod gemm;
mod math;
mod matmul;
mod normalize;
mod number;
mod operators;
mod reduce;
mod scaled_add;
mod select;
pub(crate) mod split_rows;
pub(crate) mod sweep;
mod unary;

pub use binary::{Binary, BinaryBroadcast, BinaryNumber};
pub use cast::Cast;
pub use fill::Fill;
use ipusim_sim::codelet::Library;
pub use matmul::{MatMul, MatrixUnit};
pub use normalize::{LayerNorm, Softmax};
pub use operators::{BinaryOp, ReduceOp, UnaryOp};
pub use reduce::Reduce;
pub use scaled_add::ScaledAdd;
pub use select::{Select, SelectNumber};
pub use split_rows::{LayerNormPiece, Moments};
pub use unary::Unary;

/// Adds these codelets to `library`.
pub(crate) fn register(library: Library) -> Library {
    library
        .with::<Binary>()
        .with::<BinaryBroadcast>()
        .with::<BinaryNumber>()
        .with::<Cast>()
        .with::<Fill>()
        .with::<LayerNorm>()
        .with::<LayerNormPiece>()
        .with::<MatMul>()
        .with::<Moments>()
        .with::<Reduce>()
        .with::<ScaledAdd>()
        .with::<Select>()
        .with::<SelectNumber>()
        .with::<Softmax>()
        .with::<Unary>()
}
