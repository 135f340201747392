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
        for edit in of_variable(&name) {
            edits.push(Box::new(move |scenario| scenario.steps_mut().for_each(&edit)));
        }
    }
    edits.extend(of_list(&scenario.runs, |scenario: &mut Scenario| &mut scenario.runs, of_run));
    edits
}

/// Changes to all the puts of a variable, since one alone would put it at odds with itself.
fn of_variable(name: &str) -> Edits<Step> {
    let keep_first = |most: usize| {
        let name = name.to_owned();
        move |step: &mut Step| {
            let mut seen = 0..;
            step.operations.retain_mut(|operation| match operation {
                Operation::Put(put) if put.name == name => {
                    make_whole(put);
                    seen.next() < Some(most)
                }
                _ => true,
            });
        }
    };
    let on_each = |edit: Box<dyn Fn(&mut Put)>| {
        let name = name.to_owned();
        Box::new(move |step: &mut Step| {
            step.puts_mut().filter(|put| put.name == name).for_each(&edit);
        }) as _
    };
    let mut edits: Edits<Step> = vec![Box::new(keep_first(0)), Box::new(keep_first(1))];
    edits.extend(of_put().into_iter().map(on_each));
    edits
}

fn of_run(run: &Run) -> Edits<Run> {
    let mut edits = of_list(&run.steps, |run: &mut Run| &mut run.steps, of_step);
    edits.extend(simple::<Run>(&[
        |run| limit_ranks(run, 1),
        |run| limit_ranks(run, 2),
        |run| limit_ranks(run, 3),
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

/// The last rank that is left takes over from the others.
fn limit_ranks(run: &mut Run, most: usize) {
    let limit =
        |number: &mut Option<usize>, to| *number = number.filter(|_| most > 1).min(Some(to));
    limit(&mut run.ranks, most);
    limit(&mut run.data_files, most);
    for operation in run.steps.iter_mut().flat_map(|step| &mut step.operations) {
        match operation {
            Operation::Put(put) => limit(&mut put.rank, most - 1),
            Operation::Attribute(attribute) => limit(&mut attribute.rank, most - 1),
            _ => {}
        }
    }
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
        make_whole,
        |put| halve(put.shape.as_mut().or(put.count.as_mut())),
    ])
}

fn make_whole(put: &mut Put) {
    if put.shape.is_some() && (put.start.is_some() || put.count.is_some()) {
        (put.start, put.count, put.values) = (None, None, None);
    }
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
