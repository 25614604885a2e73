//! A layer whose pattern is compiled in.
//!
//! The `planner` cuts the batch into parts, and the columns into `bands` that store about as much. The tiles of a part
//! and a band take equal runs of its blocks, row by row. In the `passes`, each fetches just the lines of the dense
//! operand that its run touches, and sends its partial results to the tiles that make the `sums`.

mod bands;
mod passes;
mod planner;
mod sums;

pub use bands::Bands;
