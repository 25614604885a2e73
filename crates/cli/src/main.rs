//! The `ipusim` binary.

/// It asks for huge pages. Faulting in small ones would take a quarter of a model's run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ipusim_cli::main(ipusim::library())
}
