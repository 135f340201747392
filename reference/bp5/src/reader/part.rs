//! What one rank wrote of a variable in one step.

use std::ops::Range;
use std::sync::Arc;

use super::stored_step::StoredStep;
use crate::buffer::volume;
use crate::fast::words::{self, Words};
use crate::format::array_entry::StoredEntry;
use crate::format::bytes::Cursor;
use crate::format::field_name::{Declaration, Signature};
use crate::format::variables::{Content, VariableRecord};
use crate::{ArrayOrder, Error, FileName, Result, Rule, Value, VariableKind};

/// The lists are those of an array entry, with row-major tuples. A value is one block.
pub(crate) struct Part {
    pub step: Arc<StoredStep>,
    pub rank: usize,
    /// The variable's number in the rank's layout.
    field: usize,
    /// Where the variable lies in `md.0`.
    pub offset: u64,
    /// The number, within the variable, of this part's first block.
    pub first_block: usize,
    pub value: Option<Value>,
    pub dimensions: usize,
    shape: Words,
    counts: Words,
    starts: Words,
    locations: Words,
    payload_sizes: Words,
    min_max: Range<usize>,
}

impl Part {
    pub fn new(
        step: &Arc<StoredStep>,
        rank: usize,
        record: &VariableRecord<'_>,
        field: usize,
    ) -> Result<Self> {
        let (content, offset) = record.stored_content(step.field(rank, field))?;
        let declaration = &step.field(rank, field).declaration;
        let mut part = Self {
            step: step.clone(),
            rank,
            field,
            offset,
            first_block: 0,
            value: None,
            dimensions: 0,
            shape: Words::NONE,
            counts: Words::NONE,
            starts: Words::NONE,
            locations: Words::NONE,
            payload_sizes: Words::NONE,
            min_max: 0..0,
        };
        match content {
            Content::Array(entry) => part.take_lists(entry, step.cursor()),
            Content::Value(value) => part.value = Some(value),
        }
        if declaration.kind == VariableKind::LocalValue {
            let one = |word| Words::Decoded([word].into());
            (part.dimensions, part.starts, part.counts) = (1, one(rank as u64), one(1));
        }

        let size = declaration.element_type.size() as u64;
        let overflows =
            |count: &&[u64]| volume(count).and_then(|cells| cells.checked_mul(size)).is_none();
        match part.counts().chunks(part.dimensions.max(1)).find(overflows) {
            Some(count) => {
                Err(part.error(Rule::ArrayEntry, format!("no file can hold a block of {count:?}")))
            }
            None => Ok(part),
        }
    }

    fn take_lists(&mut self, entry: StoredEntry<'_>, step: Cursor<'_>) {
        let order = self.step.dataset.header.array_order;
        let row_major = |tuples: Cursor<'_>| {
            if order == ArrayOrder::RowMajor || entry.dimensions < 2 {
                return Words::of(tuples, step);
            }
            let mut tuples: Box<[u64]> = tuples.words().collect();
            tuples.chunks_mut(entry.dimensions).for_each(<[u64]>::reverse);
            Words::Decoded(tuples)
        };
        self.dimensions = entry.dimensions;
        self.shape = row_major(entry.shape);
        self.counts = row_major(entry.counts);
        self.starts = row_major(entry.starts);
        self.locations = Words::of(entry.locations, step);
        self.payload_sizes = Words::of(entry.payload_sizes, step);
        self.min_max = words::place(entry.min_max, step);
    }

    pub fn declaration(&self) -> &Declaration {
        &self.step.field(self.rank, self.field).declaration
    }

    pub fn signature(&self) -> Signature {
        self.declaration().signature(self.dimensions)
    }

    pub fn block_count(&self) -> usize {
        if self.value.is_some() { 1 } else { self.locations().len() }
    }

    pub fn shape(&self) -> &[u64] {
        self.shape.get(self.step.bytes())
    }

    pub fn counts(&self) -> &[u64] {
        self.counts.get(self.step.bytes())
    }

    pub fn starts(&self) -> &[u64] {
        self.starts.get(self.step.bytes())
    }

    /// For a joined array, whose starts are not stored.
    pub fn set_starts(&mut self, starts: Vec<u64>) {
        self.starts = Words::Decoded(starts.into());
    }

    pub fn locations(&self) -> &[u64] {
        self.locations.get(self.step.bytes())
    }

    pub fn payload_sizes(&self) -> &[u64] {
        self.payload_sizes.get(self.step.bytes())
    }

    pub fn min_max(&self) -> &[u8] {
        &self.step.bytes()[self.min_max.clone()]
    }

    pub fn error(&self, rule: Rule, message: String) -> Error {
        Error::damaged(rule, message).at(FileName::Metadata, self.offset)
    }
}
