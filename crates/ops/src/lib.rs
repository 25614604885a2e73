//! The planners and operations. Each only builds graph: vertices compute every value.

mod dense;
mod indexing;
mod sparse;

pub use dense::*;
pub use indexing::*;
pub use sparse::*;
