//! The `bp5-conformance` program.

fn main() -> std::process::ExitCode {
    bp5_conformance::cli::main()
}
