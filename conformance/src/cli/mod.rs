//! The command line.

mod run;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::adapters;
use crate::report::text::lines;

/// Has implementations of BP5 read each other's files, and judges them against a model.
///
/// Exits with 0 if all went as expected, 1 on a new failure or a stale known failure, and 2 if it
/// could not run.
#[derive(Parser)]
#[command(name = "bp5-conformance", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Run,
}

#[derive(Subcommand)]
enum Command {
    /// Speak the adapter protocol on standard input and output
    #[command(subcommand)]
    Adapter(Adapter),
}

#[derive(Subcommand)]
enum Adapter {
    /// For the reference
    Reference,
    /// For ADIOS2, through its C API
    Adios2 {
        /// The C library, such as libadios2_c.so
        #[arg(long, value_name = "PATH")]
        library: PathBuf,
    },
}

/// Does what the program's arguments say.
pub fn main() -> ExitCode {
    let Arguments { command, run } = Arguments::parse();
    let as_expected: Result<bool> = match command {
        None => run.run(),
        Some(Command::Adapter(Adapter::Reference)) => adapters::serve_reference().map(|()| true),
        Some(Command::Adapter(Adapter::Adios2 { library })) => {
            adapters::serve_adios2(&library).map(|()| true)
        }
    };
    as_expected.map_or_else(
        |error| {
            eprintln!("error: {}", lines(&format!("{error:#}"), "  "));
            ExitCode::from(2)
        },
        |as_expected| ExitCode::from(u8::from(!as_expected)),
    )
}

/// Prints to standard output. A reader that has left, as `head` does, is no error.
fn print(text: &str) -> Result<()> {
    use std::io::{ErrorKind, Write, stdout};
    match stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
