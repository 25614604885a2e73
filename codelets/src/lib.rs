//! The vertex library. Each codelet has a file with its fields, its arithmetic, its cycles and its tests.

// The derive names its support through `::ipusim`, which is the only crate that users depend on.
extern crate ipusim_sim as ipusim;

pub mod clock;
pub mod dense;
pub mod element_wise;
pub mod float8;
pub mod float_controls;
pub mod indexing;
pub mod layers;
pub mod long;
pub mod random;
pub mod sparse;

use ipusim_sim::codelet::Library;

/// Every codelet here, by name.
pub fn library() -> Library {
    let families = [
        element_wise::register,
        dense::register,
        indexing::register,
        layers::register,
        sparse::register,
        long::register,
        random::register,
    ];
    let others = Library::new()
        .with::<clock::ReadClock>()
        .with::<float8::FromFloat8>()
        .with::<float8::ToFloat8>()
        .with::<float_controls::ChangeFloatControls>()
        .with::<float_controls::RestoreFloatControls>();
    families.into_iter().fold(others, |library, register| register(library))
}
