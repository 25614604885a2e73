//! What the element-wise codelets share: one pass over equally long vectors, split among the workers.

use ipusim_core::{DType, Result, Target, ensure};
use ipusim_sim::codelet::{Cost, Work};

/// Slots in which a worker loads the vertex's state, finds its share and deals with a ragged end. Fitted to
/// PopLibs' float addition on a Bow tile.
pub const SETUP_SLOTS: u64 = 40;

/// The loop of an element-wise vertex, before its arithmetic.
#[inline]
pub const fn reading(operands: u64) -> Work {
    Work::new().setup(SETUP_SLOTS).loads(operands).stores(1)
}

/// The cost for the busiest worker of doing `work` on `len` elements.
#[inline]
pub fn cost(target: &Target, work: Work, dtype: DType, len: usize) -> Cost {
    // A tile's worth of elements fits in 32 bits, where the host divides faster.
    work.cost(target, dtype, (len as u32).div_ceil(target.workers as u32) as usize)
}

/// Checks that the field `name` is as long as the output.
#[inline]
pub fn check_len(name: &str, len: usize, out_len: usize) -> Result<()> {
    ensure!(len == out_len, ShapeMismatch, "`{name}` has {len} elements, but the output has {out_len}");
    Ok(())
}
