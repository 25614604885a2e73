//! The `ipusim` binary.

fn main() -> std::process::ExitCode {
    ipusim_cli::main(ipusim::library())
}
