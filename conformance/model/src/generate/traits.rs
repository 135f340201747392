//! The traits that a scenario may have. The generator draws each scenario from a few of them, and
//! a known failure's `trigger` names those that bring it about.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::protocol::{Access, Feature};

pub type Traits = BTreeSet<Trait>;

macro_rules! traits {
    ($($(#[$doc:meta])* $name:ident [$($writer:ident),*] [$($reader:ident),*])*) => {
        /// Something that a scenario does or asks. A `trigger` names them in kebab case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Trait {
            $($(#[$doc])* $name,)*
        }

        impl Trait {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// What it needs of the writer, and of the reader.
            pub(super) fn needs(self) -> [&'static [Feature]; 2] {
                match self { $(Self::$name => [&[$(Feature::$writer),*], &[$(Feature::$reader),*]],)* }
            }
        }
    };
}

traits! {
    GlobalArrays [] []
    LocalArrays [LocalArrays] [LocalArrays]
    JoinedArrays [JoinedArrays] [JoinedArrays]
    GlobalValues [] []
    LocalValues [LocalValues] [LocalValues]
    Attributes [Attributes] [Attributes]
    ModifiedAttributes [ModifiedAttributes] []
    /// Than rank 0.
    AttributesOfLaterRanks [Attributes] []

    /// Elements of type `i8` or `u8`.
    Bytes [] []
    Complex [Complex] [Complex]
    C64 [Complex] [Complex]
    Strings [Strings] [Strings]
    /// NaN or an infinity.
    NonFinite [] []
    /// A name with a parenthesis.
    OddNames [] []
    /// An array of one dimension.
    OneDimension [] []
    /// A block of 128 cells or more.
    LongBlocks [] []
    EmptyBlocks [] []
    Overhang [] []
    /// Cells that no block covers, or that several do.
    GapsAndOverlaps [] []

    SeveralSteps [] []
    /// A variable that some step lacks.
    SkippedSteps [] []
    /// Of a global array.
    ChangingShape [] []
    SeveralRanks [] []
    /// A rank with no block of a variable that its step has.
    IdleRanks [] []
    Append [Append] []
    AppendAfter [AppendAfter] []
    /// From run to run.
    ChangingRanks [] []
    /// Than the run before had.
    MoreDataFiles [] []
    NoStatistics [NoStatistics] []
    /// A writer or a reader in that order.
    ColumnMajor [ColumnMajor] [ColumnMajor]
    Flatten [Flatten] [Flatten]
    /// Any of the writer's, but those of the next four traits.
    Parameters [Parameters] []
    /// A parameter that says how the ranks share files or gather metadata.
    Aggregation [Parameters] []
    AggregationBySize [Parameters] []
    TwoLevelGather [Parameters] []
    AsyncWrite [Parameters] []
    Transports [Transports] [Transports]

    Flush [Flush] []
    Operators [Bzip2] [Bzip2]
    /// An operator on a block that is not long.
    Incompressible [Bzip2] [Bzip2]
    PutGhostCells [GhostCells] []
    PutStrides [Strides] []
    DeferredPuts [Operations] []
    PerformPuts [Operations] []
    Spans [Operations, Spans] []
    PutOverloads [Operations, Overloads] []
    Remove [Operations, RemoveVariables] []
    /// A variable that is defined without a put.
    Define [Operations] []

    StepAccess [] [StepAccess]
    RandomAccess [] [RandomAccess]
    Live [] [StepAccess, Live]
    ReaderRanks [] [Operations, ReaderRanks]
    SelectSteps [] [ReaderParameters]
    Threads [] [ReaderParameters]
    Statistics [] [Statistics, BlockStatistics]
    BlockReads [] [Blocks]
    /// Of an array, with neither a box nor a block.
    WholeReads [] []
    StepRanges [] [StepRanges]
    /// A get into the caller's buffer.
    Buffers [] [Buffers]
    GetGhostCells [] [Buffers, GhostCells]
    GetStrides [] [Buffers, Strides]
    /// Gets on one handle, deferred or not.
    GetOperations [] [Operations]
    GetOverloads [] [Operations, Overloads]
    SelectionObjects [] [Operations, SelectionObjects]
}

impl Trait {
    /// No scenario goes without one of these by chance, but only to avoid a fault.
    pub const ACCESSES: [Self; 2] = [Self::StepAccess, Self::RandomAccess];

    /// That of a writer's parameter with this value.
    pub(super) fn of_parameter(key: &str, value: &str) -> Self {
        match key {
            "AsyncWrite" => Self::AsyncWrite,
            "AggregationType" if value == "DataSizeBased" => Self::AggregationBySize,
            "OneLevelGatherRanksLimit" => Self::TwoLevelGather,
            "MaxShmSize" => Self::Aggregation,
            _ if key.contains("Aggregat") => Self::Aggregation,
            _ => Self::Parameters,
        }
    }
}

impl From<Access> for Trait {
    fn from(access: Access) -> Self {
        match access {
            Access::Steps => Self::StepAccess,
            Access::Random => Self::RandomAccess,
        }
    }
}
