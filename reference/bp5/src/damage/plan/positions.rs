//! Decides where each step's data lies: as its record says, as can be worked out, or nowhere certain.

use std::ops::Range;
use std::sync::Arc;

use super::evidence::{self, Evidence};
use super::habit::{self, Extents, Grouping, Load, Positions, Spacing};
use super::records::{Found, Trust};
use crate::damage::inspection::Examined;
use crate::reader::indexed_step::IndexedStep;
use crate::{FileName, Reader, Result};

/// How many steps back to look for one whose place is known.
const NEARBY_STEPS: usize = 8;
/// No file is this long, but a position that ends in garbage lies farther.
const LONGEST_FILE: u64 = 1 << 48;

/// `reader` has the steps that are `found`, and no position that is not certain.
pub(super) fn settle(reader: &Reader, found: &mut [Found]) -> Result<()> {
    let files = &reader.dataset.files;
    let mut lengths = Positions::new();
    for file in files.list()? {
        if let FileName::Data(number) = file {
            lengths.insert(number, files.length(file)?);
        }
    }
    let (room, data_ends) = (Some(u64::MAX), Default::default());
    let mut steps = Steps { reader, found, lengths, thorough_steps: 1, room, data_ends };
    (0..steps.found.len()).for_each(|number| steps.find_map(number));
    (0..steps.found.len()).for_each(|number| steps.settle(number));
    Ok(())
}

pub(super) struct Steps<'a> {
    pub reader: &'a Reader,
    pub found: &'a mut [Found],
    /// Of the data files.
    pub lengths: Positions,
    /// How many steps to read at any size when little reads next fail to decide.
    thorough_steps: usize,
    /// At most how many bytes of data are left for the next step; none once the files have ended.
    room: Option<u64>,
    /// How many steps [`Self::data_ends_before`] has gone through, and what it found.
    data_ends: (usize, Positions),
}

impl Steps<'_> {
    /// Finds the writer map of a step that still has its record.
    fn find_map(&mut self, number: usize) {
        let Found { step, trust: Trust::Unmapped } = &self.found[number] else { return };
        let IndexedStep { record, extent, .. } = &**step;
        let under = |map| IndexedStep {
            record: record.clone(),
            map,
            record_number: 0,
            extent: extent.clone(),
        };
        let shares_map = |before: &&Found| {
            before.is_placed()
                && before.step.extent.end == extent.start
                && before.step.record.ranks() == record.ranks()
        };
        let files = (self.lengths.len() as u64).min(record.ranks() as u64);
        let guess = |loads: &[Load<'_>]| {
            let fitting = |grouping: &Grouping| {
                let step = under(grouping.map(loads.len())?);
                let extents = habit::extents(loads, &step)?;
                let is_inside = habit::fit(&extents, &Positions::new(), &self.lengths);
                let needed = match grouping.is_evident(&step.map) && step.map.data_files == files {
                    true => Evidence::Silent,
                    false => Evidence::For,
                };
                (is_inside
                    && evidence::of_blocks(loads, &extents, needed == Evidence::For) >= needed)
                    .then_some(step.map)
            };
            let maps: Vec<_> =
                self.groupings(number..number + 1).iter().filter_map(fitting).collect();
            maps.first()
                .filter(|first| maps.iter().all(|map| map.file_of_rank == first.file_of_rank))
                .cloned()
        };
        let before =
            self.found[..number].last().filter(shares_map).map(|before| before.step.map.clone());
        self.found[number] = match before.or_else(|| self.with_loads(number, guess)) {
            Some(map) => Found { step: Arc::new(under(map)), trust: Trust::Rebuilt },
            None => Found { step: step.clone(), trust: Trust::Unplaced },
        };
    }

    /// Decides about a step, and perhaps about those after it.
    fn settle(&mut self, number: usize) {
        let is_open = |found: &&Found| matches!(found.trust, Trust::Doubtful | Trust::Unplaced);
        let is_doubtful = self.found[number].trust == Trust::Doubtful;
        if !is_open(&&self.found[number]) {
            self.room = self.found[number].is_placed().then_some(u64::MAX).or(self.room);
            return;
        }
        if is_doubtful && self.follows_on(number) {
            return self.found[number].trust = Trust::Recorded;
        }
        let (ends, mut steps) = (self.ends_before(number), Vec::new());
        if let Some(ends) = &ends {
            let gap = number..number + self.found[number..].iter().take_while(is_open).count();
            steps = self.rebuild(gap.clone(), ends, None);
            if steps.is_empty() {
                steps = self.rebuild(gap.clone(), ends, Some(self.thorough_steps));
                self.thorough_steps = self.thorough_steps.saturating_mul(2);
            }
            if steps.is_empty() {
                steps.extend(self.find_flushes(number, ends));
            }
            if steps.is_empty()
                && let Some((later, step)) = self.resume(gap, ends)
            {
                self.found[later] = Found { step, trust: Trust::Rebuilt };
            }
        }
        if steps.is_empty() {
            self.found[number].trust = match is_doubtful && self.leads_on(number) {
                true => Trust::Recorded,
                false if self.may_be_there(number, ends.as_ref()) => Trust::Unplaced,
                false => Trust::Gone,
            };
        }
        for (found, step) in self.found[number..].iter_mut().zip(steps) {
            *found = Found { step, trust: Trust::Rebuilt };
        }
    }

    /// Whether a doubtful record puts its step after all earlier data, as an undamaged one does.
    fn follows_on(&mut self, number: usize) -> bool {
        let ends = self.data_ends_before(number);
        let step = &self.found[number].step;
        let is_in_order =
            |(file, start): (&u64, &u64)| ends.get(file) <= Some(start) && *start < LONGEST_FILE;
        let limits = step.map.file_of_rank.iter().map(|&file| (file, LONGEST_FILE)).collect();
        let fits = |loads: &[Load<'_>]| {
            Some(habit::extents(loads, step).is_some_and(|all| habit::fit(&all, &ends, &limits)))
        };
        // A step whose metadata is lost has no blocks to say otherwise.
        step.data_starts().iter().all(is_in_order) && self.with_loads(number, fits).unwrap_or(true)
    }

    /// How far the data of earlier steps is known to go. Where a step has none, its position may lie
    /// past the end of the file, and binds no later writer. `number` never decreases.
    fn data_ends_before(&mut self, number: usize) -> Positions {
        let (seen, mut ends) = std::mem::take(&mut self.data_ends);
        for earlier in (seen..number).filter(|&earlier| self.found[earlier].is_placed()) {
            let starts = || self.found[earlier].step.data_starts();
            ends.extend(self.ends_of_blocks(earlier).unwrap_or_else(starts));
        }
        self.data_ends = (number, ends.clone());
        ends
    }

    /// Whether a doubtful record's step ends where the next starts, as after an append to a file
    /// that was cut short.
    fn leads_on(&self, number: usize) -> bool {
        let next = self.found.get(number + 1).map(|next| next.step.data_starts());
        let is_anchored = |ends| {
            Spacing::USUAL.iter().any(|&spacing| self.is_anchored(&ends, spacing, next.as_ref()))
        };
        self.ends_after(number).is_some_and(is_anchored)
    }

    /// Whether a step's metadata reads, and the data files are long enough for it, wherever in them
    /// it may lie. A step whose metadata is lost says nothing about those after it.
    fn may_be_there(&mut self, number: usize, ends: Option<&Positions>) -> bool {
        if let Some(ends) = ends {
            let left =
                |(file, length): (&u64, &u64)| length.saturating_sub(*ends.get(file).unwrap_or(&0));
            self.room = Some(self.lengths.iter().map(left).fold(0, u64::saturating_add));
        }
        let needed =
            |loads: &[Load<'_>]| Some(loads.iter().map(Load::bytes).fold(0, u64::saturating_add));
        let Some(needed) = self.with_loads(number, needed) else { return false };
        self.room = self.room.and_then(|room| room.checked_sub(needed));
        self.room.is_some()
    }

    /// Whether data that stops at `ends` meets the `next` step's, or else the ends of the files.
    pub fn is_anchored(
        &self,
        ends: &Positions,
        spacing: Spacing,
        next: Option<&Positions>,
    ) -> bool {
        ends.iter().all(|(file, &end)| {
            let anchor =
                next.and_then(|next| next.get(file)).or(self.lengths.get(file)).map_or(0, |&at| at);
            // A rank with no data may have a position past the end.
            spacing.leads(end, anchor) || spacing.leads(anchor, end)
        })
    }

    /// Where the data files end before a step; none if that is not known.
    pub fn ends_before(&self, number: usize) -> Option<Positions> {
        match number.checked_sub(1) {
            Some(before) => self.found[before].is_placed().then(|| self.ends_after(before))?,
            None => Some(Positions::new()),
        }
    }

    fn ends_after(&self, number: usize) -> Option<Positions> {
        let mut ends = self.found[number].step.data_starts();
        ends.extend(self.ends_of_blocks(number)?);
        Some(ends)
    }

    /// For each file in which a step has blocks, where the last one ends.
    fn ends_of_blocks(&self, number: usize) -> Option<Positions> {
        let step = &self.found[number].step;
        let extents: Extents = self.with_loads(number, |loads| habit::extents(loads, step))?;
        let mut ends = Positions::new();
        for (file, bytes) in extents.into_iter().flatten() {
            let end = ends.entry(file).or_default();
            *end = bytes.end.max(*end);
        }
        Some(ends)
    }

    pub fn groupings(&self, steps: Range<usize>) -> Vec<Grouping> {
        let after = self.found.get(steps.end).filter(|after| after.is_placed());
        let nearby = self.placed_before(steps.start).into_iter().chain(after);
        Grouping::all(self.lengths.len() as u64, nearby.map(|found| found.step.map.clone()))
    }

    fn placed_before(&self, number: usize) -> Option<&Found> {
        self.found[..number].iter().rev().take(NEARBY_STEPS).find(|before| before.is_placed())
    }

    /// None also if the step's metadata is damaged.
    pub fn with_loads<T>(
        &self,
        number: usize,
        work: impl FnOnce(&[Load<'_>]) -> Option<T>,
    ) -> Option<T> {
        work(&Load::all_of(&Examined::decode(self.reader, number, false))?)
    }
}
