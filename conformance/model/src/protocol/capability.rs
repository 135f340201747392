//! What an adapter declares before it is asked anything.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// An adapter's first line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Greeting {
    /// The version of the protocol: 1.
    pub protocol: u32,
    /// The implementation's name, which also names its known-failure list.
    pub name: String,
    /// The implementation's version.
    pub version: String,
    /// What it can write; null if it only reads.
    pub writer: Option<WriterCapabilities>,
    /// What it can read; null if it only writes.
    pub reader: Option<ReaderCapabilities>,
}

/// Every writer handles global arrays and global values of the integer and float types.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WriterCapabilities {
    /// The most ranks that can write one dataset.
    pub max_ranks: usize,
    /// What else it can do. A name that the runner does not know is ignored.
    #[serde(deserialize_with = "known_features")]
    #[schemars(with = "Vec<Declared>")]
    pub features: Features,
}

/// Every reader handles global arrays and global values of the integer and float types, and
/// declares `step-access`, `random-access` or both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReaderCapabilities {
    /// What else it can do. A name that the runner does not know is ignored.
    #[serde(deserialize_with = "known_features")]
    #[schemars(with = "Vec<Declared>")]
    pub features: Features,
}

/// A set of features.
pub type Features = BTreeSet<Feature>;

/// A feature, or the name of one that a later release may have.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected the name of a feature")]
enum Declared {
    Known(Feature),
    Unknown(#[expect(dead_code, reason = "it only has to be a string")] String),
}

fn known_features<'de, D: Deserializer<'de>>(input: D) -> Result<Features, D::Error> {
    let known = |declared| match declared {
        Declared::Known(feature) => Some(feature),
        Declared::Unknown(_) => None,
    };
    Ok(Vec::deserialize(input)?.into_iter().filter_map(known).collect())
}

/// Something that an adapter may be unable to ask of its implementation.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// The types `c64` and `c128`.
    Complex,
    /// Strings that are UTF-8.
    Strings,
    /// Strings that are not UTF-8.
    RawStrings,
    /// The type `long-double`.
    LongDouble,
    /// Local arrays.
    LocalArrays,
    /// Local values.
    LocalValues,
    /// Joined arrays.
    JoinedArrays,
    /// Attributes.
    Attributes,
    /// The order `column-major`.
    ColumnMajor,
    /// The bzip2 operator.
    Bzip2,
    /// The Blosc operator.
    Blosc,
    /// The PNG operator.
    Png,
    /// The zfp operator.
    Zfp,
    /// Buffers on a CUDA device. Declare it only when a device is at hand.
    Cuda,
    /// Views of the kinds `transposed`, `sliced`, `reversed` and `broadcast`.
    Strides,
    /// Views of the kind `ghost`.
    GhostCells,
    /// Writer: `modifiable` attributes.
    ModifiedAttributes,
    /// Writer: attribute arrays of no elements.
    EmptyAttributes,
    /// Writer: a `flush` in the middle of a step.
    Flush,
    /// Writer: `append`.
    Append,
    /// Writer: `keep_steps`.
    AppendAfter,
    /// Writer: `statistics` switched off.
    NoStatistics,
    /// Writer: `flatten`. Reader: datasets so marked.
    Flatten,
    /// Writer: ADIOS2's engine `parameters`.
    Parameters,
    /// Reader: the access `steps`.
    StepAccess,
    /// Reader: the access `random`.
    RandomAccess,
    /// Reader: following a dataset while it is written.
    Live,
    /// Reader: the request `blocks`, and the `block` of a global array.
    Blocks,
    /// Reader: the request `statistics`, without a block.
    Statistics,
    /// Reader: the request `statistics`, with a block.
    BlockStatistics,
    /// Reader: several `steps` in one `get`.
    StepRanges,
    /// Reader: a `get` into the caller's buffer.
    Buffers,
    /// Reader: the implementation is told the type and shape of the caller's buffer.
    TypedBuffers,
    /// Reader: the `field` of a struct array.
    Structs,
    /// The request `write-operations` or `read-operations`, with the modes `sync` and `deferred`.
    Operations,
    /// The overloads `value` and `vector`.
    Overloads,
    /// A `transport`.
    Transports,
    /// Writer: the operation `put-sequence`. Reader: the request `digest`.
    LargeBlocks,
    /// Writer: the operation `derive`. Reader: computing a variable whose data is not stored.
    DerivedVariables,
    /// Writer: the modes `span` and `filled-span`.
    Spans,
    /// Writer: the operation `remove`.
    RemoveVariables,
    /// Reader: the overload `selection`.
    SelectionObjects,
    /// Reader: ADIOS2's engine `parameters`.
    ReaderParameters,
    /// Reader: up to four `ranks`.
    ReaderRanks,
    /// Writer: a `configuration` file.
    ConfigurationFiles,
    /// Writer: the operation `ensure-step`.
    StepState,
    /// Reader: the request `listed-shape`.
    ListedShapes,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
