//! What the hearings of one case add up to: who is at fault, and what was foreseen.

use super::trial::{Hearing, Origin, Trial};
use crate::judge::Failure;
use crate::report::{Blame, CaseResult, Verdict};
use crate::scenario::Author;

impl<'a> Trial<'a> {
    pub fn results(&self, hearings: &[Hearing<'a>]) -> Vec<CaseResult> {
        hearings.iter().map(|hearing| self.result(hearing, hearings)).collect()
    }

    fn result(&self, hearing: &Hearing<'a>, all: &[Hearing]) -> CaseResult {
        let scenario = &self.case.scenario;
        let mut result = CaseResult {
            case: self.case.name.clone(),
            scenario: self.case.scenario_name.clone(),
            writer: hearing.origin.name().to_owned(),
            reader: hearing.reader.name.clone(),
            rules: scenario.rules.clone(),
            level: self.case.level().into(),
            ..CaseResult::default()
        };
        let forecasts = self.forecasts(hearing.origin, hearing.reader);
        let mut entry = None;
        match &hearing.outcome {
            Err((verdict, why)) => (result.verdict, result.message) = (*verdict, Some(why.clone())),
            Ok(Ok(pass)) => {
                entry = forecasts.into_iter().find(|entry| !entry.intermittent);
                result.verdict = Verdict::Pass;
                result.stale = entry.is_some();
                result.message.clone_from(&pass.refusal);
            }
            Ok(Err(failure)) => {
                entry = forecasts.into_iter().find(|entry| entry.foretells(failure));
                result.verdict = failure.verdict;
                result.known = entry.is_some();
                result.message = Some(failure.to_string());
                result.difference = failure.difference.as_deref().cloned();
                result.blame = Some(self.blame(hearing, failure, all));
            }
        }
        if let Some(entry) = entry {
            (result.blame, result.reason) = (Some(entry.role), Some(entry.reason.clone()));
        }
        if result.stale || result.verdict.is_failure() {
            result.replay = Some(self.replay(hearing));
        }
        result
    }

    /// The dataset is at fault if no witness can read it, and either another writer's can be read or
    /// the reference is among those that fail.
    fn blame(&self, failed: &Hearing, failure: &Failure, all: &[Hearing]) -> Blame {
        match failure.author {
            Some(Author::Reader) => return Blame::Reader,
            Some(_) => return Blame::Writer,
            None => {}
        }
        let (writer, reference) = (failed.origin.name(), &self.runner.reference().name);
        let passed =
            all.iter().filter(|other| matches!(&other.outcome, Ok(Ok(pass)) if !pass.unwritten));
        let (this_dataset, others): (Vec<_>, Vec<_>) =
            passed.partition(|other| other.origin.name() == writer);
        // The reference vouches for anyone's dataset but its own, once this reader has shown that it
        // can read the case at all.
        let reader_is_able = others.iter().any(|other| other.reader.name == failed.reader.name);
        let is_witness = |other: &&Hearing| {
            !(reader_is_able && writer == reference && other.reader.name == writer)
        };
        let troubles_the_reference = writer != reference
            && all.iter().any(|other| {
                other.origin.name() == writer
                    && other.reader.name == *reference
                    && matches!(other.outcome, Ok(Err(_)))
            });
        let is_readable_elsewhere = !others.is_empty() || troubles_the_reference;
        if is_readable_elsewhere && !this_dataset.iter().any(is_witness) {
            Blame::Writer
        } else {
            Blame::Reader
        }
    }

    fn replay(&self, hearing: &Hearing) -> String {
        let writer = if let Origin::Written(writer) = hearing.origin { Some(writer) } else { None };
        let mut players: Vec<_> = writer.into_iter().chain([hearing.reader]).collect();
        players.dedup_by_key(|player| player.name.clone());
        let mut words: Vec<_> =
            players.iter().flat_map(|player| player.implementation.flags()).collect();
        if !self.case.is_built_in {
            words.extend(["--scenario".into(), format!("{}.toml", self.case.scenario_name)]);
        }
        words.extend(["--filter".into(), self.case.name.clone()]);
        words.extend(self.runner.settings.iter().cloned());
        let words = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("{} {words}", self.runner.command)
    }
}
