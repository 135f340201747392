//! What a generated scenario asks, beyond everything.

use std::collections::BTreeSet;

use super::runs::{region, strides};
use super::{Choices, Hazard};
use crate::model::{Block, Dataset, Number, Variable};
use crate::plan::dataset_of;
use crate::protocol::{Order, Placement, Strides, Type};
use crate::scenario::{Approach, Ask, Read, Scenario, Topic};

pub(super) fn draw(choose: &mut Choices, scenario: &Scenario) -> Vec<Read> {
    let runs = &scenario.runs;
    let dataset = dataset_of(scenario).unwrap_or_default();
    let dataset = if runs[0].flatten { dataset.flattened() } else { dataset };
    let histories: Vec<_> = Dataset::histories(&dataset.steps).into_values().collect();
    let has_joined = histories.iter().any(|history| is_joined(history[0]));
    let live = !runs[0].flatten && choose.one_in(8);
    let read = |access| {
        let foreign = choose.one_in(8) && (!has_joined || choose.may(Hazard::JoinedColumnMajor));
        let order = if foreign { Order::ColumnMajor } else { Order::RowMajor };
        let random = access == Approach::Random;
        let mut hazards =
            histories.iter().filter_map(|history| hazard(history, random, runs.len() > 1));
        if hazards.any(|hazard| !choose.may(hazard)) {
            let asks = vec![Ask { topic: Topic::Attributes, ..Ask::default() }];
            return Read { access: Approach::Random, order, asks, ..Read::default() };
        }
        let mut asks = vec![Ask { topic: Topic::Everything, ..Ask::default() }];
        for _ in 0..choose.up_to(4) {
            asks.extend(ask(choose, &dataset, random, order));
        }
        Read { access, order, asks, ..Read::default() }
    };
    [if live { Approach::Live } else { Approach::Steps }, Approach::Random].map(read).into()
}

fn is_joined(variable: &Variable) -> bool {
    matches!(variable.placement(), Placement::JoinedArray { .. })
}

/// The hazard in reading a variable at all, by random access or step by step.
fn hazard(history: &[&Variable], random: bool, appended: bool) -> Option<Hazard> {
    let first = history[0];
    if random && is_joined(first) {
        return (history.len() > 1 || first.ranks() > 1).then_some(Hazard::JoinedOverSteps);
    }
    if random {
        let resized = history.iter().any(|later| later.shape() != first.shape());
        return (resized && !first.is_array()).then_some(Hazard::LocalValuesOverRankCounts);
    }
    // A joined array suffers from any rank that stands by, even one that never wrote it.
    let mut writers: BTreeSet<_> =
        if is_joined(first) { (0..first.ranks()).collect() } else { BTreeSet::new() };
    let pauses = history.iter().any(|variable| {
        let now: BTreeSet<_> = variable.blocks().iter().map(|block| block.rank).collect();
        writers.extend(now.iter().copied());
        writers.range(..variable.ranks()).any(|rank: &usize| !now.contains(rank))
    });
    (pauses && (appended || !first.is_array() || is_joined(first)))
        .then_some(Hazard::RankThatPauses)
}

fn ask(choose: &mut Choices, dataset: &Dataset, random: bool, order: Order) -> Option<Ask> {
    let number = choose.up_to(dataset.steps.len().checked_sub(1)?);
    let variables = &dataset.steps[number].variables;
    let (name, variable) = variables.iter().nth(choose.up_to(variables.len().checked_sub(1)?))?;
    let history = Dataset::histories(&dataset.steps).remove(&name[..])?;
    let position = history.iter().position(|other| std::ptr::eq(*other, variable))?;
    let step = Some(if random { position } else { number });
    let mut ask = Ask { name: Some(name.clone()), step, ..Ask::default() };
    if variable.is_array() && (variable.shape().is_none() || choose.one_in(4)) {
        ask.block = Some(choose.up_to(variable.blocks().len() - 1));
    }
    if choose.one_in(4) {
        let may_shrink = dataset.steps.len() > 1 && history.iter().any(|step| step.ranks() > 1);
        if random
            && ask.block.is_none()
            && may_shrink
            && !choose.may(Hazard::StatisticsOverRankCounts)
        {
            return None;
        }
        let steps = if random && ask.block.is_none() { &history[..] } else { &[variable] };
        return has_statistics(choose, steps, ask.block, &history)
            .then_some(Ask { topic: Topic::Statistics, ..ask });
    }

    let extents = |variable: &Variable| match ask.block {
        Some(block) => variable.blocks().get(block).map(Block::count),
        None => variable.shape(),
    };
    let shape = extents(variable)?;
    let is_global_block = ask.block.is_some() && variable.shape().is_some();
    if random && choose.one_in(2) && (ask.block.is_none() || choose.may(Hazard::BlockOverSteps)) {
        let alike =
            history[position..].iter().take_while(|later| extents(later).as_ref() == Some(&shape));
        ask.steps = Some(1 + choose.up_to(alike.count() - 1));
    }
    let is_steady = history.iter().all(|other| other.shape() == variable.shape());
    let needs_box = ask.block.is_none() && !is_steady && !choose.may(Hazard::WholeOfChangingShape);
    if !shape.is_empty() && !is_global_block && (needs_box || !choose.one_in(4)) {
        let (start, count) = region(choose, &shape);
        (ask.start, ask.count) = (Some(order.orient(start)), Some(order.orient(count)));
    }
    if variable.is_array() && (ask.steps.is_none() || choose.may(Hazard::RareFeatures)) {
        let plain = choose.one_in(4).then_some(Strides::Contiguous);
        let strided = strides(choose, shape.len(), order, false);
        ask.strides = strided
            .filter(|_| ask.block.is_none() || choose.may(Hazard::GhostCellsAroundBlock))
            .or(plain);
    }
    Some(ask)
}

/// Whether the blocks in question have statistics that every implementation should give.
fn has_statistics(
    choose: &Choices,
    steps: &[&Variable],
    block: Option<usize>,
    history: &[&Variable],
) -> bool {
    let is_number = |element: Type| !element.is_complex() && element != Type::String;
    let numbers = |block: &Block| {
        block.cells.iter().filter_map(|cell| cell.number(block.element)).collect::<Vec<_>>()
    };
    let is_plain = |block: &Block| {
        let is_finite =
            |number: &Number| !matches!(number, Number::Real(real) if !real.is_finite());
        (!block.cells.is_empty() || choose.may(Hazard::EmptyBlockStatistics))
            && (numbers(block).iter().all(is_finite) || choose.may(Hazard::NanStatistics))
    };
    let in_step = |variable: &&Variable| {
        let blocks = block.map_or(variable.blocks(), |number| &variable.blocks()[number..=number]);
        blocks.iter().all(is_plain)
            && blocks.iter().flat_map(numbers).any(|number| !number.is_nan())
    };
    let stored =
        history.iter().flat_map(|variable| variable.blocks()).all(|block| block.has_statistics);
    steps[0].is_array() && is_number(steps[0].element()) && stored && steps.iter().all(in_step)
}
