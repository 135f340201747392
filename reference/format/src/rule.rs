//! The numbered rules of the specification, which errors, findings and scenarios cite.
//!
//! This is the one source of their text: `cargo xtask spec` writes the tables of `docs/spec/`.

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
    ($($id:literal $name:ident $level:ident $(($ground:expr))? $summary:literal)*) => {
        /// A rule of the specification. It displays as its stable id, such as `IDX-4`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = concat!("`", $id, "`: ", $summary)] $name,)*
        }

        impl Rule {
            /// Every rule, the oldest first.
            pub const ALL: &[Rule] = &[$(Self::$name),*];

            /// The stable id.
            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            /// How firmly the rule binds.
            pub fn level(self) -> Level {
                match self { $(Self::$name => Level::$level,)* }
            }

            /// Why a required rule may be required; none for the other levels.
            pub fn ground(self) -> Option<&'static str> {
                match self { $(Self::$name => None $(.or(Some($ground)))?,)* }
            }

            /// The rule's text.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$name => $summary,)* }
            }
        }
    };
}

/// The usual ground. The others are pages of the manual of ADIOS2 2.12.1.
const AS_WRITTEN: &str = "data comes back as written";
const ADVICE: &str = "ADIOS2's `advice/advice.rst`";
const ENGINE: &str = "ADIOS2's `engines/bp5.rst`";
const GPU: &str = "ADIOS2's `advanced/gpu_aware.rst`";
const RELEASE_NOTES: &str = "ADIOS2's `introduction/whatsnew.rst`";
const SELECTION: &str = "ADIOS2's `components/selection.rst`";
const VARIABLE: &str = "ADIOS2's `components/variable.rst`";
const ZFP: &str = "ADIOS2's `operators/CompressorZFP.rst`";

// A new rule goes at the end, since a program may cast a `Rule` to its number.
rules! {
    "DIR-1" Directory Required(ENGINE)
        "A dataset is a directory that holds `md.idx`, `mmd.0` and `md.0`, and each `data.N` in which a block lies. A reader ignores other files."
    "DIR-2" ByteOrder Required(RELEASE_NOTES)
        "A dataset reads the same whatever the byte order of its writer, statistics and attributes included."
    "DIR-3" PointerSize Recommended
        "A dataset from a 32-bit writer reads correctly or is refused."

    "IDX-1" IndexHeader Required(AS_WRITTEN)
        "`md.idx` opens with the 64-byte header, for format 5.2. A reader needs only bytes 36 to 41 of it."
    "IDX-2" IndexRecordKind Required(AS_WRITTEN)
        "Every index record is a writer map or a step record."
    "IDX-3" WriterMap Required(AS_WRITTEN)
        "A writer map names each rank's data file, and holds until the next map. One precedes the first step."
    "IDX-4" StepRecord Required(AS_WRITTEN)
        "A step record's length is exactly what its rank and flush counts make it."
    "IDX-5" PartialIndexRecord Recommended
        "An incomplete record at the end of the index commits nothing. The steps before it read; no step is made up from it."

    "LAY-1" LayoutEntry Required(AS_WRITTEN)
        "`mmd.0` is a sequence of whole entries, each a 12-byte ID and a description."
    "LAY-2" LayoutId Required(AS_WRITTEN)
        "An ID is an opaque key. It may repeat, and then its first entry counts."
    "LAY-3" LayoutDescription Required(AS_WRITTEN)
        "A description holds its structs, and a struct its field table and texts, within its own length. Every struct that a field names is described, and none contains itself."

    "MD-1" StepExtent Required(AS_WRITTEN)
        "Each step lies inside `md.0`, after the step before it."
    "MD-2" StepTable Required(AS_WRITTEN)
        "A step's table gives the length of each of its records. The table and the records fill the length that the index gives, which is the first word plus 8."
    "MD-3" StepPacking Required(AS_WRITTEN)
        "A record is padded to a multiple of 8 bytes, and its length in the table counts the padding. Steps leave no gap."
    "MD-4" RecordHeader Required(AS_WRITTEN)
        "A record opens with the ID of a layout in `mmd.0`, and its body holds one instance of that layout."
    "MD-5" RecordPointer Required(AS_WRITTEN)
        "Each pointer that is not null leads to a target of its own, which lies after the struct and wholly inside the body."

    "VAR-1" VariableField Required(AS_WRITTEN)
        "A variable's field gives its kind, type and name. The name may hold any byte but zero, and comes back whole."
    "VAR-2" VariablePresence Required(AS_WRITTEN)
        "A variable is present in a step only on the ranks whose bit for it is set."
    "VAR-3" ElementTypes Required(AS_WRITTEN)
        "Elements of every integer, float and complex type come back bit for bit."
    "VAR-4" ArrayEntry Required(AS_WRITTEN)
        "An array entry lists a count and a location for each block, and `DBCount` is `Dims * BlockCount`."
    "VAR-5" GlobalArray Required(VARIABLE)
        "A global array has a shape, and a start for each block. The shape belongs to the step, and may change. The part of a block outside it is read only by a block selection."
    "VAR-6" LocalArray Required(AS_WRITTEN)
        "Blocks are numbered by rank, then in the order written. A local array has blocks and no shape."
    "VAR-7" JoinedArray Required(VARIABLE)
        "A joined array has one joined axis, along which each step's blocks stack in block order."
    "VAR-8" GlobalValue Required(AS_WRITTEN)
        "A global value is the one that was written in the step, by whichever rank."
    "VAR-9" LocalValue Required(VARIABLE)
        "Local values read as an array with one element per rank."
    "VAR-10" Strings Required(AS_WRITTEN)
        "A string is any bytes but zero, in no declared encoding. It is a global or local value, never an array."
    "VAR-11" ArrayOrder Required(ADVICE)
        "A column-major dataset reads row-major with its axes reversed, and the other way round."
    "VAR-12" FlattenedSteps Required(ENGINE)
        "A flattened dataset reads as one step that holds the blocks of all and has each array's last shape, in order or at random."
    "VAR-13" Empty Required(AS_WRITTEN)
        "Blocks, steps and datasets may be empty. An empty block keeps its number, and so does an empty step."
    "VAR-14" StructArray Required(AS_WRITTEN)
        "A struct array holds its elements as the layout that its field names describes them."
    "VAR-15" TypeChange Recommended
        "A change of a variable's type is refused, or each step reads with its true type."
    "VAR-16" LongDouble Recommended
        "A `long double` reads as its true value or is refused."
    "VAR-17" UncoveredCells Open
        "Cells that no block covers have no defined value."
    "VAR-18" OverlappingBlocks Open
        "Where blocks overlap, either may win."
    "VAR-19" FlatVariables Required(AS_WRITTEN)
        "The variable layout of ADIOS2 2.8 stays readable."

    "ATT-1" AttributeValue Required(AS_WRITTEN)
        "An attribute keeps its type and values. An array of one element differs from a single value."
    "ATT-2" AttributeHistory Required(AS_WRITTEN)
        "An attribute holds from its step on, until a later one of the same name replaces it."
    "ATT-3" AttributeEncodings Required(AS_WRITTEN)
        "Both encodings are read, also mixed in one dataset."
    "ATT-4" LateAttribute Open
        "An attribute set after the last step may be stored, refused or dropped."

    "STA-1" Statistics Required(ENGINE)
        "A block's statistics are its least and greatest element. A variable's are those over its blocks."
    "STA-2" StatisticsEdges Recommended
        "NaN and empty blocks take no part in statistics. Infinities do."
    "STA-3" AbsentStatistics Recommended
        "Statistics that were not stored are unknown, also where other steps of the variable have them."

    "DAT-1" BlockExtent Required(AS_WRITTEN)
        "A block's bytes lie inside its rank's data file."
    "DAT-2" Segments Required(AS_WRITTEN)
        "A location counts through the rank's segments, of which there is one more than the step has flushes. A block lies within one segment."
    "DAT-3" DataOrder Required(AS_WRITTEN)
        "Within a data file, a step starts after all data of earlier steps."
    "DAT-4" DataElsewhere Recommended
        "Data that is not in the dataset, such as a derived array or data in an object store, is refused by name. Other variables still read."

    "OP-1" Payload Required(AS_WRITTEN)
        "A payload names its operator and decodes to exactly its block. One that claims or inflates to another size is refused."
    "OP-2" LossyPayload Required(ZFP)
        "A lossy payload reads back within the tolerance that it was written with."
    "OP-3" UnknownOperator Recommended
        "An operator that the reader lacks is refused by name. Other variables still read."
    "OP-4" OperatorChange Recommended
        "Whether a variable has an operator, and which, may change from step to step. A writer may refuse the change. One within a step it refuses, or stores so that each block reads."

    "COM-1" Commit Required(AS_WRITTEN)
        "A step appears whole, when its index record does. Bytes that no complete index record refers to mean nothing."
    "COM-2" UnclosedDataset Recommended
        "The committed steps of a dataset that was never closed are readable, and a reader that does not wait comes to their end."
    "COM-3" SingleWriter Recommended
        "A dataset has one writer at a time, and a second writer's bytes are never taken for data."
    "COM-4" Append Required(ENGINE)
        "An append keeps every step and adds new ones, with any number of ranks."
    "COM-5" AppendAfter Required(ENGINE)
        "An append after step `N` keeps exactly the first `N` steps. With fewer steps than that, it keeps all or is refused."
    "COM-6" AppendToDamage Recommended
        "An append to a damaged dataset is refused."
    "COM-7" Damage Recommended
        "Damage that the format can show gets a prompt error, never a hang, a crash or wrong values."

    "SEL-1" BoxSelection Required(SELECTION)
        "A box gives the cells that it covers, from whichever blocks hold them. No box gives the step's whole shape."
    "SEL-2" BlockSelection Required(SELECTION)
        "A block selection gives that block as it was written."
    "SEL-3" StepSelection Required(AS_WRITTEN)
        "A range of steps counts only those in which the variable is present, and packs them one after another. What is selected must have the same extents in all of them."
    "SEL-4" SelectionBounds Recommended
        "A selection outside the shape, the blocks or the steps is refused."

    "BUF-1" SourceBuffer Required(AS_WRITTEN)
        "A buffer stores its logical elements. Only one whose strides no memory selection can express may be refused."
    "BUF-2" DestinationBuffer Required(SELECTION)
        "A read changes the selected cells of a buffer and no others. Only one whose strides no memory selection can express may be refused."
    "BUF-3" BufferMismatch Recommended
        "A buffer of the wrong type or shape is refused."
    "BUF-4" DeviceBuffer Required(GPU)
        "Device memory gives the same results as host memory of the same array order."

    "LIM-1" Limits Open
        "A reader may refuse counts and sizes beyond limits that it states."

    "DIR-4" WrittenAsAsked Required("ADIOS2's `engines/bp5.rst` and `components/engine.rst`")
        "A writer leaves a closed dataset that is stored as it was asked to: with those ranks, data files, flushes, operators, statistics and array order, and with nothing of a dataset that it replaced. A block of under 128 bytes may be stored without its operator."
    "VAR-20" CompetingValues Recommended
        "Where several ranks write a global value, it is that of the lowest."
    "ATT-5" AttributeTypeChange Recommended
        "A change of an attribute's type is refused, or the later attribute replaces the earlier."
    "COM-8" EndlessWait Open
        "A killed writer looks like a slow one, so a reader without a time-out may wait for its next step for ever."

    "USE-1" PutModes Required("ADIOS2's manual, `components/engine.rst`")
        "A put stores what its buffer held at the call. The buffer is free after a synchronous put, and after a deferred one once the puts are performed or flushed or the step ends."
    "USE-2" Spans Required("ADIOS2's manual, `components/engine.rst`")
        "A span stores what it holds when the puts are performed or flushed or the step ends, however many are open."
    "USE-3" GetModes Required("ADIOS2's manual, `components/engine.rst`")
        "A synchronous get is complete when it returns, and a deferred one once the gets are performed or the step ends."
    "USE-4" HandleReuse Required(AS_WRITTEN)
        "A put or a get uses the selections that are in force at its call, and the shape of its own step."
    "USE-5" Redefinition Required(AS_WRITTEN)
        "A variable that is removed and defined again, with the same name and type, is the same variable."
    "USE-6" Overloads Required("ADIOS2's manual, `components/engine.rst`")
        "A call for one value, or for a vector that it sizes, moves the same elements as one for an address."
    "USE-7" Parameters Required(AS_WRITTEN)
        "Buffering, aggregation, threads, the file transport and the number of reading ranks change no answer."
    "USE-8" SelectedSteps Required("ADIOS2's manual, `engines/bp5.rst`")
        "A reader with `SelectSteps` sees only those steps, numbered from 0. One with `IgnoreFlattenSteps` sees the steps as they were written."
    "USE-9" DerivedVariables Required("ADIOS2's manual, `advanced/derived_variables.rst`")
        "A derived variable has the blocks of its inputs, and the values of its expression, in each step that has them all."
    "USE-10" Misuse Recommended
        "A call that cannot be carried out is refused, and spoils no later call."
    "USE-11" StepState Required("ADIOS2's header `Engine.h`, at `BetweenStepPairs`")
        "A writer that can say whether it is in a step says so between the beginning and the end of one."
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_required_rules_name_a_ground() {
        for &rule in Rule::ALL {
            assert_eq!(rule.ground().is_some(), rule.level() == Level::Required, "{rule}");
        }
    }
}
