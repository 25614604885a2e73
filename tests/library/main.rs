//! End-to-end tests of the library.

mod profiles;
mod sparse;
mod dense;
