//! Finds a foothold beyond a step that no habit can place, as when a page of its data is lost.
//!
//! Each habit lays out the steps by their sizes alone, until one meets a step that statistics tell
//! from every step before it. The steps in between stay in doubt.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::evidence::{self, Evidence};
use super::habit::{self, Laid, Load, Positions};
use super::positions::Steps;
use crate::reader::indexed_step::IndexedStep;

impl Steps<'_> {
    /// The first step of a gap that is certain although the one at its start is not, with its record.
    pub fn resume(&self, gap: Range<usize>, ends: &Positions) -> Option<(usize, Arc<IndexedStep>)> {
        let (limits, mut seen) = (self.limits(gap.end), HashSet::new());
        let mut habits: Vec<_> =
            self.habits(gap.clone()).into_iter().map(|habit| (habit, ends.clone())).collect();
        let is_blank = |(file, bytes): &(u64, Range<u64>)| {
            evidence::is_blank(&self.reader.dataset.files, *file, bytes)
        };
        for number in gap.clone() {
            let play = |loads: &[Load<'_>]| {
                // Data that stays the same from step to step would match at another step's place.
                let is_new = |(rank, load): (usize, &Load<'_>)| {
                    evidence::mark_of(load).is_some_and(|mark| seen.insert((rank, mark)))
                };
                let is_new: Vec<_> = loads.iter().enumerate().map(is_new).collect();
                let (mut tried, mut proven) = (Vec::new(), Vec::new());
                habits.retain_mut(|(habit, ends)| {
                    let metadata = self.found[number].step.record.metadata.clone();
                    let Some(Laid { step, padding }) = habit.lay(loads, metadata, ends) else {
                        return false;
                    };
                    let fits = |extents: &_| habit::fit(extents, &Positions::new(), &limits);
                    let Some(extents) = habit::extents(loads, &step).filter(fits) else {
                        return false;
                    };
                    let files = || step.map.file_of_rank.iter();
                    let marked: BTreeSet<_> =
                        files().zip(&is_new).filter_map(|(file, &it)| it.then_some(file)).collect();
                    let can_tell = number > gap.start && files().all(|file| marked.contains(file));
                    if can_tell && !tried.contains(&extents) {
                        let weigh = |is_thorough| evidence::of_blocks(loads, &extents, is_thorough);
                        if padding.iter().all(is_blank)
                            && weigh(false) != Evidence::Against
                            && weigh(true) == Evidence::For
                        {
                            proven.push(step);
                        }
                        tried.push(extents);
                    }
                    true
                });
                (!habits.is_empty()).then_some(proven)
            };
            let mut proven = self.with_loads(number, play)?;
            if let Some(step) = proven.pop() {
                return proven.is_empty().then(|| (number, Arc::new(step)));
            }
        }
        None
    }
}
