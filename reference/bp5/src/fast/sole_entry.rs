//! Tells that a step has an array just as another step has it, without taking the array up.

use std::ops::Range;

use crate::format::array_entry::StoredEntry;
use crate::format::field_name::Declaration;
use crate::format::segments::NO_DATA;
use crate::format::variables::Content;
use crate::reader::stored_step::StoredStep;
use crate::{Block, ByteOrder, Error, FileName, Result, Rule};

/// The entry of an array that one rank wrote, with no operator.
pub(crate) struct SoleEntry<'a> {
    step: &'a StoredStep,
    rank: usize,
    declaration: &'a Declaration,
    entry: StoredEntry<'a>,
}

impl<'a> SoleEntry<'a> {
    /// There is none in a dataset that ADIOS2 has appended to, whose blocks need a closer look.
    pub fn of(step: &'a StoredStep, name: &str) -> Option<Self> {
        let mut found = None;
        for record in step.variable_records() {
            let (rank, record) = record.ok()?;
            for field in record.present(Some(name)) {
                let (Content::Array(entry), _) = record.stored_content(field).ok()? else {
                    return None;
                };
                if found
                    .replace(Self { step, rank, declaration: &field.declaration, entry })
                    .is_some()
                {
                    return None;
                }
            }
        }
        found.filter(|it| it.entry.payload_sizes.is_empty() && !step.dataset.layouts.has_repeats())
    }

    /// The array in another step, if it has the same type, shape and blocks there.
    pub fn again_in<'b>(&self, step: &'b StoredStep) -> Option<SoleEntry<'b>> {
        let other = SoleEntry::of(step, &self.declaration.name)?;
        ((self.declaration, self.geometry()) == (other.declaration, other.geometry()))
            .then_some(other)
    }

    fn geometry(&self) -> ((usize, u64, ByteOrder), [&'a [u8]; 3]) {
        let StoredEntry { dimensions, shape, counts, starts, locations, .. } = self.entry;
        ((dimensions, locations.len(), counts.order()), [shape, counts, starts].map(|it| it.rest()))
    }

    /// Where this step has the elements of a block of the other.
    pub fn extent(&self, block: &Block<'_>) -> Result<(FileName, Range<u64>)> {
        match self.entry.locations.skip(8 * block.index as u64, "")?.u64("")? {
            NO_DATA => Err(Error::unsupported(Rule::DataElsewhere, "it was not stored")),
            location => self.step.locate(self.rank, location, block.byte_length()),
        }
    }
}
