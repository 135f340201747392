//! Finds the traits that a scenario has.

use super::puts::LONG_BLOCK;
use super::traits::{Trait, Traits};
use crate::model::{Block, Dataset, Number, Variable};
use crate::plan::dataset_of;
use crate::protocol::{
    BlockEntry, Memory, Mode, OperatorName, Order, Overload, Placement, Strides, Type,
};
use crate::scenario::{Approach, Ask, Author, Operation, Put, Read, Refusal, Run, Scenario, Topic};

/// Gives nothing for a scenario of a kind that is never generated, such as one with an accident.
pub fn traits_of(scenario: &Scenario) -> Option<Traits> {
    let Scenario { runs, reads, .. } = scenario;
    let asks = reads.iter().flat_map(|read| &read.asks).chain(&scenario.asks);
    let is_ordinary = !runs.is_empty()
        && scenario.memory_limit.is_none()
        && runs.iter().all(|run| run.accident.is_none() && run.refusal.is_none())
        && runs.iter().all(|run| run.by != Author::Stored && run.late_attributes.is_empty())
        && runs
            .iter()
            .flat_map(|run| &run.steps)
            .flat_map(|step| &step.operations)
            .all(is_ever_drawn)
        && asks
            .clone()
            .all(|ask| ask.refusal != Some(Refusal::Required) && ask.memory != Some(Memory::Cuda));
    let dataset = is_ordinary.then(|| dataset_of(scenario).ok())??;
    let mut found = Found::default();
    found.runs(runs);
    found.note(Trait::ChangingShape, has_changing_shape(&dataset));
    found.dataset(&if runs[0].flatten { dataset.flattened() } else { dataset });
    found.0.extend(Trait::ACCESSES.into_iter().filter(|_| reads.is_empty()));
    reads.iter().for_each(|read| found.read(read));
    asks.for_each(|ask| found.ask(ask));
    Some(found.0)
}

fn has_changing_shape(Dataset { steps }: &Dataset) -> bool {
    Dataset::histories(steps).into_values().any(|history| {
        matches!(history[0].placement(), Placement::GlobalArray { .. })
            && history.iter().any(|later| later.shape() != history[0].shape())
    })
}

fn is_ever_drawn(operation: &Operation) -> bool {
    match operation {
        Operation::Put(put) => {
            matches!(put.operator, None | Some(OperatorName::Bzip2))
                && put.element != Some(Type::LongDouble)
                && put.memory != Some(Memory::Cuda)
                && !put.large
        }
        Operation::Derive(_) => false,
        _ => true,
    }
}

#[derive(Default)]
struct Found(Traits);

impl Found {
    fn note(&mut self, found: Trait, is_there: bool) {
        self.0.extend(is_there.then_some(found));
    }

    fn runs(&mut self, runs: &[Run]) {
        let mut attributes = Vec::new();
        for (run, next) in runs.iter().zip(&runs[1..]) {
            self.note(Trait::Append, true);
            self.note(Trait::ChangingRanks, run.ranks.unwrap_or(1) != next.ranks.unwrap_or(1));
            self.note(
                Trait::MoreDataFiles,
                run.data_files.unwrap_or(1) < next.data_files.unwrap_or(1),
            );
        }
        for run in runs {
            self.note(Trait::SeveralRanks, run.ranks > Some(1));
            self.note(Trait::AppendAfter, run.keep_steps.is_some());
            self.note(Trait::NoStatistics, run.statistics == Some(false));
            self.note(Trait::ColumnMajor, run.order == Order::ColumnMajor);
            self.note(Trait::Flatten, run.flatten);
            self.0
                .extend(run.parameters.iter().map(|(key, value)| Trait::of_parameter(key, value)));
            self.note(Trait::Transports, run.transport.is_some());
            for operation in run.steps.iter().flat_map(|step| &step.operations) {
                match operation {
                    Operation::Put(put) => self.put(put),
                    Operation::Attribute(attribute) => {
                        self.note(Trait::ModifiedAttributes, attributes.contains(&&attribute.name));
                        self.note(Trait::AttributesOfLaterRanks, attribute.rank > Some(0));
                        attributes.push(&attribute.name);
                    }
                    Operation::PerformPuts {} => self.note(Trait::PerformPuts, true),
                    Operation::Flush {} => self.note(Trait::Flush, true),
                    Operation::Remove { .. } => self.note(Trait::Remove, true),
                    Operation::Define { .. } => self.note(Trait::Define, true),
                    Operation::Derive(_) | Operation::EnsureStep {} => {}
                }
            }
        }
    }

    fn put(&mut self, put: &Put) {
        self.note(Trait::OddNames, put.name.contains('('));
        self.note(Trait::Flush, put.flush);
        self.note(Trait::Operators, put.operator.is_some());
        let extents = put.tile.as_ref().or(put.count.as_ref()).or(put.shape.as_ref());
        let cells = extents.into_iter().flatten().fold(1, |cells, &n| n.saturating_mul(cells));
        self.note(Trait::LongBlocks, cells >= LONG_BLOCK);
        self.note(Trait::Incompressible, put.operator.is_some() && cells < LONG_BLOCK);
        self.strides(put.strides, Trait::PutGhostCells, Trait::PutStrides);
        self.note(Trait::DeferredPuts, put.mode == Some(Mode::Deferred));
        self.note(Trait::Spans, matches!(put.mode, Some(Mode::Span | Mode::FilledSpan)));
        self.note(Trait::PutOverloads, put.overload.is_some());
    }

    fn strides(&mut self, strides: Option<Strides>, ghost: Trait, other: Trait) {
        match strides.unwrap_or_default() {
            Strides::Contiguous => {}
            Strides::Ghost => self.note(ghost, true),
            _ => self.note(other, true),
        }
    }

    fn dataset(&mut self, Dataset { steps }: &Dataset) {
        self.note(Trait::SeveralSteps, steps.len() > 1);
        for value in steps.iter().flat_map(|step| step.attributes.values()) {
            self.note(Trait::Attributes, true);
            self.0.extend(of_type(value.element));
        }
        for history in Dataset::histories(steps).into_values() {
            self.note(Trait::SkippedSteps, history.len() < steps.len());
            history.into_iter().for_each(|variable| self.variable(variable));
        }
    }

    fn variable(&mut self, variable: &Variable) {
        let blocks = variable.blocks();
        self.0.extend(of_type(variable.element()));
        self.0.insert(match variable.placement() {
            Placement::GlobalArray { .. } => Trait::GlobalArrays,
            Placement::LocalArray => Trait::LocalArrays,
            Placement::JoinedArray { .. } => Trait::JoinedArrays,
            Placement::GlobalValue => Trait::GlobalValues,
            Placement::LocalValue => Trait::LocalValues,
        });
        let writes = |rank| blocks.iter().any(|block| block.rank == rank);
        self.note(Trait::IdleRanks, !(0..variable.ranks()).all(writes));
        self.note(Trait::OneDimension, blocks[0].cells.ndim() == 1);
        self.note(Trait::EmptyBlocks, blocks.iter().any(|block| block.count().contains(&0)));
        let is_finite = |number| !matches!(number, Number::Real(real) if !real.is_finite());
        self.note(Trait::NonFinite, !blocks.iter().flat_map(Block::numbers).all(is_finite));
        if let Some(shape) = variable.shape().filter(|shape| !shape.is_empty()) {
            self.cover(&shape, &variable.layout());
        }
    }

    fn cover(&mut self, shape: &[u64], blocks: &[BlockEntry]) {
        let whole = BlockEntry { start: None, count: shape.to_vec() };
        let overhangs = |block| shared_cells(&[block, &whole]) < shared_cells(&[block]);
        self.note(Trait::Overhang, blocks.iter().any(overhangs));
        let covered: u128 = blocks.iter().map(|block| shared_cells(&[block, &whole])).sum();
        let overlaps = |(n, a)| blocks[..n].iter().any(|b| shared_cells(&[a, b]) > 0);
        let is_exact =
            covered == shared_cells(&[&whole]) && !blocks.iter().enumerate().any(overlaps);
        self.note(Trait::GapsAndOverlaps, !is_exact);
    }

    fn read(&mut self, read: &Read) {
        self.note(Trait::RandomAccess, read.access == Approach::Random);
        self.note(Trait::StepAccess, read.access != Approach::Random);
        self.note(Trait::Live, read.access == Approach::Live);
        self.note(Trait::ColumnMajor, read.order == Order::ColumnMajor);
        self.note(Trait::ReaderRanks, read.ranks > Some(1));
        self.note(Trait::SelectSteps, read.parameters.contains_key("SelectSteps"));
        self.note(Trait::Threads, read.parameters.contains_key("Threads"));
        self.note(Trait::Transports, read.transport.is_some());
    }

    fn ask(&mut self, ask: &Ask) {
        self.note(Trait::Statistics, ask.topic == Topic::Statistics);
        if ask.topic == Topic::Data {
            self.note(Trait::BlockReads, ask.block.is_some());
            self.note(Trait::WholeReads, ask.block.is_none() && ask.count.is_none());
            self.note(Trait::StepRanges, ask.steps.is_some());
            self.note(Trait::Buffers, ask.strides.is_some());
            self.strides(ask.strides, Trait::GetGhostCells, Trait::GetStrides);
            self.note(Trait::GetOperations, ask.is_operation());
            self.note(
                Trait::GetOverloads,
                matches!(ask.overload, Some(Overload::Value | Overload::Vector)),
            );
            self.note(Trait::SelectionObjects, ask.overload == Some(Overload::Selection));
        }
    }
}

pub(super) fn of_type(element: Type) -> &'static [Trait] {
    match element {
        Type::I8 | Type::U8 => &[Trait::Bytes],
        Type::C64 => &[Trait::Complex, Trait::C64],
        Type::C128 => &[Trait::Complex],
        Type::String => &[Trait::Strings],
        _ => &[],
    }
}

/// How many cells lie in all of these boxes.
fn shared_cells(boxes: &[&BlockEntry]) -> u128 {
    let side = |axis: usize| {
        let start = |one: &&BlockEntry| one.start.as_ref().map_or(0, |start| start[axis]);
        let end = boxes.iter().map(|one| start(one) + one.count[axis]).min().unwrap_or(0);
        u128::from(end.saturating_sub(boxes.iter().map(start).max().unwrap_or(0)))
    };
    (0..boxes[0].count.len()).map(side).fold(1, u128::saturating_mul)
}
