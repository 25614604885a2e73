//! The simulated machine: the codelet interface, tile memory, exchange and the BSP engine.

// The derive names its support through `::ipusim`, which is the only crate that users depend on.
extern crate self as ipusim;

pub mod bench;
pub mod codelet;
pub mod engine;
pub mod executable;
pub mod floats;
mod sanitize;
pub mod timing;

#[doc(hidden)]
pub mod __derive {
    pub use ipusim_core::{Bool, Element, f16};

    pub use crate::codelet::{
        Bind, Codelet, Definition, Field, FieldType, Frame, Kind, Role, StateType, Variant, field, run,
    };
}
