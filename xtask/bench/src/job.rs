//! One measurement in a process of its own, so that its peak memory is its own too.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::adios2::Adios2;
use crate::dataset::{Dataset, GROWTH, SHAPES};
use crate::measure::{Measurement, measure_command, remove};
use crate::reference::{Raw, Reference};
use crate::workload::{self, Action, Contender};

const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Side {
    Reference,
    Adios2,
    Raw,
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
    pub fn new(
        side: Side,
        dataset: &Dataset,
        action: Action,
        path: &Path,
        library: Option<&Path>,
    ) -> Self {
        let (dataset, action) = (format!("{dataset:?}"), format!("{action:?}"));
        Self { side, dataset, action, path: path.into(), library: library.map(Into::into) }
    }

    /// Does the job in this process, and prints its seconds.
    pub fn run(self) -> Result<()> {
        let (_finished, watched) = mpsc::channel::<()>();
        thread::spawn(move || {
            if watched.recv_timeout(TIME_LIMIT) == Err(mpsc::RecvTimeoutError::Timeout) {
                eprintln!("no result after {TIME_LIMIT:?}");
                std::process::abort();
            }
        });
        let (dataset, action) = self.look_up()?;
        let contender: &dyn Contender = match self.side {
            Side::Reference => &Reference,
            Side::Adios2 => &Adios2::load(&self.library.context("ADIOS2 needs its library")?)?,
            Side::Raw => &Raw,
        };
        let Measurement { seconds, user, cpu, .. } = action.run(contender, &dataset, &self.path)?;
        println!("{seconds} {user} {cpu}");
        Ok(())
    }

    /// Has a new process do the job.
    pub fn measure(&self) -> Result<Measurement> {
        let (whole, output) =
            measure_command(self.prepare(&mut Command::new(env::current_exe()?))?)?;
        let times: Vec<f64> =
            output.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        let [seconds, user, cpu] = times[..].try_into()?;
        let (dataset, action) = self.look_up()?;
        let buffer = size_of::<f32>() * action.buffer_cells(&dataset);
        Ok(Measurement { seconds, user, cpu, bytes: whole.bytes - buffer as f64 })
    }

    /// The system calls on files that a new process makes to do the job; none without `strace`.
    pub fn count_calls(&self) -> Result<Option<u64>> {
        if Command::new("strace")
            .args(["-o/dev/null", "true"])
            .output()
            .is_ok_and(|of| of.status.success())
        {
            let summary = tempfile::NamedTempFile::new()?;
            let mut strace = Command::new("strace");
            strace.args(["-f", "-c", "-Ucalls", "-etrace=%file,%desc", "-o"]);
            measure_command(self.prepare(strace.arg(summary.path()).arg(env::current_exe()?))?)?;
            let summary = fs::read_to_string(summary)?;
            let calls_of = |name| {
                summary.lines().find_map(|line| line.strip_suffix(name)?.trim().parse().ok())
            };
            let total: u64 = calls_of(" total").context("strace gave no total")?;
            return Ok(Some(total - calls_of(" mmap").unwrap_or(0)));
        }
        Ok(None)
    }

    fn prepare<'a>(&self, command: &'a mut Command) -> Result<&'a mut Command> {
        if self.look_up()?.1 == Action::Write {
            remove(&self.path)?;
        }
        let side = format!("{:?}", self.side).to_lowercase();
        Ok(command
            .args(["job", &side, &self.dataset, &self.action])
            .arg(&self.path)
            .args(&self.library))
    }

    fn look_up(&self) -> Result<(Dataset, Action)> {
        let of_workloads = workload::side_by_side().into_iter().map(|each| each.dataset);
        let scaled = GROWTH.into_iter().chain(SHAPES).flat_map(|each| [each, each.tenth()]);
        let dataset = of_workloads.chain(scaled).find(|each| format!("{each:?}") == self.dataset);
        let action = Action::all().find(|each| format!("{each:?}") == self.action);
        dataset.zip(action).context("no such job")
    }
}
