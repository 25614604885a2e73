//! The command line of ipusim, an open simulator of Graphcore's IPU
