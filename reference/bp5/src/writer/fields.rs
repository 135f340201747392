//! The fields of one rank's variable record, and what has been put into them in this step.
//!
//! Step by step, ADIOS2 looks for a variable in the record of every rank that ever wrote it, at the
//! offset that it had then. Anything but zeros there is taken for blocks, and can crash it. So a
//! field keeps its offset, through an append too, and no other field takes that place.

use std::mem;
use std::sync::Arc;

use indexmap::IndexMap;

use super::block_list::{BlockList, NewBlock};
use super::definitions::Definitions;
use crate::format::array_entry::{ArrayEntry, Extras};
use crate::format::field_name::{Declaration, Signature};
use crate::format::layout_id::LayoutId;
use crate::format::variables::{Content, Slot, VariableEncoder, VariableField, VariableLayout};
use crate::{ElementType, Value};

/// A lone rank sheds its idle fields beyond this many, or a new name in each step would cost
/// quadratic space. No other rank can make ADIOS2 look for them.
const MOST_IDLE_FIELDS: usize = 64;

/// The offset of a field that goes after all others in the next layout.
const UNPLACED: u64 = 0;

struct Field {
    signature: Signature,
    extras: Extras,
    offset: u64,
    /// How many members of an array entry fit there.
    room: u8,
    /// Whether the variable has been put in this step. If not, its content is only spare capacity.
    is_present: bool,
    content: Content<BlockList>,
}

impl Field {
    fn new(signature: Signature, extras: Extras, offset: u64) -> Self {
        let (room, content) = (extras.member_count() as u8, Content::Array(BlockList::default()));
        Self { signature, extras, offset, room, is_present: false, content }
    }
}

#[derive(Default)]
pub(super) struct Fields {
    /// By the numbers of their variables among the [`Definitions`].
    fields: IndexMap<usize, Field, foldhash::fast::RandomState>,
    /// None when a field has been added or changed since the layout was made.
    encoder: Option<VariableEncoder>,
}

/// A variable record, with its layout.
pub(super) struct Encoded {
    pub layout_id: LayoutId,
    pub layout: Arc<[u8]>,
    pub record: Vec<u8>,
}

impl Fields {
    /// Goes on from the layout that the rank last had, `shift` bytes further on. What this writer
    /// cannot store leaves a gap.
    pub fn resume(layout: &VariableLayout, shift: u64, definitions: &mut Definitions) -> Self {
        let is_writable = |field: &&VariableField| {
            let element_type = field.declaration.element_type;
            element_type.is_number() || element_type == ElementType::String
        };
        let resume = |VariableField { declaration, slot }: &VariableField| {
            let extras = match slot {
                Slot::Array(entry) => entry.extras(),
                Slot::Value(_) => Extras::default(),
            };
            let field = Field::new(declaration.signature(0), extras, shift + slot.offset());
            (definitions.number(&declaration.name), field)
        };
        Self {
            fields: layout.fields.iter().filter(is_writable).map(resume).collect(),
            encoder: None,
        }
    }

    pub fn has_any_present(&self) -> bool {
        self.fields.values().any(|field| field.is_present)
    }

    /// The optional members of an array's entry, if it has blocks in this step.
    pub fn extras(&self, variable: usize) -> Option<Extras> {
        self.fields.get(&variable).filter(|field| field.is_present).map(|field| field.extras)
    }

    pub fn set_value(&mut self, variable: usize, signature: Signature, value: Value) {
        *self.content(variable, signature, Extras::default()) = Content::Value(value);
    }

    pub fn add_block(
        &mut self,
        variable: usize,
        signature: Signature,
        extras: Extras,
        block: NewBlock<'_>,
    ) {
        match self.content(variable, signature, extras) {
            Content::Array(blocks) => blocks.push(block),
            Content::Value(_) => unreachable!("a value is refused where it would become an array"),
        }
    }

    fn content(
        &mut self,
        variable: usize,
        signature: Signature,
        extras: Extras,
    ) -> &mut Content<BlockList> {
        let field = self.fields.entry(variable).or_insert_with(|| {
            self.encoder = None;
            Field::new(signature, extras, UNPLACED)
        });
        if field.extras != extras || !field.signature.reads_like(signature) {
            (field.signature, field.extras, self.encoder) = (signature, extras, None);
            // An entry that outgrows its place moves to the end, so as to push no other along.
            if extras.member_count() > field.room.into() {
                *field = Field::new(signature, extras, UNPLACED);
            }
        }
        field.is_present = true;
        &mut field.content
    }

    /// For a rank that is the only one.
    pub fn shed_idle(&mut self) {
        let idle = || self.fields.values().filter(|field| !field.is_present).count();
        if self.encoder.is_none() && idle() > MOST_IDLE_FIELDS && self.has_any_present() {
            self.fields.retain(|_, field| field.is_present);
            self.fields.values_mut().for_each(|field| field.offset = UNPLACED);
        }
    }

    /// Empties the fields into the record of a step that has `data_size` bytes of data.
    pub fn drain(&mut self, data_size: u64, definitions: &Definitions) -> Encoded {
        let fields = &mut self.fields;
        let encoder = self.encoder.get_or_insert_with(|| {
            // Sorting takes as much memory again, even where there is nothing to move.
            if !fields.values().is_sorted_by_key(|field| field.offset == UNPLACED) {
                fields.sort_by_key(|_, field| field.offset == UNPLACED);
            }
            let encoder = VariableEncoder::with_offsets(fields.iter().map(|(&variable, field)| {
                let Signature { kind, element_type, .. } = field.signature;
                let name = definitions.name(variable).to_owned();
                (Declaration::new(name, kind, element_type), field.extras, field.offset)
            }));
            let placed = fields.values_mut().zip(&encoder.slots);
            placed.for_each(|(field, slot)| field.offset = slot.offset());
            encoder
        });

        let mut record = encoder.begin(data_size, fields.values().map(|field| field.is_present));
        let mut entry = ArrayEntry::default();
        for (number, field) in fields.values_mut().enumerate() {
            let content = match &mut field.content {
                _ if !mem::take(&mut field.is_present) => continue,
                Content::Value(value) => Content::Value(value.clone()),
                Content::Array(blocks) => {
                    blocks.drain_into(&mut entry, field.signature, field.extras);
                    Content::Array(&entry)
                }
            };
            encoder.put(&mut record, number, &content);
        }
        let layout = Arc::clone(&encoder.description);
        Encoded { layout_id: encoder.id, layout, record: record.finish() }
    }
}
