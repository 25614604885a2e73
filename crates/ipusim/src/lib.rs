//! An open simulator of Graphcore's IPU
