//! The blocks that a rank has put of one array in this step.
//!
//! An array entry has six lists. A step may have a hundred thousand arrays of one block each, so
//! until it ends they are kept as one list: the shape, then all that is known of each block in turn.

use crate::format::array_entry::{ArrayEntry, Extras};
use crate::format::field_name::Signature;
use crate::{ByteOrder, MinMax, VariableKind};

/// A longer list gives up its memory to the record that it becomes.
const MOST_SPARE_WORDS: usize = 64 << 10;

#[derive(Default)]
pub(super) struct BlockList(Vec<u64>);

/// Tuples that the array's kind does not have are empty.
pub(super) struct NewBlock<'a> {
    pub shape: &'a [u64],
    pub count: &'a [u64],
    pub start: &'a [u64],
    pub location: u64,
    pub payload_size: Option<u64>,
    pub min_max: Option<MinMax>,
}

impl BlockList {
    pub fn push(&mut self, block: NewBlock<'_>) {
        let shape = if self.0.is_empty() { block.shape } else { &[] };
        let tuples = [shape, block.count, block.start];
        self.0.reserve(tuples.iter().map(|tuple| tuple.len()).sum::<usize>() + 4);
        tuples.into_iter().for_each(|tuple| self.0.extend_from_slice(tuple));
        self.0.push(block.location);
        self.0.extend(block.payload_size);
        for extreme in block.min_max.iter().flat_map(|MinMax { min, max }| [min, max]) {
            let mut word = [0; 8];
            word[..extreme.as_bytes().len()].copy_from_slice(extreme.as_bytes());
            self.0.push(u64::from_ne_bytes(word));
        }
    }

    /// Empties the list into `entry`.
    pub fn drain_into(&mut self, entry: &mut ArrayEntry, signature: Signature, extras: Extras) {
        let Signature { kind, element_type, dimensions } = signature;
        let shape = if kind == VariableKind::LocalArray { 0 } else { dimensions };
        let start = if kind == VariableKind::GlobalArray { dimensions } else { 0 };
        let extremes = if extras.statistics && element_type.is_ordered() { 2 } else { 0 };

        entry.clear();
        entry.dimensions = dimensions;
        let mut words = self.0.drain(..);
        entry.shape.extend(words.by_ref().take(shape));
        while words.len() > 0 {
            entry.counts.extend(words.by_ref().take(dimensions));
            entry.starts.extend(words.by_ref().take(start));
            entry.locations.extend(words.next());
            entry.payload_sizes.extend(words.by_ref().take(extras.operator.into()));
            for mut extreme in words.by_ref().take(extremes).map(u64::to_ne_bytes) {
                let extreme = &mut extreme[..element_type.size()];
                ByteOrder::Little.swap_with_native(extreme, element_type.size());
                entry.min_max.extend_from_slice(extreme);
            }
        }
        drop(words);
        if self.0.capacity() > MOST_SPARE_WORDS {
            self.0 = Vec::new();
        }
    }
}
