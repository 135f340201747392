//! The steps that `md.idx` commits, read as far as they make sense.

use std::collections::HashMap;
use std::sync::Arc;

use super::second_writer::{self, Intrusion};
use crate::format::bytes::Cursor;
use crate::format::index::{HEADER_LENGTH, Header, Record, StepRecord, WriterMap};
use crate::store::{Files, cut_short};
use crate::{Error, ErrorKind, FileName, Result, Rule};

/// A step's index record, with what it takes from the records before it.
#[derive(Debug)]
pub(crate) struct IndexedStep {
    pub record: StepRecord,
    pub map: Arc<WriterMap>,
    /// The record's number among all records, and where it lies in `md.idx`.
    pub record_number: usize,
    pub extent: std::ops::Range<u64>,
}

pub(crate) struct Index {
    pub header: Header,
    pub steps: Vec<Arc<IndexedStep>>,
    /// Why there are no more steps, if that is not simply because none were written.
    pub damage: Option<Error>,
    /// What a second writer committed into these files.
    pub intrusions: Arc<[Intrusion]>,
    /// For each data file, (step, position) pairs ascending in both: no step from that one on
    /// starts before that position.
    data_starts: HashMap<u64, Vec<(usize, u64)>>,
}

impl Index {
    pub fn read(files: &Files) -> Result<Self> {
        let mut index = Self {
            header: read_header(files)?,
            steps: Vec::new(),
            damage: None,
            intrusions: Arc::new([]),
            data_starts: HashMap::new(),
        };
        index.refresh(files)?;
        Ok(index)
    }

    /// Where the record of the last step ends in `md.idx`.
    pub fn end(&self) -> u64 {
        self.steps.last().map_or(HEADER_LENGTH, |step| step.extent.end)
    }

    /// Where the last step ends in `md.0`.
    pub fn metadata_end(&self) -> u64 {
        self.steps.last().map_or(0, |step| step.record.metadata.end)
    }

    /// Where in a data file the steps from `step` on begin, and so where earlier data must end.
    pub fn data_start(&self, file: u64, step: usize) -> Option<u64> {
        let starts = self.data_starts.get(&file)?;
        starts
            .get(starts.partition_point(|&(later, _)| later < step))
            .map(|&(_, position)| position)
    }

    pub fn push(&mut self, step: IndexedStep) {
        self.steps.push(Arc::new(step));
        self.note_data_starts(self.steps.len() - 1);
    }

    pub fn truncate(&mut self, steps: usize) {
        self.steps.truncate(steps);
        self.data_starts.clear();
        (0..self.steps.len()).for_each(|step| self.note_data_starts(step));
    }

    /// Reads the records added since the last call.
    pub fn refresh(&mut self, files: &Files) -> Result<()> {
        // A writer extends md.0, then md.idx, and clears the flag last. Looking in the opposite
        // order never finds a sound dataset at odds with itself.
        let metadata_length_before = files.length(FileName::Metadata)?;
        self.header = read_header(files)?;
        let length = files.length(FileName::Index)?;
        self.require_last_step_unchanged(files, length)?;
        let start = self.end();
        let bytes = files.read(FileName::Index, start..length.max(start))?;
        let metadata_length = files.length(FileName::Metadata)?;

        let records = self.cursor(&bytes, start);
        let known_steps = self.steps.len();
        let stop = self.decode(records, metadata_length).err();
        let found = second_writer::find(files, records, &self.steps[known_steps..], stop.as_ref());
        self.damage = match (found.first(), stop) {
            (Some(first), stop) => Some(self.blame(first, stop)),
            (None, Some(stop)) if self.header.active && stop.is_partial_record() => None,
            (None, Some(stop)) => Some(stop.error),
            (None, None) => self.lost_records(metadata_length_before),
        };
        self.intrusions = found.into();
        (known_steps..self.steps.len()).for_each(|step| self.note_data_starts(step));
        Ok(())
    }

    fn decode(&mut self, mut records: Cursor<'_>, metadata_length: u64) -> Result<(), Stop> {
        let last = self.steps.last();
        let mut map = last.map(|step| step.map.clone());
        let mut record_number = last.map_or(0, |step| step.record_number + 1);
        let known_steps = self.steps.len();
        while !records.is_empty() {
            let (start, step) = (records, self.steps.len());
            let ranks = map.as_ref().map(|map| map.ranks());
            let stop = |error: Error| Stop::new(error, record_number, start.offset(), ranks);
            match (Record::decode(&mut records, ranks).map_err(stop)?, &map) {
                (Record::WriterMap(new), _) => map = Some(Arc::new(new)),
                (Record::Step(record), _) if record.metadata.start < self.metadata_end() => {
                    return Err(self.overlap(stop, start, known_steps));
                }
                (Record::Step(record), _) if record.metadata.end > metadata_length => {
                    let error = cut_short(FileName::Metadata, metadata_length, record.metadata);
                    return Err(Stop {
                        error: error.within(format_args!("step {step}")),
                        offset: start.offset(),
                        ranks,
                    });
                }
                (Record::Step(record), Some(map)) => {
                    let extent = start.offset()..records.offset();
                    self.steps.push(Arc::new(IndexedStep {
                        record,
                        map: map.clone(),
                        record_number,
                        extent,
                    }));
                }
                (Record::Step(_), None) => unreachable!("a step decodes only after a writer map"),
            }
            record_number += 1;
        }
        Ok(())
    }

    /// A step starts inside the one before it. If that one left a gap, it is the one out of place.
    fn overlap(
        &mut self,
        stop: impl Fn(Error) -> Stop,
        record: Cursor<'_>,
        known_steps: usize,
    ) -> Stop {
        let message = "its step overlaps another in md.0";
        let new = self.steps.len() > known_steps;
        match &self.steps[..] {
            [.., earlier, last]
                if new && last.record.metadata.start > earlier.record.metadata.end =>
            {
                let error = Error::damaged(Rule::StepExtent, message)
                    .at(FileName::Index, last.extent.start);
                let stop =
                    Stop::new(error, last.record_number, last.extent.start, Some(last.map.ranks()));
                self.steps.pop();
                stop
            }
            _ => stop(record.citing(Rule::StepExtent).error(message)),
        }
    }

    /// Drops the steps whose records a second writer touched, and says what happened.
    fn blame(&mut self, intrusion: &Intrusion, stop: Option<Stop>) -> Error {
        let untouched = self.steps.partition_point(|step| step.extent.end <= intrusion.offset);
        let error = match (self.steps.get(untouched), stop) {
            (None, Some(stop)) if stop.error.file() == Some(FileName::Index) => stop.error,
            (touched, stop) => {
                let after_last = self.steps.last().map_or(0, |step| step.record_number + 1);
                let (number, start) = match touched {
                    Some(step) if step.extent.start <= intrusion.offset => {
                        (step.record_number, step.extent.start)
                    }
                    Some(step) => {
                        (step.record_number - 1, step.extent.start - 33 - 8 * step.map.ranks())
                    }
                    None => (after_last, stop.map_or(self.end(), |stop| stop.offset)),
                };
                let error = Error::damaged(Rule::SingleWriter, "it was written over");
                Stop::new(error.at(FileName::Index, intrusion.offset), number, start, None).error
            }
        };
        self.steps.truncate(untouched);
        error.and(intrusion).citing(Rule::SingleWriter)
    }

    /// An index that was cut between two records looks whole, but for what `md.0` still holds.
    fn lost_records(&self, metadata_length: u64) -> Option<Error> {
        let surplus = metadata_length.saturating_sub(self.metadata_end());
        (surplus > 0 && !self.header.active).then(|| {
            let message = format!(
                "the index ends here, but md.0 goes on for {surplus} bytes although the dataset \
                 was closed: records have been lost"
            );
            Error::damaged(Rule::StepExtent, message).at(FileName::Index, self.end())
        })
    }

    /// A follower must not go on into a dataset that has been rolled back or created anew.
    fn require_last_step_unchanged(&self, files: &Files, length: u64) -> Result<()> {
        let Some(last) = self.steps.last() else { return Ok(()) };
        if length >= last.extent.end {
            let bytes = files.read(FileName::Index, last.extent.clone())?;
            let found = StepRecord::recognize(&mut self.cursor(&bytes, last.extent.start));
            if found.as_ref() == Some(&last.record) {
                return Ok(());
            }
        }
        let error =
            Error::new(ErrorKind::Conflict, "the dataset was cut back or written anew while open");
        Err(error.citing(Rule::SingleWriter).at(FileName::Index, last.extent.start))
    }

    fn note_data_starts(&mut self, number: usize) {
        let step = &self.steps[number];
        for (rank, &file) in step.map.file_of_rank.iter().enumerate() {
            let position = step.record.segments(rank).positions().min().unwrap_or(u64::MAX);
            let starts = self.data_starts.entry(file).or_default();
            starts.truncate(starts.partition_point(|&(_, earlier)| earlier < position));
            if starts.last().is_none_or(|&(step, _)| step != number) {
                starts.push((number, position));
            }
        }
    }

    fn cursor<'a>(&self, bytes: &'a [u8], offset: u64) -> Cursor<'a> {
        Cursor::new(bytes, FileName::Index, offset, self.header.byte_order, Rule::StepRecord)
    }
}

/// The record at which decoding stopped.
pub(super) struct Stop {
    pub error: Error,
    pub offset: u64,
    /// The rank count that a step record there should have.
    pub ranks: Option<u64>,
}

impl Stop {
    fn new(error: Error, record_number: usize, offset: u64, ranks: Option<u64>) -> Self {
        Self {
            error: error.within(format_args!("record {record_number}, from byte {offset}")),
            offset,
            ranks,
        }
    }

    fn is_partial_record(&self) -> bool {
        self.error.rule() == Some(Rule::PartialIndexRecord)
    }
}

fn read_header(files: &Files) -> Result<Header> {
    let length = files.length(FileName::Index)?;
    Header::decode(&files.read(FileName::Index, 0..length.min(HEADER_LENGTH))?)
}
