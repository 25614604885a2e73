//! The vertex library of ipusim
