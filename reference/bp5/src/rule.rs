//! The numbered rules of the specification, which errors, findings and scenarios cite.

use std::fmt;

/// How firmly a [`Rule`] binds an implementation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Data comes back as written, or ADIOS2's documentation promises the behaviour.
    Required,
    /// A mistake or damage gets a prompt error, not a hang, a crash or wrong values.
    Recommended,
    /// No answer is clearly right. Behaviour is reported and never gates.
    Open,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Required => "required",
            Self::Recommended => "recommended",
            Self::Open => "open",
        })
    }
}

macro_rules! rules {
    ($($id:literal $level:ident $name:ident $summary:literal)*) => {
        /// A rule of the specification. It displays as its stable id, such as `IDX-4`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = concat!("`", $id, "`: ", $summary)] $name,)*
        }

        impl Rule {
            /// Every rule, in the order of the specification.
            pub const ALL: &[Rule] = &[$(Self::$name),*];

            /// The stable id.
            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            /// How firmly the rule binds.
            pub fn level(self) -> Level {
                match self { $(Self::$name => Level::$level,)* }
            }

            /// The rule in one sentence.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$name => $summary,)* }
            }
        }
    };
}

rules! {
    "DIR-1" Required Directory "A dataset is a directory that holds md.idx, mmd.0 and md.0."
    "DIR-2" Required ByteOrder "A dataset reads the same whatever the byte order of its writer."
    "DIR-3" Recommended PointerSize "A dataset from a 32-bit writer reads correctly or is refused."

    "IDX-1" Required IndexHeader "md.idx opens with a 64-byte header for format 5.2."
    "IDX-2" Required IndexRecordKind "Every index record is a writer map or a step."
    "IDX-3" Required WriterMap "A writer map names each rank's data file and holds until the next map."
    "IDX-4" Required StepRecord "A step record's length follows from its rank and flush counts."
    "IDX-5" Recommended PartialIndexRecord "An incomplete index record commits nothing."

    "LAY-1" Required LayoutEntry "mmd.0 is a sequence of whole entries, each an ID and a description."
    "LAY-2" Required LayoutId "An ID is an opaque key that may repeat; its first entry counts."
    "LAY-3" Required LayoutDescription "A description holds its structs, fields and texts within its own length."

    "MD-1" Required StepExtent "Each step lies inside md.0, after the step before it."
    "MD-2" Required StepTable "A step's table gives the length of each of its records."
    "MD-3" Required StepPacking "Records are padded to a multiple of 8 bytes and steps leave no gap."
    "MD-4" Required RecordHeader "A record opens with the ID of a layout in mmd.0 and holds one instance of it."
    "MD-5" Required RecordPointer "Each pointer leads to a target of its own inside the record."

    "VAR-1" Required VariableField "A variable's field name gives its kind, type and name; the name may hold any byte but zero."
    "VAR-2" Required VariablePresence "A variable is present in a step only where its bit is set."
    "VAR-3" Required ElementTypes "Elements of every integer, float and complex type come back bit for bit."
    "VAR-4" Required ArrayEntry "An array entry lists a count and a location for each block."
    "VAR-5" Required GlobalArray "A global array's blocks lie inside its shape, which may change from step to step."
    "VAR-6" Required LocalArray "Blocks are numbered by rank, then in the order written; a local array has only blocks."
    "VAR-7" Required JoinedArray "A joined array stacks each step's blocks along one axis."
    "VAR-8" Required GlobalValue "A global value is that of the lowest rank that wrote it."
    "VAR-9" Required LocalValue "Local values read as an array with one element per rank."
    "VAR-10" Required Strings "A string is any bytes but zero, and is always a single value."
    "VAR-11" Required ArrayOrder "A column-major dataset reads row-major with its axes reversed."
    "VAR-12" Required FlattenedSteps "A flattened dataset reads as one step that holds the blocks of all."
    "VAR-13" Required Empty "Blocks, steps and datasets may be empty."
    "VAR-14" Required StructArray "A struct array holds its elements as a layout of their own describes them."
    "VAR-15" Recommended TypeChange "A change of a variable's type is refused, or each step reads with its true type."
    "VAR-16" Recommended LongDouble "A long double reads as its true value or is refused."
    "VAR-17" Open UncoveredCells "Cells that no block covers have no defined value."
    "VAR-18" Open OverlappingBlocks "Where blocks overlap, either may win."
    "VAR-19" Required FlatVariables "The variable layout of ADIOS2 2.8 stays readable."

    "ATT-1" Required AttributeValue "An attribute keeps its type and values; an array of one differs from a single value."
    "ATT-2" Required AttributeHistory "An attribute holds from its step on, until a later one replaces it."
    "ATT-3" Required AttributeEncodings "Both attribute encodings are read, also mixed in one dataset."
    "ATT-4" Recommended LateAttribute "An attribute set after the last step is stored or refused, never dropped."

    "STA-1" Required Statistics "A block's statistics are its least and greatest element."
    "STA-2" Recommended StatisticsEdges "NaN and empty blocks take no part in statistics; infinities do."
    "STA-3" Recommended AbsentStatistics "Statistics that were not stored are unknown."

    "DAT-1" Required BlockExtent "A block's bytes lie inside its rank's data file."
    "DAT-2" Required Segments "A location counts through the rank's segments, one more than the step has flushes."
    "DAT-3" Required DataOrder "Within a data file, a step starts after all data of earlier steps."
    "DAT-4" Recommended DataElsewhere "Data that is not in the dataset is refused by name; other variables still read."

    "OP-1" Required Payload "A payload names its operator and decodes to exactly its block."
    "OP-2" Required LossyPayload "A lossy payload reads back within its tolerance."
    "OP-3" Recommended UnknownOperator "An operator the reader lacks is refused by name; other variables still read."
    "OP-4" Required OperatorChange "Whether a variable has an operator may change from step to step."

    "COM-1" Required Commit "A step appears whole, when its index record does."
    "COM-2" Recommended UnclosedDataset "The committed steps of a dataset that was never closed are readable."
    "COM-3" Recommended SingleWriter "A dataset has one writer at a time, and a second writer's bytes are never taken for data."
    "COM-4" Required Append "An append keeps every step and adds new ones, with any number of ranks."
    "COM-5" Required AppendAfter "An append after step N keeps exactly the first N steps."
    "COM-6" Recommended AppendToDamage "An append to a damaged dataset is refused."
    "COM-7" Recommended Damage "Damage gets a prompt error, never a hang, a crash or wrong values."

    "SEL-1" Required BoxSelection "A box gives the cells it covers, and no box gives the step's whole shape."
    "SEL-2" Required BlockSelection "A block selection gives that block as it was written."
    "SEL-3" Required StepSelection "A range of steps counts only those in which the variable is present, and packs them."
    "SEL-4" Recommended SelectionBounds "A selection outside the shape, the blocks or the steps is refused."

    "BUF-1" Required SourceBuffer "A buffer of any strides stores its logical elements, or is refused."
    "BUF-2" Required DestinationBuffer "A read changes the selected cells of a buffer and no others, or is refused."
    "BUF-3" Recommended BufferMismatch "A buffer of the wrong type or shape is refused."
    "BUF-4" Required DeviceBuffer "Device memory gives the same results as host memory."

    "LIM-1" Open Limits "A reader may refuse counts and sizes beyond limits that it states."
}

impl Rule {
    /// The rule with this id, if there is one.
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}
