//! The fields of one result in `report.json`.

use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{Observation, Site};

/// What happened when one implementation read what another wrote for one case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The scenario's name, followed by the values of its axes.
    pub case: String,
    /// The scenario's name, a key of [`Report::scenarios`](super::Report::scenarios).
    pub scenario: String,
    /// The implementation that wrote.
    pub writer: String,
    /// The implementation that read.
    pub reader: String,
    /// The judge's decision.
    pub verdict: Verdict,
    /// Whether this is a failure that a known-failure list describes.
    pub known: bool,
    /// Whether a known-failure list describes a failure that did not happen.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub stale: bool,
    /// Whether a known-failure list says that the case passes or fails by luck.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub intermittent: bool,
    /// Whether this pass took a second try, in a fresh process, after a time-out.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub late: bool,
    /// The verdict in the report given as `--baseline`; `not-run` if that has no such result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Verdict>,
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
    /// Which question failed, and in what respect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    /// Where the answer first departs from the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// The other questions of the case that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_failures: Vec<Observation>,
    /// A command that runs this case alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    /// The copy that `--keep` made of the dataset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
}

impl CaseResult {
    /// Whether this is a stale known failure, or a failure that is neither known nor open. Against
    /// a baseline, whether it is a failure that is not open, where the baseline has a pass.
    pub fn fails_the_run(&self) -> bool {
        let is_binding = self.verdict.is_failure() && self.level != Level::Open;
        match self.baseline {
            None => self.stale || (is_binding && !self.known),
            Some(before) => {
                is_binding && before == Verdict::Pass && !(self.known && self.intermittent)
            }
        }
    }

    /// Whether this passes, by more than luck, where the baseline has a failure.
    pub fn is_fixed(&self) -> bool {
        let had_failed = self.baseline.is_some_and(Verdict::is_failure);
        self.verdict == Verdict::Pass && had_failed && !self.intermittent
    }

    /// Each question that failed.
    pub(crate) fn failures(&self) -> impl Iterator<Item = Observation> {
        let message = self.message.clone().unwrap_or_default();
        let first =
            self.site.clone().map(|site| Observation { verdict: self.verdict, site, message });
        first.into_iter().chain(self.other_failures.iter().cloned())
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
    /// A failure other than a time-out, which a fresh process did not repeat.
    Flaky,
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
        Self::Flaky,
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
            Self::Flaky => "flaky",
            Self::Unsupported => "unsupported",
            Self::NotRun => "not-run",
        }
    }

    /// Whether the case ran.
    pub fn is_judged(self) -> bool {
        !matches!(self, Self::Unsupported | Self::NotRun)
    }

    /// Whether the case ran and did not pass.
    pub fn is_failure(self) -> bool {
        self.is_judged() && self != Self::Pass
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
