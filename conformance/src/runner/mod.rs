//! Runs cases across implementations, each behind adapter processes that are watched.

mod attempt;
mod case_run;
mod log;
mod participant;
mod pool;
pub(crate) mod process;
mod process_tree;
mod program;
mod progress;
mod random;
mod results;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, mem, thread};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

pub use participant::{Participant, Role};
pub(crate) use program::{Ending, run_program};

use crate::implementations::Implementation;
use crate::judge::{self, Adapters, Failure, Written};
use crate::known::Lists;
use crate::plan::Plan;
use crate::report::text::note;
use crate::report::{Baseline, CaseResult};
use crate::scenario::Case;
use crate::stored::Stored;
use attempt::Leases;
use case_run::CaseRun;
use pool::Conditions;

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

pub struct Runner {
    /// The reference is the first.
    participants: Vec<Participant>,
    limits: Limits,
    scratch: TempDir,
    /// The results so far, for a run that is stopped.
    judged: Arc<Mutex<Vec<CaseResult>>>,
    pub stored: Vec<Stored>,
    /// Set this before adding the implementations that it speaks of.
    pub known: Lists,
    pub baseline: Option<Baseline>,
    /// Where to copy the datasets on which a pair fails.
    pub keep: Option<PathBuf>,
    /// Whether to print each request and reply.
    pub trace: bool,
    /// How a replay command begins.
    pub command: String,
    /// The flags with which it ends, since they bear on the outcome.
    pub settings: Vec<String>,
}

impl Runner {
    /// A run of the reference alone. From now on, Ctrl-C and its kin end every adapter and remove
    /// the temporary files.
    pub fn new(limits: Limits) -> Result<Self> {
        let scratch =
            TempDir::with_prefix("bp5-conformance-").context("cannot make a temporary folder")?;
        let path = scratch.path().to_owned();
        process_tree::on_interrupt(move || drop(fs::remove_dir_all(path)))?;
        let mut runner = Self {
            participants: Vec::new(),
            limits,
            scratch,
            judged: Arc::default(),
            stored: Stored::all(),
            known: Lists::default(),
            baseline: None,
            keep: None,
            trace: false,
            command: "bp5-conformance".into(),
            settings: Vec::new(),
        };
        runner.add(Implementation::named("reference")?, Role::Named)?;
        Ok(runner)
    }

    /// Starts an implementation, unless it is in the run already, and gives its name in the run.
    /// Of those that share a name, the later get a number.
    pub fn add(&mut self, implementation: Implementation, role: Role) -> Result<String> {
        let others = &self.participants;
        if let Some(same) = others.iter().find(|other| other.implementation == implementation) {
            return Ok(same.name.clone());
        }
        let mut new = Participant::start(implementation, role, self.limits, self.scratch.path());
        if role == Role::Named {
            new.require()?;
        }
        let (wanted, mut number) = (new.name.clone(), 1);
        while self.participant(&new.name).is_some() {
            number += 1;
            new.name = format!("{wanted}#{number}");
        }
        if let Some(greeting) = new.greeting() {
            self.known.enrol(&new.name, greeting, new.implementation.flags()[0] == "--adios2");
        }
        let name = new.name.clone();
        self.participants.push(new);
        Ok(name)
    }

    /// Hands the results so far to `save`, if the run is stopped.
    pub fn when_stopped(&self, save: impl FnOnce(Vec<CaseResult>) + Send + 'static) -> Result<()> {
        let judged = Arc::clone(&self.judged);
        Ok(process_tree::on_interrupt(move || save(mem::take(&mut locked(&judged))))?)
    }

    pub fn participants(&self) -> &[Participant] {
        &self.participants
    }

    pub fn participant(&self, name: &str) -> Option<&Participant> {
        self.participants.iter().find(|participant| participant.name == name)
    }

    fn reference(&self) -> &Participant {
        &self.participants[0]
    }

    /// Runs every pair on every case. The results come in the order of the cases.
    pub fn run(&self, cases: &[Case]) -> Result<Vec<CaseResult>> {
        Ok(self.run_each(cases)?.concat())
    }

    /// Has the implementation of this name write a case's dataset at `path`, accidents included.
    pub fn write_dataset(&self, writer: &str, case: &Case, path: &Path) -> Result<()> {
        self.write_with(judge::write, writer, case, path)
    }

    /// Like [`Self::write_dataset`], but a second writer is a second live process.
    pub fn write_for_real(&self, writer: &str, case: &Case, path: &Path) -> Result<()> {
        let writings = case.plan()?.writings;
        match writings.iter().find_map(|writing| self.participant(writer)?.skips_writing(writing)) {
            Some(skip) => bail!("{}: {}", case.name, skip.why),
            None => self.write_with(judge::write_concurrently, writer, case, path),
        }
    }

    fn write_with(
        &self,
        write: fn(&Plan, &mut Adapters, &Path) -> Result<Written, Failure>,
        writer: &str,
        case: &Case,
        path: &Path,
    ) -> Result<()> {
        let author =
            self.participant(writer).with_context(|| format!("{writer} is not in the run"))?;
        let plan = case.plan()?;
        if plan.is_live() {
            bail!("{} has no dataset apart from its live reader", case.name);
        }
        let conditions = Conditions { patience: self.limits.timeout, ..Conditions::default() };
        let [writer, reader, reference] =
            [author, author, self.reference()].map(|party| party.lease(conditions));
        let mut leases = Leases { writer, reader, reference };
        // The adapters run in a folder of their own.
        let written = write(&plan, &mut leases.adapters(), &std::path::absolute(path)?);
        match written {
            Ok(Written::Refused(why)) => bail!("{}: {why}", case.name),
            Err(why) => bail!("{}: {why}", case.name),
            Ok(_) => leases.release(),
        }
        Ok(())
    }

    fn run_case(&self, case: &Case) -> Result<Vec<CaseResult>> {
        if self.trace {
            note(&format!("# {}", case.name));
        }
        let run = CaseRun { runner: self, case, plan: &case.plan()? };
        let mut pairs = Vec::new();
        for origin in run.origins() {
            pairs.extend(run.row(origin)?);
        }
        run.results(&pairs)
    }
}

/// What the runner's mutexes guard is whole between any two statements.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
