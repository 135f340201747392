//! The `bp5` command. Its code is a library, so that a fuzzer can call it.

fn main() -> std::process::ExitCode {
    bp5_cli::main()
}
