//! The planners and operations. Each only builds graph: vertices compute every value.

#[cfg(test)]
mod agreement;
mod chips;
mod clock;
mod collectives;
mod conv;
mod dense;
mod element_wise;
mod float_controls;
mod indexing;
mod layers;
mod planner;
mod planning;
mod random;
mod sparse;

pub use clock::cycle_stamp;
pub use collectives::{Ring, all_gather, all_reduce, reduce_scatter};
pub use conv::*;
pub use dense::*;
pub use element_wise::*;
pub use float_controls::{change_float_controls, floating_point, restore_float_controls};
pub use indexing::*;
pub use layers::*;
pub use planner::Planner;
pub use random::*;
pub use sparse::*;
