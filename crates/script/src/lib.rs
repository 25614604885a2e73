//! Starlark programs for ipusim
