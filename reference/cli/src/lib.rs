//! The `bp5` command: one module per subcommand, and `docs/cli.md` for their manual.
//!
//! The product is the program. This library may change in any release.
#![doc(hidden)]

mod cells;
mod check;
mod choice;
mod diff;
mod dump;
mod explain;
mod json;
mod ls;
mod outcome;
mod progress;
mod repair;
mod salvage;
mod terminal;
mod words;

use std::process::ExitCode;

use bp5::ErrorKind;
use clap::Parser;

pub use diff::differences;
use terminal::Terminal;

/// Look into BP5 datasets, the files of ADIOS2, and rescue damaged ones.
///
/// A dataset is named by its folder or by one of its files, such as md.idx.
#[derive(Parser)]
#[command(name = "bp5", bin_name = "bp5", version)]
enum Command {
    /// List the variables and attributes
    Ls(ls::Ls),
    /// Print a variable's values, or save them as .npy
    Dump(dump::Dump),
    /// Verify a dataset, and say which steps are whole
    Check(check::Check),
    /// Show the metadata files as annotated bytes
    Explain(explain::Explain),
    /// Compare two datasets by meaning
    Diff(diff::Diff),
    /// Mend a dataset in place, so that ADIOS2 reads it and appends to it
    Repair(repair::Repair),
    /// Copy every whole step to a new dataset
    Salvage(salvage::Salvage),
}

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine = 0,
    /// The dataset is damaged, or the two differ.
    Flawed = 1,
    /// The command could not do what was asked.
    Trouble = 2,
}

impl Status {
    fn flawed_if(is_flawed: bool) -> Self {
        if is_flawed { Self::Flawed } else { Self::Fine }
    }
}

pub fn main() -> ExitCode {
    let (command, mut out) = (Command::parse(), Terminal::new());
    let outcome = match &command {
        Command::Ls(ls) => ls.run(&mut out),
        Command::Dump(dump) => dump.run(&mut out),
        Command::Check(check) => check.run(&mut out),
        Command::Explain(explain) => explain.run(&mut out),
        Command::Diff(diff) => diff.run(&mut out),
        Command::Repair(repair) => repair.run(&mut out),
        Command::Salvage(salvage) => salvage.run(&mut out),
    };
    let status = outcome.and_then(|status| out.finish().map(|()| status)).unwrap_or_else(|error| {
        out.complain(format_args!("{error:#}"));
        if !is_damage(&error) {
            return Status::Trouble;
        }
        out.complain(words::ASK_CHECK);
        if matches!(command, Command::Diff(_)) { Status::Trouble } else { Status::Flawed }
    });
    ExitCode::from(status as u8)
}

fn is_damage(error: &anyhow::Error) -> bool {
    error.downcast_ref::<bp5::Error>().is_some_and(|error| error.kind() == ErrorKind::Damaged)
}
