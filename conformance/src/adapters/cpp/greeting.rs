//! What the C++ API can be asked.

use crate::protocol::{self, Feature, Features, Greeting, ReaderCapabilities, WriterCapabilities};

const MAX_RANKS: usize = 64;

/// `of_build` holds the features that depend on how ADIOS2 was configured.
pub fn greeting(version: &str, of_build: Features, has_mpi: bool) -> Greeting {
    use Feature::*;
    let mut numbers = version.split('.').map(|part| part.parse().unwrap_or(0));
    let release @ [major, minor, _]: [u32; 3] =
        std::array::from_fn(|_| numbers.next().unwrap_or(0));

    let mut both = of_build;
    both.extend([Complex, Strings, RawStrings, LongDouble, LocalArrays, LocalValues, JoinedArrays]);
    both.extend([
        Attributes,
        ColumnMajor,
        GhostCells,
        Operations,
        Overloads,
        Transports,
        LargeBlocks,
    ]);
    both.extend((release >= [2, 10, 1]).then_some(Flatten));
    let (mut writing, mut reading) = (both.clone(), both);
    writing.extend([ModifiedAttributes, EmptyAttributes, Flush, Append, AppendAfter, NoStatistics]);
    writing.extend([Parameters, Spans, RemoveVariables, ConfigurationFiles, StepState]);
    reading.extend([StepAccess, RandomAccess, Live, Blocks, Statistics, BlockStatistics]);
    reading.extend([StepRanges, Buffers, ReaderParameters]);
    reading.extend((release >= [2, 12, 0]).then_some(SelectionObjects));
    reading.extend(has_mpi.then_some(ReaderRanks));
    let max_ranks = if has_mpi { MAX_RANKS } else { 1 };
    Greeting {
        protocol: protocol::VERSION,
        name: format!("adios2-{major}.{minor}-cpp"),
        version: version.to_owned(),
        writer: Some(WriterCapabilities { max_ranks, features: writing }),
        reader: Some(ReaderCapabilities { features: reading }),
    }
}
