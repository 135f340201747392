//! Recognizes the commits of a second program that wrote the same path (`COM-3`).
//!
//! Each writer keeps its own offset in each file. When one goes on after another has started the
//! dataset anew, its next index record lands at an offset that means nothing in the new index, and
//! its metadata and data land on whatever is there. The stray record says where, so the steps that
//! it spared can be told from those that it did not.

use std::ops::{Range, RangeInclusive};

use super::scan::{Scan, Witness};
use crate::format::bytes::Cursor;
use crate::format::index::{STEP_KIND, STEP_PREFIX_LENGTH, StepRecord};
use crate::format::step::StepTable;
use crate::format::variables::DATA_SIZE_OFFSET;
use crate::{Error, FileName, Rule};

/// Bytes that merely resemble a step record are rare. More than this add nothing but time.
const MOST_CANDIDATES: usize = 1024;
/// Where the count of data bytes lies in a variable record. Its layout may be gone, so the usual
/// one is assumed.
const DATA_SIZE_IN_RECORD: u64 = 24 + DATA_SIZE_OFFSET;

/// One step that a second writer committed.
#[derive(Clone, Debug)]
pub(crate) struct Intrusion {
    /// Where its record lies in `md.idx`.
    pub offset: u64,
    ranks: usize,
    metadata: Range<u64>,
    /// What it wrote in the data files. Which files those were is lost with its writer map.
    data: Vec<Range<u64>>,
}

impl Intrusion {
    /// The bytes that it may have written over, with the files in which they may lie.
    pub fn written(&self) -> impl Iterator<Item = (RangeInclusive<FileName>, Range<u64>)> {
        let data_files = FileName::Data(0)..=FileName::Data(self.ranks as u64 - 1);
        let data = self.data.iter().map(move |bytes| (data_files.clone(), bytes.clone()));
        data.chain([(FileName::Metadata..=FileName::Metadata, self.metadata.clone())])
    }

    /// The damage that this did to the index, with its likely cause.
    pub(super) fn diagnose(&self, scan: &Scan<'_>) -> Error {
        let is_where_it_stopped = scan.stopped_at().is_some_and(|stop| stop <= self.offset);
        let in_index = |stop: &Error| is_where_it_stopped && stop.file() == Some(FileName::Index);
        let damage = scan.stop.clone().filter(in_index).unwrap_or_else(|| {
            scan.blame(self.offset, Error::damaged(Rule::SingleWriter, "it was written over"))
        });
        damage.citing(Rule::SingleWriter).and(format_args!(
            "the bytes from {} on look like a second writer's step record, from a {}-rank run: two \
             programs probably wrote this path at once",
            self.offset, self.ranks
        ))
    }

    /// Where a rank's count of data bytes is lost, its data may reach to the end of the file.
    fn new(witness: Witness<'_>, offset: u64, record: &StepRecord) -> Self {
        let (ranks, metadata) = (record.ranks(), record.metadata.clone());
        let table = witness.table(&metadata, ranks);
        let data = (0..ranks).flat_map(|rank| {
            let size = table.as_ref().and_then(|table| {
                let in_step =
                    table.variable_record_offset(rank).checked_add(DATA_SIZE_IN_RECORD)?;
                witness.word(metadata.start.checked_add(in_step)?)
            });
            let reach = move |start: u64| start..start.saturating_add(size.unwrap_or(u64::MAX));
            record.segments(rank).positions().map(reach)
        });
        Self { offset, ranks, data: data.collect(), metadata }
    }
}

/// The second writer's commits, in order; none if the records are sound or merely corrupt.
pub(super) fn find(scan: &Scan<'_>) -> Vec<Intrusion> {
    let is_stray = |(offset, record, _): &(u64, StepRecord, _)| is_stray(scan, *offset, record);
    let Some((offset, mut last, mut rest)) = candidates(scan).find(is_stray) else {
        return Vec::new();
    };
    // Its later commits follow its first without a gap, in both files.
    let mut found = vec![Intrusion::new(scan.witness, offset, &last)];
    while let (offset, Some(next)) = (rest.offset(), StepRecord::recognize(&mut rest))
        && (next.ranks(), next.metadata.start) == (last.ranks(), last.metadata.end)
    {
        found.push(Intrusion::new(scan.witness, offset, &next));
        last = next;
    }
    found
}

/// Whatever reads as a step record where the scan took none: its offset, and the bytes after it.
fn candidates<'a>(scan: &Scan<'a>) -> impl Iterator<Item = (u64, StepRecord, Cursor<'a>)> {
    let from = |offset: u64| scan.records.skip(offset - scan.records.offset(), "").ok();
    // A record that began later than this would not have stopped the scan, but one that was
    // written past the end of the file follows a run of zeros.
    let end = scan.stopped_at().map_or(u64::MAX, |stop| {
        let rest = from(stop).map_or(&[][..], |rest| rest.rest());
        stop + rest.iter().take_while(|&&byte| byte == 0).count() as u64 + STEP_PREFIX_LENGTH
    });
    (scan.records.offset()..end)
        .zip(scan.records.rest())
        .filter(|&(offset, &byte)| byte == STEP_KIND && !scan.has_record_at(offset))
        .filter_map(move |(offset, _)| {
            let mut rest = from(offset)?;
            Some((offset, StepRecord::recognize(&mut rest)?, rest))
        })
        .take(MOST_CANDIDATES)
}

fn is_stray(scan: &Scan<'_>, offset: u64, record: &StepRecord) -> bool {
    let is_in_metadata = scan.witness.confirms(record);
    let Some(stop) = scan.stopped_at().filter(|&stop| stop <= offset) else {
        return is_in_metadata && !completes_torn_record(scan, offset, record);
    };
    let has_other_ranks = scan.map.as_ref().map(|map| map.file_of_rank.len() != record.ranks());
    match has_other_ranks {
        // The first writer may since have written over the stray step. A record of other ranks, in
        // the middle of the one that broke, is evidence enough.
        Some(true) if offset > stop && offset < stop + STEP_PREFIX_LENGTH => {
            record.metadata.end - record.metadata.start >= StepTable::length(record.ranks())
        }
        Some(true) => is_in_metadata,
        Some(false) | None => is_in_metadata && !continues_metadata(scan, record),
    }
}

/// Whether this is the next step, which a restart appended to a record that a kill had torn.
fn completes_torn_record(scan: &Scan<'_>, offset: u64, record: &StepRecord) -> bool {
    scan.steps.last().is_some_and(|torn| {
        (torn.extent.start + STEP_PREFIX_LENGTH..torn.extent.end).contains(&offset)
            && (torn.record.ranks(), torn.record.metadata.end)
                == (record.ranks(), record.metadata.start)
    })
}

/// Whether `md.0` leads on from the last good step to this one, as it does to a step of its own.
fn continues_metadata(scan: &Scan<'_>, record: &StepRecord) -> bool {
    let mut start = scan.confirmed_end();
    let mut steps = scan.witness.steps_from(start);
    while start < record.metadata.start {
        let Some(step) = steps.next() else { return false };
        start = step.end;
    }
    start == record.metadata.start
}
