//! The `ipusim` command, with one more codelet.

fn main() -> std::process::ExitCode {
    ipusim_cli::main(ipusim::library().with::<custom_codelet::LeakyRelu>())
}
