//! One pass over the records of `md.idx`, which stops at the first that makes no sense.

use std::ops::Range;
use std::sync::Arc;

use crate::format::bytes::Cursor;
use crate::format::index::{Record, StepRecord, WriterMap};
use crate::format::step::StepTable;
use crate::reader::indexed_step::IndexedStep;
use crate::store::{Files, cut_short};
use crate::{ByteOrder, Error, FileName, Result, Rule};

/// `md.0`, as a witness for or against an index record.
#[derive(Clone, Copy)]
pub(crate) struct Witness<'a> {
    pub files: &'a Files,
    pub order: ByteOrder,
    pub length: u64,
}

impl<'a> Witness<'a> {
    pub fn of(files: &'a Files, order: ByteOrder) -> Result<Self> {
        Ok(Self { files, order, length: files.length(FileName::Metadata)? })
    }

    pub fn word(&self, at: u64) -> Option<u64> {
        let bytes = self.files.read(FileName::Metadata, at..at.checked_add(8)?).ok()?;
        Some(self.order.unsigned(&bytes))
    }

    /// The steps from `start` on, going only by the length with which each opens.
    pub fn steps_from(&self, start: u64) -> impl Iterator<Item = Range<u64>> {
        let step_at = |start: u64| {
            let length = self.word(start)?.checked_add(8)?;
            let step = start..start.checked_add(length)?;
            (length >= StepTable::length(1) && step.end <= self.length).then_some(step)
        };
        std::iter::successors(step_at(start), move |step| step_at(step.end))
    }

    /// Whether a write of this step stopped at `at`, and a restart filled the file from there.
    fn was_torn_at(&self, step: &Range<u64>, at: u64) -> bool {
        step.contains(&at) && self.steps_from(at).last().is_some_and(|last| last.end == self.length)
    }

    /// Whether the bytes that a record names hold a step of its ranks.
    pub fn confirms(&self, record: &StepRecord) -> bool {
        self.table(&record.metadata, record.ranks()).is_some()
    }

    /// The table of a step of so many ranks, if these bytes hold one.
    pub fn table(&self, step: &Range<u64>, ranks: usize) -> Option<StepTable> {
        let table = step.start..step.start.checked_add(StepTable::length(ranks))?;
        let bytes = self.files.read(FileName::Metadata, table).ok()?;
        let table =
            Cursor::new(&bytes, FileName::Metadata, step.start, self.order, Rule::StepTable);
        StepTable::decode(table, step.end - step.start, ranks).ok()
    }
}

pub(super) struct Scan<'a> {
    pub records: Cursor<'a>,
    pub witness: Witness<'a>,
    /// The steps before these records.
    before: &'a [Arc<IndexedStep>],
    pub steps: Vec<IndexedStep>,
    /// The writer map in force at the end.
    pub map: Option<Arc<WriterMap>>,
    /// Where each record starts, up to and including the one that stopped the scan.
    starts: Vec<u64>,
    pub stop: Option<Error>,
}

impl<'a> Scan<'a> {
    pub fn new(records: Cursor<'a>, witness: Witness<'a>, before: &'a [Arc<IndexedStep>]) -> Self {
        let (map, steps, starts) =
            (before.last().map(|step| step.map.clone()), Vec::new(), Vec::new());
        let mut scan = Self { records, witness, before, steps, map, starts, stop: None };
        let mut rest = records;
        while !rest.is_empty() && scan.stop.is_none() {
            scan.stop = scan.next(&mut rest).err();
        }
        scan
    }

    /// Zeros that begin inside a record leave one that decodes. It would have its data start at the
    /// beginning of the file, and so put all earlier steps in doubt.
    pub fn retract_zeroed(&mut self) {
        let Some((last, earlier)) = self.steps.split_last() else { return };
        let Some(previous) = earlier.last().or(self.before.last().map(Arc::as_ref)) else { return };
        let before = previous.data_starts();
        let goes_back =
            last.data_starts().iter().any(|(file, start)| Some(start) < before.get(file));
        let is_broken = |stop: &Error| stop.rule() == Some(Rule::IndexRecordKind);
        if goes_back
            && (self.stop.as_ref().is_some_and(is_broken) || !self.witness.confirms(&last.record))
        {
            let start = last.extent.start;
            self.steps.pop();
            self.starts.retain(|&other| other <= start);
            let problem =
                Error::damaged(Rule::DataOrder, "its data starts before that of the step before");
            self.stop = Some(self.blame(start, problem));
        }
    }

    /// Where the record that stopped the scan starts.
    pub fn stopped_at(&self) -> Option<u64> {
        self.stop.as_ref().and(self.starts.last().copied())
    }

    /// Where in `md.0` the last step ends that `md.0` itself agrees with.
    pub fn confirmed_end(&self) -> u64 {
        let records =
            self.before.iter().map(Arc::as_ref).chain(&self.steps).map(|step| &step.record);
        let confirmed = records.rev().find(|record| self.witness.confirms(record));
        confirmed.map_or(0, |record| record.metadata.end)
    }

    fn last_step(&self) -> Option<&IndexedStep> {
        self.steps.last().or(self.before.last().map(Arc::as_ref))
    }

    /// Whether one of the records that decoded starts here.
    pub fn has_record_at(&self, offset: u64) -> bool {
        self.starts.binary_search(&offset).is_ok() && self.stopped_at() != Some(offset)
    }

    /// Names the record that holds a byte in an error about it.
    pub fn blame(&self, offset: u64, error: Error) -> Error {
        let nth = self.starts.partition_point(|&start| start <= offset).saturating_sub(1);
        let (number, start) = (self.first_number() + nth, self.starts[nth]);
        error.at(FileName::Index, offset).within(format_args!("record {number}, from byte {start}"))
    }

    fn first_number(&self) -> usize {
        self.before.last().map_or(0, |step| step.record_number + 1)
    }

    fn next(&mut self, rest: &mut Cursor<'_>) -> Result<()> {
        let start = rest.offset();
        self.starts.push(start);
        let record = Record::decode(rest, self.map.as_ref().map(|map| map.ranks()));
        let record = record.map_err(|error| match error.rule() {
            Some(Rule::PartialIndexRecord) => error.and("the index is cut short"),
            _ => error,
        });
        match (record.map_err(|error| self.blame(start, error))?, self.map.clone()) {
            (Record::WriterMap(map), _) => self.map = Some(Arc::new(map)),
            (Record::Step(record), Some(map)) => {
                self.require_in_place(&record, start)?;
                let record_number = self.first_number() + self.starts.len() - 1;
                let extent = start..rest.offset();
                self.steps.push(IndexedStep { record, map, record_number, extent });
            }
            (Record::Step(_), None) => unreachable!("a step decodes only after a writer map"),
        }
        Ok(())
    }

    /// A step lies inside `md.0` and after the one before it, with no other step in between.
    fn require_in_place(&mut self, record: &StepRecord, offset: u64) -> Result<()> {
        let misplaced = |how| Error::damaged(Rule::StepExtent, how);
        let (step, free) =
            (&record.metadata, self.last_step().map_or(0, |last| last.record.metadata.end));
        if step.start < free {
            let offset = self.retract_before(step.start).unwrap_or(offset);
            return Err(self.blame(offset, misplaced("its step overlaps another in md.0")));
        }
        if step.end > self.witness.length {
            let error = cut_short(FileName::Metadata, self.witness.length, step.clone());
            return Err(error.within(format_args!("step {}", self.before.len() + self.steps.len())));
        }
        let is_step = |found: Range<u64>| {
            self.witness.table(&found, record.ranks()).is_some()
                && !self.witness.was_torn_at(&found, step.start)
        };
        if step.start > free && self.witness.steps_from(free).next().is_some_and(is_step) {
            return Err(self.blame(offset, misplaced("its step is not the next one in md.0")));
        }
        Ok(())
    }

    /// A step at `start` overlaps the last one. If that is the one out of place, because it left a
    /// gap or `md.0` ends it at `start`, this takes it back and returns where its record is.
    fn retract_before(&mut self, start: u64) -> Option<u64> {
        let (last, earlier) = self.steps.split_last()?;
        let free = earlier
            .last()
            .or(self.before.last().map(Arc::as_ref))
            .map_or(0, |step| step.record.metadata.end);
        let own = self.witness.steps_from(last.record.metadata.start).next();
        if last.record.metadata.start == free && own.is_none_or(|own| own.end != start) {
            return None;
        }
        let last = self.steps.pop()?;
        self.starts.retain(|&start| start <= last.extent.start);
        self.map = Some(last.map);
        Some(last.extent.start)
    }
}
