//! End-to-end tests of the library.

mod cxx;
mod dense;
mod indexing;
mod onnx;
mod checks;
mod dense;
mod machine;
mod profiles;
mod sparse;
mod support;
