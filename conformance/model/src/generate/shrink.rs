//! Makes a failing scenario as small as it can be while it goes on failing.

use crate::protocol::Order;
use crate::scenario::{Approach, Ask, Put, Read, Run, Scenario, Step};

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

fn simple<T: 'static>(edits: &[fn(&mut T)]) -> Edits<T> {
    edits.iter().map(|&edit| Box::new(edit) as _).collect()
}

fn of_scenario(scenario: &Scenario) -> Edits<Scenario> {
    let mut edits =
        of_list(&scenario.reads, |scenario: &mut Scenario| &mut scenario.reads, of_read);
    let puts = scenario.runs.iter().flat_map(|run| &run.steps).flat_map(|step| &step.puts);
    for name in puts.map(|put| put.name.clone()).collect::<std::collections::BTreeSet<_>>() {
        edits.push(Box::new(move |scenario| {
            let steps = scenario.runs.iter_mut().flat_map(|run| &mut run.steps);
            steps.for_each(|step| step.puts.retain(|put| put.name != name));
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
            for step in &mut run.steps {
                step.puts.iter_mut().for_each(|put| put.rank = None);
                step.attributes.iter_mut().for_each(|attribute| attribute.rank = None);
            }
        },
        |run| run.data_files = None,
        |run| run.order = Order::RowMajor,
        |run| run.statistics = None,
        |run| run.keep_steps = None,
        |run| run.flatten = false,
    ]));
    edits
}

fn of_step(step: &Step) -> Edits<Step> {
    let mut edits =
        of_list(&step.attributes, |step: &mut Step| &mut step.attributes, |_| Vec::new());
    edits.extend(of_list(&step.puts, |step: &mut Step| &mut step.puts, of_put));
    edits
}

fn of_put(_: &Put) -> Edits<Put> {
    simple::<Put>(&[
        |put| put.flush = false,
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
        |read| {
            read.access = if read.access == Approach::Live { Approach::Steps } else { read.access }
        },
    ]));
    edits
}

fn of_ask(_: &Ask) -> Edits<Ask> {
    simple::<Ask>(&[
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
