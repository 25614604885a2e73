//! Whether C++ tests can run. The library's and the binary's tests use this too.

use std::{env, io::Write, process::Command};

/// Says so if the C++ compiler is missing. That is a failure under CI.
pub fn is_missing() -> bool {
    let compiler = env::var_os("IPUSIM_CXX").unwrap_or_else(|| "g++".into());
    let missing = Command::new(&compiler).arg("--version").output().is_err();
    if missing {
        assert!(env::var_os("CI").is_none(), "CI must have the C++ compiler {compiler:?}");
        // Not `eprintln`, whose words the harness hides when a test passes.
        _ = writeln!(std::io::stderr(), "skipping a C++ test: {compiler:?} is not installed");
    }
    missing
}
