//! Hints to the host's cache.

/// The size of its lines.
pub const LINE_BYTES: usize = 64;

/// Starts to fetch the line that has `address`, ready to be written if the caller `writes` it. Any address will do.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch_line(address: usize, writes: bool) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "Rust has no stable prefetch for writing")]
    // SAFETY: neither instruction faults, or changes anything that a program can see.
    unsafe {
        match writes {
            true => {
                std::arch::asm!("prefetchw [{}]", in(reg) address, options(nomem, nostack, preserves_flags))
            }
            false => {
                std::arch::asm!("prefetcht0 [{}]", in(reg) address, options(nomem, nostack, preserves_flags))
            }
        }
    }
}
