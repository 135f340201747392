//! The calls of ADIOS2's C++ API, as data. A rank makes them, and `repro` prints them.
//!
//! A variant has the name of the method that it stands for, if there is one. `adapters/cpp` finds
//! it by that name, and takes its fields in the order given here.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::adapters::swap_with_native;
use crate::protocol::{Array, Order, Region, Type};

/// The extents by which ADIOS2 marks a joined array's axis, and a local value.
pub const JOINED_DIM: u64 = u64::MAX - 1;
pub const LOCAL_VALUE_DIM: u64 = u64::MAX - 2;

/// A call, and who makes it.
#[derive(Clone, Debug)]
pub struct Statement {
    /// None for all ranks together.
    pub rank: Option<usize>,
    pub call: Call,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "method")]
pub enum Call {
    /// Gives the version, and the features that only some builds have.
    Version,
    WriteFile {
        path: PathBuf,
        text: String,
    },
    /// Makes an ADIOS and its IO. With a configuration file, the IO is removed and declared again.
    DeclareIO {
        order: Order,
        configuration: Option<PathBuf>,
    },
    /// Destroys the ADIOS and its IO.
    Finalize,
    SetParameters {
        parameters: BTreeMap<String, String>,
    },
    AddTransport {
        library: String,
    },
    Open {
        path: PathBuf,
        mode: OpenMode,
    },
    BeginStep {
        poll: bool,
    },
    BeginStepUnlessInOne,
    EndStep,
    PerformPuts,
    PerformGets,
    PerformDataWrite,
    Close,
    DefineVariable {
        name: String,
        element: Sent<Type>,
        shape: Vec<u64>,
        selection: Region,
    },
    DefineDerivedVariable {
        name: String,
        expression: String,
        store_data: bool,
    },
    RemoveVariable {
        name: String,
    },
    RemoveAllVariables,
    DefineAttribute {
        name: String,
        value: Sent<Array>,
        modifiable: bool,
    },
    Steps,
    AvailableVariables {
        with_steps: bool,
    },
    AvailableAttributes,
    Variable {
        name: String,
        call: VariableCall,
    },
    Buffer {
        number: usize,
        call: BufferCall,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum OpenMode {
    Write,
    Append,
    Read,
    ReadRandomAccess,
}

/// Where a call has a `step`, None means the current one.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "method")]
pub enum VariableCall {
    SetShape {
        shape: Vec<u64>,
    },
    SetSelection {
        selection: Region,
    },
    /// `SetSelection` of all that `Shape` gives.
    SelectWholeShape,
    SetMemorySelection {
        selection: Region,
    },
    SetBlockSelection {
        block: usize,
    },
    SetStepSelection {
        first: usize,
        count: usize,
    },
    SetArrayLayout {
        order: Order,
    },
    AddOperation {
        name: String,
        parameters: BTreeMap<String, String>,
    },
    RemoveOperations,

    Put {
        buffer: usize,
        deferred: bool,
    },
    /// Of the buffer's first element, by reference.
    PutValue {
        buffer: usize,
        deferred: bool,
    },
    PutSpan {
        buffer: usize,
    },
    /// Of a span that ADIOS2 fills with the buffer's first element.
    PutFilledSpan {
        buffer: usize,
    },

    /// Makes a buffer of zeros for a get.
    Allocate {
        buffer: usize,
        extents: Extents,
        steps: Option<usize>,
        order: Order,
    },
    Get {
        buffer: usize,
        deferred: bool,
    },
    /// Into the buffer's first element, by reference.
    GetValue {
        buffer: usize,
        deferred: bool,
    },
    /// Into an empty vector, which takes the buffer's place.
    GetVector {
        buffer: usize,
        deferred: bool,
    },
    GetSelection {
        buffer: usize,
        deferred: bool,
        selection: Selection,
    },

    Shape {
        step: Option<usize>,
    },
    BlocksInfo {
        step: Option<usize>,
    },
    MinMax,
    BlockMinMax {
        step: Option<usize>,
        block: usize,
    },
}

/// How a program learns the extents of what it is about to get.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "source")]
pub enum Extents {
    Given {
        count: Vec<u64>,
    },
    /// From `Count`, after the handle's selection is set.
    Selected,
    Shape {
        step: Option<usize>,
    },
    Block {
        step: Option<usize>,
        block: usize,
    },
}

/// An `adios2::Selection`.
#[derive(Clone, Debug, Serialize)]
pub struct Selection {
    pub region: Option<Region>,
    pub block: Option<usize>,
    pub steps: Option<(usize, usize)>,
    pub memory: Option<Region>,
}

/// What a program does with its own memory.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "method")]
pub enum BufferCall {
    Fill {
        array: Sent<Array>,
        on_device: bool,
    },
    FillWithSequence {
        element: Sent<Type>,
        count: u64,
        first: u64,
    },
    CopyToSpan,
    Scribble,
    /// Gives the elements, and frees the buffer.
    Content,
    /// Gives their digest, and frees the buffer.
    Digest,
}

/// As `adios2::GetType` names them.
pub const TYPE_NAMES: [(Type, &str); 15] = [
    (Type::I8, "int8_t"),
    (Type::I8, "char"),
    (Type::I16, "int16_t"),
    (Type::I32, "int32_t"),
    (Type::I64, "int64_t"),
    (Type::U8, "uint8_t"),
    (Type::U16, "uint16_t"),
    (Type::U32, "uint32_t"),
    (Type::U64, "uint64_t"),
    (Type::F32, "float"),
    (Type::F64, "double"),
    (Type::LongDouble, "long double"),
    (Type::C64, "float complex"),
    (Type::C128, "double complex"),
    (Type::String, "string"),
];

pub fn type_name(element: Type) -> &'static str {
    TYPE_NAMES.iter().find(|(known, _)| *known == element).map_or("", |(_, name)| name)
}

/// A value of the protocol that reaches a rank in ADIOS2's words and this host's byte order.
#[derive(Clone, Debug)]
pub struct Sent<T>(pub T);

impl Serialize for Sent<Type> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        type_name(self.0).serialize(serializer)
    }
}

impl Serialize for Sent<Array> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Array { element, shape, mut bytes } = self.0.clone();
        swap_with_native(element, &mut bytes);
        (Sent(element), shape, bytes).serialize(serializer)
    }
}
