//! Translates ONNX models to ops. `docs/onnx.md` says what is supported.
//!
//! Opening a model reads it (`file`), fuses the patterns that exporters spell out (`fuse`) and orders the nodes
//! that its outputs need (`schedule`). Loading it fixes the inputs' shapes (`signature`), and then hands each
//! node to its entry in `operators`. Those are written once, over a `value` that is either known already, and
//! folds, or is on tiles.

mod file;
mod fuse;
mod model;
mod node;
mod operators;
mod schedule;
mod signature;
mod translate;
mod value;

pub use model::{Model, Port, Ports};
pub use signature::LoadOptions;
