//! The fields of `report.json`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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
            counts,
            implementations,
            scenarios: BTreeMap::new(),
            results: Vec::new(),
        }
    }

    /// Whether there is neither a new failure nor a stale known failure.
    pub fn is_as_expected(&self) -> bool {
        !self.results.iter().any(CaseResult::fails_the_run)
    }
}

/// The size of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Scenarios written by hand.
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

/// What happened when one implementation read what another wrote for one case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The scenario's name, followed by the values of its axes.
    pub case: String,
    /// The scenario's name, a key of [`Report::scenarios`].
    pub scenario: String,
    /// The implementation that wrote.
    pub writer: String,
    /// The implementation that read.
    pub reader: String,
    /// The judge's decision.
    pub verdict: Verdict,
    /// Whether this is a failure that a known-failure list foretold.
    pub known: bool,
    /// Whether a known-failure list foretold a failure that did not happen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// The ids of the rules that the case tests.
    pub rules: Vec<String>,
    /// How firmly the case binds.
    pub level: Level,
    /// The side at fault, where the other results show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<Blame>,
    /// What went wrong, or why the case was left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The reason that the known-failure list gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where the answer first departs from the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// A command that runs this case alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
}

impl CaseResult {
    /// Whether this is a stale known failure, or a failure that is neither known nor open.
    pub fn fails_the_run(&self) -> bool {
        self.stale || (self.verdict.is_failure() && !self.known && self.level != Level::Open)
    }

    /// The name of the implementation at fault, where that is known.
    pub fn culprit(&self) -> Option<&str> {
        self.blame.map(|blame| match blame {
            Blame::Writer => self.writer.as_str(),
            Blame::Reader => self.reader.as_str(),
        })
    }
}

/// The judge's decision on one case for one pair.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every answer was right.
    Pass,
    /// An answer differed from the model's, with no error.
    WrongData,
    /// Valid use ended in an error.
    Refused,
    /// Damage or a mistake that called for an error got none.
    AcceptedDamage,
    /// The adapter died or broke the protocol.
    Crash,
    /// The adapter did not answer in time.
    Timeout,
    /// The case needs a capability that the adapter declared missing beforehand.
    Unsupported,
    /// Hardware or software was absent.
    #[default]
    NotRun,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: &[Self] = &[
        Self::Pass,
        Self::WrongData,
        Self::Refused,
        Self::AcceptedDamage,
        Self::Crash,
        Self::Timeout,
        Self::Unsupported,
        Self::NotRun,
    ];

    /// The name used in every report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::WrongData => "wrong-data",
            Self::Refused => "refused",
            Self::AcceptedDamage => "accepted-damage",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Unsupported => "unsupported",
            Self::NotRun => "not-run",
        }
    }

    /// Whether the case ran and did not pass.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Pass | Self::Unsupported | Self::NotRun)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How firmly a case binds: a [`bp5::Level`] as reports store it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Data comes back as written.
    #[default]
    Required,
    /// A mistake or damage gets a prompt error.
    Recommended,
    /// No answer is clearly right, so a failure never fails the run.
    Open,
}

impl From<bp5::Level> for Level {
    fn from(level: bp5::Level) -> Self {
        match level {
            bp5::Level::Required => Self::Required,
            bp5::Level::Recommended => Self::Recommended,
            bp5::Level::Open => Self::Open,
        }
    }
}

/// The side of a pair that is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Blame {
    /// The files are wrong, or were never written.
    Writer,
    /// The files are right and were misread.
    Reader,
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Writer => "writer",
            Self::Reader => "reader",
        })
    }
}

/// The first place where an answer departs from the model's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// The question, and the place in its answer.
    pub at: String,
    /// What the model has there.
    pub expected: String,
    /// What the reader gave.
    pub actual: String,
}
