//! Recognizes the commits of a second program that wrote the same path (`COM-3`).
//!
//! Each writer keeps its own offset in each file. When one goes on after another has started the
//! dataset anew, its next index record lands at an offset that means nothing in the new index, and
//! its metadata and data land on whatever is there. The stray record says where, so the steps that
//! it spared can be told from those that it did not.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::index::{IndexedStep, Stop};
use crate::format::bytes::Cursor;
use crate::format::index::{STEP_KIND, STEP_PREFIX_LENGTH, StepRecord};
use crate::format::step::StepTable;
use crate::format::variables::DATA_SIZE_OFFSET;
use crate::store::Files;
use crate::{ByteOrder, Error, FileName, Result, Rule};

/// More stray commits than this add nothing but time.
const MOST_CANDIDATES: usize = 1024;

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
    /// Fails if any of `intrusions` may have written over these bytes.
    pub fn require_spared(intrusions: &[Self], file: FileName, bytes: &Range<u64>) -> Result<()> {
        for intrusion in intrusions {
            let written: &[Range<u64>] = match file {
                FileName::Metadata => std::slice::from_ref(&intrusion.metadata),
                FileName::Data(number) if number < intrusion.ranks as u64 => &intrusion.data,
                _ => &[],
            };
            let overlap =
                |range: &Range<u64>| range.start.max(bytes.start)..range.end.min(bytes.end);
            if let Some(overlap) = written.iter().map(overlap).find(|overlap| !overlap.is_empty()) {
                let error =
                    Error::damaged(Rule::SingleWriter, "a second writer wrote over these bytes");
                return Err(error.at(file, overlap.start));
            }
        }
        Ok(())
    }

    fn new(files: &Files, order: ByteOrder, offset: u64, record: &StepRecord) -> Self {
        let table = table(files, order, record, record.ranks());
        let data = (0..record.ranks()).flat_map(|rank| {
            let size =
                table.as_ref().and_then(|table| data_size(files, order, record, table, rank));
            let reach = move |start: u64| start..start.saturating_add(size.unwrap_or(u64::MAX));
            record.segments(rank).positions().map(reach)
        });
        Self {
            offset,
            ranks: record.ranks(),
            metadata: record.metadata.clone(),
            data: data.collect(),
        }
    }
}

impl fmt::Display for Intrusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the bytes from {} on look like a second writer's step record, from a {}-rank run: two \
             programs probably wrote this path at once",
            self.offset, self.ranks
        )
    }
}

/// Finds stray step records among `records`, of which `steps` decoded before `stop`.
pub(super) fn find(
    files: &Files,
    records: Cursor<'_>,
    steps: &[Arc<IndexedStep>],
    stop: Option<&Stop>,
) -> Vec<Intrusion> {
    let order = records.order();
    let from = |offset: u64| records.skip(offset - records.offset(), "").ok();
    // Further on, the dataset's own records cannot be told from stray ones. A record written past
    // the end of the file follows a run of zeros.
    let search_end = stop.map_or(u64::MAX, |stop| {
        let zeros = from(stop.offset)
            .map_or(0, |rest| rest.rest().iter().take_while(|&&byte| byte == 0).count());
        stop.offset + zeros as u64 + STEP_PREFIX_LENGTH
    });

    let is_own = |offset| steps.binary_search_by_key(&offset, |step| step.extent.start).is_ok();
    let kinds =
        (records.offset()..search_end).zip(records.rest()).filter(|&(_, &byte)| byte == STEP_KIND);
    let mut candidates = kinds
        .filter(|&(offset, _)| !is_own(offset))
        .filter_map(|(offset, _)| {
            let mut rest = from(offset)?;
            Some((offset, StepRecord::recognize(&mut rest)?, rest))
        })
        .take(MOST_CANDIDATES);

    let is_stray = |offset: u64, record: &StepRecord| {
        let fits = |ranks| table(files, order, record, ranks).is_some();
        // Without its step in md.0 to confirm it, a record must at least explain the damage.
        let explains = |stop: &Stop| match stop.ranks {
            Some(own) if offset == stop.offset => {
                own != record.ranks() as u64 && !fits(own as usize)
            }
            _ => offset != stop.offset && stop.error.file() == Some(FileName::Index),
        };
        // A record that lacks only its map, or the end of md.0, is the dataset's own.
        let is_own = stop.is_some_and(|stop| {
            stop.offset == offset
                && (stop.ranks.is_none() || stop.error.file() == Some(FileName::Metadata))
        });
        !is_own && (fits(record.ranks()) || stop.is_some_and(explains))
    };
    let Some((offset, first, mut rest)) =
        candidates.find(|(offset, record, _)| is_stray(*offset, record))
    else {
        return Vec::new();
    };

    // The second writer's later commits follow its first without a gap, in both files.
    let mut found = vec![Intrusion::new(files, order, offset, &first)];
    while let (offset, Some(next)) = (rest.offset(), StepRecord::recognize(&mut rest)) {
        let last = &found[found.len() - 1];
        if (next.ranks(), next.metadata.start) != (last.ranks, last.metadata.end) {
            break;
        }
        found.push(Intrusion::new(files, order, offset, &next));
    }
    found
}

/// The table at the start of a step in `md.0`, and its bytes, if it is one for so many ranks.
fn table(files: &Files, order: ByteOrder, record: &StepRecord, ranks: usize) -> Option<StepTable> {
    let Range { start, end } = record.metadata;
    let bytes =
        files.read(FileName::Metadata, start..start.checked_add(StepTable::length(ranks))?).ok()?;
    let cursor = Cursor::new(&bytes, FileName::Metadata, start, order, Rule::StepTable);
    StepTable::decode(cursor, end - start, ranks).ok()
}

/// The count of data bytes in a rank's record. Its layout may be gone, so the usual one is assumed.
fn data_size(
    files: &Files,
    order: ByteOrder,
    record: &StepRecord,
    table: &StepTable,
    rank: usize,
) -> Option<u64> {
    const BODY_OFFSET: u64 = 24;
    let at = (record.metadata.start + table.variable_record_offset(rank))
        .checked_add(BODY_OFFSET + DATA_SIZE_OFFSET)?;
    Some(order.unsigned(&files.read(FileName::Metadata, at..at.checked_add(8)?).ok()?))
}
