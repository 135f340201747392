//! The choices that the format leaves to a writer.

use std::collections::BTreeMap;

use serde::Deserialize;

/// A scenario's `form`. Each choice gives a sound dataset with the same content.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Form {
    pub big_endian: bool,
    /// Pointers of 4 bytes, and members aligned to 4.
    pub narrow_pointers: bool,
    /// The data file of each rank, in step 0, step 1 and so on. The last map holds on.
    pub maps: Vec<Vec<u64>>,
    /// Unused bytes between the segments of a data file.
    pub segment_gap: u64,
    /// Unused bytes between the blocks of a segment.
    pub block_gap: u64,
    pub reverse: Vec<Sequence>,
    /// The byte in a record's padding, and in the field of an absent number.
    pub filler: u8,
    /// The raw bytes in each bzip2 batch or Blosc chunk.
    pub batch: Option<std::num::NonZeroUsize>,
    /// The arrays that go through the null operator.
    pub null_operator: Vec<String>,
    /// Whether an array's members lie in the record's own struct, as in ADIOS2 2.8.
    pub flat_arrays: bool,
    /// The arrays whose elements are structs, each with the name of the one member.
    pub structs: BTreeMap<String, String>,
    /// Files that are no part of the dataset.
    pub other_files: Vec<String>,
}

/// Things whose order in their file is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Sequence {
    /// The entries of `mmd.0`.
    Layouts,
    /// The nested structs of a description.
    Structs,
    /// The places of the variables in their struct. The field table keeps its order.
    Fields,
    /// The targets of a record's pointers.
    Targets,
    /// The ranks' segments in a data file.
    Segments,
    /// The blocks of a segment.
    Blocks,
}

impl Form {
    pub fn pointer_size(&self) -> usize {
        if self.narrow_pointers { 4 } else { 8 }
    }

    pub fn arrange<T>(&self, sequence: Sequence, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<_> = items.into_iter().collect();
        if self.reverse.contains(&sequence) {
            items.reverse();
        }
        items
    }
}
