//! `cargo xtask conformance`: builds the suite and hands it the arguments.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Args;

/// Have the reference and real ADIOS2 read each other's files
#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Conformance {
    /// As for `bp5-conformance`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Conformance {
    /// Paths count from the caller's folder. A failed build is "could not run".
    pub fn run(self) -> ExitCode {
        let suite = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("conformance");
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["run", "--manifest-path"]).arg(suite.join("Cargo.toml")).arg("--");
        cargo.args(&self.arguments).env("BP5_CONFORMANCE_COMMAND", "cargo xtask conformance");

        let has = |flag| self.arguments.iter().any(|word| word.to_string_lossy().starts_with(flag));
        // A user's own build goes by its release's list, and must not rewrite the project's copy.
        if has("--update-known-failures") && !has("--known-failures") && !has("--adios2") {
            cargo.arg("--known-failures").arg(suite.join("known-failures"));
        }
        let status =
            cargo.status().inspect_err(|error| eprintln!("error: cannot run cargo: {error}"));
        match status.ok().and_then(|status| status.code()) {
            Some(0) => ExitCode::SUCCESS,
            Some(1) => ExitCode::FAILURE,
            _ => ExitCode::from(2),
        }
    }
}
