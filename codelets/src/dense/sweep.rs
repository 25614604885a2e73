//! What the codelets that pass once over equally long vectors share.

use std::ops::Range;

use ipusim_core::{Result, ensure};
use ipusim_sim::codelet::Worker;

/// Slots in which a worker loads the vertex's state, finds its share and deals with a ragged end. It is what
/// PopLibs' assembly for a sum of floats takes.
pub const SETUP_SLOTS: u64 = 38;

/// Checks that the field `name` is as long as the output.
#[inline]
pub fn check_len(name: &str, len: usize, out_len: usize) -> Result<()> {
    ensure!(len == out_len, ShapeMismatch, "`{name}` has {len} elements, but the output has {out_len}");
    Ok(())
}

/// A worker's run of `len` 32-bit results that are made one at a time. No two workers store to one atomic unit.
pub fn own_words(worker: Worker, len: usize) -> Range<usize> {
    worker.share(len, worker.target().atomic_store_bytes / size_of::<u32>())
}
