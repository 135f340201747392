//! What an adapter sends back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Array, Attribute, Type};

/// What an adapter answers. The last three may answer any request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "reply", rename_all = "kebab-case")]
pub enum Reply {
    /// The request succeeded.
    Done,
    /// What came of `next-step`.
    Step { status: StepStatus },
    /// The number of steps.
    Count { steps: u64 },
    /// The variables, in any order.
    Variables { variables: Vec<VariableEntry> },
    /// The attributes, in any order.
    Attributes { attributes: Vec<Attribute> },
    /// A variable's type and shape. The shape is `[]` for a global value, `[ranks]` for local
    /// values, and null for a local array.
    Description {
        #[serde(rename = "type")]
        element: Type,
        shape: Option<Vec<u64>>,
    },
    /// The blocks, by block number.
    Blocks { blocks: Vec<BlockEntry> },
    /// The least and the greatest element, as an array of shape `[2]`; null if unknown.
    Statistics { bounds: Option<Array> },
    /// The elements read.
    Array { array: Array },
    /// The elements of each get among the operations, in order.
    Arrays { arrays: Vec<Array> },
    /// Sixteen hexadecimal digits. From zero, each element `e` turns the digest `h` into
    /// `(rotate_left(h, 5) xor e) × 0x9e3779b97f4a7c15`, modulo 2^64.
    Digest { digest: String },
    /// The implementation reported an error.
    Refused { message: String },
    /// The adapter does not know the request, or has no way to pass it on.
    Unsupported { message: String },
    /// The adapter itself failed, so the implementation's answer is not known.
    Broken { message: String },
}

/// What came of trying to enter the next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StepStatus {
    /// The reader is in it.
    Ready,
    /// There is none yet, and the writer has not closed the dataset.
    NotReady,
    /// There will be none.
    End,
}

/// One line in a list of variables.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct VariableEntry {
    /// The variable's name.
    pub name: String,
    /// In random access, the number of steps in which it is present; null in step access.
    pub steps: Option<u64>,
}

/// One line in a list of blocks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BlockEntry {
    /// Where the block lies in a global or joined array; null in a local array.
    /// A global value's block has no axes, and a local value's is one element at its rank.
    pub start: Option<Vec<u64>>,
    /// Its extents.
    pub count: Vec<u64>,
}
