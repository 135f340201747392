//! The command line.

mod errata;
mod export;
mod repro;
mod run;
mod schema;
mod write;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use crate::adapters;
use crate::implementations::Launch;
use crate::report::Report;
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
    /// Join the reports of a run's shards, and exit as the whole run would have
    Merge {
        /// Each shard's report.json, or the folder that holds it
        #[arg(required = true, value_name = "REPORT")]
        reports: Vec<PathBuf>,
        /// Write report.json, junit.xml, summary.md and report.html here
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Write the cases as plain datasets with expected values
    Export(export::Export),
    /// Print the JSON Schema of the adapter protocol
    Schema,
    /// Print the known faults of ADIOS2 as Markdown
    Errata,
    /// Have one implementation write the dataset of one case
    Write(write::Write),
    /// Print a case as a C++ program that needs ADIOS2 alone, for a bug report
    Repro(repro::Repro),
}

#[derive(Subcommand)]
enum Adapter {
    /// For the reference
    Reference,
    /// For the plain reference
    Plain,
    /// For ADIOS2, through its C API
    Adios2 {
        /// The C library, such as libadios2_c.so
        #[arg(long, value_name = "PATH")]
        library: PathBuf,
        /// Words to follow the version in reports
        #[arg(long, value_name = "TEXT")]
        remark: Option<String>,
    },
    /// For ADIOS2, through its C++ API; --adios2 compiles the program and starts this
    #[cfg(unix)]
    Cpp {
        /// The adapter's C++ half, compiled against the build
        #[arg(long, value_name = "PATH")]
        program: PathBuf,
        /// Start several ranks with this launcher
        #[arg(long, value_name = "PROGRAM")]
        mpiexec: Option<PathBuf>,
        /// Words to follow the version in reports
        #[arg(long, value_name = "TEXT")]
        remark: Option<String>,
    },
    /// For the Python package bp5 or adios2
    #[command(disable_help_flag = true)]
    Python {
        /// The adapter's own options; --help lists them
        #[arg(allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
}

/// Does what the program's arguments say.
pub fn main() -> ExitCode {
    let Arguments { command, run } = Arguments::parse();
    let as_expected: Result<bool> = match command {
        None => run.run(),
        Some(Command::Repro(repro)) => repro.run(),
        Some(Command::Write(write)) => write.run().map(|()| true),
        Some(Command::Adapter(Adapter::Reference)) => adapters::serve_reference().map(|()| true),
        Some(Command::Adapter(Adapter::Plain)) => adapters::serve_plain().map(|()| true),
        Some(Command::Adapter(Adapter::Adios2 { library, remark })) => {
            adapters::serve_adios2(&library, remark.as_deref()).map(|()| true)
        }
        #[cfg(unix)]
        Some(Command::Adapter(Adapter::Cpp { program, mpiexec, remark })) => {
            adapters::serve_cpp(&program, mpiexec.as_deref(), remark.as_deref()).map(|()| true)
        }
        Some(Command::Adapter(Adapter::Python { options })) => serve_python(&options),
        Some(Command::Merge { reports, out }) => merge(&reports, out.as_deref()),
        Some(Command::Export(export)) => export.run().map(|()| true),
        Some(Command::Schema) => print(&format!("{:#}\n", schema::protocol())).map(|()| true),
        Some(Command::Errata) => errata::page().and_then(|page| print(&page)).map(|()| true),
    };
    as_expected.map_or_else(
        |error| {
            eprintln!("error: {}", lines(&format!("{error:#}"), "  "));
            ExitCode::from(2)
        },
        |as_expected| ExitCode::from(u8::from(!as_expected)),
    )
}

fn serve_python(options: &[OsString]) -> Result<bool> {
    let status = Launch::python_adapter()?.command().args(options).status();
    let status = status.context("cannot start Python")?;
    status.success().then_some(true).with_context(|| format!("Python ended with {status}"))
}

fn merge(paths: &[PathBuf], out: Option<&Path>) -> Result<bool> {
    let report =
        Report::merge(paths.iter().map(|path| Report::load(path)).collect::<Result<_>>()?)?;
    out.map_or(Ok(()), |out| report.save(out))?;
    print(&report.terminal(console::colors_enabled()))?;
    report.is_as_expected()
}

/// Prints to standard output. A reader that has left, as `head` does, is no error.
fn print(text: &str) -> Result<()> {
    use std::io::{ErrorKind, Write, stdout};
    match stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
