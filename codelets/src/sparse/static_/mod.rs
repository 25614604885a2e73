//! The codelets for a pattern that is compiled in.

mod cost;
mod matmul;
mod reduce;

pub use matmul::{StaticSparseDenseMatMul, work_list};
pub use reduce::StaticSparseReduce;
