//! Finds where a step was flushed, by holding every block against its statistics.
//!
//! After a flush, ADIOS2 goes on at the next stripe. So a block either follows the one before, or
//! follows zeros up to a stripe. Blocks that hold only zeros are the same wherever among zeros they
//! lie. Every other block must match in just one place.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::habit::{self, Grouping, Habit, Load, Positions, Spacing};
use super::positions::Steps;
use crate::damage::verify::{Proof, STRIPE_BYTES, is_zero, stored_range, verify_at};
use crate::reader::indexed_step::IndexedStep;
use crate::{Block, FileName};

/// With more places than this for the next block, the search gives up.
const MOST_PLACES: usize = 256;
const CHUNK_BYTES: u64 = 64 << 10;

/// For each place at which the next block may start, the blocks that a flush would then precede.
type Places = BTreeMap<u64, Vec<usize>>;

impl Steps<'_> {
    /// The record of a step that was flushed part way, if each rank has a data file of its own.
    pub fn find_flushes(&self, number: usize, ends: &Positions) -> Option<Arc<IndexedStep>> {
        self.with_loads(number, |loads| {
            let (grouping, limits) = (Grouping::Runs(loads.len() as u64), self.limits(number + 1));
            let of_rank = |(file, load)| {
                let start = ends.get(&file).unwrap_or(&0).checked_next_multiple_of(STRIPE_BYTES)?;
                self.flushes_in(load, file, start, *limits.get(&file)?)
            };
            let ranks: Vec<_> = (0..).zip(loads).map(of_rank).collect::<Option<_>>()?;
            let rounds = ranks.iter().map(Vec::len).max().filter(|&rounds| rounds > 0)?;
            let written = |round: usize| {
                let all = ranks.iter().zip(loads);
                all.map(|(own, load)| own.get(round).copied().unwrap_or(load.blocks.len()))
                    .collect()
            };
            let habit = Habit {
                grouping,
                spacing: Spacing::Striped { stripe: STRIPE_BYTES, each_rank: false },
                flushes: Arc::new((0..rounds).map(written).collect()),
            };
            let metadata = self.found[number].step.record.metadata.clone();
            let step = habit.lay(loads, metadata, &mut ends.clone())?.step;
            habit::fit(&habit::extents(loads, &step)?, ends, &limits).then(|| Arc::new(step))
        })
    }

    /// The blocks of one rank that a flush precedes.
    fn flushes_in(&self, load: &Load<'_>, file: u64, start: u64, limit: u64) -> Option<Vec<usize>> {
        let (file, mut location) = (FileName::Data(file), 0);
        let (mut places, mut zeros_end) = (Places::from([(start, Vec::new())]), None);
        for (number, block) in load.blocks.iter().enumerate() {
            let distance = block.location() - std::mem::replace(&mut location, block.location());
            places = places
                .into_iter()
                .filter_map(|(at, it)| Some((at.checked_add(distance)?, it)))
                .collect();
            let first = *places.keys().next()?;
            let data = *zeros_end.get_or_insert_with(|| self.first_data(file, first, limit));
            for (at, flushes) in places.clone().into_iter().filter(|_| number > 0) {
                let stripe = at.checked_next_multiple_of(STRIPE_BYTES)?;
                // Among zeros any flush will do. The latest is likeliest to suit other steps too.
                if places.get(&stripe).is_none_or(|other| other.len() > flushes.len()) {
                    places.insert(stripe, [flushes, vec![number]].concat());
                }
            }

            let end = |at: u64| at.saturating_add(block.stored_length());
            if holds_only_zeros(block) {
                places.retain(|&at, _| end(at) <= data);
                (places.len() <= MOST_PLACES).then_some(())?;
            } else {
                let is_verified =
                    |at| matches!(verify_at(*block, file, at..end(at)), Ok(Proof::Verified));
                places.retain(|&at, _| (at..end(at)).contains(&data) && is_verified(at));
                (places.len() == 1).then_some(())?;
                zeros_end = None;
            }
        }
        places.into_values().next()
    }

    /// Where the first byte from `start` on lies that is not zero, or cannot be read.
    fn first_data(&self, file: FileName, mut start: u64, limit: u64) -> u64 {
        let mut length = 64;
        while start < limit {
            let end = limit.min(start.saturating_add(length));
            let Ok(bytes) = self.reader.dataset.files.read(file, start..end) else { break };
            if let Some(zeros) = bytes.iter().position(|&byte| byte != 0) {
                return start + zeros as u64;
            }
            (start, length) = (end, CHUNK_BYTES.min(2 * length));
        }
        start
    }
}

fn holds_only_zeros(block: &Block<'_>) -> bool {
    !block.has_operator()
        && stored_range(block)
            .is_some_and(|it| is_zero(it.min.as_bytes()) && is_zero(it.max.as_bytes()))
}
