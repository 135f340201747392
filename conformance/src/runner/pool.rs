//! The adapter processes of one implementation. Each serves case after case, until one fails.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use super::process::Process;
use super::{Limits, locked};
use crate::implementations::Launch;
use crate::judge::{Adapter, NoReply};
use crate::protocol::{Greeting, Reply, Request};

/// Interpreters and MPI take their time to start, more so on a busy machine.
const GREETINGS_PER_TIMEOUT: u32 = 6;

pub(super) struct Pool {
    launch: Launch,
    /// Where the processes run, if not in the user's folder.
    folder: Option<PathBuf>,
    limits: Limits,
    /// Each with whether it has been given a damaged dataset.
    idle: Mutex<Vec<(Process, bool)>>,
}

/// The conditions of one try.
#[derive(Clone, Copy, Default)]
pub(super) struct Conditions {
    /// Whether to start a process that no other case has touched.
    pub fresh: bool,
    /// Damage can corrupt a process unnoticed, so one that meets it serves no sound case after.
    pub meets_damage: bool,
    pub patience: Duration,
    /// A cap on memory, in MiB, for this try alone.
    pub memory_mib: Option<u64>,
    /// Whether to print each request and reply.
    pub trace: bool,
}

/// One process, taken when first needed. It ends with the lease, unless it is released.
pub(super) struct Lease<'a> {
    name: &'a str,
    pool: Option<&'a Pool>,
    conditions: Conditions,
    process: Option<Process>,
}

impl Pool {
    pub fn start(
        launch: Launch,
        folder: Option<PathBuf>,
        limits: Limits,
    ) -> Result<(Greeting, Self), NoReply> {
        let pool = Self { launch, folder, limits, idle: Mutex::default() };
        let (process, greeting) = pool.spawn(None)?;
        pool.put_back(process, false);
        Ok((greeting, pool))
    }

    fn spawn(&self, memory_mib: Option<u64>) -> Result<(Process, Greeting), NoReply> {
        let patience = (self.limits.timeout * GREETINGS_PER_TIMEOUT).max(Duration::from_secs(30));
        let mut command = self.launch.command();
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        Process::start(command, memory_mib.unwrap_or(self.limits.memory_mib), patience)
    }

    fn take(&self, conditions: Conditions) -> Result<Process, NoReply> {
        if !conditions.fresh && conditions.memory_mib.is_none() {
            let mut idle = locked(&self.idle);
            if let Some(at) = idle.iter().rposition(|(_, met)| *met == conditions.meets_damage) {
                return Ok(idle.remove(at).0);
            }
        }
        self.spawn(conditions.memory_mib).map(|(process, _)| process)
    }

    fn put_back(&self, process: Process, met_damage: bool) {
        let mut idle = locked(&self.idle);
        idle.push((process, met_damage));
        // A case has at most one process that writes and one that reads.
        let surplus = (idle.len() > 2 * self.limits.jobs + 1).then(|| idle.remove(0));
        drop(idle);
        drop(surplus);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let mut idle = locked(&self.idle);
        idle.iter_mut().for_each(|(process, _)| process.close_input());
        for (process, _) in idle.iter_mut() {
            process.exit_status();
        }
    }
}

impl<'a> Lease<'a> {
    /// An implementation that is absent has no pool.
    pub fn new(name: &'a str, pool: Option<&'a Pool>, conditions: Conditions) -> Self {
        Self { name, pool, conditions, process: None }
    }

    /// Lets the process serve another case.
    pub fn release(self) {
        if let (Some(pool), Some(process), None) =
            (self.pool, self.process, self.conditions.memory_mib)
        {
            pool.put_back(process, self.conditions.meets_damage);
        }
    }
}

impl Adapter for Lease<'_> {
    fn ask(&mut self, request: &Request) -> Result<Reply, NoReply> {
        let Self { name, pool, conditions, .. } = *self;
        let pool = pool.ok_or_else(|| NoReply::NotSent(format!("{name} could not be started")))?;
        let mut process = self.process.take().map_or_else(|| pool.take(conditions), Ok)?;
        let reply = process.ask(request, conditions.patience, conditions.trace.then_some(name))?;
        self.process = Some(process);
        Ok(reply)
    }
}
