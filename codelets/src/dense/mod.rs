//! Dense arithmetic: reductions, normalisation and the matrix unit.
//!
//! These are supervisor vertices. Each splits its work evenly among the workers, and costs the busiest.

mod conv;
mod dot_products;
mod gemm;
pub(crate) mod math;
mod matmul;
mod matrix_unit;
mod next_pass;
pub(crate) mod normalize;
pub(crate) mod number;
mod operators;
mod reduce;
mod reduce_cost;
pub(crate) mod split_rows;
pub(crate) mod sweep;

pub use conv::{Conv, ConvAxis, ConvFloat8, ConvInteger, ConvShape, ConvUnit, Reach};
pub use dot_products::DotProducts;
use ipusim_sim::codelet::Library;
pub use matmul::{MatMul, MatMulFloat8, MatMulMethod, MatMulPartial};
pub use matrix_unit::MatrixUnit;
pub use next_pass::NextPass;
pub use normalize::{LayerNorm, Softmax};
pub use operators::ReduceOp;
pub use reduce::Reduce;
pub use split_rows::{LayerNormPiece, Moments};

/// Adds these codelets to `library`.
pub(crate) fn register(library: Library) -> Library {
    library
        .with::<Conv>()
        .with::<ConvFloat8>()
        .with::<ConvInteger>()
        .with::<LayerNorm>()
        .with::<LayerNormPiece>()
        .with::<MatMul>()
        .with::<MatMulFloat8>()
        .with::<MatMulPartial>()
        .with::<Moments>()
        .with::<NextPass>()
        .with::<Reduce>()
        .with::<Softmax>()
}
