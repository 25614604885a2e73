//! End-to-end tests of the library.

mod cxx;
mod dense;
mod indexing;
mod onnx;
mod profiles;
mod sparse;
mod support;
