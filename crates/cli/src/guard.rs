//! Keeps a program from taking the host down, or ending in a signal.
//!
//! Starlark looks at its heap only now and then, and prints and hashes values by recursion. So the system
//! caps the memory, and the abort that follows a failed allocation or a full stack becomes a diagnostic.
//! Unlike a child process, this costs nothing at start-up.

#![allow(unsafe_code)]

use std::fs;

/// Memory that building a Starlark program may take, beyond what the process has by then.
pub const BUILD_BYTES: u64 = 4 << 30;

extern "C" fn exit_with_diagnostic(_signal: libc::c_int) {
    const MESSAGE: &str = "error[limit]: ipusim ran out of host memory or stack\n  \
        = help: look for a list or a string that grows, or nests, without bound\n";
    // SAFETY: both calls are async-signal-safe, and the pointer and length are those of a static string.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(1);
    }
}

/// From now on an abort ends the process with a `limit` error and status 1, and a file that passes the
/// system's size limit is a failed write.
pub fn report_aborts() {
    // SAFETY: the handler has the signature that `signal` expects, and does only async-signal-safe things.
    unsafe {
        libc::signal(libc::SIGABRT, exit_with_diagnostic as *const () as libc::sighandler_t);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Runs `build` with at most [`BUILD_BYTES`] of further memory.
///
/// The cap is lifted afterwards, since the engine reserves far more tile memory than it touches.
pub fn with_memory_cap<T>(build: impl FnOnce() -> T) -> T {
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live `rlimit`.
    if unsafe { libc::getrlimit(libc::RLIMIT_DATA, &mut usual) } != 0 {
        return build();
    }
    // SAFETY: the pointer is to a live `rlimit`. A failure leaves the limit as it was.
    let set = |limit: libc::rlimit| unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) };
    let cap = data_bytes().map_or(usual.rlim_cur, |used| usual.rlim_cur.min(used + BUILD_BYTES));
    set(libc::rlimit { rlim_cur: cap, ..usual });
    let result = build();
    set(usual);
    result
}

/// What counts against the cap so far, where the system tells.
fn data_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmData:"))?.trim_end_matches("kB");
    Some(kibibytes.trim().parse::<u64>().ok()? << 10)
}
