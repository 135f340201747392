//! An earlier report, against which a run fails only on what passed then.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::{CaseResult, Report, Verdict};

pub struct Baseline {
    /// By case, writer and reader.
    verdicts: HashMap<[String; 3], Verdict>,
    /// The implementations that ran, and have no counterpart yet.
    unmatched: Vec<String>,
    /// The name in the baseline of each implementation that has a counterpart.
    counterparts: HashMap<String, String>,
}

impl Baseline {
    /// For a run of these implementations and cases. A baseline that passed none of the cases
    /// could fail nothing, and is refused.
    pub fn new(report: Report, names: &[&str], cases: &[&str]) -> Result<Self> {
        let is_useful = |result: &CaseResult| {
            result.verdict == Verdict::Pass && cases.contains(&result.case.as_str())
        };
        ensure!(report.results.iter().any(is_useful), "it passed none of these cases");
        let ran = report.implementations.into_iter().filter(|each| each.not_run.is_none());
        let ran: Vec<_> = ran.map(|each| each.name).collect();
        let same = ran.iter().filter(|name| names.contains(&name.as_str()));
        Ok(Self {
            counterparts: same.map(|name| (name.clone(), name.clone())).collect(),
            unmatched: ran.into_iter().filter(|name| !names.contains(&name.as_str())).collect(),
            verdicts: (report.results.into_iter())
                .map(|result| ([result.case, result.writer, result.reader], result.verdict))
                .collect(),
        })
    }

    /// Finds what to compare an implementation with: its namesake, or else the release that it
    /// greets as, or else the only one that has left the run.
    pub fn find_counterpart(&mut self, name: &str, greets_as: &str) -> Result<()> {
        if self.counterparts.contains_key(name) {
            return Ok(());
        }
        let release = self.unmatched.iter().position(|earlier| earlier == greets_as);
        let Some(position) = release.or((self.unmatched.len() == 1).then_some(0)) else {
            bail!("it has no results of {name}, nor of just one implementation in its place");
        };
        self.counterparts.insert(name.to_owned(), self.unmatched.remove(position));
        Ok(())
    }

    /// Notes in a result how it came out before.
    pub fn mark(&self, result: &mut CaseResult) {
        let earlier = |name: &String| self.counterparts.get(name).unwrap_or(name).clone();
        let key = [result.case.clone(), earlier(&result.writer), earlier(&result.reader)];
        result.baseline = Some(self.verdicts.get(&key).copied().unwrap_or_default());
    }
}
