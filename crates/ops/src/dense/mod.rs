//! Dense arithmetic: element-wise ops, reductions, normalisation and the matrix product.

mod binary;
mod broadcast;
pub(crate) mod estimate;
mod in_place;
mod matmul;
mod normalize;
mod operand;
mod reduce;
mod select;
mod split_rows;
mod unary;

pub use binary::*;
pub use in_place::{fill, scaled_add};
pub use ipusim_codelets::dense::ReduceOp;
pub use matmul::{MatMulOptions, MatMulPlan, create_matmul_lhs, create_matmul_rhs, matmul, plan_matmul};
pub use normalize::{layer_norm, softmax};
pub use operand::Operand;
pub use reduce::reduce;
pub use select::select;
pub use unary::*;
