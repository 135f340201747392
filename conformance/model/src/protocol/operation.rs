//! What a program does within a step, call by call.
//!
//! Each rank has one handle for a variable, from its definition to its removal. An adapter moves
//! that handle to the shape and the selections of each put or get.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Get, Put, Request, SetAttribute, Type};

/// One entry of `write-operations`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "operation", rename_all = "kebab-case")]
pub enum WriteOperation {
    /// Define an attribute.
    Attribute(SetAttribute),
    /// Make a put, whose `flush` is false. Overwrite its buffer as soon as the mode allows.
    Put {
        #[serde(flatten)]
        put: Put,
        mode: Mode,
        overload: Overload,
    },
    /// Put a block that is too large to travel.
    PutSequence(PutSequence),
    /// On every rank, complete the deferred puts and the spans.
    PerformPuts,
    /// On every rank, complete them and write out the data so far.
    Flush,
    /// On every rank, begin a step if the implementation says that it is in none, as a library
    /// does that is handed its caller's writer.
    EnsureStep,
    /// On every rank, define a variable without a put.
    Define(Definition),
    /// On every rank that has it, remove a variable's definition; with null, every variable's.
    /// A later put defines it again.
    Remove { variable: Option<String> },
    /// On every rank, define a variable that is computed from others at the end of each step.
    /// The expression is in ADIOS2's syntax.
    Derive { variable: String, expression: String, store: Store },
}

/// One entry of `read-operations`. No list ends with a get in flight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "operation", rename_all = "kebab-case")]
pub enum ReadOperation {
    /// Have this rank make a get. Copy its result as soon as the mode says that it is there.
    Get {
        #[serde(flatten)]
        get: Box<Get>,
        rank: usize,
        mode: Mode,
        overload: Overload,
    },
    /// Define a variable, as only a writer should.
    Define(Definition),
    /// On every rank, complete the deferred gets.
    PerformGets,
    /// Complete them by leaving the current step, which `next-step` then need not do.
    EndStep,
}

/// When the elements of a put or a get move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Within the call.
    #[default]
    Sync,
    /// By the next `perform-puts`, `perform-gets`, `flush` or end of the step.
    Deferred,
    /// The put asks for the implementation's own memory. The adapter copies the elements there
    /// just before the next `perform-puts`, `flush` or end of the step.
    Span,
    /// The put asks for such memory, filled with the first element. The adapter leaves it so.
    FilledSpan,
}

/// Which form of the call to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Overload {
    /// The one that takes the address of the elements.
    #[default]
    Pointer,
    /// The one for a single element. A put's is free to change at once, whatever the mode. A get
    /// is given the first cell of a zeroed array that would hold the whole selection.
    Value,
    /// A get that is given an empty vector, and sizes it.
    Vector,
    /// A get that is given its selection as an object, and leaves the handle as it is.
    Selection,
}

/// A global array that is selected whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Definition {
    /// The variable's name.
    pub variable: String,
    /// The type of its elements.
    #[serde(rename = "type")]
    pub element: Type,
    /// Its extents.
    pub shape: Vec<u64>,
}

/// What a dataset keeps of a derived variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Store {
    /// The elements, as of any array.
    #[default]
    Data,
    /// The statistics and the expression, from which a reader computes the elements.
    Statistics,
}

/// A block of a global array of one dimension, whose elements the adapter computes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PutSequence {
    /// The rank that writes it.
    pub rank: usize,
    /// The variable's name.
    pub variable: String,
    /// The array's length.
    pub shape: u64,
    /// Where the block begins.
    pub start: u64,
    /// The block's elements.
    #[serde(flatten)]
    pub sequence: Sequence,
    /// `sync` or `deferred`.
    pub mode: Mode,
}

/// Element `i` is the highest bits of `(first + i) × 0x9e3779b97f4a7c15`, modulo 2^64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sequence {
    /// `u8` or `u64`.
    #[serde(rename = "type")]
    pub element: Type,
    /// The number that the first element is made from.
    pub first: u64,
    /// How many elements there are.
    pub count: u64,
}

/// 2^64 over the golden ratio.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

impl Sequence {
    pub fn elements(self) -> impl Iterator<Item = u64> {
        let unused_bits = 64 - 8 * self.element.size().unwrap_or(8);
        (0..self.count)
            .map(move |i| self.first.wrapping_add(i).wrapping_mul(MULTIPLIER) >> unused_bits)
    }
}

/// What the reply `digest` holds for these elements.
pub fn digest(elements: impl Iterator<Item = u64>) -> String {
    let mix = |sum: u64, element: u64| (sum.rotate_left(5) ^ element).wrapping_mul(MULTIPLIER);
    format!("{:016x}", elements.fold(0, mix))
}

impl Request {
    /// The selections that it reads, in order.
    pub fn gets(&self) -> Vec<&Get> {
        match self {
            Self::Get(get) | Self::Digest(get) => vec![get],
            Self::ReadOperations { operations } => (operations.iter())
                .filter_map(|operation| match operation {
                    ReadOperation::Get { get, .. } => Some(&**get),
                    _ => None,
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// What a request to write a step stands for. Any other request has no operations.
    pub fn write_operations(&self) -> Vec<WriteOperation> {
        let spell_out = |put: &Put| {
            let flush = put.flush.then_some(WriteOperation::Flush);
            let put = Put { flush: false, ..put.clone() };
            [WriteOperation::Put { put, mode: Mode::Sync, overload: Overload::Pointer }]
                .into_iter()
                .chain(flush)
        };
        match self {
            Self::WriteOperations { operations } => operations.clone(),
            Self::WriteStep { attributes, puts } => (attributes.iter().cloned())
                .map(WriteOperation::Attribute)
                .chain(puts.iter().flat_map(spell_out))
                .collect(),
            _ => Vec::new(),
        }
    }
}
