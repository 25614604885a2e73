//! The planners and operations. Each only builds graph: vertices compute every value.

mod dense;

pub use dense::*;
