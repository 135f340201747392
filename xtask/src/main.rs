//! The project's tasks. Each one provisions what it needs, then calls the crate that does the work.

mod bench;
mod conformance;
mod cross;
mod damage;
mod fuzz;
mod golden;
mod history;
mod mutants;
mod provision;
mod spec;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use xshell::Shell;

/// The project's tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Bench(bench::Bench),
    Conformance(conformance::Conformance),
    Cross(cross::Cross),
    Damage(damage::Damage),
    Fuzz(fuzz::Fuzz),
    Golden(golden::Golden),
    History(history::History),
    Mutants(mutants::Mutants),
    Spec(spec::Spec),
}

fn main() -> ExitCode {
    match Task::parse() {
        Task::Bench(task) => in_workspace(|sh| task.run(sh)),
        Task::Conformance(task) => task.run(),
        Task::Cross(task) => in_workspace(|sh| task.run(sh)),
        Task::Damage(task) => in_workspace(|sh| task.run(sh)),
        Task::Fuzz(task) => task.run(),
        Task::Golden(task) => in_workspace(|sh| task.run(sh)),
        Task::History(task) => in_workspace(|sh| task.run(sh)),
        Task::Mutants(task) => in_workspace(|sh| task.run(sh)),
        Task::Spec(task) => in_workspace(|sh| task.run(sh)),
    }
}

/// Runs a task from the workspace's root. It exits with 0 or 1.
fn in_workspace(task: impl FnOnce(&Shell) -> Result<()>) -> ExitCode {
    let run = || {
        let sh = Shell::new()?;
        sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no workspace")?);
        task(&sh)
    };
    run().map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
