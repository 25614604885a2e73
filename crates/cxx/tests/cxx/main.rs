//! C++ codelets on the test bench.

/// Returns the codelets of a file in `cpp/`, compiled once, or nothing if there is no compiler.
macro_rules! fixture {
    ($name:literal) => {{
        static CODELETS: std::sync::OnceLock<ipusim_cxx::CxxCodelets> = std::sync::OnceLock::new();
        if crate::compiler::is_missing() {
            return None;
        }
        Some(
            CODELETS.get_or_init(|| ipusim_cxx::add_codelets(concat!("tests/cxx/cpp/", $name), &[]).unwrap()),
        )
    }};
}

mod builds;
mod classes;
mod compiler;
mod cycles;
mod faults;
