//! A scenario worked out in full: every request to send, and the model's answer to each.

mod get;
mod put;
mod questions;
mod reading;
mod writing;

pub use questions::Exchange;
pub use reading::Reading;
pub use writing::Writing;

use crate::model::Dataset;
use crate::protocol::{Array, Buffer, Feature, Features, Order, Strides, Type};
use crate::protocol::{Memory, OperatorName, Placement};
use crate::scenario::{Accident, Approach, Author, Read, Refusal, Run, Scenario};
use crate::toml_file::Mistake;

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
        let (writings, dataset) = plan_runs(&scenario.runs)?;
        let flattened = scenario.runs.iter().any(|run| run.flatten);
        let accident = scenario.runs.iter().find_map(|run| run.accident);
        let damage = accident.map(|accident| Damage::after(accident, dataset.steps.len()));

        let stepping = if damage.is_some() { Approach::Poll } else { Approach::Steps };
        let everything = [Approach::Random, stepping].map(|access| Read {
            may_refuse: false,
            access,
            order: Order::RowMajor,
            asks: Vec::new(),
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
            let mut reading = Reading::of(read, &dataset, damage).map_err(mistake)?;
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

/// What a dataset holds after these runs.
pub(crate) fn dataset_of(runs: &[Run]) -> Result<Dataset, Mistake> {
    plan_runs(runs).map(|(_, dataset)| dataset)
}

fn plan_runs(runs: &[Run]) -> Result<(Vec<Writing>, Dataset), Mistake> {
    let mut planner = writing::DatasetPlanner::default();
    let mut writings = Vec::new();
    for (position, run) in runs.iter().enumerate() {
        writings.push(planner.run(run).map_err(Mistake::within("run", position))?);
    }
    let flattened = runs.iter().any(|run| run.flatten);
    Ok((writings, if flattened { planner.dataset.flattened() } else { planner.dataset }))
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
        let refusal =
            if accident.leaves_it_sound() { Refusal::Forbidden } else { Refusal::Allowed };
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

fn needs_of_array(array: &Array) -> Option<Feature> {
    match array.element {
        Type::String if str::from_utf8(&array.bytes).is_err() => Some(Feature::RawStrings),
        element => needs_of_type(element),
    }
}

fn needs_of_type(element: Type) -> Option<Feature> {
    match element {
        Type::C64 | Type::C128 => Some(Feature::Complex),
        Type::String => Some(Feature::Strings),
        Type::LongDouble => Some(Feature::LongDouble),
        _ => None,
    }
}

fn needs_of_buffer(buffer: &Buffer) -> Features {
    let ghost = |view: &crate::protocol::View| view.kind == Strides::Ghost;
    let view = buffer.view.as_ref();
    let strides = view.map(|view| if ghost(view) { Feature::GhostCells } else { Feature::Strides });
    let device = (buffer.memory == Memory::Cuda).then_some(Feature::Cuda);
    [strides, device, needs_of_array(&buffer.array)].into_iter().flatten().collect()
}

fn needs_of_placement(placement: &Placement) -> Option<Feature> {
    match placement {
        Placement::GlobalValue | Placement::GlobalArray { .. } => None,
        Placement::LocalValue => Some(Feature::LocalValues),
        Placement::LocalArray => Some(Feature::LocalArrays),
        Placement::JoinedArray { .. } => Some(Feature::JoinedArrays),
    }
}

fn needs_of_operator(name: OperatorName) -> Feature {
    match name {
        OperatorName::Bzip2 => Feature::Bzip2,
        OperatorName::Blosc => Feature::Blosc,
        OperatorName::Png => Feature::Png,
        OperatorName::Zfp => Feature::Zfp,
    }
}
