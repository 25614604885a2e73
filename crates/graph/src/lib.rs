//! The graph builder and compiler of ipusim
