//! Benchmarks, printed as Markdown tables. `docs/performance.md` gives the method.

mod adios2;
mod dataset;
mod growth;
mod job;
mod measure;
mod pattern;
mod patterns;
mod reference;
mod side_by_side;
mod workload;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    task: Task,
    /// How often to repeat each measurement
    #[arg(long, global = true)]
    rounds: Option<NonZero<usize>>,
    /// Run only the rows whose title contains this
    #[arg(long, global = true, default_value = "")]
    filter: String,
    /// Where to write the datasets [default: the temporary folder]
    #[arg(long, global = true)]
    directory: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Task {
    /// Time the reference beside ADIOS2 and raw file I/O
    SideBySide {
        /// The path of libadios2_c
        library: PathBuf,
    },
    /// Run every pattern of access over every shape of dataset, at two sizes
    Patterns {
        /// The path of libadios2_c
        library: PathBuf,
    },
    /// Show how time and memory grow with a dataset
    Growth {
        /// The path of the bp5 command
        bp5: PathBuf,
    },
    #[command(hide = true)]
    Job(job::Job),
}

fn main() -> Result<ExitCode> {
    let Options { task, rounds, filter, directory } = Options::parse();
    let scratch = || tempfile::tempdir_in(directory.unwrap_or_else(std::env::temp_dir));
    let rounds = |default| rounds.map_or(default, NonZero::get);
    let misses = match task {
        Task::SideBySide { library } => {
            side_by_side::run(&library, scratch()?.path(), rounds(5), &filter)?
        }
        Task::Patterns { library } => {
            patterns::run(&library, scratch()?.path(), rounds(3), &filter)?
        }
        Task::Growth { bp5 } => growth::run(&bp5, scratch()?.path(), rounds(5), &filter)?,
        Task::Job(job) => job.run().map(|()| Vec::new())?,
    };
    misses.iter().for_each(|miss| println!("missed: {miss}"));
    Ok(if misses.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
