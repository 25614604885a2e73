//! The Codelet derive of ipusim
