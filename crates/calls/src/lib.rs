//! Every call that a program can make, described once: its name, its parameters with their types and defaults,
//! its result and a line of help. Front ends, type stubs and `docs/reference.md` follow from this table.
//!
//! A front end turns its language's values into [`Value`]s, and invokes a [`Call`] on a [`Builder`]:
//!
//! ```
//! use ipusim::{Location, Result, Target, Tensor};
//! use ipusim_calls::{Builder, Foreign, FrontEnd, Settings, Type, Value, function};
//!
//! struct Bare;
//!
//! impl FrontEnd for Bare {
//!     fn location(&self) -> Location {
//!         Location::new("bare", 1, 0)
//!     }
//!
//!     fn call(&self, _: &Foreign, _: &[Tensor], _: &Type) -> Result<Value> {
//!         unreachable!("this language has no functions")
//!     }
//! }
//!
//! let builder = Builder::new(Settings::new(Target::mk2(), ipusim::library()))?;
//! let call = |name, arguments| function(name).unwrap().invoke(&builder, &Bare, arguments, Vec::new());
//! let x = call("constant", vec![0.5.into()])?;
//! let y = call("tanh", vec![x])?;
//! call("output", vec!["y".into(), y])?;
//! assert_eq!(builder.finish().outputs[0].name(), "y");
//! assert_eq!(function("cast").unwrap().to_string(), "cast(t: tensor, dtype: dtype, scale: int = 0) -> tensor");
//! # Ok::<(), ipusim::Error>(())
//! ```
//!
//! `docs/adding-an-op.md` says how to add an entry.

mod builder;
mod call;
mod convert;
mod defaults;
mod literal;
mod program;
mod reference;
pub mod rows;
pub mod stubs;
mod table;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use builder::{Builder, FrontEnd};
pub use call::{Call, Form, Parameter, Passing, Section};
pub use literal::{LITERAL_VALUES, Literal};
pub use program::{Data, DenseInput, Input, Output, Program, Settings, Source};
pub use reference::reference;
pub use table::{function, functions, member, members, sections};
pub use types::Type;
pub use value::{Foreign, ForeignKind, Object, Value};
