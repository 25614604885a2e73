//! Element-wise ops. Each is an [`Expr`] handed to [`map`], which checks it, compiles it and adds its vertices.

mod broadcast;
mod cast;
mod compile;
mod expr;
pub mod functions;
mod fuse;
mod host;
mod in_place;
mod map;
pub(crate) mod operand;
mod trace;
mod vertices;

pub(crate) use cast::as_type;
pub use cast::{cast, cast_scaled, cast_with_metadata};
pub use expr::Expr;
pub use functions::*;
pub use fuse::fuse;
pub use in_place::{fill, scaled_add};
pub use ipusim_codelets::element_wise::ElementOp;
#[doc(hidden)]
pub use ipusim_codelets::element_wise::Foldable;
pub use map::{apply, map, map_in_place};
pub use operand::Operand;
