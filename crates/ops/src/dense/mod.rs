//! Dense arithmetic: reductions, normalisation and the matrix product.

pub(crate) mod estimate;
mod matmul;
pub(crate) mod normalize;
pub(crate) mod reduce;
mod split_rows;
pub(crate) mod types;

pub use ipusim_codelets::dense::ReduceOp;
pub(crate) use matmul::Shapes as MatMulShapes;
pub use matmul::{MatMulOptions, MatMulPlan, create_matmul_lhs, create_matmul_rhs, matmul, plan_matmul};
pub use normalize::{layer_norm, softmax};
pub use reduce::{ReduceOptions, reduce, reduce_with};
