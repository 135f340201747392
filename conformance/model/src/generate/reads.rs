//! The reads of a generated scenario. Each asks for everything, and then for some selections.

use super::puts::region;
use super::runs::transport;
use super::{Choices, Trait};
use crate::model::{Block, Dataset, Step, Variable};
use crate::plan::dataset_of;
use crate::protocol::{Mode, Order, Overload, Strides};
use crate::scenario::{Approach, Ask, Completion, Read, Scenario, Topic};

const MOST_SELECTIONS: usize = 5;

pub(super) fn draw(choose: &mut Choices, scenario: &Scenario) -> Vec<Read> {
    // Were the runs not valid, planning the scenario would say why.
    let dataset = dataset_of(scenario).unwrap_or_default();
    let is_flat = scenario.runs[0].flatten;
    let steps = if is_flat { dataset.flattened().steps } else { dataset.steps };
    // A writer that writes in the background commits a step some time after it has ended.
    let is_late = scenario.runs.last().is_some_and(|run| run.parameters.contains_key("AsyncWrite"));
    let accesses = [(Trait::StepAccess, Approach::Steps), (Trait::RandomAccess, Approach::Random)];
    let accesses = accesses.map(|(one, access)| choose.may(one).then_some(access));
    let read = |access| {
        let is_live =
            access == Approach::Steps && !is_flat && !is_late && choose.uses(Trait::Live, 3);
        let mut read = opening(choose, if is_live { Approach::Live } else { access });
        let selected = (!is_live && !is_flat && choose.uses(Trait::SelectSteps, 2))
            .then(|| select_steps(choose, &steps, &mut read));
        read.asks = asks(choose, selected.as_ref().unwrap_or(&steps), &read);
        read
    };
    accesses.into_iter().flatten().map(read).collect()
}

fn opening(choose: &mut Choices, access: Approach) -> Read {
    let threads = choose.uses(Trait::Threads, 2).then(|| choose.pick(&["1", "3"]));
    Read {
        access,
        order: if choose.uses(Trait::ColumnMajor, 3) {
            Order::ColumnMajor
        } else {
            Order::RowMajor
        },
        ranks: choose.uses(Trait::ReaderRanks, 3).then_some(2),
        parameters: threads.map(|count| ("Threads".into(), count.into())).into_iter().collect(),
        transport: transport(choose),
        ..Read::default()
    }
}

/// Leaves out some steps, but none with attributes, nor the one with the most variables.
fn select_steps(choose: &mut Choices, steps: &[Step], read: &mut Read) -> Vec<Step> {
    let fullest = (0..steps.len()).max_by_key(|&n| steps[n].variables.len());
    let is_kept =
        |&n: &usize| Some(n) == fullest || !steps[n].attributes.is_empty() || choose.one_in(2);
    let numbers: Vec<_> = (0..steps.len()).filter(is_kept).collect();
    let list: Vec<_> = numbers.iter().map(usize::to_string).collect();
    read.parameters.insert("SelectSteps".into(), list.join(" "));
    numbers.into_iter().map(|number| steps[number].clone()).collect()
}

fn asks(choose: &mut Choices, steps: &[Step], read: &Read) -> Vec<Ask> {
    let histories = Dataset::histories(steps);
    // Each variable in each step, with the step as this access counts it.
    let mut subjects = Vec::new();
    for (&name, history) in &histories {
        let numbers = (0..steps.len()).filter(|&number| steps[number].variables.contains_key(name));
        for (position, number) in numbers.enumerate() {
            subjects.push(match read.access {
                Approach::Random => Subject { name, step: position, history, position },
                _ => Subject {
                    name,
                    step: number,
                    history: &history[position..=position],
                    position: 0,
                },
            });
        }
    }
    let mut asks = vec![Ask { topic: Topic::Everything, ..Ask::default() }];
    let mut subject = None;
    for _ in 0..choose.up_to(MOST_SELECTIONS).min(MOST_SELECTIONS * subjects.len()) {
        // Staying with one variable reuses its handle.
        let kept = subject.filter(|_| choose.one_in(2));
        let chosen = kept.unwrap_or_else(|| &subjects[choose.up_to(subjects.len() - 1)]);
        asks.push(chosen.statistics(choose).unwrap_or_else(|| chosen.data(choose, read)));
        subject = Some(chosen);
    }
    if let Some(last) = asks.last_mut().filter(|last| last.mode == Some(Mode::Deferred)) {
        last.then =
            (read.access == Approach::Steps && choose.one_in(2)).then_some(Completion::EndStep);
    }
    asks
}

/// A variable in one step.
struct Subject<'a> {
    name: &'a str,
    step: usize,
    /// The variable in each step that the reader sees at once.
    history: &'a [&'a Variable],
    position: usize,
}

impl Subject<'_> {
    fn ask(&self, topic: Topic, block: Option<usize>) -> Ask {
        Ask { topic, name: Some(self.name.into()), step: Some(self.step), block, ..Ask::default() }
    }

    /// Asked only where each step in question has a number to give.
    fn statistics(&self, choose: &mut Choices) -> Option<Ask> {
        let variable = self.history[self.position];
        if !variable.is_array() || !choose.uses(Trait::Statistics, 3) {
            return None;
        }
        let has_number = |block: &Block| block.numbers().any(|number| !number.is_nan());
        let block = choose.one_in(2).then(|| choose.up_to(variable.blocks().len() - 1));
        let is_defined = match block {
            Some(number) => has_number(&variable.blocks()[number]),
            None => self.history.iter().all(|step| step.blocks().iter().any(has_number)),
        };
        is_defined.then(|| self.ask(Topic::Statistics, block))
    }

    fn data(&self, choose: &mut Choices, read: &Read) -> Ask {
        let variable = self.history[self.position];
        let is_local = variable.shape().is_none();
        let by_block = is_local || (variable.is_array() && choose.uses(Trait::BlockReads, 2));
        let block = by_block.then(|| choose.up_to(variable.blocks().len() - 1));
        let mut ask = self.ask(Topic::Data, block);
        let extents = |variable: &Variable| match block {
            Some(block) => variable.blocks().get(block).map(Block::count),
            None => variable.shape(),
        };
        let shape = extents(variable).unwrap_or_default();
        if read.access == Approach::Random && choose.uses(Trait::StepRanges, 2) {
            let later = self.history[self.position + 1..].iter();
            let alike = later.take_while(|later| extents(later).as_ref() == Some(&shape)).count();
            ask.steps = Some(1 + choose.up_to(alike));
        }
        let has_box = if by_block {
            is_local && choose.one_in(2)
        } else {
            !choose.uses(Trait::WholeReads, 2)
        };
        if has_box && !shape.is_empty() {
            let (start, count) = region(choose, &shape);
            (ask.start, ask.count) =
                (Some(read.order.orient(start)), Some(read.order.orient(count)));
        }
        ask.strides = variable.is_array().then(|| strides(choose, &ask)).flatten();
        if choose.may(Trait::GetOperations) {
            ask.mode = Some(choose.pick(&[Mode::Deferred, Mode::Deferred, Mode::Sync]));
            ask.then = choose.one_in(5).then_some(Completion::PerformGets);
            ask.rank = read.ranks.map(|ranks| choose.up_to(ranks - 1));
            ask.overload = overload(choose, &ask, variable);
        }
        ask
    }
}

fn strides(choose: &mut Choices, ask: &Ask) -> Option<Strides> {
    if !choose.uses(Trait::Buffers, 2) {
        None
    } else if ask.steps.is_none() && choose.may(Trait::GetGhostCells) {
        Some(Strides::Ghost)
    } else if choose.may(Trait::GetStrides) {
        Some(choose.pick(&[Strides::Transposed, Strides::Sliced, Strides::Reversed]))
    } else {
        Some(Strides::Contiguous)
    }
}

fn overload(choose: &mut Choices, ask: &Ask, variable: &Variable) -> Option<Overload> {
    if variable.is_array() && choose.uses(Trait::SelectionObjects, 3) {
        return Some(Overload::Selection);
    }
    let is_one_value =
        variable.shape().is_some_and(|shape| shape.is_empty()) && ask.steps.is_none();
    let overload = if is_one_value { Overload::Value } else { Overload::Vector };
    (ask.strides.is_none() && choose.uses(Trait::GetOverloads, 2)).then_some(overload)
}
