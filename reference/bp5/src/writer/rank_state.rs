//! What one rank has put since the last step ended, and the layout in which it will record that.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::block_list::{BlockList, NewBlock};
use super::definitions::Definitions;
use super::part::Part;
use crate::format::array_entry::{ArrayEntry, Extras};
use crate::format::attributes;
use crate::format::field_name::{Declaration, Signature};
use crate::format::variables::{Content, VariableEncoder};
use crate::{Attribute, Value};

/// A layout keeps the variables of earlier steps, so that it can stay the same when they skip a
/// step. It sheds them beyond this many, or a new name in each step would cost quadratic space.
/// Only a lone rank does: where another rank writes a variable, ADIOS2 looks for it in this rank's
/// record at the offset that it once had.
const MOST_IDLE_VARIABLES: usize = 64;

struct Written {
    signature: Signature,
    extras: Extras,
    /// Whether the variable has been put in this step. If not, its content is only spare capacity.
    is_present: bool,
    content: Content<BlockList>,
}

#[derive(Default)]
pub(super) struct RankState {
    /// By their numbers among the [`Definitions`].
    variables: IndexMap<usize, Written, foldhash::fast::RandomState>,
    /// None when a variable has been added or changed since the layout was made.
    encoder: Option<VariableEncoder>,
    pub attributes: BTreeMap<String, Attribute>,
    /// A position and a length for each flush so far.
    flushed: Vec<u64>,
    flushed_length: u64,
    /// The bytes of the data file that the current segment spans. Other ranks' blocks may lie between.
    segment: Option<Range<u64>>,
}

impl RankState {
    /// The optional members of an array's entry, if it has blocks in this step.
    pub fn extras(&self, variable: usize) -> Option<Extras> {
        self.variables
            .get(&variable)
            .filter(|written| written.is_present)
            .map(|written| written.extras)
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
        let written = self.variables.entry(variable).or_insert_with(|| {
            self.encoder = None;
            let content = Content::Array(BlockList::default());
            Written { signature, extras, is_present: false, content }
        });
        if mem::replace(&mut written.extras, extras) != extras {
            self.encoder = None;
        }
        written.is_present = true;
        &mut written.content
    }

    pub fn has_variables(&self) -> bool {
        self.variables.values().any(|written| written.is_present)
    }

    /// Adds a block's bytes to the current segment, and returns the block's location.
    pub fn locate(&mut self, block: Range<u64>) -> u64 {
        let start = self.segment.as_ref().map_or(block.start, |segment| segment.start);
        self.segment = Some(start..block.end);
        self.flushed_length + block.start - start
    }

    /// Ends the current segment. An empty one lies at `file_end`.
    pub fn end_segment(&mut self, file_end: u64) {
        let segment = self.segment.take().unwrap_or(file_end..file_end);
        self.flushed.extend([segment.start, segment.end - segment.start]);
        self.flushed_length += segment.end - segment.start;
    }

    pub fn finish_step(
        &mut self,
        rank: usize,
        file_end: u64,
        definitions: &Definitions,
        ranks: usize,
    ) -> Part {
        self.end_segment(file_end);
        let data_size = mem::take(&mut self.flushed_length);
        let mut segments = mem::take(&mut self.flushed);
        segments.pop();

        let idle = || self.variables.values().filter(|written| !written.is_present).count();
        if ranks == 1 && self.encoder.is_none() && idle() > MOST_IDLE_VARIABLES {
            self.variables.retain(|_, written| written.is_present);
        }
        let fields = self.variables.iter().map(|(&variable, Written { signature, extras, .. })| {
            let name = definitions.name(variable).to_owned();
            (Declaration::new(name, signature.kind, signature.element_type), *extras)
        });
        let encoder = self.encoder.get_or_insert_with(|| VariableEncoder::new(fields));
        let mut record = encoder.begin(data_size, self.variables.values().map(|of| of.is_present));
        let mut entry = ArrayEntry::default();
        for (field, written) in self.variables.values_mut().enumerate() {
            let content = match &mut written.content {
                _ if !mem::take(&mut written.is_present) => continue,
                Content::Value(value) => Content::Value(value.clone()),
                Content::Array(blocks) => {
                    blocks.drain_into(&mut entry, written.signature, written.extras);
                    Content::Array(&entry)
                }
            };
            encoder.put(&mut record, field, &content);
        }

        let attributes = mem::take(&mut self.attributes);
        let attributes =
            if attributes.is_empty() { Vec::new() } else { attributes::encode(&attributes) };
        Part {
            rank,
            layout_id: encoder.id,
            layout: Arc::clone(&encoder.description),
            variables: record.finish(),
            attributes,
            segments,
        }
    }
}
