//! The fields of `report.json` that describe the run as a whole.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::CaseResult;

/// Everything one run found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this layout, [`Report::FORMAT`].
    pub format: u32,
    /// The version of the suite that ran.
    pub suite_version: String,
    /// The part of the cases that ran, if the run was split.
    pub shard: Option<Shard>,
    /// The flags that chose the cases.
    #[serde(default)]
    pub selection: Vec<String>,
    /// Whether the run was stopped, so that the results are those judged until then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// How much the whole run covers; the same in each of its shards.
    pub counts: Counts,
    /// Who took part, in the order of the grid.
    pub implementations: Vec<Participant>,
    /// The text of each scenario, by name.
    pub scenarios: BTreeMap<String, String>,
    /// One result for each case, writer and reader.
    pub results: Vec<CaseResult>,
}

impl Report {
    /// The version of the layout that this crate reads and writes.
    pub const FORMAT: u32 = 1;

    /// A report with no scenarios or results yet.
    pub fn new(implementations: Vec<Participant>, counts: Counts) -> Self {
        Self {
            format: Self::FORMAT,
            suite_version: env!("CARGO_PKG_VERSION").to_owned(),
            shard: None,
            selection: Vec::new(),
            stopped: false,
            counts,
            implementations,
            scenarios: BTreeMap::new(),
            results: Vec::new(),
        }
    }

    /// Whether there is neither a new failure nor a stale known failure.
    /// A run that was stopped, or in which nothing ran, shows neither that nor the opposite.
    pub fn is_as_expected(&self) -> Result<bool> {
        ensure!(!self.stopped, "the run was stopped before its end");
        let has_run = self.results.iter().any(|result| result.verdict.is_judged());
        ensure!(has_run, "nothing ran: every case is unsupported or not run");
        Ok(!self.results.iter().any(CaseResult::fails_the_run))
    }
}

/// The size of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Scenarios that were written, not drawn.
    pub scenarios: usize,
    /// Cases that those scenarios expand to.
    pub cases: usize,
    /// Scenarios drawn at random.
    pub generated: usize,
}

/// One of several parts of a run, written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Which part, from 1.
    pub index: usize,
    /// How many parts there are.
    pub count: usize,
}

impl Shard {
    /// Whether the case at this position in the full list belongs to the shard.
    pub fn holds(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once('/')
            .and_then(|(i, n)| Some(Self { index: i.parse().ok()?, count: n.parse().ok()? }))
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| "expected I/N with I from 1 to N, such as 2/4".to_owned())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// An implementation that was asked to take part.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Participant {
    /// The name that results use for it.
    pub name: String,
    /// The version from its greeting.
    pub version: Option<String>,
    /// Why it could not run.
    pub not_run: Option<String>,
}
