//! Which question failed, and in what respect, in fields that programs can match.

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::protocol::Access;

/// One question that failed. Known failures are matched against these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observation {
    /// How it failed.
    pub verdict: Verdict,
    /// Which question it was.
    pub site: Site,
    /// The same in words.
    pub message: String,
}

/// The question at which a case failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Site {
    /// The request's name in the protocol, or [`Site::INSPECTION`].
    pub request: String,
    /// How the reader had opened the dataset.
    pub access: Option<Access>,
    /// The variable or attribute.
    pub variable: Option<String>,
    /// The step, counted as in the request.
    pub step: Option<usize>,
    /// The block that the request selects.
    pub block: Option<usize>,
    /// What is wrong with the answer. A refusal, a crash and a time-out have no answer.
    pub aspect: Option<Aspect>,
    /// The id of the rule that the question tests, where that is more exact than the case's.
    pub rule: Option<String>,
}

impl Site {
    /// Stands for a request where the judge looked at the files themselves.
    pub const INSPECTION: &str = "inspection";
}

/// The respect in which an answer or a file is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Aspect {
    /// The type of the elements.
    Type,
    /// The shape of a variable, or of an array that was read.
    Shape,
    /// The elements.
    Values,
    /// Whether a variable or attribute is listed.
    Presence,
    /// A number of steps, blocks or entries.
    Count,
    /// Where a block lies.
    Blocks,
    /// Whether there is a next step.
    Status,
    /// A minimum or maximum, or whether they are stored.
    Statistics,
    /// An answer came where an error was due.
    NoError,
    /// The files break a rule of the format.
    Soundness,
    /// The dataset was left marked as open.
    Closed,
    /// How many ranks wrote, or which wrote a block.
    Ranks,
    /// How many data files the ranks share.
    DataFiles,
    /// The array order in the header.
    Order,
    /// The header's mark for reading all steps as one.
    Flatten,
    /// How often a step was flushed.
    Flushes,
    /// The operator with which a block is stored.
    Operator,
    /// Bytes remain of a dataset that was replaced.
    Leftovers,
    /// A reader, or a writer that refused, changed the dataset.
    ChangedFiles,
}
