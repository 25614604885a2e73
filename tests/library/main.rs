//! End-to-end tests of the library.

mod dense;
mod profiles;
mod sparse;
