//! Starlark programs for ipusim. Evaluating one builds a graph, call by call, through the public Rust API.
//!
//! ```
//! use ipusim::Target;
//! use ipusim_script::{Settings, Source, build};
//!
//! let source = Source::new("copy.star", r#"output("y", input("x", "float32", [4], default = 1))"#);
//! let program = build(&source, Settings::new(Target::mk2(), ipusim::library()))?;
//! assert_eq!(program.outputs[0].name(), "y");
//! # Ok::<(), ipusim::Error>(())
//! ```
//!
//! To add a call, write a `#[starlark_module]` in `calls/` with the help of `toolkit`, and list it in
//! `calls::globals`.

// Starlark's derives write `unsafe` impls, and name a platform that this compiler does not know.
#![allow(unsafe_code, unexpected_cfgs)]
#![allow(
    clippy::too_many_arguments,
    reason = "a call has a parameter for each keyword that programs may give"
)]

mod arguments;
mod builder;
mod calls;
mod diagnose;
mod evaluate;
pub mod limits;
mod operators;
mod parse;
mod program;
mod tensor;

pub use evaluate::{THREAD_NAME, build};
pub use program::{Data, DenseInput, Input, Output, Program, Settings, Source};

/// What a module of calls needs.
mod toolkit {
    pub(crate) use starlark::{
        environment::GlobalsBuilder,
        eval::Evaluator,
        starlark_module,
        values::{Value, none::NoneType},
    };

    pub(crate) use crate::{
        arguments::{Dims, Named, Number, Operand, Size, Tensors},
        builder::{with_builder, with_callbacks, with_graph},
        tensor::TensorValue,
    };
}
