//! Attributes hold from their step on, so those of a lost step move to one that is kept.

use std::collections::{BTreeMap, BTreeSet};

use crate::format::attributes::GENERIC_LAYOUT;
use crate::format::bytes::Cursor;
use crate::format::layout::Layout;
use crate::format::layout_id::LayoutId;
use crate::format::step::StepTable;
use crate::{Attribute, ByteOrder, FileName, Reader, Result, Rule};

pub(super) type Attributes = BTreeMap<String, Attribute>;

#[derive(Default)]
pub(super) struct Orphans {
    /// What the lost steps since the last kept one have set.
    pending: Attributes,
    is_pending_incomplete: bool,
    /// What the destination's attributes are so far.
    current: Attributes,
    pub moved: BTreeSet<String>,
    /// Whether a kept step follows one whose attributes do not read.
    pub is_incomplete: bool,
}

impl Orphans {
    /// Takes in what can still be read of a lost step's attributes.
    pub fn rescue(&mut self, reader: &Reader, step: usize) {
        self.is_pending_incomplete |= self.read(reader, step).is_err();
    }

    fn read(&mut self, reader: &Reader, step: usize) -> Result<()> {
        let (dataset, record) = (&reader.dataset, &reader.index.steps[step].record);
        let extent = record.metadata.clone();
        reader.index.overwritten.require_spared(FileName::Metadata, &extent)?;
        let bytes = dataset.files.read(FileName::Metadata, extent.clone())?;
        let cursor = dataset.metadata_cursor(&bytes, extent.start);
        let table = StepTable::decode(cursor, cursor.len(), record.ranks())?;
        let mut first_failure = Ok(());
        for slot in 0..record.ranks() {
            let record = table.attribute_record(cursor, slot)?;
            if !record.is_empty() {
                let set =
                    dataset.layouts.of_attributes(record).and_then(|of| of.decode_record(record));
                first_failure = first_failure.and(set.map(|set| self.pending.extend(set)));
            }
        }
        first_failure
    }

    /// Notes what a kept step sets, and returns what it must set as well.
    pub fn adopt(&mut self, own: &Attributes) -> Attributes {
        self.is_incomplete |= self.is_pending_incomplete;
        let mut adopted = self.take_changes();
        adopted.retain(|name, _| !own.contains_key(name));
        self.moved.extend(adopted.keys().cloned());
        self.current.extend(adopted.clone().into_iter().chain(own.clone()));
        adopted
    }

    /// After the last kept step: the new attributes, which that step can set, and the names of the
    /// changed ones, which it cannot without giving itself a value that it never had.
    pub fn finish(&mut self) -> (Attributes, Vec<String>) {
        let (new, changed): (Attributes, Attributes) =
            self.take_changes().into_iter().partition(|(name, _)| !self.current.contains_key(name));
        self.moved.extend(new.keys().cloned());
        (new, changed.into_keys().collect())
    }

    fn take_changes(&mut self) -> Attributes {
        let mut changes = std::mem::take(&mut self.pending);
        changes.retain(|name, attribute| self.current.get(name) != Some(attribute));
        changes
    }
}

/// The layout in which to write moved attributes. ADIOS2 swaps their values by the byte order of
/// the dataset, so a big-endian one lends its own form of the generic layout.
pub(super) fn layout_for(reader: &Reader) -> (LayoutId, ByteOrder) {
    let (id, description) = &*GENERIC_LAYOUT;
    let is_generic = |found: &Layout<'_>| {
        let rule = Rule::LayoutDescription;
        let ours = Cursor::new(description, FileName::Layouts, 0, ByteOrder::Little, rule);
        let ours = Layout::decode(ours)?;
        Ok((found.byte_order, found.version) == (ByteOrder::Big, ours.version)
            && found.structs().eq(ours.structs()))
    };
    let layouts = &reader.dataset.layouts;
    let lent = layouts.ids().into_iter().find(|&id| layouts.with(id, is_generic).unwrap_or(false));
    lent.map_or((*id, ByteOrder::Little), |lent| (lent, ByteOrder::Big))
}
