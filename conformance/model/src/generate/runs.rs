//! The runs and steps of a generated scenario.

use std::collections::BTreeMap;

use super::puts::{self, Variable};
use super::{Choices, Trait};
use crate::protocol::{Order, Transport};
use crate::scenario::{Attribute, Operation, Run, Step};

const NAMES: [&str; 4] = ["a", "mesh/x_2", "température", "two words"];
const ODD_NAME: &str = "rho (kg/m3)";
const UNUSED_NAME: &str = "never put";
const MOST_RANKS: usize = 4;
/// The sizes are small, so that small blocks exceed them.
const PARAMETERS: &[(&str, &str)] = &[
    ("BufferVType", "malloc"),
    ("BufferChunkSize", "1024"),
    ("MinDeferredSize", "16"),
    ("StripeSize", "64"),
    ("AsyncOpen", "off"),
    ("AsyncWrite", "on"),
    ("AggregationType", "EveryoneWritesSerial"),
    ("AggregationType", "EveryoneWrites"),
    ("AggregationType", "DataSizeBased"),
    ("MaxShmSize", "8KB"),
    ("UseSelectiveMetadataAggregation", "off"),
    ("OneLevelGatherRanksLimit", "2"),
];

pub(super) fn draw(choose: &mut Choices, most_ranks: usize) -> Vec<Run> {
    let count = 1 + choose.up_to(NAMES.len() - 1);
    let mut variables: Vec<_> =
        NAMES[..count].iter().map(|name| Variable::draw(choose, name)).collect();
    if choose.uses(Trait::OddNames, 2) {
        variables[0].name = ODD_NAME;
    }
    let order =
        if choose.uses(Trait::ColumnMajor, 2) { Order::ColumnMajor } else { Order::RowMajor };
    let most_ranks =
        if choose.may(Trait::SeveralRanks) { most_ranks.clamp(1, MOST_RANKS) } else { 1 };
    let appends = if choose.may(Trait::Append) { choose.up_to(2) } else { 0 };
    let (mut runs, mut steps_so_far, mut attributes) = (Vec::<Run>::new(), 0, 0);
    for _ in 0..=appends {
        let mut run = Run { order, ..opening(choose, runs.last(), most_ranks) };
        if steps_so_far > 0 && choose.uses(Trait::AppendAfter, 2) {
            run.keep_steps = Some(choose.up_to(steps_so_far));
        }
        let more = if choose.may(Trait::SeveralSteps) { choose.pick(&[1, 0, 2]) } else { 0 };
        // One step of each run has every variable, so there is always something to read.
        let full = choose.up_to(more);
        for number in 0..=more {
            let mut step = step(choose, &variables, &run, number == full);
            if choose.uses(Trait::Attributes, 2) {
                attributes += usize::from(!choose.may(Trait::ModifiedAttributes));
                step.operations.insert(0, attribute(choose, &run, attributes));
            }
            run.steps.push(step);
        }
        if choose.uses(Trait::Define, 2) {
            let define =
                Operation::Define { name: UNUSED_NAME.into(), element: None, shape: vec![2] };
            run.steps[choose.up_to(more)].operations.insert(0, define);
        }
        steps_so_far = run.keep_steps.unwrap_or(steps_so_far) + run.steps.len();
        runs.push(run);
    }
    runs[0].flatten = appends == 0 && choose.uses(Trait::Flatten, 3);
    runs
}

fn opening(choose: &mut Choices, last: Option<&Run>, most_ranks: usize) -> Run {
    let ranks = match last {
        Some(last) if !choose.may(Trait::ChangingRanks) => last.ranks.unwrap_or(1),
        _ => 1 + choose.up_to(most_ranks - 1),
    };
    let most_files = match last {
        Some(last) if !choose.may(Trait::MoreDataFiles) => ranks.min(last.data_files.unwrap_or(1)),
        _ => ranks,
    };
    let parameters =
        PARAMETERS.iter().filter(|(key, value)| choose.uses(Trait::of_parameter(key, value), 3));
    let parameters: BTreeMap<_, _> =
        parameters.map(|&(key, value)| (key.into(), value.into())).collect();
    Run {
        ranks: (ranks > 1).then_some(ranks),
        data_files: (ranks > 1).then(|| 1 + choose.up_to(most_files - 1)),
        statistics: choose.uses(Trait::NoStatistics, 2).then_some(false),
        parameters,
        transport: transport(choose),
        ..Run::default()
    }
}

pub(super) fn transport(choose: &mut Choices) -> Option<Transport> {
    choose.uses(Trait::Transports, 2).then(|| choose.pick(&[Transport::Stdio, Transport::Fstream]))
}

fn step(choose: &mut Choices, variables: &[Variable], run: &Run, is_full: bool) -> Step {
    let mut puts = Vec::new();
    for variable in variables {
        if is_full || !choose.uses(Trait::SkippedSteps, 2) {
            puts.extend(variable.puts(choose, run));
        }
    }
    // Variables take turns, and blocks come out of order.
    for _ in 0..choose.up_to(2).min(puts.len()) {
        let [a, b] = [(); 2].map(|()| choose.up_to(puts.len() - 1));
        puts.swap(a, b);
    }
    let mut operations = Vec::new();
    // ADIOS2 warns against a removal while the step still refers to the variable.
    if choose.uses(Trait::Remove, 2) {
        let name = variables.get(choose.up_to(variables.len())).map(|one| one.name.into());
        operations.push(Operation::Remove { name });
    }
    for mut put in puts {
        put.flush = choose.uses(Trait::Flush, 6);
        operations.push(put.into());
        operations.extend(choose.uses(Trait::PerformPuts, 6).then_some(Operation::PerformPuts {}));
    }
    Step { repeat: None, operations }
}

/// An attribute that is set again keeps its type, which its name therefore tells.
fn attribute(choose: &mut Choices, run: &Run, number: usize) -> Operation {
    let (element, count) = (puts::element(choose, true), choose.pick(&[None, Some(1), Some(3)]));
    let name = format!("a/{element}-{}-{number}", count.unwrap_or(0));
    let ranks = run.ranks.filter(|_| choose.may(Trait::AttributesOfLaterRanks));
    let rank = ranks.map(|ranks| choose.up_to(ranks - 1));
    Operation::Attribute(Attribute {
        name,
        element: Some(element),
        rank,
        count,
        ..Attribute::default()
    })
}
