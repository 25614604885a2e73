//! The planners and operations. Each only builds graph: vertices compute every value.

mod dense;
mod indexing;

pub use dense::*;
pub use indexing::*;
