//! End-to-end tests of the library.

mod arithmetic;
mod assembly;
mod checks;
mod chips;
mod cxx;
mod dense;
mod indexing;
mod layers;
mod machine;
mod onnx;
mod plans;
mod pod;
mod profiles;
mod programs;
mod sparse;
mod support;
mod tile;
mod training;
