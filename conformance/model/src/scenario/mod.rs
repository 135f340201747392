//! A scenario is data: what to write, what befalls the files, and what to ask afterwards.
//!
//! These types are the scenario file's tables, key for key.

mod accident;
mod expand;
mod literal;
mod pairwise;
mod print;
mod step;
mod variation;

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

pub use accident::Accident;
pub use expand::Axes;
pub use literal::Literal;
pub(crate) use literal::lengthened;
pub use pairwise::{Pairwise, Part};
pub use step::{Attribute, Derivation, Function, Operation, Put, Step};
pub use variation::Variation;

use crate::protocol::{Configuration, Memory, Mode, Order, Overload, Strides, Transport, Type};
use crate::toml_file::{Version, is_default};

/// One scenario file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Scenario {
    pub version: Version,
    /// The behaviour under test, in a sentence.
    pub about: String,
    /// The ids of the rules it tests. The first sets its level.
    pub rules: Vec<String>,
    /// Whether the run prints the words in which readers refuse the dataset.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quote_refusals: bool,
    /// A cap on each reader's memory, in MiB.
    pub memory_limit: Option<u64>,
    /// The seconds that each reader has for a request, in place of the run's time-out.
    pub time_limit: Option<NonZeroU16>,
    /// Whether it takes too much time or memory for the default run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub long: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pattern: Pattern,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expand: Axes,
    #[serde(rename = "run")]
    pub runs: Vec<Run>,
    /// With none, everything is read both step by step and by random access.
    #[serde(default, rename = "read", skip_serializing_if = "is_default")]
    pub reads: Vec<Read>,
    /// The questions of each read that has none of its own.
    #[serde(default, rename = "ask", skip_serializing_if = "is_default")]
    pub asks: Vec<Ask>,
    /// The assembler's choices among sound forms. They mean nothing to the model.
    #[serde(default, skip_serializing_if = "is_default")]
    pub form: toml::Table,
    /// What the assembler stores in place of some fields. Nor do these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edit: toml::Table,
    /// The rule that the edits break, which makes an error a right answer.
    pub breaks: Option<String>,
    #[serde(default, rename = "case", skip_serializing_if = "is_default")]
    pub cases: BTreeMap<String, Variation>,
}

impl Scenario {
    pub fn steps_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.runs.iter_mut().flat_map(|run| &mut run.steps)
    }

    pub fn puts_mut(&mut self) -> impl Iterator<Item = &mut Put> {
        self.steps_mut().flat_map(Step::puts_mut)
    }
}

/// The elements of the puts and attributes that list none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    /// They use every bit of their type.
    #[default]
    Full,
    /// Floats are multiples of 1/8 below 4096, so that sums and products are exact.
    Short,
    /// Whole numbers from 1 to 127, in order, which a person can follow.
    Counting,
}

/// One writer's life, from opening to closing. Every run after the first appends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Run {
    #[serde(skip_serializing_if = "is_default")]
    pub by: Author,
    pub ranks: Option<usize>,
    pub data_files: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub order: Order,
    pub statistics: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub flatten: bool,
    /// Overrides whether the run appends or replaces.
    pub append: Option<bool>,
    pub keep_steps: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: BTreeMap<String, String>,
    pub transport: Option<Transport>,
    pub configuration: Option<Configuration>,
    pub refusal: Option<Refusal>,
    /// What befalls the files once the run has closed them.
    pub accident: Option<Accident>,
    /// Attributes set after the last step.
    #[serde(skip_serializing_if = "is_default")]
    pub late_attributes: Vec<Attribute>,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
}

/// Who carries out a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// The writer under test.
    #[default]
    Writer,
    /// The implementation that will read, so that each appends to every other's files.
    Reader,
    /// The reference, whoever is under test.
    Reference,
    /// No adapter can write it: only stored datasets supply the case.
    Stored,
}

/// Whether an error is an acceptable outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    Forbidden,
    Allowed,
    Required,
}

/// One reader's life, from opening to closing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Read {
    pub access: Approach,
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: Order,
    pub ranks: Option<usize>,
    /// The model knows `SelectSteps` and `IgnoreFlattenSteps`. No other changes an answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: BTreeMap<String, String>,
    pub transport: Option<Transport>,
    /// The dataset is sound, but of a kind that a reader may refuse altogether.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_refuse: bool,
    /// With none, everything is asked.
    #[serde(default, rename = "ask", skip_serializing_if = "is_default")]
    pub asks: Vec<Ask>,
}

/// How a reader goes through the dataset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approach {
    /// All steps at once.
    #[default]
    Random,
    /// A plain loop over the steps.
    Steps,
    /// A loop over the steps that never waits for one.
    Poll,
    /// Like `poll`, looking after each step that the last run commits.
    Live,
}

/// A question, put in every step that has the variable unless `step` picks one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Ask {
    #[serde(default, rename = "for", skip_serializing_if = "is_default")]
    pub topic: Topic,
    pub name: Option<String>,
    /// In random access it counts only the variable's steps; otherwise the dataset's.
    pub step: Option<usize>,
    pub steps: Option<usize>,
    pub block: Option<usize>,
    pub start: Option<Vec<u64>>,
    pub count: Option<Vec<u64>>,
    pub field: Option<String>,
    /// This key and the next three each make the reader fill the caller's buffer.
    pub memory: Option<Memory>,
    pub strides: Option<Strides>,
    pub buffer_type: Option<Type>,
    pub buffer_shape: Option<Vec<u64>>,
    /// This key and the next three each make the get an operation. Those that follow each other
    /// are carried out as one list, so deferred gets are in flight together.
    pub mode: Option<Mode>,
    pub overload: Option<Overload>,
    pub rank: Option<usize>,
    pub then: Option<Completion>,
    /// The reader first defines the variable itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub define: bool,
    pub refusal: Option<Refusal>,
}

impl Ask {
    pub(crate) fn is_operation(&self) -> bool {
        let Self { mode, overload, rank, then, .. } = self;
        mode.is_some() || overload.is_some() || rank.is_some() || then.is_some()
    }
}

/// What completes the gets in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Completion {
    PerformGets,
    EndStep,
}

/// What a question is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    #[default]
    Data,
    Shape,
    Blocks,
    /// The shape that comes with the list of blocks.
    ListedShape,
    Statistics,
    Variables,
    Attributes,
    /// The number of steps.
    Steps,
    /// All of the above but listed shapes and statistics, for every variable.
    Everything,
}
