//! A layer whose pattern is data.
//!
//! The `planner` cuts X, Y and Z among the tiles, the `partitioner` packs a matrix into a bucket for each tile, and the
//! `passes` bring buckets and dense slices together on the device.

mod buckets;
mod estimate;
mod partitioner;
mod passes;
mod plan;
mod planner;
mod poplibs;
mod propagation;

pub use buckets::{Buckets, META_INFO};
pub use planner::Search;
