//! What one rank has put since the last step ended, and the layout in which it will record that.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::part::Part;
use crate::Attribute;
use crate::format::array_entry::Extras;
use crate::format::attributes;
use crate::format::field_name::{Declaration, Signature};
use crate::format::variables::{Content, VariableEncoder};

/// A layout keeps the variables of earlier steps, so that it can stay the same when they skip a
/// step. It sheds them beyond this many, or a new name in each step would cost quadratic space.
const MOST_IDLE_VARIABLES: usize = 64;

pub(super) struct Written {
    pub declaration: Declaration,
    pub extras: Extras,
    /// None while the variable has not been put in this step.
    pub content: Option<Content>,
}

#[derive(Default)]
pub(super) struct RankState {
    variables: Vec<Written>,
    numbers: HashMap<String, usize>,
    /// None when a variable has been added or changed since the layout was made.
    encoder: Option<VariableEncoder>,
    pub attributes: BTreeMap<String, Attribute>,
    /// A position and a length for each flush so far.
    flushed: Vec<u64>,
    /// The bytes of the data file that the current segment spans. Other ranks' blocks may lie between.
    segment: Option<Range<u64>>,
}

impl RankState {
    pub fn get(&self, name: &str) -> Option<&Written> {
        self.numbers.get(name).map(|&number| &self.variables[number])
    }

    /// The place for a variable's content in this step.
    pub fn content(
        &mut self,
        name: &str,
        signature: Signature,
        extras: Extras,
    ) -> &mut Option<Content> {
        let number = self.numbers.get(name).copied().unwrap_or_else(|| {
            let declaration =
                Declaration::new(name.to_owned(), signature.kind, signature.element_type);
            self.variables.push(Written { declaration, extras, content: None });
            self.numbers.insert(name.to_owned(), self.variables.len() - 1);
            self.encoder = None;
            self.variables.len() - 1
        });
        let written = &mut self.variables[number];
        if mem::replace(&mut written.extras, extras) != extras {
            self.encoder = None;
        }
        &mut written.content
    }

    pub fn has_variables(&self) -> bool {
        self.variables.iter().any(|written| written.content.is_some())
    }

    /// Adds a block's bytes to the current segment, and returns the block's location.
    pub fn locate(&mut self, block: Range<u64>) -> u64 {
        let start = self.segment.as_ref().map_or(block.start, |segment| segment.start);
        self.segment = Some(start..block.end);
        self.flushed_length() + block.start - start
    }

    /// Ends the current segment. An empty one lies at `file_end`.
    pub fn end_segment(&mut self, file_end: u64) {
        let segment = self.segment.take().unwrap_or(file_end..file_end);
        self.flushed.extend([segment.start, segment.end - segment.start]);
    }

    pub fn finish_step(&mut self, rank: usize, file_end: u64) -> Part {
        self.end_segment(file_end);
        let data_size = self.flushed_length();
        let mut segments = mem::take(&mut self.flushed);
        segments.pop();

        if self.encoder.is_none() {
            self.shed_idle_variables();
        }
        let fields = self.variables.iter().map(|written| (&written.declaration, written.extras));
        let encoder = self.encoder.get_or_insert_with(|| VariableEncoder::new(fields));
        let variables = encoder
            .encode(data_size, self.variables.iter().map(|written| written.content.as_ref()));
        self.variables.iter_mut().for_each(|written| written.content = None);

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

    fn flushed_length(&self) -> u64 {
        self.flushed.iter().skip(1).step_by(2).sum()
    }

    fn shed_idle_variables(&mut self) {
        if self.variables.iter().filter(|written| written.content.is_none()).count()
            > MOST_IDLE_VARIABLES
        {
            self.variables.retain(|written| written.content.is_some());
            self.numbers = self
                .variables
                .iter()
                .map(|written| written.declaration.name.clone())
                .zip(0..)
                .collect();
        }
    }
}
