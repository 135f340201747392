//! The messages that the runner and an adapter exchange, one JSON object to a line.
//!
//! The adapter speaks first, with a [`Greeting`]. From then on it gives one [`Reply`] to each
//! [`Request`], and exits when its input ends. It holds at most one writer and one reader.

mod array;
mod capability;
mod operation;
mod reply;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use array::{Array, Buffer, Memory, Strides, Type, View};
pub use capability::{Feature, Features, Greeting, ReaderCapabilities, WriterCapabilities};
pub use operation::{
    Definition, Mode, Overload, PutSequence, ReadOperation, Sequence, Store, WriteOperation, digest,
};
pub use reply::{BlockEntry, Reply, StepStatus, VariableEntry};

use crate::toml_file::is_default;

/// The version of the protocol that this build speaks.
pub const VERSION: u32 = 1;

/// What the runner asks of an adapter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "request", rename_all = "kebab-case")]
pub enum Request {
    /// Create a dataset, or append to one. The reply is `done`.
    OpenWriter(OpenWriter),
    /// Begin a step, define the attributes, make the puts in order and commit the step.
    /// The reply is `done`.
    WriteStep { attributes: Vec<SetAttribute>, puts: Vec<Put> },
    /// Begin a step, carry out the operations in order and commit the step. The reply is `done`.
    WriteOperations { operations: Vec<WriteOperation> },
    /// Define the attributes, outside any step, and close the writer. The reply is `done`.
    /// Sent after a refusal too, when no writer may be open.
    CloseWriter { attributes: Vec<SetAttribute> },
    /// Open a dataset. The reply is `done`.
    OpenReader {
        path: PathBuf,
        access: Access,
        order: Order,
        #[serde(flatten)]
        options: ReaderOptions,
    },
    /// Step access: leave the current step, if any, and enter the next. With `poll`, do not wait
    /// for it; without, do what a plain loop over the steps does. The reply is `step`.
    NextStep { poll: bool },
    /// Random access: count the dataset's steps. The reply is `count`.
    CountSteps,
    /// List the variables of the current step, or of all steps. The reply is `variables`.
    Variables,
    /// List the attributes in force in the current step, or at the end. The reply is `attributes`.
    Attributes,
    /// Give a variable's type and shape in one step. The reply is `description`.
    Describe(Target),
    /// List an array's blocks in one step. The reply is `blocks`.
    Blocks(Target),
    /// Give the shape that comes with that list, as listing tools show it. The reply is
    /// `description`.
    ListedShape(Target),
    /// Give an array's least and greatest element: of one block of the target's step or, without
    /// `block`, of the current step, or of all steps in random access. The reply is `statistics`.
    Statistics {
        #[serde(flatten)]
        target: Target,
        block: Option<usize>,
    },
    /// Read elements. The reply is `array`.
    Get(Get),
    /// Carry out the operations in order. The reply is `arrays`.
    ReadOperations { operations: Vec<ReadOperation> },
    /// Read elements of type `u8` or `u64` that are too many to travel. The reply is `digest`.
    Digest(Get),
    /// Close the reader. The reply is `done`. Sent after a refusal too, when none may be open.
    CloseReader,
}

/// How to open a writer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenWriter {
    /// The dataset's directory.
    pub path: PathBuf,
    /// Whether to extend the dataset instead of replacing it.
    pub append: bool,
    /// With `append`: keep only this many of the existing steps.
    pub keep_steps: Option<usize>,
    /// How many ranks write.
    pub ranks: usize,
    /// How many data files they share; null leaves that to the implementation.
    pub data_files: Option<usize>,
    /// The order of every tuple and array sent to this writer.
    pub order: Order,
    /// Whether to store each block's least and greatest element.
    pub statistics: bool,
    /// Whether to mark the dataset to be read as one step.
    pub flatten: bool,
    /// Further parameters of ADIOS2's BP5 engine.
    pub parameters: BTreeMap<String, String>,
    /// How to reach the files; left out, as the implementation likes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transport: Option<Transport>,
    /// Give the settings in a configuration file of this kind, and not by calls. Declare the IO,
    /// remove it and declare it again, as a program with one IO for each output does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub configuration: Option<Configuration>,
}

/// How to open a reader. Each is left out unless the case sets it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReaderOptions {
    /// Parameters of ADIOS2's BP5 engine.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: BTreeMap<String, String>,
    /// How to reach the files.
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Option<Transport>,
    /// From 2 to 4 ranks open the dataset and go through its steps together. The last answers
    /// every request that names no rank.
    #[serde(skip_serializing_if = "is_default")]
    pub ranks: Option<usize>,
}

/// The library of one of ADIOS2's file transports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    Posix,
    Stdio,
    Fstream,
}

/// The language of one of ADIOS2's configuration files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Configuration {
    Xml,
    Yaml,
}

/// Which axis varies fastest in memory. It applies to every tuple and array of one writer or
/// reader, so an adapter passes both on as they come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// The last axis, as in C.
    #[default]
    RowMajor,
    /// The first axis, as in Fortran.
    ColumnMajor,
}

impl Order {
    /// Converts a tuple between this order and row-major, either way.
    pub fn orient<T>(self, mut tuple: Vec<T>) -> Vec<T> {
        if self == Self::ColumnMajor {
            tuple.reverse();
        }
        tuple
    }
}

/// How a reader moves through a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// One step after another, with `next-step`.
    Steps,
    /// All steps at once.
    Random,
}

/// One block, or one single value, written by one rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Put {
    /// The rank that writes it.
    pub rank: usize,
    /// The variable's name.
    pub variable: String,
    /// The kind of variable, and where the block goes.
    #[serde(flatten)]
    pub placement: Placement,
    /// The block's extents; empty for a single value.
    pub count: Vec<u64>,
    /// The elements, which also give the variable's type.
    pub buffer: Buffer,
    /// How to compress the block.
    pub operator: Option<Operator>,
    /// Whether all ranks write out their data after this put, before the step goes on.
    pub flush: bool,
}

/// The kind of a variable, and where one of its blocks goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Placement {
    /// One value for the whole step.
    GlobalValue,
    /// One value for each rank.
    LocalValue,
    /// The block lies at `start` in an array of this `shape`.
    GlobalArray { shape: Vec<u64>, start: Vec<u64> },
    /// The block stands alone.
    LocalArray,
    /// The step's blocks are stacked along `axis`.
    JoinedArray { axis: usize },
}

/// A compressor and its setting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Operator {
    /// Which compressor.
    pub name: OperatorName,
    /// For zfp, the greatest absolute error allowed.
    pub accuracy: Option<f64>,
}

/// A compressor, as ADIOS2 names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OperatorName {
    Bzip2,
    Blosc,
    /// For two dimensions of `u8`, as a grey image.
    Png,
    Zfp,
}

/// A named value that describes a dataset or a variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attribute {
    /// The full name, such as `grid/units`.
    pub name: String,
    /// Its shape is `[]` for a single value and `[n]` for an array.
    pub value: Array,
}

/// An attribute for a writer to define.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetAttribute {
    /// The rank that defines it.
    pub rank: usize,
    /// Its name and value.
    #[serde(flatten)]
    pub attribute: Attribute,
    /// Whether this writer gives the name more than one value.
    pub modifiable: bool,
}

/// A variable in one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    /// The variable's name.
    pub variable: String,
    /// In random access, the step, counting only those in which the variable is present.
    /// Null in step access, where the current step is meant.
    pub step: Option<usize>,
}

/// A selection to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Get {
    /// The variable, and the first step to read.
    #[serde(flatten)]
    pub target: Target,
    /// Read this many steps, packed along a new slowest axis. Null reads one, with no new axis.
    pub steps: Option<usize>,
    /// Read this block instead of the global array.
    pub block: Option<usize>,
    /// Read this box of the array or the block. Null selects no box: all of it is meant.
    pub region: Option<Region>,
    /// Read this member of a struct array. A member of several elements adds a fastest axis.
    pub field: Option<String>,
    /// Read into this buffer, and reply with its whole `array`. Null reads into a new array,
    /// zeroed beforehand if the adapter allocates it.
    pub into: Option<Buffer>,
}

/// A box of cells.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Region {
    /// Its first cell.
    pub start: Vec<u64>,
    /// Its extents.
    pub count: Vec<u64>,
}
