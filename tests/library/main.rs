//! End-to-end tests of the library.

mod sparse;
