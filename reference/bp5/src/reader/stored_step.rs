//! One step as it lies in `md.0`, its records still undecoded.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::dataset::Dataset;
use super::index::Index;
use super::indexed_step::{IndexedStep, Overwritten};
use crate::format::bytes::Cursor;
use crate::format::step::StepTable;
use crate::format::variables::{VariableField, VariableLayout, VariableRecord};
use crate::{Attribute, Error, FileName, Result, Rule};

pub(crate) struct StoredStep {
    pub number: usize,
    pub indexed: Arc<IndexedStep>,
    pub dataset: Arc<Dataset>,
    pub table: StepTable,
    bytes: Vec<u8>,
    ranks: SmallVec<[Rank; 1]>,
    /// For each rank in turn, the location at which each of its flushed segments ends.
    segment_ends: Vec<u64>,
    overwritten: Arc<Overwritten>,
}

struct Rank {
    /// None if it has no record.
    layout: Option<Arc<VariableLayout>>,
    file: u64,
    /// Where later steps begin in that file.
    data_limit: u64,
}

impl StoredStep {
    pub fn read(dataset: &Arc<Dataset>, index: &Index, number: usize) -> Result<Self> {
        Self::read_without(dataset, index, number, &BTreeSet::new())
    }

    /// As if the `lost` ranks had no variable record.
    pub fn read_without(
        dataset: &Arc<Dataset>,
        index: &Index,
        number: usize,
        lost: &BTreeSet<usize>,
    ) -> Result<Self> {
        let indexed = index.steps[number].clone();
        let Range { start, end } = indexed.record.metadata;
        index.overwritten.require_spared(FileName::Metadata, &(start..end))?;
        let bytes = dataset.read_new(FileName::Metadata, start..end)?;
        let cursor = dataset.metadata_cursor(&bytes, start);
        let ranks = indexed.record.ranks();
        let table = StepTable::decode(cursor, end - start, ranks)?;

        let layout = |rank| match table.variable_record(cursor, rank)? {
            record if record.is_empty() || lost.contains(&rank) => Ok(None),
            record => dataset.layouts.of_variables(record).map(Some),
        };
        let rank = |(rank, &file)| {
            let data_limit = index.data_start(file, number + 1).unwrap_or(u64::MAX);
            Ok(Rank { layout: layout(rank)?, file, data_limit })
        };
        Ok(Self {
            number,
            ranks: indexed.map.file_of_rank.iter().enumerate().map(rank).collect::<Result<_>>()?,
            segment_ends: (0..ranks)
                .flat_map(|rank| indexed.record.segments(rank).ends())
                .collect(),
            overwritten: index.overwritten.clone(),
            dataset: dataset.clone(),
            indexed,
            table,
            bytes,
        })
    }

    pub fn ranks(&self) -> usize {
        self.ranks.len()
    }

    pub fn layout(&self, rank: usize) -> Option<&VariableLayout> {
        self.ranks[rank].layout.as_deref()
    }

    /// A field of the layout of a rank that has a record.
    pub fn field(&self, rank: usize, number: usize) -> &VariableField {
        &self.layout(rank).expect("the field was found in its record").fields[number]
    }

    pub fn data_file(&self, rank: usize) -> FileName {
        FileName::Data(self.ranks[rank].file)
    }

    /// Where later steps begin in a rank's data file.
    pub fn data_limit(&self, rank: usize) -> u64 {
        self.ranks[rank].data_limit
    }

    /// About how much memory the step holds. A layout counts if no other step has it.
    pub fn weight(&self) -> usize {
        let layouts = self.ranks.iter().flat_map(|rank| &rank.layout);
        let own = layouts.filter(|layout| Arc::strong_count(layout) <= 2);
        let fields: usize = own.map(|layout| size_of_val(&layout.fields[..])).sum();
        size_of::<Self>() + self.bytes.len() + fields
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn cursor(&self) -> Cursor<'_> {
        self.dataset.metadata_cursor(&self.bytes, self.indexed.record.metadata.start)
    }

    /// Each rank's variable record, with the rank.
    pub fn variable_records(&self) -> impl Iterator<Item = Result<(usize, VariableRecord<'_>)>> {
        let layouts = (0..self.ranks()).filter_map(|rank| Some((rank, self.layout(rank)?)));
        layouts.map(|(rank, layout)| {
            let bytes = self.table.variable_record(self.cursor(), rank)?;
            Ok((rank, VariableRecord::decode(bytes, layout)?))
        })
    }

    /// The attributes that this step sets, in order.
    pub fn attributes(&self) -> Result<Vec<(String, Attribute)>> {
        let mut attributes = Vec::new();
        for slot in 0..self.ranks() {
            let record = self.table.attribute_record(self.cursor(), slot)?;
            if !record.is_empty() {
                attributes
                    .extend(self.dataset.layouts.of_attributes(record)?.decode_record(record)?);
            }
        }
        Ok(attributes)
    }

    /// The number of the segment that holds a rank's `location`, and how far into it that is.
    /// A step may have as many segments as blocks, so this searches by halves.
    pub fn segment_of(&self, rank: usize, location: u64) -> (usize, u64) {
        let flushes = self.indexed.record.flushes as usize;
        let ends = &self.segment_ends[rank * flushes..][..flushes];
        let before = &ends[..ends.partition_point(|&end| end <= location)];
        (before.len(), location - before.last().unwrap_or(&0))
    }

    /// The bytes of its data file that a rank claims, unless they overrun their segment.
    pub fn claimed(&self, rank: usize, location: u64, length: u64) -> Option<Range<u64>> {
        let (segment, offset) = self.segment_of(rank, location);
        self.indexed.record.segments(rank).skip(segment).locate(offset, length)
    }

    /// The file and the bytes that hold `length` bytes at a rank's `location`.
    pub fn locate(
        &self,
        rank: usize,
        location: u64,
        length: u64,
    ) -> Result<(FileName, Range<u64>)> {
        let file = self.data_file(rank);
        let Some(bytes) = self.claimed(rank, location, length) else {
            let message =
                format!("{length} bytes at location {location} overrun rank {rank}'s segment");
            return Err(Error::damaged(Rule::Segments, message)
                .at(FileName::Index, self.indexed.extent.start));
        };
        self.overwritten.require_spared(file, &bytes)?;
        let limit = self.data_limit(rank);
        if bytes.end > limit {
            let message = format!(
                "a later step starts here, before the end of this block at {}: the file may have \
                 been cut short and then appended to, or had two writers",
                bytes.end
            );
            return Err(Error::damaged(Rule::DataOrder, message).at(file, limit));
        }
        Ok((file, bytes))
    }
}
