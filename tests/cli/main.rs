//! End-to-end tests of the `ipusim` binary.

mod commands;
mod diagnostics;
mod examples;
mod limits;
mod programs;
mod support;
mod sweep;
