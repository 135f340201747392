//! What the records of `md.idx` commit, as plain data.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use crate::format::index::{StepRecord, WriterMap};
use crate::{Error, FileName, Result, Rule};

/// A step's index record, with what it takes from the records before it.
#[derive(Debug)]
pub(crate) struct IndexedStep {
    pub record: StepRecord,
    pub map: Arc<WriterMap>,
    /// The record's number among all records, and where it lies in `md.idx`.
    pub record_number: usize,
    pub extent: Range<u64>,
}

impl IndexedStep {
    /// Where the step's data begins in each file that it uses.
    pub fn data_starts(&self) -> BTreeMap<u64, u64> {
        let mut starts = BTreeMap::new();
        for (rank, &file) in self.map.file_of_rank.iter().enumerate() {
            let start = starts.entry(file).or_insert(u64::MAX);
            *start = self.record.segments(rank).positions().fold(*start, u64::min);
        }
        starts
    }
}

/// How far some records of `md.idx` can be trusted.
pub(crate) struct Trusted {
    pub steps: Vec<IndexedStep>,
    /// Why there are no more.
    pub damage: Option<Error>,
    pub overwritten: Overwritten,
}

/// The bytes that a second writer may have written over, each range in every one of some files.
#[derive(Default)]
pub(crate) struct Overwritten(pub Vec<(RangeInclusive<FileName>, Range<u64>)>);

impl Overwritten {
    pub fn require_spared(&self, file: FileName, bytes: &Range<u64>) -> Result<()> {
        let in_file = self.0.iter().filter(|(files, _)| files.contains(&file));
        let mut overlaps =
            in_file.map(|(_, lost)| lost.start.max(bytes.start)..lost.end.min(bytes.end));
        overlaps.find(|overlap| !overlap.is_empty()).map_or(Ok(()), |overlap| {
            let error =
                Error::damaged(Rule::SingleWriter, "a second writer wrote over these bytes");
            Err(error.at(file, overlap.start))
        })
    }
}
