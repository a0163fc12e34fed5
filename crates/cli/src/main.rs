//! The `thalweg` binary. Python's package calls the same library from a script.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    thalweg_cli::main(std::env::args_os().collect()).into()
}
