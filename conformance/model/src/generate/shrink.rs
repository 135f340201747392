//! Makes a failing scenario as small as it can be while it goes on failing.

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::Order;
use crate::scenario::{Approach, Ask, Operation, Put, Read, Run, Scenario, Step};

/// Changes to a part of a scenario, each of which makes it smaller or leaves it as it is.
type Edits<T> = Vec<Box<dyn Fn(&mut T)>>;

/// `fails` is also given scenarios that are not valid, and says no to those.
pub fn shrink(mut scenario: Scenario, mut fails: impl FnMut(&Scenario) -> bool) -> Scenario {
    // Compared as text, because NaN is not equal to itself.
    let spelling = |scenario: &Scenario| format!("{scenario:?}");
    loop {
        let (before, mut next) = (spelling(&scenario), 0);
        while let Some(edit) = of_scenario(&scenario).into_iter().nth(next) {
            let mut smaller = scenario.clone();
            edit(&mut smaller);
            if spelling(&smaller) != spelling(&scenario) && fails(&smaller) {
                scenario = smaller;
            } else {
                next += 1;
            }
        }
        if spelling(&scenario) == before {
            return scenario;
        }
    }
}

/// Removing each entry of a list, then the edits within each.
fn of_list<T: 'static, U: 'static>(
    entries: &[U],
    list: fn(&mut T) -> &mut Vec<U>,
    within: fn(&U) -> Edits<U>,
) -> Edits<T> {
    let mut edits = Edits::<T>::new();
    for position in 0..entries.len() {
        edits.push(Box::new(move |owner| drop(list(owner).remove(position))));
    }
    for (position, entry) in entries.iter().enumerate() {
        for edit in within(entry) {
            edits.push(Box::new(move |owner| edit(&mut list(owner)[position])));
        }
    }
    edits
}

/// Removing each parameter.
fn of_parameters<T: 'static>(
    parameters: &BTreeMap<String, String>,
    table: fn(&mut T) -> &mut BTreeMap<String, String>,
) -> Edits<T> {
    let remove = |key| Box::new(move |owner: &mut T| drop(table(owner).remove(&key))) as _;
    parameters.keys().cloned().map(remove).collect()
}

fn simple<T: 'static>(edits: &[fn(&mut T)]) -> Edits<T> {
    edits.iter().map(|&edit| Box::new(edit) as _).collect()
}

fn of_scenario(scenario: &Scenario) -> Edits<Scenario> {
    let mut edits =
        of_list(&scenario.reads, |scenario: &mut Scenario| &mut scenario.reads, of_read);
    let puts = scenario.runs.iter().flat_map(|run| &run.steps).flat_map(Step::puts);
    for name in puts.map(|put| put.name.clone()).collect::<BTreeSet<_>>() {
        edits.push(Box::new(move |scenario| {
            let is_other =
                |one: &Operation| !matches!(one, Operation::Put(put) if put.name == name);
            scenario.steps_mut().for_each(|step| step.operations.retain(is_other));
        }));
    }
    edits.extend(of_list(&scenario.runs, |scenario: &mut Scenario| &mut scenario.runs, of_run));
    edits
}

fn of_run(run: &Run) -> Edits<Run> {
    let mut edits = of_list(&run.steps, |run: &mut Run| &mut run.steps, of_step);
    edits.extend(simple::<Run>(&[
        |run| {
            (run.ranks, run.data_files) = (None, None);
            for operation in run.steps.iter_mut().flat_map(|step| &mut step.operations) {
                match operation {
                    Operation::Put(put) => put.rank = None,
                    Operation::Attribute(attribute) => attribute.rank = None,
                    _ => {}
                }
            }
        },
        |run| run.data_files = None,
        |run| run.order = Order::RowMajor,
        |run| run.statistics = None,
        |run| run.keep_steps = None,
        |run| run.flatten = false,
        |run| run.transport = None,
    ]));
    edits.extend(of_parameters(&run.parameters, |run: &mut Run| &mut run.parameters));
    edits
}

fn of_step(step: &Step) -> Edits<Step> {
    of_list(&step.operations, |step: &mut Step| &mut step.operations, of_operation)
}

fn of_operation(_: &Operation) -> Edits<Operation> {
    let on_put = |edit: Box<dyn Fn(&mut Put)>| {
        Box::new(move |operation: &mut Operation| {
            if let Operation::Put(put) = operation {
                edit(put);
            }
        }) as _
    };
    of_put().into_iter().map(on_put).collect()
}

fn of_put() -> Edits<Put> {
    simple::<Put>(&[
        |put| put.flush = false,
        |put| put.mode = None,
        |put| put.overload = None,
        |put| put.strides = None,
        |put| put.operator = None,
        |put| put.values = None,
        |put| put.each_rank = false,
        |put| put.rank = None,
        |put| put.element = None,
        |put| (put.start, put.count) = (None, put.count.take().filter(|_| put.shape.is_none())),
        |put| halve(put.shape.as_mut().or(put.count.as_mut())),
    ])
}

fn of_read(read: &Read) -> Edits<Read> {
    let mut edits = of_list(&read.asks, |read: &mut Read| &mut read.asks, of_ask);
    edits.extend(simple::<Read>(&[
        |read| read.order = Order::RowMajor,
        |read| read.transport = None,
        |read| {
            read.ranks = None;
            read.asks.iter_mut().for_each(|ask| ask.rank = None);
        },
        |read| {
            read.access = if read.access == Approach::Live { Approach::Steps } else { read.access }
        },
    ]));
    edits.extend(of_parameters(&read.parameters, |read: &mut Read| &mut read.parameters));
    edits
}

fn of_ask(_: &Ask) -> Edits<Ask> {
    simple::<Ask>(&[
        |ask| ask.then = None,
        |ask| ask.rank = None,
        |ask| ask.overload = None,
        |ask| ask.mode = None,
        |ask| ask.strides = None,
        |ask| ask.steps = None,
        |ask| ask.step = None,
        |ask| ask.start = None,
        |ask| halve(ask.count.as_mut()),
    ])
}

/// Halves the longest side.
fn halve(extents: Option<&mut Vec<u64>>) {
    if let Some(longest) = extents.and_then(|extents| extents.iter_mut().max()) {
        *longest = longest.div_ceil(2);
    }
}
