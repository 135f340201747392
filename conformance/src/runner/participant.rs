//! An implementation in a run, and what it declared.

use std::path::Path;
use std::{env, mem};

use anyhow::{Context, Result, anyhow, ensure};

use super::Limits;
use super::pool::{Conditions, Lease, Pool};
use crate::implementations::Implementation;
use crate::judge::Skip;
use crate::plan::{Plan, Writing};
use crate::protocol::{Feature, Features, Greeting};
use crate::report;

/// Why an implementation is in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The user asked for it, so the run needs it.
    Named,
    /// It is judged if it can be installed.
    Implied,
    /// It only writes datasets for others to read, and its faults never fail the run.
    Supplier,
}

pub struct Participant {
    pub name: String,
    pub implementation: Implementation,
    pub role: Role,
    /// Or why it cannot run.
    started: Result<(Greeting, Pool), String>,
}

impl Participant {
    /// Installs the implementation if need be, and has its adapter greet.
    pub(super) fn start(
        implementation: Implementation,
        role: Role,
        limits: Limits,
        scratch: &Path,
    ) -> Self {
        let start = || {
            let suite = env::current_exe().context("cannot find this program")?;
            // A user's command may name files in the user's folder. A build may litter its own.
            let folder = (!implementation.is_command()).then(|| scratch.to_owned());
            let started = Pool::start(implementation.prepare(&suite)?, folder, limits);
            let (greeting, pool) = started.map_err(|mut why| anyhow!(mem::take(why.message())))?;
            check(&greeting).map(|()| (greeting, pool))
        };
        let started = start().map_err(|error| format!("{error:#}"));
        let name = match &started {
            Ok((greeting, _)) if implementation.is_command() => greeting.name.clone(),
            _ => implementation.name().to_owned(),
        };
        Self { name, implementation, role, started }
    }

    /// Fails, with the reason, if it cannot run.
    pub(super) fn require(&self) -> Result<()> {
        self.started.as_ref().map(drop).map_err(|why| anyhow!("{} cannot run: {why}", self.name))
    }

    pub fn greeting(&self) -> Option<&Greeting> {
        self.started.as_ref().ok().map(|(greeting, _)| greeting)
    }

    /// What a report says of it.
    pub fn record(&self) -> report::Participant {
        report::Participant {
            name: self.name.clone(),
            version: self.greeting().map(|greeting| greeting.version.clone()),
            not_run: self.started.as_ref().err().cloned(),
        }
    }

    pub(super) fn writes(&self) -> bool {
        self.greeting().is_none_or(|greeting| greeting.writer.is_some())
    }

    pub fn reads(&self) -> bool {
        let has_reader = self.greeting().is_none_or(|greeting| greeting.reader.is_some());
        has_reader && self.role != Role::Supplier
    }

    pub(super) fn reader_features(&self) -> Features {
        let reader = self.greeting().and_then(|greeting| greeting.reader.as_ref());
        reader.map(|reader| reader.features.clone()).unwrap_or_default()
    }

    pub(super) fn skips_writing(&self, writing: &Writing) -> Option<Skip> {
        Skip::of_writer(&self.name, self.greeting(), writing)
    }

    pub(super) fn skips_reading(&self, plan: &Plan) -> Option<Skip> {
        Skip::of_reader(&self.name, self.greeting(), plan)
    }

    /// An adapter for one try at a case. No process is taken until it is asked something.
    pub(super) fn lease(&self, conditions: Conditions) -> Lease<'_> {
        Lease::new(&self.name, self.started.as_ref().ok().map(|(_, pool)| pool), conditions)
    }
}

/// An adapter that can be asked nothing would pass by default.
fn check(Greeting { writer, reader, .. }: &Greeting) -> Result<()> {
    ensure!(writer.is_some() || reader.is_some(), "its greeting has neither a reader nor a writer");
    let has_ranks = writer.as_ref().is_none_or(|writer| writer.max_ranks > 0);
    ensure!(has_ranks, "its greeting has a writer whose max_ranks is 0");
    let accesses = [Feature::StepAccess, Feature::RandomAccess].into();
    let has_access = reader.as_ref().is_none_or(|reader| !reader.features.is_disjoint(&accesses));
    ensure!(has_access, "its greeting has a reader with neither step-access nor random-access");
    Ok(())
}
