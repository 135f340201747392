//! An implementation in a run: what it declared, and its idle adapter processes.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::process::{Fault, Process};
use super::{Limits, locked};
use crate::implementations::{Implementation, Launch};
use crate::judge::Adapter;
use crate::plan::{Plan, Writing};
use crate::protocol::{Feature, Features, Greeting, Reply, Request};
use crate::report::{Participant, Verdict};

/// Interpreters and MPI take their time to start, more so on a busy machine.
const GREETINGS_PER_TIMEOUT: u32 = 6;

pub struct Player {
    pub name: String,
    pub implementation: Implementation,
    /// Or why it cannot run.
    pub(super) presence: Result<Presence, String>,
}

pub(super) struct Presence {
    pub greeting: Greeting,
    launch: Launch,
    idle: Mutex<Vec<Process>>,
}

impl Player {
    /// Installs the implementation if need be, and has its adapter greet.
    pub fn summon(implementation: Implementation, suite: &std::path::Path, limits: Limits) -> Self {
        let greet = |launch: Launch| {
            let (process, greeting) = start(&launch, limits)?;
            Ok(Presence { greeting, launch, idle: Mutex::new(vec![process]) })
        };
        let presence = implementation.prepare(suite).and_then(greet).map_err(|e| format!("{e:#}"));
        let name = match &presence {
            Ok(presence) if implementation.is_command() => presence.greeting.name.clone(),
            _ => implementation.name().to_owned(),
        };
        Self { name, implementation, presence }
    }

    /// Fails, with the reason, if it cannot run.
    pub fn require(&self) -> Result<()> {
        self.presence.as_ref().map(drop).map_err(|why| anyhow!("{} cannot run: {why}", self.name))
    }

    pub fn greeting(&self) -> Option<&Greeting> {
        self.presence.as_ref().ok().map(|presence| &presence.greeting)
    }

    pub fn participant(&self) -> Participant {
        Participant {
            name: self.name.clone(),
            version: self.greeting().map(|greeting| greeting.version.clone()),
            not_run: self.presence.as_ref().err().cloned(),
        }
    }

    pub(super) fn writes(&self) -> bool {
        self.greeting().is_none_or(|greeting| greeting.writer.is_some())
    }

    pub(super) fn reads(&self) -> bool {
        self.greeting().is_none_or(|greeting| greeting.reader.is_some())
    }

    pub(super) fn reader_features(&self) -> Features {
        let reader = self.greeting().and_then(|greeting| greeting.reader.as_ref());
        reader.map(|reader| reader.features.clone()).unwrap_or_default()
    }

    /// Why this player cannot carry out a run, if it cannot.
    pub(super) fn excuse_from_writing(&self, writing: &Writing) -> Option<Fault> {
        let Some(greeting) = self.greeting() else { return Some(self.absent()) };
        let Some(writer) = &greeting.writer else {
            return Some((Verdict::Unsupported, format!("{} does not write", self.name)));
        };
        let ranks = writing.open.ranks;
        self.lacks("writer", &writing.needs, &writer.features).or_else(|| {
            let why =
                || (Verdict::Unsupported, format!("{} cannot write with {ranks} ranks", self.name));
            (ranks > writer.max_ranks).then(why)
        })
    }

    /// Why this player cannot read a case, if it cannot.
    pub(super) fn excuse_from_reading(&self, plan: &Plan) -> Option<Fault> {
        if self.presence.is_err() {
            return Some(self.absent());
        }
        let features = self.reader_features();
        let mut excuses =
            plan.readings.iter().map(|reading| self.lacks("reader", &reading.needs, &features));
        if plan.any_reading_suffices {
            return excuses.collect::<Option<Vec<_>>>()?.into_iter().next();
        }
        excuses.find_map(|excuse| excuse)
    }

    fn absent(&self) -> Fault {
        (Verdict::NotRun, format!("{} could not be started", self.name))
    }

    fn lacks(&self, role: &str, needs: &Features, has: &Features) -> Option<Fault> {
        let missing: Vec<_> = needs.difference(has).collect();
        if missing.contains(&&Feature::Cuda) {
            return Some((Verdict::NotRun, format!("{} has no CUDA device", self.name)));
        }
        let names: Vec<_> = missing.iter().map(ToString::to_string).collect();
        let why = format!("as a {role}, {} lacks {}", self.name, names.join(", "));
        (!missing.is_empty()).then_some((Verdict::Unsupported, why))
    }

    /// An adapter for one attempt at a case. No process is taken until it is asked something.
    pub(super) fn lease(&self, limits: Limits, terms: Terms) -> Lease<'_> {
        Lease { presence: self.presence.as_ref().ok(), limits, terms, process: None, busy: 0 }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let mut idle = locked(&self.idle);
        idle.iter_mut().for_each(Process::dismiss);
        for process in idle.iter_mut() {
            process.exit_status();
        }
    }
}

fn start(launch: &Launch, limits: Limits) -> Result<(Process, Greeting)> {
    let patience = (limits.timeout * GREETINGS_PER_TIMEOUT).max(Duration::from_secs(30));
    Process::start(launch.command(), limits.memory_mib, patience)
}

/// The conditions of one attempt.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// Whether to start a process that no other case has touched.
    pub fresh: bool,
    pub patience: Duration,
    /// A cap on memory, in MiB, for this attempt alone.
    pub memory_mib: Option<u64>,
}

pub(super) struct Lease<'a> {
    presence: Option<&'a Presence>,
    limits: Limits,
    terms: Terms,
    process: Option<Process>,
    /// How many datasets the adapter has been told to open and not to close.
    busy: usize,
}

impl Lease<'_> {
    fn process(&mut self) -> Result<Process, Fault> {
        let presence = self.presence.ok_or((Verdict::NotRun, String::new()))?;
        let shared = !self.terms.fresh && self.terms.memory_mib.is_none();
        if let Some(process) =
            self.process.take().or_else(|| locked(&presence.idle).pop_if(|_| shared))
        {
            return Ok(process);
        }
        let memory_mib = self.terms.memory_mib.unwrap_or(self.limits.memory_mib);
        let started = start(&presence.launch, Limits { memory_mib, ..self.limits });
        started.map(|(process, _)| process).map_err(|error| (Verdict::Crash, format!("{error:#}")))
    }
}

impl Adapter for Lease<'_> {
    fn ask(&mut self, request: &Request) -> Result<Reply, Fault> {
        match request {
            Request::OpenWriter(_) | Request::OpenReader { .. } => self.busy += 1,
            Request::CloseWriter { .. } | Request::CloseReader => {
                self.busy = self.busy.saturating_sub(1)
            }
            _ => {}
        }
        let mut process = self.process()?;
        let reply = process.ask(request, self.terms.patience)?;
        self.process = Some(process);
        Ok(reply)
    }
}

impl Drop for Lease<'_> {
    /// A process that was left in the middle of a case serves no other.
    fn drop(&mut self) {
        if let Some(presence) =
            self.presence.filter(|_| self.busy == 0 && self.terms.memory_mib.is_none())
        {
            let mut idle = locked(&presence.idle);
            idle.extend(self.process.take());
            let surplus = (idle.len() > self.limits.jobs + 1).then(|| idle.remove(0));
            drop(idle);
            drop(surplus);
        }
    }
}
