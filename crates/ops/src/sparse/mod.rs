//! The sparse layer: `R·S` and its two gradients.
//!
//! R is X×Y, and dense operands have the batch Z last. R is stored in square `blocks`, which may be single elements.
//! Its pattern is either data (`dynamic`) or part of the program (`static_`). `docs/sparse.md` describes it for users.

mod blocks;
mod dynamic;
mod host;
mod kernels;
mod layer;
mod operand;
mod options;
mod passes;
mod static_;
mod tensor;

pub use options::{SparseOptions, Sparsity};
pub use passes::{sparse_grad_a, sparse_grad_w, sparse_matmul};
pub use tensor::{SparseTensor, sparse_input, sparse_output, sparse_variable, sparse_view};
