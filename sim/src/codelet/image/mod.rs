//! Codelets that work on a tile's own bytes, as C++ and assembly do, and not on slices.
//!
//! Such a codelet is linked into a [`Routine`]. A tile's *image* holds all that its routines keep there, at the
//! bottom of its memory, and it lasts as long as the engine does:
//!
//! ```text
//! code | constants | variables | workers' stacks | supervisor's stack | each vertex's state
//! ```
//!
//! A vertex runs in a [`Window`], which has the image and the vertex's operands at their tile addresses, and
//! zero everywhere else. So a stray access can reach neither the host nor a byte that another thread is using.

mod layout;
mod listing;
pub mod registers;
mod routine;
mod site;
mod window;

pub use layout::{Image, Layout};
pub use listing::Listing;
pub use registers::Registers;
pub use routine::{Launch, Linker, Relocation, Routine, Section, SectionKind, Stacks, State, Usage};
pub use site::{LoadedImage, Mode, Site};
pub use window::Window;
