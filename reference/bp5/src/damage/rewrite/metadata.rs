//! Writes `mmd.0`, `md.0` and `md.idx` step by step, in the byte order of the source.

use std::sync::Arc;

use foldhash::HashSet;

use super::Destination;
use super::attributes::{self, Attributes};
use crate::format::attributes::{GENERIC_LAYOUT, encode_as};
use crate::format::bytes::{Cursor, Encode};
use crate::format::field_name::Declaration;
use crate::format::index::{StepRecord, WriterMap};
use crate::format::layout::Entry;
use crate::format::layout_id::LayoutId;
use crate::format::step::StepTable;
use crate::format::variables::VariableEncoder;
use crate::reader::indexed_step::IndexedStep;
use crate::store::gather;
use crate::{ByteOrder, FileName, Reader, Result};

/// A step that is ready to be written.
pub(super) struct NewStep {
    /// Each rank's variable record, then the attribute slots.
    pub records: Vec<Vec<u8>>,
    pub indexed: Arc<IndexedStep>,
    pub flushes: u64,
    pub segments: Vec<u64>,
}

pub(super) struct Metadata<'a> {
    source: &'a Reader,
    pub destination: &'a mut dyn Destination,
    layouts: HashSet<LayoutId>,
    attribute_layout: Option<(LayoutId, ByteOrder)>,
    /// The last step's writer map, and the number that its record had.
    last: Option<(Arc<WriterMap>, usize)>,
    length: u64,
}

impl<'a> Metadata<'a> {
    pub fn new(source: &'a Reader, destination: &'a mut dyn Destination) -> Self {
        let layouts = destination.layouts().into_iter().collect();
        Self { source, destination, layouts, attribute_layout: None, last: None, length: 0 }
    }

    pub fn write(
        &mut self,
        NewStep { mut records, indexed, flushes, segments }: NewStep,
    ) -> Result<()> {
        records.iter_mut().for_each(|record| record.pad_to(8));
        let (mut table, start) = (StepTable::encode(&records), self.length);
        self.reorder(&mut table);
        gather(table, &records, |bytes| {
            self.length += bytes.len() as u64;
            self.destination.append(FileName::Metadata, bytes)
        })?;

        // A map that the source repeats is repeated, so that a sound index stays as it is.
        let last = self.last.replace((indexed.map.clone(), indexed.record_number));
        if last
            .is_none_or(|(map, number)| map != indexed.map || number + 2 == indexed.record_number)
        {
            self.add_to_index(|out| indexed.map.encode(out))?;
        }
        let record = StepRecord { metadata: start..self.length, flushes, segments };
        self.add_to_index(|out| record.encode(out))
    }

    /// A copy of a record, whose layout the destination then has.
    pub fn copy(&mut self, record: Cursor<'_>, is_of_variables: bool) -> Result<Vec<u8>> {
        let layouts = &self.source.dataset.layouts;
        if !record.is_empty()
            && self.copy_layout(LayoutId::decode(&mut { record })?)?
            && is_of_variables
        {
            for id in layouts
                .of_variables(record)?
                .fields
                .iter()
                .filter_map(|field| field.declaration.struct_layout)
            {
                // That of a variable which is absent here may be lost, at no cost to the step.
                if layouts.with(id, |_| Ok(())).is_ok() {
                    self.copy_layout(id)?;
                }
            }
        }
        Ok(record.rest().to_vec())
    }

    /// The record of a rank that wrote nothing.
    pub fn no_variables(&mut self) -> Result<Vec<u8>> {
        let encoder = VariableEncoder::new(std::iter::empty::<(Declaration, _)>());
        self.add_layout(encoder.id, &encoder.description)?;
        Ok(encoder.encode(0, [].into_iter()))
    }

    /// Makes a step set just these attributes. There may be no free slot, so one record sets all.
    pub fn set_attributes(&mut self, step: &mut NewStep, attributes: &Attributes) -> Result<()> {
        let ranks = step.indexed.record.ranks();
        step.records.truncate(ranks);
        if !attributes.is_empty() {
            let (id, order) =
                *self.attribute_layout.get_or_insert_with(|| attributes::layout_for(self.source));
            match id == GENERIC_LAYOUT.0 {
                true => self.add_layout(id, &GENERIC_LAYOUT.1)?,
                false => drop(self.copy_layout(id)?),
            }
            step.records.push(encode_as(id, order, attributes));
        }
        step.records.resize(2 * ranks, Vec::new());
        Ok(())
    }

    /// Says whether the layout is new to the destination.
    fn copy_layout(&mut self, id: LayoutId) -> Result<bool> {
        let is_new = !self.layouts.contains(&id);
        if is_new {
            self.add_layout(id, &self.source.dataset.layouts.description(id)?.1)?;
        }
        Ok(is_new)
    }

    fn add_layout(&mut self, id: LayoutId, description: &[u8]) -> Result<()> {
        if !self.layouts.insert(id) {
            return Ok(());
        }
        let mut entry = Vec::new();
        Entry::encode(id, description, &mut entry);
        self.reorder(&mut entry[..16]);
        self.destination.append(FileName::Layouts, &entry)
    }

    fn add_to_index(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut record = Vec::new();
        encode(&mut record);
        self.reorder(&mut record[1..]);
        self.destination.append(FileName::Index, &record)
    }

    /// Turns words from the encoders' byte order into the dataset's.
    fn reorder(&self, words: &mut [u8]) {
        if self.source.byte_order() == ByteOrder::Big {
            words.chunks_exact_mut(8).for_each(<[u8]>::reverse);
        }
    }
}
