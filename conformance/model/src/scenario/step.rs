//! A step is a list of operations: what a program does between beginning it and ending it.

use serde::{Deserialize, Serialize};

use super::Literal;
use crate::protocol::{Memory, Mode, OperatorName, Overload, Store, Strides, Type};
use crate::toml_file::is_default;

/// One step, or several alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StepTable", into = "StepTable")]
pub struct Step {
    pub repeat: Option<usize>,
    pub operations: Vec<Operation>,
}

/// One thing that a writer does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", deny_unknown_fields, rename_all = "kebab-case")]
pub enum Operation {
    Put(Box<Put>),
    Attribute(Attribute),
    // With braces, a key that does not belong is refused.
    PerformPuts {},
    Flush {},
    EnsureStep {},
    /// Defines a global array, which stays out of the dataset until it is put.
    Define {
        name: String,
        #[serde(rename = "type")]
        element: Option<Type>,
        shape: Vec<u64>,
    },
    /// Removes a variable's definition, or with no name every variable's.
    Remove {
        name: Option<String>,
    },
    Derive(Derivation),
}

/// A variable that is computed, block by block, in each later step of the run that has its inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Derivation {
    pub name: String,
    pub function: Function,
    #[serde(rename = "of")]
    pub inputs: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub store: Store,
}

/// What a derived variable makes of the elements that its inputs have in one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    /// The root of the sum of the squares.
    Magnitude,
}

/// A block or a single value. `shape` makes it part of a global array, `count` alone a local
/// array, `count` and `join` a joined array, `local` a local value, and none a global value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Put {
    /// `{step}` stands for the step's number and `{n}` for the repetition's.
    pub name: String,
    #[serde(rename = "type")]
    pub element: Option<Type>,
    pub rank: Option<usize>,
    pub shape: Option<Vec<u64>>,
    pub start: Option<Vec<u64>>,
    pub count: Option<Vec<u64>>,
    /// Cuts the box into blocks of these extents, dealt to the ranks in turn.
    pub tile: Option<Vec<u64>>,
    pub join: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub local: bool,
    /// Makes the put once on each rank.
    #[serde(default, skip_serializing_if = "is_default")]
    pub each_rank: bool,
    pub repeat: Option<usize>,
    /// The elements in memory order. Left out, they follow a pattern that differs by put.
    pub values: Option<Vec<Literal>>,
    /// Repeats `values` until the block is full.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cycle: bool,
    pub value: Option<Literal>,
    /// The member of a struct array that the elements belong to.
    pub field: Option<String>,
    pub operator: Option<OperatorName>,
    pub tolerance: Option<f64>,
    pub memory: Option<Memory>,
    pub strides: Option<Strides>,
    pub mode: Option<Mode>,
    pub overload: Option<Overload>,
    /// The elements are too many to travel: the adapter computes them, and readers give a digest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub large: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub flush: bool,
}

/// An attribute: a single `value`, an array of `values`, or `count` elements of a pattern.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Attribute {
    pub name: String,
    #[serde(rename = "type")]
    pub element: Option<Type>,
    pub rank: Option<usize>,
    pub value: Option<Literal>,
    pub values: Option<Vec<Literal>>,
    pub count: Option<usize>,
}

/// A step as a file has it, where `attributes` and `put` are short for its first operations.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StepTable {
    repeat: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    attributes: Vec<Attribute>,
    #[serde(skip_serializing_if = "is_default")]
    put: Vec<Put>,
    #[serde(skip_serializing_if = "is_default")]
    operations: Vec<Operation>,
}

impl Step {
    /// The lists of a file that make up the operations, in order.
    pub(crate) const KEYS: &[&str] = &["attributes", "put", "operations"];

    pub fn puts(&self) -> impl Iterator<Item = &Put> {
        self.operations.iter().filter_map(|operation| match operation {
            Operation::Put(put) => Some(&**put),
            _ => None,
        })
    }

    pub fn puts_mut(&mut self) -> impl Iterator<Item = &mut Put> {
        self.operations.iter_mut().filter_map(|operation| match operation {
            Operation::Put(put) => Some(&mut **put),
            _ => None,
        })
    }

    /// Whether it is some attributes and then some puts.
    pub(crate) fn is_attributes_then_puts(&self) -> bool {
        let operations = self.operations.iter();
        operations
            .skip_while(|operation| matches!(operation, Operation::Attribute(_)))
            .all(|operation| matches!(operation, Operation::Put(_)))
    }
}

impl From<Put> for Operation {
    fn from(put: Put) -> Self {
        Self::Put(Box::new(put))
    }
}

impl From<StepTable> for Step {
    fn from(StepTable { repeat, attributes, put, operations }: StepTable) -> Self {
        let attributes = attributes.into_iter().map(Operation::Attribute);
        let puts = put.into_iter().map(Operation::from);
        Self { repeat, operations: attributes.chain(puts).chain(operations).collect() }
    }
}

impl From<Step> for StepTable {
    fn from(step: Step) -> Self {
        let mut table = Self { repeat: step.repeat, ..Self::default() };
        let is_short = step.is_attributes_then_puts();
        for operation in step.operations {
            match operation {
                Operation::Attribute(attribute) if is_short => table.attributes.push(attribute),
                Operation::Put(put) if is_short => table.put.push(*put),
                operation => table.operations.push(operation),
            }
        }
        table
    }
}
