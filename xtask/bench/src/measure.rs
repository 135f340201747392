//! One measurement in a process of its own, so that its peak memory is its own too.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use wait4::Wait4;

use crate::adios2::Adios2;
use crate::dataset::{Dataset, GROWTH};
use crate::reference::{Raw, Reference};
use crate::workload::{self, Action, Contender};

pub const MIB: f64 = (1 << 20) as f64;
const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Side {
    Reference,
    Adios2,
    Raw,
}

#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    pub seconds: f64,
    /// The process's peak resident memory, less the caller's buffer.
    pub bytes: f64,
}

impl Measurement {
    pub fn median(samples: &[Self]) -> Self {
        let median = |of: fn(&Self) -> f64| {
            let mut values: Vec<_> = samples.iter().map(of).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Self { seconds: median(|sample| sample.seconds), bytes: median(|sample| sample.bytes) }
    }

    pub fn time(&self) -> String {
        match self.seconds * 1000.0 {
            milliseconds @ ..10.0 => format!("{milliseconds:.2} ms"),
            milliseconds @ ..1000.0 => format!("{milliseconds:.0} ms"),
            _ => format!("{:.2} s", self.seconds),
        }
    }

    pub fn memory(&self) -> String {
        format!("{:.0} MiB", self.bytes / MIB)
    }
}

/// What a child process is told to do.
#[derive(clap::Args)]
pub struct Job {
    side: Side,
    dataset: String,
    action: String,
    path: PathBuf,
    library: Option<PathBuf>,
}

impl Job {
    /// Does the job and prints its seconds.
    pub fn run(self) -> Result<()> {
        let (_finished, watched) = mpsc::channel::<()>();
        thread::spawn(move || {
            if watched.recv_timeout(TIME_LIMIT) == Err(mpsc::RecvTimeoutError::Timeout) {
                eprintln!("no result after {TIME_LIMIT:?}");
                std::process::abort();
            }
        });
        let workloads = workload::side_by_side();
        let mut datasets = workloads.iter().map(|each| &each.dataset).chain(GROWTH.as_flattened());
        let dataset = datasets.find(|each| each.name == self.dataset).context("no such dataset")?;
        let mut actions = workloads.iter().map(|each| each.action);
        let action =
            actions.find(|each| format!("{each:?}") == self.action).context("no such action")?;
        let contender: &dyn Contender = match self.side {
            Side::Reference => &Reference,
            Side::Adios2 => &Adios2::load(&self.library.context("ADIOS2 needs its library")?)?,
            Side::Raw => &Raw,
        };
        println!("{}", action.run(contender, dataset, &self.path)?.as_secs_f64());
        Ok(())
    }
}

pub fn measure(
    side: Side,
    dataset: &Dataset,
    action: Action,
    path: &Path,
    library: Option<&Path>,
) -> Result<Measurement> {
    if action == Action::Write {
        remove(path)?;
    }
    let mut command = Command::new(env::current_exe()?);
    command.args([
        "job",
        &format!("{side:?}").to_lowercase(),
        dataset.name,
        &format!("{action:?}"),
    ]);
    let (whole, output) = measure_command(command.arg(path).args(library))?;
    let buffer = size_of::<f32>() * action.buffer_cells(dataset);
    Ok(Measurement { seconds: output.trim().parse()?, bytes: whole.bytes - buffer as f64 })
}

/// Runs a command, which must succeed, and returns the start of what it printed.
pub fn measure_command(command: &mut Command) -> Result<(Measurement, String)> {
    let started = Instant::now();
    let mut child = command
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {command:?}"))?;
    let mut output = String::new();
    child.stdout.take().context("no output")?.take(1 << 16).read_to_string(&mut output)?;
    let ended = child.wait4()?;
    ensure!(ended.status.success(), "{command:?} failed with {}: {output}", ended.status);
    Ok((
        Measurement { seconds: started.elapsed().as_secs_f64(), bytes: ended.rusage.maxrss as f64 },
        output,
    ))
}

pub fn remove(dataset: &Path) -> Result<()> {
    if dataset.exists() {
        fs::remove_dir_all(dataset)?;
    }
    Ok(())
}
