//! Compiling and running programs with one build of ADIOS2.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};

use super::program::{Program, SCRIBBLING};
use super::{Repro, programs, save, sessions};
use crate::implementations::{Implementation, Toolchain};
use crate::known::{Entry, Lists};
use crate::plan::Plan;
use crate::protocol::Greeting;
use crate::report::Level;
use crate::runner::{Ending, Limits, Role, Runner, run_program};
use crate::scenario::{Case, Pattern, Scenario};

/// A program that still runs after this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Build {
    toolchain: Toolchain,
    greeting: Greeting,
    /// What it is known to get wrong through C++.
    known: Vec<Entry>,
}

impl Build {
    pub fn of(implementation: &Implementation) -> Result<Self> {
        let prefix = implementation.prefix()?;
        let toolchain = Toolchain::of(&prefix)
            .with_context(|| format!("cannot compile for {}", prefix.display()))?;
        let mut runner = Runner::new(Limits::default())?;
        runner.known = Lists::built_in()?;
        let name = runner.add(Implementation::from_prefix(prefix), Role::Named)?;
        let greeting = runner.participant(&name).and_then(|it| it.greeting().cloned());
        let known = runner.known.of(&name).to_vec();
        Ok(Self { toolchain, greeting: greeting.context("no greeting")?, known })
    }

    /// The shortest program that fails; None if the whole case passes.
    pub fn reproduce<'a>(&self, case: &'a Case) -> Result<Option<Repro<'a>>> {
        for whole in programs(case, case.plan()?, &self.greeting)? {
            let Some(Ending { last_mark, .. }) = self.run(&whole, true)? else { continue };
            let numbers = last_mark.iter().flat_map(|mark| mark.split_whitespace());
            let place: Vec<_> = numbers.map_while(|number| number.parse().ok()).collect();
            let legible = self.with_small_numbers(&whole).map(|it| it.narrowed(&place).remove(0));
            for mut program in legible.into_iter().chain(whole.narrowed(&place)).chain([whole]) {
                if let Some(Ending { story, .. }) = self.run(&program, false)? {
                    let version = &self.greeting.version;
                    program.failure = Some(format!("With ADIOS2 {version} {story}"));
                    return Ok(Some(Repro { program }));
                }
            }
        }
        Ok(None)
    }

    /// The same calls with elements that are easy to read, if the program writes its own.
    fn with_small_numbers<'a>(&self, program: &Program<'a>) -> Option<Program<'a>> {
        let scenario = Scenario { pattern: Pattern::Counting, ..program.case.scenario.clone() };
        let all = programs(program.case, Plan::of(&scenario).ok()?, &self.greeting).ok()?;
        all.into_iter().find(|other| other.given_by.is_none() && program.given_by.is_none())
    }

    /// Each of its faults in valid use, with a case that it can run. Where there is a choice, no
    /// other fault has that case, so that a failure of the program is this one.
    pub fn errata<'a>(&self, cases: &'a [Case]) -> BTreeMap<&str, &'a Case> {
        let mut candidates: BTreeMap<&str, Vec<&Case>> = BTreeMap::new();
        for entry in &self.known {
            let is_valid_use = |case: &&Case| {
                entry.names(&case.name)
                    && entry.level_within(case.level().into()) == Level::Required
            };
            candidates.entry(&entry.id).or_default().extend(cases.iter().filter(is_valid_use));
        }
        let best = |(id, mut cases): (_, Vec<&'a Case>)| {
            cases.sort_by_cached_key(|case| {
                let is_rival = |entry: &Entry| entry.id != id && entry.names(&case.name);
                (case.scenario.long, self.known.iter().any(is_rival))
            });
            let can_run = |case: &&Case| {
                case.plan().and_then(|plan| programs(case, plan, &self.greeting)).is_ok()
            };
            Some((id, cases.into_iter().find(can_run)?))
        };
        candidates.into_iter().filter_map(best).collect()
    }

    fn run(&self, program: &Program, traced: bool) -> Result<Option<Ending>> {
        let folder = tempfile::tempdir()?;
        let (source, compiled) = (folder.path().join("repro.cpp"), folder.path().join("repro"));
        save(program, traced, folder.path())?;
        self.toolchain.compile(&source, &compiled).context("the program does not compile")?;
        let mut command = self.toolchain.launcher(&compiled, program.ranks())?;
        command.current_dir(&folder).envs([SCRIBBLING]);
        let usual = Limits { timeout: PATIENCE, ..Limits::default() };
        let unlimited = Limits { timeout: 10 * PATIENCE, memory_mib: 0, ..usual };
        let limits = if program.case.scenario.long { unlimited } else { usual };
        Ok(run_program(command, limits, sessions::TRACE)?)
    }
}
