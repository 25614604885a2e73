//! What a tile's float units keep from one vertex to the next: the controls, and a generator for each context.
//!
//! As on any processor, this is an environment that the running code finds, and not an argument. The engine points each
//! thread at the tile that it is running. At all other times the thread has IEEE arithmetic, as constant folding wants.

mod controls;
mod generator;
mod tile;
mod traps;

pub use controls::{Exception, FloatControls, Overflow};
pub use generator::Generator;
pub(crate) use tile::{Checkpoint, FloatUnits, on_worker};
pub use tile::{controls, narrow, narrow_all, set_controls, with_generators};
pub(crate) use traps::watch;
pub use traps::{check, relocate, vouch};
