//! A scenario worked out in full: every request to send, and the model's answer to each.

mod budget;
mod contents;
mod get;
mod needs;
mod put;
mod questions;
mod reading;
mod rules;
mod selected_steps;
mod step;
mod together;
mod writing;

use std::borrow::Cow;

pub use questions::Exchange;
pub use reading::Reading;
pub use writing::Writing;

use crate::model::Dataset;
use crate::protocol::{Buffer, Feature, Order};
use crate::scenario::{Accident, Approach, Author, Read, Refusal, Scenario};
use crate::toml_file::Mistake;
use budget::Budget;

/// What to do for one case.
#[derive(Clone, Debug)]
pub struct Plan {
    /// One for each run.
    pub writings: Vec<Writing>,
    pub readings: Vec<Reading>,
    /// Whether the scenario names no reads, so that a reader may leave out the access it lacks.
    pub any_reading_suffices: bool,
    /// What an accident leaves of the dataset.
    pub damage: Option<Damage>,
}

/// How much leeway an accident gives a reader.
#[derive(Clone, Copy, Debug)]
pub struct Damage {
    /// A reader that opens the dataset shows at least this many steps, or reports an error.
    pub intact_steps: usize,
    /// Whether an error is a right answer.
    pub refusal: Refusal,
}

impl Plan {
    pub fn of(scenario: &Scenario) -> Result<Self, Mistake> {
        if scenario.runs.is_empty() {
            return Err("a scenario has at least one [[run]]".into());
        }
        let budget = Budget::default();
        let (writings, written) = writing::plan_runs(scenario, &budget)?;
        let flattened = scenario.runs.iter().any(|run| run.flatten);
        let dataset =
            if flattened { Cow::Owned(written.flattened()) } else { Cow::Borrowed(&written) };
        let accident = scenario.runs.iter().find_map(|run| run.accident);
        let damage = accident.map(|accident| Damage::after(accident, dataset.steps.len()));
        let broken = Damage { intact_steps: 0, refusal: Refusal::Allowed };
        let damage = damage.or(scenario.breaks.as_ref().map(|_| broken));

        let stepping = if damage.is_some() { Approach::Poll } else { Approach::Steps };
        let everything = [Approach::Random, stepping].map(|access| Read {
            access,
            asks: scenario.asks.clone(),
            ..Read::default()
        });
        let reads = if scenario.reads.is_empty() { &everything } else { &scenario.reads[..] };
        let mut readings = Vec::new();
        for (position, read) in reads.iter().enumerate() {
            let mistake = Mistake::within("read", position);
            if read.access == Approach::Live && !can_follow(scenario, position) {
                return Err(mistake(LIVE_CONDITIONS.into()));
            }
            if read.access == Approach::Live && read.may_refuse {
                return Err(mistake(
                    "a live reader takes turns, so it cannot have may-refuse".into(),
                ));
            }
            let is_flat = flattened && !selected_steps::ignores_flattening(read);
            let seen = if is_flat { &*dataset } else { &written };
            let may_select = damage.is_none() && !is_flat && read.access != Approach::Live;
            let seen =
                selected_steps::of(seen, read, may_select).map_err(|why| mistake(why.into()))?;
            let plan = |read: &Read| Reading::of(read, &seen, damage, &scenario.rules, &budget);
            let mut reading = match plan(read) {
                // It may ask about a step that the accident undid. Then all that is left is asked.
                Err(_) if accident.is_some_and(Accident::undoes_a_step) => {
                    plan(&Read { asks: Vec::new(), ..read.clone() })
                }
                planned => planned,
            }
            .map_err(mistake)?;
            if accident == Some(Accident::IndexCut) {
                reading.allow_unknown_step_count();
            }
            reading.needs.extend(flattened.then_some(Feature::Flatten));
            readings.push(reading);
        }
        Ok(Self { writings, readings, any_reading_suffices: scenario.reads.is_empty(), damage })
    }

    /// Whether the reader has a part in making the files, so that each pair needs its own.
    pub fn is_pairwise(&self) -> bool {
        self.is_live() || self.writings.iter().any(|writing| writing.by == Author::Reader)
    }

    /// Whether the first reading follows the last run.
    pub fn is_live(&self) -> bool {
        self.readings.first().is_some_and(|reading| reading.approach == Approach::Live)
    }
}

/// What a scenario's runs write, step by step.
pub(crate) fn dataset_of(scenario: &Scenario) -> Result<Dataset, Mistake> {
    writing::plan_runs(scenario, &Budget::default()).map(|(_, dataset)| dataset)
}

const LIVE_CONDITIONS: &str = "a live read comes first, and follows a last run by the writer that \
    has steps, in a scenario with no accident, refusal or flattening";

fn can_follow(scenario: &Scenario, position: usize) -> bool {
    let runs = &scenario.runs;
    position == 0
        && runs.last().is_some_and(|run| run.by == Author::Writer && !run.steps.is_empty())
        && runs.iter().all(|run| run.accident.is_none() && run.refusal.is_none() && !run.flatten)
}

impl Damage {
    fn after(accident: Accident, steps: usize) -> Self {
        // The steps before a cut index record read as if the record had never been begun.
        let must_read = accident.leaves_it_sound() || (accident == Accident::IndexCut && steps > 0);
        let refusal = if must_read { Refusal::Forbidden } else { Refusal::Allowed };
        Self { intact_steps: accident.intact_steps(steps), refusal }
    }
}

fn oriented_buffer(order: Order, mut buffer: Buffer) -> Buffer {
    if order == Order::ColumnMajor {
        buffer.array.shape.reverse();
        if let Some(view) = &mut buffer.view {
            view.shape.reverse();
            view.strides.reverse();
        }
    }
    buffer
}
