//! Finds the index records that lie beyond a damaged one.
//!
//! Each step in `md.0` opens with its own length, so the steps can be counted without the index. A
//! later record is taken back if it names exactly one of those steps, and if its writer map is
//! certain. The steps in between get a record with no data positions: they are lost, but their
//! attributes still read.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::damage::scan::Witness;
use crate::format::bytes::Cursor;
use crate::format::index::{Record, STEP_PREFIX_LENGTH, StepRecord, WriterMap};
use crate::format::step::StepTable;
use crate::reader::index::Index;
use crate::reader::indexed_step::IndexedStep;
use crate::store::Files;
use crate::{Error, FileName, Result};

#[derive(Default)]
pub(super) struct Recovery {
    /// The steps that the damage to the index takes with it.
    pub lost: BTreeMap<usize, Error>,
    pub uncounted: Option<Error>,
}

pub(super) fn recover(files: &Files, index: &mut Index) -> Result<Recovery> {
    let Some(damage) = index.damage.clone() else { return Ok(Recovery::default()) };
    // Two writers' records and steps look alike, so nothing beyond the first stray one is certain.
    if !index.overwritten.0.is_empty() {
        return Ok(Recovery { uncounted: Some(damage), ..Recovery::default() });
    }
    // A record with a wrong length in it is noticed only at the next one.
    let witness = Witness::of(files, index.header.byte_order)?;
    if let Some(last) = index.steps.last()
        && !witness.confirms(&last.record)
    {
        index.truncate(index.steps.len() - 1);
    }

    let steps: Vec<_> = witness.steps_from(index.metadata_end()).collect();
    let end = files.length(FileName::Index)?.max(index.end());
    let bytes = files.read(FileName::Index, index.end()..end)?;
    let mut search = Search {
        rest: index.cursor(&bytes, index.end()),
        map: index.steps.last().map(|step| step.map.clone()),
        steps: &steps,
        witness,
    };
    let mut lost = Vec::new();
    let mut skip = |index: &mut Index, steps: &[Range<u64>], map: Option<Arc<WriterMap>>| {
        let map = map.unwrap_or_else(|| Arc::new(one_rank()));
        for step in steps {
            lost.push(index.steps.len());
            index.push(unindexed(step.clone(), map.clone()));
        }
    };
    while let Some((skipped, found)) = search.next() {
        skip(index, skipped, Some(found.map.clone()));
        index.push(found);
    }
    let (still_indexed, index_is_spent) = search.count_records();
    let claimed = index.steps.len() + still_indexed;
    skip(index, search.steps, search.map);

    let metadata_is_spent = index.metadata_end() == witness.length;
    let is_counted = if still_indexed > 0 { index_is_spent } else { metadata_is_spent };
    lost.extend(index.steps.len()..claimed);
    Ok(Recovery {
        lost: lost.into_iter().map(|step| (step, damage.clone())).collect(),
        uncounted: (!is_counted).then_some(damage),
    })
}

fn unindexed(metadata: Range<u64>, map: Arc<WriterMap>) -> IndexedStep {
    // The map may not be this step's. One rank will do where there is no room for its table.
    let has_room = metadata.end - metadata.start >= StepTable::length(map.file_of_rank.len());
    let map = if has_room { map } else { Arc::new(one_rank()) };
    let segments = vec![u64::MAX; map.file_of_rank.len()];
    let record = StepRecord { metadata, flushes: 0, segments };
    IndexedStep { record, map, record_number: 0, extent: 0..0 }
}

fn one_rank() -> WriterMap {
    WriterMap { aggregators: 1, data_files: 1, file_of_rank: vec![0] }
}

/// What is left of `md.idx` and of `md.0` after the last record that can be trusted.
struct Search<'a> {
    rest: Cursor<'a>,
    map: Option<Arc<WriterMap>>,
    steps: &'a [Range<u64>],
    witness: Witness<'a>,
}

impl<'a> Search<'a> {
    /// The next record that is certain, and the steps before it that have none.
    fn next(&mut self) -> Option<(&'a [Range<u64>], IndexedStep)> {
        while let Some((map, rest)) = map_at(self.rest) {
            (self.map, self.rest) = (Some(Arc::new(map)), rest);
        }
        let mut at = self.rest;
        while !at.is_empty() {
            let mut after = at;
            let found = StepRecord::recognize(&mut after);
            let Some(record) = found.filter(|record| self.witness.confirms(record)) else {
                at = at.skip(1, "").ok()?;
                continue;
            };
            let place = self.steps.binary_search_by_key(&record.metadata.start, |step| step.start);
            if let Ok(skipped) = place
                && self.steps[skipped] == record.metadata
                && let Some(map) = self.map_of(at.offset(), record.ranks() as u64, skipped as u64)
            {
                let (skipped, steps) = self.steps.split_at(skipped);
                *self = Self { rest: after, map: Some(map.clone()), steps: &steps[1..], ..*self };
                let extent = at.offset()..after.offset();
                return Some((skipped, IndexedStep { record, map, record_number: 0, extent }));
            }
            at = after;
        }
        None
    }

    /// The map that holds for a record at `offset`, which follows `skipped` unreadable ones.
    fn map_of(&self, offset: u64, ranks: u64, skipped: u64) -> Option<Arc<WriterMap>> {
        // A map is as long as a step record with no flushes, and each flush adds two words a rank.
        let length = |ranks| STEP_PREFIX_LENGTH + 8 * ranks;
        let gap = offset - self.rest.offset();
        let own =
            gap.checked_sub(length(ranks)).and_then(|at| map_at(self.rest.skip(at, "").ok()?));
        if let Some((own, _)) = own.filter(|(own, _)| own.ranks() == ranks) {
            return Some(Arc::new(own));
        }
        // Every record is whole words plus one byte, so maps in the gap show unless there are eight.
        let surplus = gap.checked_sub(skipped.checked_mul(length(ranks))?)?;
        let holds_no_map = surplus % (16 * ranks) == 0 && (skipped < 7 || surplus < 8 * length(1));
        let last = self.map.clone().filter(|map| holds_no_map && map.ranks() == ranks);
        last.or_else(|| (ranks == 1).then(|| Arc::new(one_rank())))
    }

    /// How many step records still decode in a row, and whether they reach the end of the index.
    fn count_records(&self) -> (usize, bool) {
        let (mut rest, mut ranks, mut steps) = (self.rest, self.map.as_ref().map(|m| m.ranks()), 0);
        while !rest.is_empty() {
            match Record::decode(&mut rest, ranks) {
                Ok(Record::WriterMap(map)) => ranks = Some(map.ranks()),
                Ok(Record::Step(_)) => steps += 1,
                Err(_) => return (steps, false),
            }
        }
        (steps, true)
    }
}

fn map_at(mut bytes: Cursor<'_>) -> Option<(WriterMap, Cursor<'_>)> {
    match Record::decode(&mut bytes, None) {
        Ok(Record::WriterMap(map)) => Some((map, bytes)),
        _ => None,
    }
}
