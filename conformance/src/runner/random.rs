//! Generated scenarios in a run: drawing them, and shrinking those that fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Runner;
use super::attempt::Attempt;
use super::case_run::{CaseRun, Origin, Try};
use crate::generate::{self, Scope, Trait, Traits};
use crate::judge::Failure;
use crate::plan::Plan;
use crate::report::CaseResult;
use crate::report::text::note;
use crate::scenario::{self, Case, Scenario};

/// Shrinking takes hundreds of attempts, and one fault tends to fail many scenarios.
const MOST_SHRUNK: usize = 20;
/// Of those in which one pair fails the same request in the same way.
const MOST_SHRUNK_ALIKE: usize = 2;
/// The specification leaves the first open, and lets a writer refuse the others.
const UNSETTLED: [&[Trait]; 4] = [
    &[Trait::GapsAndOverlaps],
    &[Trait::Overhang],
    &[Trait::PutGhostCells, Trait::LocalArrays],
    &[Trait::PutGhostCells, Trait::JoinedArrays],
];

impl Runner {
    /// Draws scenarios, named as files in `folder`. The pairs of a writer and a reader take turns,
    /// so that each scenario is one that some pair can run in full.
    pub fn draw(&self, count: usize, seed: u64, folder: &Path) -> Result<Vec<Case>> {
        let scopes = self.scopes()?;
        let draw = |(number, scope)| {
            let scenario = generate::seeded(seed, number, scope)
                .context("the known failures leave no scenario to draw; give each a `trigger`")?;
            case_of(&scenario::name_of(&folder.join(format!("seed-{seed}-{number}"))), &scenario)
        };
        (0..count as u64).zip(scopes.iter().cycle()).map(draw).collect()
    }

    /// One for each pair. The reference is paired with itself only if it is alone.
    fn scopes(&self) -> Result<Vec<Scope>> {
        let greetings: Vec<_> =
            self.participants.iter().filter_map(|each| each.greeting()).collect();
        let (mut scopes, avoided) = (Vec::new(), self.avoided()?);
        for writer in greetings.iter().filter_map(|greeting| greeting.writer.as_ref()) {
            let readers = greetings.iter().filter_map(|greeting| greeting.reader.as_ref());
            scopes.extend(readers.map(|reader| Scope::of(writer, reader)));
        }
        if scopes.len() > 1 {
            scopes.remove(0);
        }
        scopes.iter_mut().for_each(|scope| scope.avoided.clone_from(&avoided));
        Ok(scopes)
    }

    /// What brings about the participants' known failures, so that each failure is news. An entry
    /// with no trigger stands for all the traits of each of its cases, and one that names an access
    /// leaves the other free.
    fn avoided(&self) -> Result<Vec<Traits>> {
        if self.participants.iter().filter_map(|each| each.greeting()).count() == 1 {
            return Ok(Vec::new());
        }
        let written = scenario::written()?;
        let mut avoided: BTreeSet<_> =
            UNSETTLED.iter().map(|traits| traits.iter().copied().collect()).collect();
        let names = || self.participants.iter().map(|each| &each.name);
        let entries = names().flat_map(|name| self.known.of(name));
        for entry in entries.filter(|entry| names().any(|partner| entry.allows(partner))) {
            let access = entry.access.map(Trait::from);
            if entry.trigger.is_empty() {
                let cases = written.iter().filter(|case| entry.names(&case.name));
                for traits in cases.filter_map(|case| generate::traits_of(&case.scenario)) {
                    let others = traits.into_iter().filter(|one| !Trait::ACCESSES.contains(one));
                    avoided.insert(others.chain(access).collect());
                }
            } else {
                avoided.insert(entry.trigger.iter().copied().chain(access).collect());
            }
        }
        Ok(avoided.into_iter().collect())
    }

    /// Runs drawn cases. Each that fails is shrunk, saved under its name, and run again.
    pub fn run_drawn(&self, cases: &mut [Case]) -> Result<Vec<CaseResult>> {
        let (mut results, avoided) = (self.run_each(cases)?, self.avoided()?);
        let (mut shrunk, mut seen) = (0, BTreeMap::<_, usize>::new());
        let mut failing = Vec::new();
        // All are saved first, so that none is lost if the shrinking is stopped.
        for (case, results) in cases.iter_mut().zip(&mut results) {
            if let Some(failed) = results.iter().find(|result| result.fails_the_run()).cloned() {
                save(case)?;
                failing.push((case, results, failed));
            }
        }
        for (case, results, failed) in failing {
            let request = failed.site.as_ref().map(|site| site.request.clone());
            let kind = (failed.writer.clone(), failed.reader.clone(), failed.verdict, request);
            let alike = seen.entry(kind).or_default();
            if shrunk < MOST_SHRUNK && *alike < MOST_SHRUNK_ALIKE {
                (shrunk, *alike) = (shrunk + 1, *alike + 1);
                note(&format!("shrinking {}", case.name));
                let smaller = case_of(&case.name, &self.shrink(case, &failed, &avoided))?;
                let again = self.run_case(&smaller)?;
                if again.iter().any(CaseResult::fails_the_run) {
                    (*case, *results) = (smaller, again);
                    save(case)?;
                }
            }
        }
        Ok(results.concat())
    }

    /// The smallest scenario in which the same pair fails the same kind of request the same way.
    /// It keeps clear of the known failures too, or it might end up as one of them.
    fn shrink(&self, case: &Case, failed: &CaseResult, avoided: &[Traits]) -> Scenario {
        let kind_of_failure = |scenario: &Scenario| {
            let writer = Origin::Written(self.participant(&failed.writer)?);
            let run = CaseRun { runner: self, case, plan: &Plan::of(scenario).ok()? };
            let tried = run.write_and_read(writer, self.participant(&failed.reader)?, Try::First);
            let Attempt { result, leases, .. } = tried.ok()?;
            result.map(|_| leases.release()).err().as_ref().map(Failure::kind)
        };
        let kind = kind_of_failure(&case.scenario);
        generate::shrink(case.scenario.clone(), |smaller| {
            kind.is_some() && generate::avoids(smaller, avoided) && kind_of_failure(smaller) == kind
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
