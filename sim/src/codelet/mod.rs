//! The interface between a codelet and the tile that runs it.
//!
//! A codelet is a struct of fields ([`Input`], [`Output`], [`InOut`], [`List`]s of those, and plain state)
//! that derives [`Codelet`] and implements [`Compute`]. The derive erases it to a [`Definition`], which is
//! all that the graph compiler and the engine see.

mod arguments;
mod cost;
mod definition;
mod fields;
mod frame;
pub mod image;
mod library;
mod panics;
mod role;
mod state;
mod worker;

pub use arguments::{Argument, Arguments, Operands, Resolved};
pub use cost::{Cost, Work};
pub use definition::{Definition, Field, Kernel, Kind, Variant};
pub use fields::{FieldType, InOut, Input, List, Output, field};
pub use frame::{Frame, Operand};
use ipusim_core::{Result, Target};
pub use ipusim_macros::Codelet;
pub use library::Library;
pub use panics::capture_codelet_panics;
pub use role::{Access, Form, Port, Role, StateType};
pub use state::{Setting, TENSOR_TABLE};
pub use worker::Worker;

use crate::floats;

/// A kind of vertex. Derive it on a struct whose fields are the vertex's operands and state, and implement
/// [`Compute`] for the same struct.
///
/// | In `#[codelet(..)]` | On | Meaning |
/// |---|---|---|
/// | `multi_worker` | the struct | `compute` runs once on each worker. The default is one worker |
/// | `supervisor` | the struct | `compute` runs once, has the tile to itself, and costs its slowest worker |
/// | `types(f32, f16)` | the struct | What the type parameter may be; tuples for several. `floats`, `integers`, `numbers` and `all` name groups |
/// | `apart(a, b)` | the struct | `a` and `b` lie in different memory elements |
/// | `timed_by(a, b)` | the struct | Its cost depends on the values of no tensors but these, so a run for timing alone may [skip the rest](Worker::needs_values) |
/// | `align = 8` | a field | Its alignment in bytes |
/// | `interleaved` | a field | It lies in interleaved memory |
pub trait Codelet {
    /// The codelet for all its types. A vertex's tensors pick one of them.
    fn definition() -> Definition;
}

/// A codelet's arithmetic and its cost.
#[diagnostic::on_unimplemented(
    message = "the codelet `{Self}` has nothing to run",
    note = "add `impl Compute for {Self}`, with `fn compute(&mut self, worker: Worker) -> Result<Cost>`"
)]
pub trait Compute {
    /// Does one worker's part, and returns what that cost. An error or a panic stops the run with a
    /// diagnostic that names the vertex.
    fn compute(&mut self, worker: Worker<'_>) -> Result<Cost>;

    /// Does every worker's part of a multi-worker vertex, and returns the cost of the slowest.
    ///
    /// Override it only to simulate faster. The bench and the sanitizer check that it agrees with
    /// [`Compute::compute`].
    fn compute_all(&mut self, target: &Target) -> Result<Cost> {
        in_turn(self, (0..target.workers).map(|id| Worker::new(id, target)))
    }
}

fn in_turn<'run>(
    codelet: &mut (impl Compute + ?Sized),
    mut workers: impl Iterator<Item = Worker<'run>>,
) -> Result<Cost> {
    workers.try_fold(Cost::default(), |slowest, worker| Ok(slowest.max(codelet.compute(worker)?)))
}

/// Builds a codelet's struct over one vertex's operands. The derive implements it.
pub trait Bind<'tile> {
    /// The struct's fields, in order.
    fn fields() -> Vec<Field>;

    /// Takes each field from `frame`.
    fn bind(frame: &mut Frame<'_, 'tile>) -> Self;
}

/// The kernel of a derived codelet.
#[inline]
pub fn run<'tile, C: Bind<'tile> + Compute>(frame: &mut Frame<'_, 'tile>, kind: Kind) -> Result<Cost> {
    let mut codelet = C::bind(frame);
    match (kind, frame.worker()) {
        // A shortcut through all the workers would round in another order, and knows nothing of skipping values.
        (Kind::MultiWorker, None) if floats::controls().is_stochastic() || !frame.needs_values() => {
            in_turn(&mut codelet, (0..frame.target().workers).map(|id| Worker::of(frame, id)))
        }
        (Kind::MultiWorker, None) => codelet.compute_all(frame.target()),
        (_, id) => codelet.compute(Worker::of(frame, id.unwrap_or(0))),
    }
}
