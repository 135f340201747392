//! What one rank has put since the last step ended.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use super::definitions::Definitions;
use super::fields::{Encoded, Fields};
use super::part::Part;
use crate::format::attributes;
use crate::format::index::HEADER_LENGTH;
use crate::reader::stored_step::StoredStep;
use crate::store::Files;
use crate::{Attribute, FileName, Reader, Result};

#[derive(Default)]
pub(super) struct RankState {
    pub variables: Fields,
    pub attributes: BTreeMap<String, Attribute>,
    /// A position and a length for each flush so far.
    flushed: Vec<u64>,
    flushed_length: u64,
    /// The bytes of the data file that the current segment spans. Other ranks' blocks may lie between.
    segment: Option<Range<u64>>,
}

impl RankState {
    /// The `wanted` among `ranks`, each with the fields of the last step in which it took part.
    pub fn resume(
        files: &Files,
        mut wanted: Range<usize>,
        ranks: usize,
        definitions: &mut Definitions,
    ) -> Result<Vec<Self>> {
        let mut states = Vec::new();
        if files.length_if_present(FileName::Index)? > Some(HEADER_LENGTH) {
            let reader = Reader::from_files(files.clone())?;
            for (number, step) in reader.index.steps.iter().enumerate().rev() {
                let taking_part = wanted.start..wanted.end.min(step.record.ranks());
                if taking_part.is_empty() {
                    continue;
                }
                let step = StoredStep::read(&reader.dataset, &reader.index, number)?;
                // A rank that was alone may have given the places of fields that it shed to others.
                let shift =
                    if step.ranks() == 1 && ranks > 1 { largest_struct(&reader) } else { 0 };
                wanted.start = taking_part.end;
                states.extend(taking_part.map(|rank| {
                    let fields = step.layout(rank).map(|of| Fields::resume(of, shift, definitions));
                    Self { variables: fields.unwrap_or_default(), ..Self::default() }
                }));
            }
        }
        states.extend(wanted.map(|_| Self::default()));
        Ok(states)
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

    /// The part of `rank`, one of `ranks`.
    pub fn finish_step(
        &mut self,
        rank: usize,
        ranks: usize,
        file_end: u64,
        definitions: &Definitions,
    ) -> Part {
        self.end_segment(file_end);
        let mut segments = mem::take(&mut self.flushed);
        segments.pop();

        if ranks == 1 {
            self.variables.shed_idle();
        }
        let Encoded { layout_id, layout, record } =
            self.variables.drain(mem::take(&mut self.flushed_length), definitions);
        let attributes = mem::take(&mut self.attributes);
        let attributes =
            if attributes.is_empty() { Vec::new() } else { attributes::encode(&attributes) };
        Part { rank, layout_id, layout, variables: record, attributes, segments }
    }
}

/// A layout that does not decode, or that no record could hold, is one that no step uses.
fn largest_struct(reader: &Reader) -> u64 {
    let layouts = &reader.dataset.layouts;
    let sizes = layouts.ids().into_iter().flat_map(|id| layouts.with(id, |of| Ok(of.top.size)));
    sizes.filter(|&size| size <= reader.index.metadata_end()).max().unwrap_or(0)
}
