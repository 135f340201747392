//! Works out the index records of steps that have lost them.
//!
//! `md.0` says how much each rank wrote, and writers have few habits of laying that out. Each habit
//! is tried, from where the step before ends. One that meets padding that is not zero, or a block
//! at odds with its statistics, is out. Of the rest, a habit counts:
//!
//! - as far as statistics bear it out;
//! - or throughout, if it ends exactly where the next step starts or the files end, and either the
//!   step before shows the same habit or the sizes leave no choice;
//! - or throughout, if the step before shows it and the writer never finished;
//! - or but for the last step, if the files are cut within that, and its padding shows where it starts.
//!
//! Where habits that count disagree, nothing is certain.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::evidence::{self, Evidence};
use super::habit::{self, Extents, Habit, Laid, Load, Positions, Spacing};
use super::positions::Steps;
use super::records::Found;
use crate::reader::indexed_step::IndexedStep;

struct Trial {
    habit: Habit,
    ends: Positions,
    /// The last block so far in each file.
    last_blocks: BTreeMap<u64, Range<u64>>,
    steps: Vec<Arc<IndexedStep>>,
    /// Whether it lays out the step before as that step's record does.
    has_precedent: bool,
    /// Whether each step so far has statistics, the precedent or its sizes for it.
    is_grounded: bool,
    /// How many steps statistics bear out.
    confirmed: usize,
    is_out: bool,
}

/// One step, and what became of each way to place its blocks. Many habits agree on most steps.
struct Round<'a> {
    loads: &'a [Load<'a>],
    metadata: Range<u64>,
    /// How far the data may reach in each file.
    limits: &'a Positions,
    /// Whether no step follows it in the dataset.
    is_last: bool,
    is_thorough: bool,
    tried: Vec<(Extents, Arc<IndexedStep>, Evidence)>,
}

impl Steps<'_> {
    /// The records of as many leading steps of a gap as are certain. With `thorough`, it tries only
    /// so many steps, and reads their blocks however large.
    pub fn rebuild(
        &self,
        gap: Range<usize>,
        ends: &Positions,
        thorough: Option<usize>,
    ) -> Vec<Arc<IndexedStep>> {
        let (next, limits) = (self.starts_of(gap.end), &self.limits(gap.end));
        let mut trials = self.trials(gap.clone(), ends);
        for number in gap.clone().take(thorough.unwrap_or(usize::MAX)) {
            let play = |loads: &[Load<'_>]| {
                let metadata = self.found[number].step.record.metadata.clone();
                let mut round = Round {
                    loads,
                    metadata,
                    limits,
                    is_last: number + 1 == self.found.len(),
                    is_thorough: thorough.is_some(),
                    tried: Vec::new(),
                };
                for trial in trials.iter_mut().filter(|trial| !trial.is_out) {
                    trial.is_out = self.advance(trial, &mut round).is_none();
                }
                trials.iter().any(|trial| !trial.is_out).then_some(())
            };
            if self.with_loads(number, play).is_none() {
                break;
            }
        }

        let is_unfinished = gap.end == self.found.len() && !self.reader.is_closed();
        let merit = |trial: &Trial| {
            let is_through = trial.steps.len() == gap.len();
            let is_anchored =
                is_through && self.is_anchored(&trial.ends, trial.habit.spacing, next.as_ref());
            let counts = (is_anchored && trial.is_grounded)
                || (is_through && is_unfinished && trial.has_precedent);
            (if counts { gap.len() } else { trial.confirmed }, is_anchored)
        };
        let best = trials.iter().map(merit).max().unwrap_or_default();
        let rivals: Vec<_> = trials.iter().filter(|trial| merit(trial) == best).collect();
        let agreed = |&at: &usize| {
            rivals.iter().all(|rival| Arc::ptr_eq(&rival.steps[at], &rivals[0].steps[at]))
        };
        (0..best.0).take_while(agreed).map(|at| rivals[0].steps[at].clone()).collect()
    }

    /// Lays out one more step. None if the habit is out.
    fn advance(&self, trial: &mut Trial, round: &mut Round<'_>) -> Option<()> {
        let (files, loads) = (&self.reader.dataset.files, round.loads);
        let Laid { step, padding } =
            trial.habit.lay(loads, round.metadata.clone(), &mut trial.ends)?;
        let (extents, map) = (habit::extents(loads, &step)?, step.map.clone());
        let known =
            round.tried.iter().position(|(tried, ..)| *tried == extents).unwrap_or_else(|| {
                let is_possible = habit::fit(&extents, &Positions::new(), round.limits)
                    && padding.iter().all(|(file, bytes)| evidence::is_blank(files, *file, bytes));
                let evidence = match is_possible {
                    true => evidence::of_blocks(loads, &extents, round.is_thorough),
                    false => Evidence::Against,
                };
                round.tried.push((extents, Arc::new(step), evidence));
                round.tried.len() - 1
            });
        let (extents, step, evidence) = &round.tried[known];
        let is_empty = extents.iter().all(Vec::is_empty);
        match evidence {
            Evidence::Against => {
                if round.is_last && trial.is_grounded && self.is_cut_within(trial, &padding) {
                    trial.confirmed = trial.steps.len();
                }
                return None;
            }
            Evidence::For if trial.is_grounded => trial.confirmed = trial.steps.len() + 1,
            Evidence::Silent if is_empty && trial.confirmed == trial.steps.len() => {
                trial.confirmed += 1
            }
            Evidence::Silent if trial.is_grounded && !is_empty && !trial.has_precedent => {
                trial.is_grounded = trial.habit.grouping.is_evident(&map)
                    && trial.habit.flushes.is_empty()
                    && self.sizes_leave_no_choice(
                        extents,
                        map.data_files < map.ranks(),
                        trial.habit.spacing,
                    );
            }
            _ => {}
        }
        trial.last_blocks.extend(extents.iter().filter_map(|blocks| blocks.last().cloned()));
        trial.steps.push(step.clone());
        Some(())
    }

    /// Whether a file ends within the step just laid out, and each shows where that step starts.
    fn is_cut_within(&self, trial: &Trial, padding: &[(u64, Range<u64>)]) -> bool {
        let has_seam = |&file: &u64| {
            let first = padding.iter().find(|(padded, _)| *padded == file);
            first.zip(trial.last_blocks.get(&file)).is_some_and(|((_, padding), last)| {
                evidence::is_seam(&self.reader.dataset.files, file, last, padding)
            })
        };
        trial.ends.iter().any(|(file, end)| Some(end) > self.lengths.get(file))
            && self.lengths.keys().all(has_seam)
    }

    /// Where a step starts in each file, if that is known.
    fn starts_of(&self, number: usize) -> Option<Positions> {
        self.found.get(number).filter(|it| it.is_placed()).map(|it| it.step.data_starts())
    }

    /// How far the data of the steps before this one may reach in each file.
    pub fn limits(&self, number: usize) -> Positions {
        let next = self.starts_of(number).unwrap_or_default();
        let limit = |(&file, &length): (&u64, &u64)| {
            (file, next.get(&file).map_or(length, |&start| start.min(length)))
        };
        self.lengths.iter().map(limit).collect()
    }

    /// Whether a flush in the middle of the step would show, had there been one.
    fn sizes_leave_no_choice(&self, extents: &Extents, is_shared: bool, spacing: Spacing) -> bool {
        let Spacing::Striped { stripe, .. } = spacing else { return !is_shared };
        // A flush reorders the blocks of ranks that share a file, and need not change its length.
        if is_shared {
            return extents.iter().all(|blocks| blocks.len() <= 1);
        }
        // Its padding could pass for a block's zeros, if the padding after the step has room for as much.
        extents.iter().all(|blocks| {
            let Some((file, last)) = blocks.last() else { return true };
            let slack = last.end.next_multiple_of(stripe).min(self.lengths[file]) - last.end;
            let padding = blocks[1..]
                .iter()
                .map(|(_, bytes)| bytes.start..bytes.start.next_multiple_of(stripe));
            let mut hidden = padding.filter(|bytes| {
                (1..=slack).contains(&(bytes.end - bytes.start)) && bytes.start % 16 == 0
            });
            !hidden.any(|bytes| evidence::is_blank(&self.reader.dataset.files, *file, &bytes))
        })
    }

    /// The habits to try on a gap. They flush as a step nearby does, or not at all.
    pub fn habits(&self, gap: Range<usize>) -> Vec<Habit> {
        let nearby = [gap.start.wrapping_sub(1), gap.start.wrapping_sub(2), gap.end];
        let nearby = nearby
            .into_iter()
            .filter(|&number| self.found.get(number).is_some_and(Found::is_placed));
        let flushes_of = |number: usize| {
            self.with_loads(number, |loads| {
                Some(habit::flushes_of(loads, &self.found[number].step.record))
            })
        };
        let mut flushes: Vec<_> =
            nearby.filter_map(flushes_of).chain([Vec::new()]).map(Arc::new).collect();
        flushes.sort();
        flushes.dedup();

        let mut habits = Vec::new();
        for grouping in self.groupings(gap) {
            for spacing in Spacing::all() {
                habits.extend(flushes.iter().map(|flushes| Habit {
                    grouping: grouping.clone(),
                    spacing,
                    flushes: flushes.clone(),
                }));
            }
        }
        habits
    }

    fn trials(&self, gap: Range<usize>, ends: &Positions) -> Vec<Trial> {
        let trial = |habit| Trial {
            habit,
            ends: ends.clone(),
            last_blocks: BTreeMap::new(),
            steps: Vec::new(),
            has_precedent: false,
            is_grounded: true,
            confirmed: 0,
            is_out: false,
        };
        let mut trials: Vec<_> = self.habits(gap.clone()).into_iter().map(trial).collect();
        if let Some(before) = gap.start.checked_sub(1) {
            self.with_loads(before, |loads| {
                let step = &self.found[before].step;
                let recorded =
                    habit::extents(loads, step).filter(|all| !all.iter().all(Vec::is_empty))?;
                let ends = self.ends_before(before)?;
                for trial in &mut trials {
                    let laid =
                        trial.habit.lay(loads, step.record.metadata.clone(), &mut ends.clone());
                    trial.has_precedent =
                        laid.and_then(|laid| habit::extents(loads, &laid.step)).as_ref()
                            == Some(&recorded);
                }
                Some(())
            });
        }
        trials
    }
}
