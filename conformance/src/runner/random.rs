//! Generated scenarios in a run: drawing them, and shrinking those that fail.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Runner;
use super::attempt::Attempt;
use super::case_run::{CaseRun, Origin, Try};
use crate::generate::{self, Hazard, Hazards};
use crate::judge::Failure;
use crate::plan::Plan;
use crate::report::CaseResult;
use crate::scenario::{self, Case, Scenario};

/// Shrinking takes hundreds of attempts, and one fault tends to fail many scenarios.
const MOST_SHRUNK: usize = 20;

impl Runner {
    /// Draws scenarios, named as files in `folder`. They keep clear of what the participants are
    /// known to get wrong, so that each failure is news.
    pub fn draw(&self, count: usize, seed: u64, folder: &Path) -> Result<Vec<Case>> {
        let entries = || self.participants.iter().flat_map(|each| self.known.of(&each.name));
        let alone = self.participants.len() == 1;
        let is_safe = |hazard: &Hazard| {
            let listed = |case| entries().any(|entry| entry.names(case));
            alone || !(hazard.cases().is_empty() || hazard.cases().iter().copied().any(listed))
        };
        let hazards: Hazards = Hazard::ALL.iter().copied().filter(is_safe).collect();
        let draw = |number| {
            let name = scenario::name_of(&folder.join(format!("seed-{seed}-{number}")));
            case_of(&name, &generate::seeded(seed, number, &hazards))
        };
        (0..count as u64).map(draw).collect()
    }

    /// Runs drawn cases. Each that fails is shrunk, saved under its name, and run again.
    pub fn run_drawn(&self, cases: &mut [Case]) -> Result<Vec<CaseResult>> {
        let mut results = self.run_each(cases)?;
        let mut shrunk = 0;
        for (case, results) in cases.iter_mut().zip(&mut results) {
            let Some(failed) = results.iter().find(|result| result.fails_the_run()) else {
                continue;
            };
            if shrunk < MOST_SHRUNK {
                shrunk += 1;
                let smaller = case_of(&case.name, &self.shrink(case, failed))?;
                let again = self.run_case(&smaller)?;
                if again.iter().any(CaseResult::fails_the_run) {
                    (*case, *results) = (smaller, again);
                }
            }
            save(case)?;
        }
        Ok(results.concat())
    }

    /// The smallest scenario in which the same pair fails the same kind of request the same way.
    fn shrink(&self, case: &Case, failed: &CaseResult) -> Scenario {
        let kind_of_failure = |scenario: &Scenario| {
            let writer = Origin::Written(self.participant(&failed.writer)?);
            let run = CaseRun { runner: self, case, plan: &Plan::of(scenario).ok()? };
            let tried = run.write_and_read(writer, self.participant(&failed.reader)?, Try::First);
            let Attempt { result, leases, .. } = tried.ok()?;
            result.map(|_| leases.release()).err().as_ref().map(Failure::kind)
        };
        let kind = kind_of_failure(&case.scenario);
        generate::shrink(case.scenario.clone(), |smaller| {
            kind.is_some() && kind_of_failure(smaller) == kind
        })
    }
}

/// The case is read back from its text, so what is saved is what ran.
fn case_of(name: &str, scenario: &Scenario) -> Result<Case> {
    scenario::cases_of(name, scenario.to_toml()?.as_bytes())?.pop().context("no case")
}

fn save(case: &Case) -> Result<()> {
    let path = format!("{}.toml", case.name);
    let folder = Path::new(&path).parent().unwrap_or(Path::new("."));
    let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&path, &*case.text));
    saved.with_context(|| format!("cannot write {path}"))
}
