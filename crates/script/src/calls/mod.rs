//! The functions that programs call, an area to a file. `docs/programs.md` describes them.

mod control;
mod cxx;
mod data;
mod dense;
mod embedding;
mod indexing;
mod mapping;
mod parameter;
mod sparse;
mod vertices;

use std::sync::LazyLock;

use starlark::environment::{Globals, GlobalsBuilder, LibraryExtension};

/// Everything that a program can name.
pub(crate) fn globals() -> &'static Globals {
    use LibraryExtension::{Filter, Map, Partial, Print, StructType};
    static GLOBALS: LazyLock<Globals> = LazyLock::new(|| {
        GlobalsBuilder::extended_by(&[Filter, Map, Partial, Print, StructType])
            .with(crate::operators::functions)
            .with(control::calls)
            .with(cxx::calls)
            .with(data::calls)
            .with(dense::calls)
            .with(embedding::calls)
            .with(indexing::calls)
            .with(mapping::calls)
            .with(parameter::calls)
            .with(sparse::calls)
            .with(vertices::calls)
            .build()
    });
    &GLOBALS
}
