//! Runs cases across implementations, each behind adapter processes that are watched.

mod family;
mod log;
mod player;
mod process;
mod random;
mod results;
mod trial;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::TempDir;

pub use player::Player;

use crate::accident::Files;
use crate::judge::{self, Cast};
use crate::known::Lists;
use crate::plan::Plan;
use crate::report::CaseResult;
use crate::scenario::Case;
use crate::storage::Storage;
use player::Terms;
use trial::Trial;

/// What an adapter may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For one request.
    pub timeout: Duration,
    /// For one process; zero for no limit.
    pub memory_mib: u64,
    /// How many cases run at once.
    pub jobs: usize,
}

impl Default for Limits {
    fn default() -> Self {
        // Half of a case's time goes in waiting for another process.
        let jobs = thread::available_parallelism().map_or(2, |cores| 2 * cores.get()).min(16);
        Self { timeout: Duration::from_secs(10), memory_mib: 4096, jobs }
    }
}

/// A dataset that some implementation wrote for a case, once. It makes a row that every reader
/// reads, taken as it is, with any accident already in it.
#[derive(Clone, Debug)]
pub struct Stored {
    /// The name of the row.
    pub writer: String,
    pub case: String,
    pub files: Files,
}

pub struct Runner {
    /// The reference is the first.
    players: Vec<Player>,
    limits: Limits,
    scratch: TempDir,
    pub stored: Vec<Stored>,
    pub known: Lists,
    /// How a replay command begins.
    pub command: String,
    /// The flags with which it ends, since they bear on the outcome.
    pub settings: Vec<String>,
}

impl Runner {
    /// The reference comes first among `players`. Those that share a name get a number.
    pub fn new(mut players: Vec<Player>, limits: Limits) -> Result<Self> {
        for later in 1..players.len() {
            let (earlier, rest) = players.split_at_mut(later);
            let (wanted, mut number) = (rest[0].name.clone(), 1);
            while earlier.iter().any(|player| player.name == rest[0].name) {
                number += 1;
                rest[0].name = format!("{wanted}#{number}");
            }
        }
        let scratch =
            TempDir::with_prefix("bp5-conformance-").context("cannot make a temporary folder")?;
        let (command, stored, settings) = ("bp5-conformance".into(), Vec::new(), Vec::new());
        Ok(Self { players, limits, scratch, stored, known: Lists::default(), command, settings })
    }

    /// Makes Ctrl-C and its kin end every adapter and remove the temporary files.
    pub fn handle_interrupts(&self) -> Result<()> {
        let scratch = self.scratch.path().to_owned();
        Ok(family::on_interrupt(move || drop(fs::remove_dir_all(scratch)))?)
    }

    pub fn players(&self) -> &[Player] {
        &self.players
    }

    fn reference(&self) -> &Player {
        &self.players[0]
    }

    /// The name under which the known-failure lists speak of a row or a column. A user's own
    /// ADIOS2 goes by its release, unless it has a list of its own.
    pub fn list_name<'a>(&'a self, name: &'a str) -> &'a str {
        let player = self.players.iter().find(|player| player.name == name);
        let own_build = player.filter(|player| player.implementation.flags()[0] == "--adios2");
        let release = own_build.filter(|_| !self.known.has(name)).and_then(Player::greeting);
        release.map_or(name, |greeting| &greeting.name)
    }

    /// Runs every pair on every case. The results come in the order of the cases.
    pub fn run(&self, cases: &[Case]) -> Result<Vec<CaseResult>> {
        Ok(self.in_parallel(cases, |case| self.run_case(case))?.concat())
    }

    /// Has the player of this name write a case's dataset at `path`, accidents included.
    pub fn write_dataset(&self, writer: &str, case: &Case, path: &Path) -> Result<()> {
        let player = self.players.iter().find(|player| player.name == writer);
        let player = player.with_context(|| format!("{writer} is not in the run"))?;
        self.write_with(judge::write, player, case, path)
    }

    /// Like [`Self::write_dataset`], but a second writer is a second live process.
    pub fn write_for_real(&self, player: &Player, case: &Case, path: &Path) -> Result<()> {
        let writings = case.plan()?.writings;
        match writings.iter().find_map(|writing| player.excuse_from_writing(writing)) {
            Some((_, why)) => bail!("{}: {why}", case.name),
            None => self.write_with(judge::collide, player, case, path),
        }
    }

    fn write_with(
        &self,
        write: fn(&Plan, &mut Cast, &Path) -> judge::Outcome,
        player: &Player,
        case: &Case,
        path: &Path,
    ) -> Result<()> {
        let plan = case.plan()?;
        if plan.is_live() {
            bail!("{} has no dataset apart from its live reader", case.name);
        }
        let terms = Terms { fresh: false, patience: self.limits.timeout, memory_mib: None };
        let [mut writer, mut reader, mut reference] =
            [player, player, self.reference()].map(|player| player.lease(self.limits, terms));
        let (writer, reader, reference) = (&mut writer, &mut reader, &mut reference);
        let outcome =
            write(&plan, &mut Cast { writer, reader, reference, storage: Storage::Disk }, path);
        let refusal = outcome.map_or_else(|failure| Some(failure.to_string()), |pass| pass.refusal);
        refusal.map_or(Ok(()), |why| Err(anyhow!("{}: {why}", case.name)))
    }

    fn run_case(&self, case: &Case) -> Result<Vec<CaseResult>> {
        self.with_trial(case, &case.plan()?, |trial| {
            let readers: Vec<_> = self.players.iter().filter(|player| player.reads()).collect();
            let rows = trial.origins().into_iter().flat_map(|origin| trial.row(origin, &readers));
            trial.results(&rows.collect::<Vec<_>>())
        })
    }

    fn with_trial<T>(&self, case: &Case, plan: &Plan, act: impl FnOnce(&Trial) -> T) -> Result<T> {
        let folder = TempDir::new_in(&self.scratch).context("cannot make a temporary folder")?;
        Ok(act(&Trial { runner: self, case, plan, folder: folder.path() }))
    }

    fn in_parallel<T: Send>(
        &self,
        cases: &[Case],
        work: impl Fn(&Case) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
        let progress = ProgressBar::new(cases.len() as u64).with_style(style);
        let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let worker = || {
            while let position = next.fetch_add(1, Ordering::Relaxed)
                && let Some(case) = cases.get(position)
            {
                progress.set_message(crate::report::text::line(&case.name));
                let outcome = work(case);
                locked(&done).push((position, outcome));
                progress.inc(1);
            }
        };
        thread::scope(|scope| {
            (0..self.limits.jobs.min(cases.len())).for_each(|_| drop(scope.spawn(worker)))
        });
        progress.finish_and_clear();
        let mut done = std::mem::take(&mut *locked(&done));
        done.sort_by_key(|(position, _)| *position);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}

/// What the runner's mutexes guard is whole between any two statements.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
