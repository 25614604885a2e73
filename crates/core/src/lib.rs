//! The vocabulary that every part of ipusim shares: element types, targets, source origins, the error
//! type and host arrays.
//!
//! ```
//! use ipusim_core::{Array, DType, Target};
//!
//! let array = Array::new(&[2, 2], &[1.0_f32, 2.0, 3.0, 4.0])?;
//! assert_eq!(array.dtype(), DType::Float32);
//! assert_eq!(Target::mk2().tiles(), 1472);
//! # Ok::<(), ipusim_core::Error>(())
//! ```

mod array;
mod buffer;
pub mod cache;
pub mod crew;
mod element;
mod error;
pub mod file;
mod float8;
pub mod limits;
mod origin;
pub mod rounding;
mod scalar;
mod sparse;
mod target;
pub mod text;

pub use array::{Array, element_count};
pub use buffer::Buffer;
pub use element::{Bool, DType, Element, ExhaustiveDType};
pub use error::{Code, Error, Label, Result};
pub use float8::{Encoding, Float8E4M3Fnuz, Float8E5M2Fnuz};
pub use half::f16;
pub use origin::{Location, Origin};
pub use scalar::{Scalar, Word};
pub use sparse::SparseMatrix;
pub use target::Target;
