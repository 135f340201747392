//! The pairs of one case as results of a report, with what the lists and the baseline say of them.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::case_run::{CaseRun, Pair};
use crate::judge::{self, Evidence, Failure, Skip};
use crate::known::Entry;
use crate::report::{Blame, CaseResult};

impl<'a> CaseRun<'a> {
    pub fn results(&self, pairs: &[Pair<'a>]) -> Result<Vec<CaseResult>> {
        let finish = |pair: &Pair<'a>| {
            let mut result = self.result(pair, pairs);
            if let Some(baseline) = &self.runner.baseline {
                baseline.mark(&mut result);
            }
            if result.stale || result.verdict.is_failure() {
                result.replay = Some(self.replay(pair));
                result.kept = self.keep(pair)?.map(|path| path.display().to_string());
            }
            Ok(result)
        };
        pairs.iter().map(finish).collect()
    }

    fn result(&self, pair: &Pair<'a>, all: &[Pair]) -> CaseResult {
        let blank = CaseResult {
            case: self.case.name.clone(),
            scenario: self.case.scenario_name.clone(),
            writer: pair.origin.name().to_owned(),
            reader: pair.reader.name.clone(),
            rules: self.case.scenario.rules.clone(),
            level: self.case.level().into(),
            ..CaseResult::default()
        };
        let listed = self.listed(pair.origin, pair.reader);
        let intermittent = listed.iter().any(|entry| entry.intermittent);
        let (result, entry) = match &pair.outcome {
            Err(skip) => return skip.record(blank),
            Ok(Ok(pass)) => {
                let entry = listed.into_iter().find(|entry| Self::is_stale(entry, pair, all));
                (
                    CaseResult { stale: entry.is_some(), late: pair.late, ..pass.record(blank) },
                    entry,
                )
            }
            Ok(Err(failure)) => {
                let entry = listed.into_iter().find(|entry| entry.matches(&failure.observation()));
                let blame = judge::blame(failure, &self.evidence(pair, all));
                let against_writer = self
                    .failure_of_reference(pair, all)
                    .or((blame == Blame::Writer).then_some(failure));
                if let Some(failure) = against_writer.filter(|_| pair.is_supplied()) {
                    return Skip::of_bad_supply(pair.origin.name(), failure).record(blank);
                }
                let blank = CaseResult { known: entry.is_some(), blame: Some(blame), ..blank };
                (failure.record(blank), entry)
            }
        };
        CaseResult {
            intermittent,
            level: entry.map_or(result.level, |entry| entry.level_within(result.level)),
            blame: entry.map(|entry| entry.role).or(result.blame),
            reason: entry.map(|entry| entry.reason.clone()),
            ..result
        }
    }

    /// Whether a pair's pass refutes an entry. No list answers for a partner that its author never
    /// saw, and a reader may be right in spite of a writer whose fault another reader shows.
    fn is_stale(entry: &Entry, passed: &Pair, all: &[Pair]) -> bool {
        let (writer, reader) = (passed.origin.writer(), Some(passed.reader));
        let partner = if entry.role == Blame::Writer { reader } else { writer };
        let has_strange_partner = passed.origin.name() != passed.reader.name
            && partner.is_some_and(|partner| partner.implementation.is_users_own());
        let shows_it = |pair: &Pair| {
            pair.origin.name() == passed.origin.name()
                && matches!(&pair.outcome, Ok(Err(failure)) if entry.matches(&failure.observation()))
        };
        let is_in_the_files = entry.role == Blame::Writer && all.iter().any(shows_it);
        !(entry.may_pass() || passed.is_supplied() || has_strange_partner || is_in_the_files)
    }

    fn evidence(&self, failed: &Pair, all: &[Pair]) -> Evidence {
        let (writer, reference) = (failed.origin.name(), &self.runner.reference().name);
        let passed = all.iter().filter(|pair| pair.was_read());
        let (this_dataset, others): (Vec<_>, Vec<_>) =
            passed.partition(|pair| pair.origin.name() == writer);
        Evidence {
            read_by_a_third_party: this_dataset.iter().any(|pair| pair.reader.name != writer),
            read_by_its_writer: this_dataset.iter().any(|pair| pair.reader.name == writer),
            disputed_by_adios2: writer == reference
                && !failed.reader.implementation.is_command()
                && others.iter().any(|pair| pair.reader.name == failed.reader.name),
            case_is_readable: !others.is_empty()
                || (writer != reference
                    && self
                        .failure_of_reference(failed, all)
                        .is_some_and(|f| !f.is_only_in_files())),
        }
    }

    /// How the reference failed to read the dataset of this pair's writer.
    fn failure_of_reference<'b>(&self, pair: &Pair, all: &'b [Pair]) -> Option<&'b Failure> {
        let (writer, reference) = (pair.origin.name(), &self.runner.reference().name);
        let is_it =
            |other: &&Pair| other.origin.name() == writer && other.reader.name == *reference;
        all.iter().find(is_it)?.outcome.as_ref().ok()?.as_ref().err()
    }

    fn replay(&self, pair: &Pair) -> String {
        let mut parties: Vec<_> = pair.origin.writer().into_iter().chain([pair.reader]).collect();
        parties.dedup_by_key(|party| party.name.clone());
        let mut words: Vec<_> =
            parties.iter().flat_map(|party| party.implementation.flags()).collect();
        if !self.case.is_built_in {
            words.extend(["--scenario".into(), format!("{}.toml", self.case.scenario_name)]);
        }
        words.extend(["--filter".into(), self.case.name.clone()]);
        words.extend(self.runner.settings.iter().cloned());
        let words = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("{} {words}", self.runner.command)
    }

    /// Copies the dataset on which a pair failed to `CASE/WRITER-to-READER.bp`, if that is wanted.
    fn keep(&self, pair: &Pair) -> Result<Option<PathBuf>> {
        let (Some(folder), Some(dataset)) = (&self.runner.keep, &pair.dataset) else {
            return Ok(None);
        };
        let file = format!("{}-to-{}.bp", pair.origin.name(), pair.reader.name);
        let parts = self.case.name.split('/').filter(|part| !["", ".", ".."].contains(part));
        let target = folder.join(parts.chain([&*file]).map(file_name).collect::<PathBuf>());
        let copied = dataset.copy_to(&target);
        Ok(copied.with_context(|| format!("cannot write {}", target.display()))?.then_some(target))
    }
}

/// A name from a greeting or a scenario, as one that every file system takes.
fn file_name(name: &str) -> String {
    name.replace(|letter: char| !letter.is_alphanumeric() && !"-_.=+#".contains(letter), "_")
}
