//! Joining the shards of a run.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::{Participant, Report, Shard};

impl Report {
    /// Joins the reports of all shards of one run, in any order. A report that is no shard stands
    /// alone. A missing or repeated shard is an error, and so is one from another run.
    pub fn merge(mut shards: Vec<Self>) -> Result<Self> {
        if !matches!(&shards[..], [Self { shard: None, .. }]) {
            check_complete(&shards)?;
        }
        shards.sort_by_key(|report| report.shard.map(|shard| shard.index));
        let mut shards = shards.into_iter();
        let mut whole = shards.next().context("there is no report to merge")?;
        for shard in shards {
            whole.absorb(shard).context("the shards are not from one run")?;
        }
        whole.shard = None;
        whole.results.sort_by(|a, b| a.case.cmp(&b.case));
        Ok(whole)
    }

    fn absorb(&mut self, shard: Self) -> Result<()> {
        let (ours, theirs) = (&self.suite_version, &shard.suite_version);
        ensure!(ours == theirs, "the suite is {ours:?} in one and {theirs:?} in another");
        let is_alike = self.counts == shard.counts && self.selection == shard.selection;
        ensure!(is_alike, "they were cut from different lists of cases");
        let (ours, theirs) = (self.names(), shard.names());
        ensure!(ours == theirs, "one judged {ours:?} and another {theirs:?}");
        let judged: HashSet<_> = self.results.iter().map(|result| &result.case).collect();
        if let Some(result) = shard.results.iter().find(|result| judged.contains(&result.case)) {
            bail!("two of them hold the case {:?}", result.case);
        }
        for (ours, theirs) in self.implementations.iter_mut().zip(shard.implementations) {
            ours.absorb(theirs)?;
        }
        for (name, text) in shard.scenarios {
            let ours = self.scenarios.entry(name.clone()).or_insert_with(|| text.clone());
            ensure!(ours.lines().eq(text.lines()), "they differ on the scenario {name:?}");
        }
        self.stopped |= shard.stopped;
        self.results.extend(shard.results);
        Ok(())
    }

    fn names(&self) -> Vec<&str> {
        self.implementations.iter().map(|participant| participant.name.as_str()).collect()
    }
}

impl Participant {
    fn absorb(&mut self, other: Self) -> Result<()> {
        if let (Some(ours), Some(theirs)) = (&self.version, &other.version) {
            ensure!(ours == theirs, "{:?} is {ours:?} in one and {theirs:?} in another", self.name);
        }
        self.version = self.version.take().or(other.version);
        self.not_run = self.not_run.take().or(other.not_run);
        Ok(())
    }
}

fn check_complete(reports: &[Report]) -> Result<()> {
    let shards: Option<Vec<_>> = reports.iter().map(|report| report.shard).collect();
    let shards = shards.context("one of the reports is a whole run, not a shard")?;
    let Some(first) = shards.first() else { return Ok(()) };
    let mut seen = HashSet::new();
    for shard in &shards {
        ensure!(shard.count == first.count, "shards {first} and {shard} are not from one run");
        ensure!((1..=shard.count).contains(&shard.index), "there is no shard {shard}");
        ensure!(seen.insert(shard.index), "shard {shard} is given twice");
    }
    match (1..=first.count).find(|index| !seen.contains(index)) {
        Some(index) => bail!("shard {} is missing", Shard { index, ..*first }),
        None => Ok(()),
    }
}
