//! End-to-end tests of the library.

mod dense;
mod indexing;
mod profiles;
mod sparse;
mod support;
