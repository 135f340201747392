//! Counts the steps in `md.0`, and finds what is left of the index record of each.
//!
//! Each step opens with its own length, so steps can be counted without the index. A record beyond
//! a damaged one is taken back if `md.0` holds the step that it names.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::damage::scan::Witness;
use crate::format::bytes::Cursor;
use crate::format::index::{HEADER_LENGTH, Record, STEP_PREFIX_LENGTH, StepRecord, WriterMap};
use crate::format::step::StepTable;
use crate::reader::index::Index;
use crate::reader::indexed_step::IndexedStep;
use crate::{FileName, Result, Rule};

/// What is known of where a step's data lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    /// Its index record says.
    Recorded,
    /// Its record decodes, but the positions in it may have been hit.
    Doubtful,
    /// It has a record, but the writer map is lost.
    Unmapped,
    /// It has no record.
    Unplaced,
    /// Its positions or its map were worked out.
    Rebuilt,
    /// Its metadata or its data is not there.
    Gone,
}

#[derive(Clone)]
pub(crate) struct Found {
    pub step: Arc<IndexedStep>,
    pub trust: Trust,
}

impl Found {
    fn without_record(metadata: Range<u64>, ranks: usize, trust: Trust) -> Self {
        let record = StepRecord { metadata, flushes: 0, segments: vec![u64::MAX; ranks] };
        let step = IndexedStep { record, map: one_file(ranks), record_number: 0, extent: 0..0 };
        Self { step: Arc::new(step), trust }
    }

    pub fn is_placed(&self) -> bool {
        matches!(self.trust, Trust::Recorded | Trust::Rebuilt)
    }

    /// The step as a reader may have it: with no positions unless they are certain.
    pub fn certain(&self) -> Arc<IndexedStep> {
        let record = &self.step.record;
        match self.is_placed() {
            true => self.step.clone(),
            false => Self::without_record(record.metadata.clone(), record.ranks(), self.trust).step,
        }
    }
}

pub(super) struct Count {
    pub steps: Vec<Found>,
    /// Whether there cannot have been more.
    pub is_complete: bool,
}

pub(super) fn count(index: &Index, witness: Witness<'_>) -> Result<Count> {
    let recorded = |step: &Arc<_>| Found { step: Arc::clone(step), trust: Trust::Recorded };
    let mut steps: Vec<_> = index.steps.iter().map(recorded).collect();
    // Two writers' records and steps look alike, so nothing beyond the first stray one is certain.
    if !index.overwritten.0.is_empty() {
        return Ok(Count { steps, is_complete: false });
    }
    // A record with a wrong length in it is noticed only at the next one.
    steps.pop_if(|last| index.damage.is_some() && !witness.confirms(&last.step.record));

    let length = witness.files.length(FileName::Index)?;
    let bytes = witness.files.read(FileName::Index, 0..length)?;
    let mut search = Search {
        file: index.cursor(&bytes, 0),
        offset: steps.last().map_or(HEADER_LENGTH, |last| last.step.extent.end),
        map: steps.last().map(|last| last.step.map.clone()),
        steps,
        witness,
    };
    while search.take_next_record().is_some() {}
    let is_complete = search.take_the_rest(index.damage.is_some());
    doubt_disorder(&mut search.steps);
    Ok(Count { steps: search.steps, is_complete })
}

/// Data is only ever added to a file, so of two steps that say otherwise, one may be wrong.
fn doubt_disorder(steps: &mut [Found]) {
    let (mut latest, mut last_at_zero, mut doubtful) = (HashMap::new(), HashMap::new(), Vec::new());
    let has_record = |found: &Found| matches!(found.trust, Trust::Recorded | Trust::Doubtful);
    for (number, found) in steps.iter().enumerate().filter(|(_, found)| has_record(found)) {
        for (file, start) in found.step.data_starts() {
            match latest.insert(file, (number, start)) {
                Some((earlier, before)) if start < before => doubtful.extend([earlier, number]),
                // Steps start at 0 until one has data. The last such step may have been zeroed.
                Some(_) if start == 0 => drop(last_at_zero.insert(file, number)),
                _ => {}
            }
        }
    }
    for number in doubtful.into_iter().chain(last_at_zero.into_values()) {
        steps[number].trust = Trust::Doubtful;
    }
}

struct Search<'a> {
    file: Cursor<'a>,
    /// Where in `md.idx` the last record that was taken ends.
    offset: u64,
    /// The writer map in force there, unless it is lost.
    map: Option<Arc<WriterMap>>,
    steps: Vec<Found>,
    witness: Witness<'a>,
}

impl Search<'_> {
    /// Where in `md.0` the last step ends.
    fn free(&self) -> u64 {
        self.steps.last().map_or(0, |last| last.step.record.metadata.end)
    }

    fn take_next_record(&mut self) -> Option<()> {
        // A record that was torn and then appended to has swallowed the start of the next.
        let from = self
            .steps
            .last()
            .map_or(self.offset, |last| last.step.extent.start + STEP_PREFIX_LENGTH);
        while let Some((map, end)) = self.map_at(self.offset) {
            (self.map, self.offset) = (Some(map), end);
        }
        let (record, extent) = (from..self.file.len()).find_map(|offset| self.record_at(offset))?;
        let ranks = record.ranks();

        // A map is as long as a step record with no flushes, and each flush adds two words a rank.
        let shortest = STEP_PREFIX_LENGTH + 8 * ranks as u64;
        let own_map = extent.start.checked_sub(shortest).and_then(|offset| self.map_at(offset));
        let own_map = own_map.filter(|(_, end)| *end == extent.start && *end > self.offset);
        let start = own_map.as_ref().map_or(extent.start, |_| extent.start - shortest);
        let junk = start.saturating_sub(self.offset);
        if junk > 0 {
            self.doubt_last();
        }
        self.steps.pop_if(|torn| start < torn.step.extent.end);
        // With no room for a record in between, whatever md.0 has there was never committed.
        let before = self.steps.len();
        if junk >= STEP_PREFIX_LENGTH + 8 && (junk >= shortest || own_map.is_some()) {
            self.take_unindexed(record.metadata.start);
            if self.free() < record.metadata.start {
                let missing = (junk / shortest).saturating_sub((self.steps.len() - before) as u64);
                self.take_gone(missing.max(1) as usize);
            }
        }

        // Every record is whole words plus one byte, so maps in the gap show unless there are eight.
        let skipped = (self.steps.len() - before) as u64;
        let holds_no_map =
            junk.checked_sub(skipped.saturating_mul(shortest)).is_some_and(|surplus| {
                surplus % (16 * ranks as u64) == 0
                    && (skipped < 7 || surplus < 8 * STEP_PREFIX_LENGTH)
            });
        let map = own_map.map(|(map, _)| map).or(self.map.take().filter(|_| holds_no_map));
        self.map = map.filter(|map| map.file_of_rank.len() == ranks);
        self.offset = extent.end;

        let trust = if self.map.is_some() { Trust::Recorded } else { Trust::Unmapped };
        let map = self.map.clone().unwrap_or_else(|| one_file(ranks));
        self.steps.push(Found {
            step: Arc::new(IndexedStep { record, map, record_number: 0, extent }),
            trust,
        });
        Some(())
    }

    /// Takes the steps after the last record, and says whether those are all.
    fn take_the_rest(&mut self, is_damaged: bool) -> bool {
        // Records may still decode although their steps are cut from md.0.
        let (mut rest, mut indexed) = (self.file.skip(self.offset, "").ok(), 0);
        let mut ranks = self.map.as_ref().map(|map| map.ranks());
        while let Some(records) = rest.as_mut().filter(|rest| !rest.is_empty()) {
            match Record::decode(records, ranks) {
                Ok(Record::WriterMap(map)) => ranks = Some(map.ranks()),
                Ok(Record::Step(_)) => indexed += 1,
                Err(_) => rest = None,
            }
        }
        if is_damaged && indexed == 0 && rest.is_none() {
            self.doubt_last();
        }
        let before = self.steps.len();
        self.take_unindexed(self.witness.length);
        let is_spent = self.free() == self.witness.length;
        self.take_gone((before + indexed).saturating_sub(self.steps.len()));
        !is_damaged || if indexed > 0 { rest.is_some() } else { is_spent }
    }

    /// Damage that begins in a record's positions shows only in the next one.
    fn doubt_last(&mut self) {
        if let Some(last) = self.steps.last_mut().filter(|last| last.trust == Trust::Recorded) {
            last.trust = Trust::Doubtful;
        }
    }

    fn take_unindexed(&mut self, end: u64) {
        let witness = self.witness;
        let ranks_of = |step: &Range<u64>| {
            let bytes = witness.files.read(FileName::Metadata, step.clone()).ok()?;
            let bytes =
                Cursor::new(&bytes, FileName::Metadata, step.start, witness.order, Rule::StepTable);
            StepTable::recognize(bytes).map(|table| table.ranks())
        };
        let steps = witness.steps_from(self.free()).take_while(|step| step.end <= end);
        self.steps.extend(steps.map_while(|step| {
            Some(Found::without_record(step.clone(), ranks_of(&step)?, Trust::Unplaced))
        }));
    }

    fn take_gone(&mut self, steps: usize) {
        let gone = Found::without_record(self.free()..self.free(), 1, Trust::Gone);
        self.steps.extend(std::iter::repeat_n(gone, steps));
    }

    /// The record here, if it names a step that is still to come and the next one agrees.
    fn record_at(&self, offset: u64) -> Option<(StepRecord, Range<u64>)> {
        let mut rest = self.file.skip(offset, "").ok()?;
        let record = StepRecord::recognize(&mut rest)?;
        let (extent, step) = (offset..rest.offset(), record.metadata.clone());
        let is_overtaken = |next: StepRecord| {
            (self.free()..step.end).contains(&next.metadata.start)
                && step.start > self.free()
                && self.witness.confirms(&next)
        };
        let is_next = step.start >= self.free() && self.witness.confirms(&record);
        (is_next && !StepRecord::recognize(&mut rest).is_some_and(is_overtaken))
            .then_some((record, extent))
    }

    /// The map here and where it ends, unless zeros or garbage have hit its list of files.
    fn map_at(&self, offset: u64) -> Option<(Arc<WriterMap>, u64)> {
        let mut rest = self.file.skip(offset, "").ok()?;
        let Ok(Record::WriterMap(map)) = Record::decode(&mut rest, None) else { return None };
        let is_followed = Record::decode(&mut { rest }, Some(map.ranks())).is_ok();
        let ends_well =
            map.file_of_rank.last().map(|last| last.wrapping_add(1)) == Some(map.data_files);
        (is_followed || ends_well).then(|| (Arc::new(map), rest.offset()))
    }
}

fn one_file(ranks: usize) -> Arc<WriterMap> {
    Arc::new(WriterMap { aggregators: 1, data_files: 1, file_of_rank: vec![0; ranks] })
}
