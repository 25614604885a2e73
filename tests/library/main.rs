//! End-to-end tests of the library.

mod cxx;
mod dense;
mod indexing;
mod profiles;
mod sparse;
mod support;
