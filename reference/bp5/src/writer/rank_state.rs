//! What one rank has put since the last step ended, and the layout in which it will record that.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::part::Part;
use crate::format::array_entry::{ArrayEntry, Extras};
use crate::format::attributes;
use crate::format::field_name::{Declaration, Signature};
use crate::format::variables::{Content, VariableEncoder};
use crate::{Attribute, Value};

/// A layout keeps the variables of earlier steps, so that it can stay the same when they skip a
/// step. It sheds them beyond this many, or a new name in each step would cost quadratic space.
const MOST_IDLE_VARIABLES: usize = 64;

struct Written {
    declaration: Declaration,
    extras: Extras,
    /// Whether the variable has been put in this step. If not, its content is only spare capacity.
    is_present: bool,
    content: Content,
}

#[derive(Default)]
pub(super) struct RankState {
    variables: IndexMap<String, Written, foldhash::fast::RandomState>,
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
    pub fn extras(&self, name: &str) -> Option<Extras> {
        self.variables.get(name).filter(|written| written.is_present).map(|written| written.extras)
    }

    pub fn set_value(&mut self, name: &str, signature: Signature, value: Value) {
        *self.content(name, signature, Extras::default()) = Content::Value(value);
    }

    /// The entry to which an array's blocks of this step are added.
    pub fn entry(&mut self, name: &str, signature: Signature, extras: Extras) -> &mut ArrayEntry {
        match self.content(name, signature, extras) {
            Content::Array(entry) => entry,
            Content::Value(_) => unreachable!("a value is refused where it would become an array"),
        }
    }

    fn content(&mut self, name: &str, signature: Signature, extras: Extras) -> &mut Content {
        let number = self.variables.get_index_of(name).unwrap_or_else(|| {
            let Signature { kind, element_type, dimensions } = signature;
            let declaration = Declaration::new(name.to_owned(), kind, element_type);
            let content = Content::Array(ArrayEntry { dimensions, ..ArrayEntry::default() });
            self.encoder = None;
            let new = Written { declaration, extras, is_present: false, content };
            self.variables.insert_full(name.to_owned(), new).0
        });
        let written = &mut self.variables[number];
        if mem::replace(&mut written.extras, extras) != extras {
            self.encoder = None;
        }
        if let (false, Content::Array(entry)) = (written.is_present, &mut written.content) {
            entry.clear();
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

    pub fn finish_step(&mut self, rank: usize, file_end: u64) -> Part {
        self.end_segment(file_end);
        let data_size = mem::take(&mut self.flushed_length);
        let mut segments = mem::take(&mut self.flushed);
        segments.pop();

        let idle = || self.variables.values().filter(|written| !written.is_present).count();
        if self.encoder.is_none() && idle() > MOST_IDLE_VARIABLES {
            self.variables.retain(|_, written| written.is_present);
        }
        let fields = self.variables.values().map(|written| (&written.declaration, written.extras));
        let encoder = self.encoder.get_or_insert_with(|| VariableEncoder::new(fields));
        let contents = self.variables.values().map(|each| each.is_present.then_some(&each.content));
        let variables = encoder.encode(data_size, contents);
        self.variables.values_mut().for_each(|written| written.is_present = false);

        let attributes = mem::take(&mut self.attributes);
        let attributes =
            if attributes.is_empty() { Vec::new() } else { attributes::encode(&attributes) };
        Part {
            rank,
            layout_id: encoder.id,
            layout: Arc::clone(&encoder.description),
            variables,
            attributes,
            segments,
        }
    }
}
