//! Carries out a [`Plan`]: writes the metadata of a closed dataset that has the steps to be kept.
//!
//! Salvage and repair differ only in their [`Destination`].

mod attributes;
mod metadata;
mod openpmd;
mod prune;
mod vanishing;

use std::collections::BTreeMap;
use std::ops::Range;

use attributes::{Attributes, Ledger};
use metadata::{Metadata, NewStep};
use openpmd::Series;
use prune::Losses;
use vanishing::Vanishing;

use super::inspection::{Depth, Examined, Meter};
use super::plan::Plan;
use super::{add_to_runs, check};
use crate::format::index::{FLATTEN_FLAG_OFFSET, HEADER_LENGTH, StepRecord};
use crate::format::layout_id::LayoutId;
use crate::reader::indexed_step::IndexedStep;
use crate::reader::stored_step::StoredStep;
use crate::salvage::{Report, What};
use crate::{Block, FileName, Result};

pub(crate) type HeaderBytes = [u8; HEADER_LENGTH as usize];

pub(crate) trait Destination {
    /// The layouts that its `mmd.0` has to begin with.
    fn layouts(&self) -> Vec<LayoutId> {
        Vec::new()
    }

    /// Adds to a metadata file. What is added to the index follows its header.
    fn append(&mut self, file: FileName, bytes: &[u8]) -> Result<()>;

    /// Gives these blocks of a step a home, and returns where the step's segments then lie.
    fn place(
        &mut self,
        step: &StoredStep,
        _: &mut dyn Iterator<Item = Block<'_>>,
        _: &mut Meter<'_>,
    ) -> Result<Vec<u64>> {
        Ok(step.indexed.record.segments.clone())
    }
}

#[derive(Clone)]
pub(crate) struct Choices {
    pub steps: Range<usize>,
    pub verify_data: bool,
    pub partial: bool,
    /// None leaves it to the dataset.
    pub keep_numbers: Option<bool>,
}

/// Returns what was kept and lost, and the header that completes the index.
pub(crate) fn run(
    plan: &Plan,
    choices: &Choices,
    destination: &mut dyn Destination,
    meter: &mut Meter<'_>,
) -> Result<(Report, HeaderBytes)> {
    let series = Series::of(&plan.reader);
    // openPMD takes an attribute for a sign that an iteration exists, so none should move.
    let keeps_numbers = choices.keep_numbers.unwrap_or(series.is_some());
    let mut rewrite = Rewrite {
        metadata: Metadata::new(&plan.reader, destination),
        ledger: Ledger::new(keeps_numbers, series),
        held: None,
        framings: BTreeMap::new(),
        vanishing: Vanishing::default(),
        report: Report { keeps_numbers, rebuilt: plan.rebuilt(), ..Report::default() },
    };
    let data = |number| choices.verify_data && choices.steps.contains(&number);
    plan.inspect(Depth { data: &data, by_rank: choices.partial }, meter, &mut |step, meter| {
        let is_wanted = choices.steps.contains(&step.number);
        let mut losses = Losses::of(&step).filter(|_| is_wanted);
        let is_left_out = losses.take_if(|_| !choices.partial && step.whole().is_err()).is_some();
        rewrite.report.has_intact_parts |= is_left_out;
        rewrite.vanishing.note(&step, losses.as_ref());
        if let Some(losses) = &losses {
            return rewrite.keep(&step, losses, meter);
        }
        if step.number < choices.steps.end {
            rewrite.ledger.skip(&step);
        }
        rewrite
            .report
            .lost
            .extend(step.whole().err().filter(|_| is_wanted).map(|why| (step.number, why)));
        Ok(())
    })?;

    let mut report = rewrite.finish(plan)?;
    report.uncounted = plan.uncounted.clone().filter(|_| choices.steps.end > plan.steps());
    report.assumed_array_order = plan.is_header_assumed.then(|| plan.reader.array_order());
    let is_complete = report.kept_steps() == plan.steps()
        && report
            .missing
            .iter()
            .all(|missing| matches!(missing.what, What::Attributes | What::Statistics(..)))
        && report.uncounted.is_none();
    report.unflattened =
        plan.reader.is_flattened() && !(is_complete && check::flattening(&plan.reader).is_empty());
    let mut header = plan.closed_header();
    if report.unflattened {
        header[FLATTEN_FLAG_OFFSET as usize] = 0;
    }
    plan.view.require_read().map(|()| (report, header))
}

struct Rewrite<'a> {
    metadata: Metadata<'a>,
    ledger: Ledger<'a>,
    /// The last step kept and all that it sets. It waits, in case it is to set more.
    held: Option<(NewStep, Attributes)>,
    /// The header and length of each rank's last record. A lost one becomes zeros in that frame,
    /// since ADIOS2 looks for a rank's arrays where it last saw them, and crashes if that is outside.
    framings: BTreeMap<usize, (Vec<u8>, usize)>,
    vanishing: Vanishing,
    report: Report,
}

impl Rewrite<'_> {
    fn keep(&mut self, step: &Examined, losses: &Losses<'_>, meter: &mut Meter<'_>) -> Result<()> {
        let stored = step.stored().expect("a step that keeps anything reads");
        self.held.take().map_or(Ok(()), |(held, _)| self.metadata.write(held))?;
        let mut blocks = step
            .variables
            .iter()
            .flat_map(|variable| variable.blocks())
            .filter(|block| losses.keeps(block));
        let segments = self.metadata.destination.place(stored, &mut blocks, meter)?;
        let (indexed, flushes) = (stored.indexed.clone(), stored.indexed.record.flushes);
        let mut new =
            NewStep { records: self.variable_records(step, losses)?, indexed, flushes, segments };

        let (skipped, attributes, is_as_stored) = self.ledger.keep(step);
        for (attributes, number) in skipped.iter().zip(step.number - skipped.len()..) {
            self.write_empty(attributes, &new)?;
            add_to_runs(&mut self.report.empty, number);
        }
        if is_as_stored {
            for slot in 0..stored.ranks() {
                new.records.push(
                    self.metadata
                        .copy(stored.table.attribute_record(stored.cursor(), slot)?, false)?,
                );
            }
        } else {
            self.metadata.set_attributes(&mut new, &attributes)?;
        }
        self.held = Some((new, attributes));
        add_to_runs(&mut self.report.kept, step.number);
        self.report.missing.extend(losses.list(step.number));
        Ok(())
    }

    fn variable_records(&mut self, step: &Examined, losses: &Losses<'_>) -> Result<Vec<Vec<u8>>> {
        let stored = step.stored().expect("a step that keeps anything reads");
        let record = |rank| stored.table.variable_record(stored.cursor(), rank);
        let copy = |rank| match losses.has_rank(rank) {
            true => self.metadata.copy(record(rank)?, true),
            false => match self.framings.get(&rank) {
                Some((header, length)) => {
                    Ok([&header[..], &vec![0; length - header.len()]].concat())
                }
                None => self.metadata.no_variables(),
            },
        };
        let mut records: Vec<_> = (0..stored.ranks()).map(copy).collect::<Result<_>>()?;
        for decoded in stored.variable_records() {
            let (rank, decoded) = decoded?;
            if losses.has_rank(rank) {
                let (start, bytes) = (record(rank)?.offset(), &mut records[rank]);
                losses.apply(step, rank, &decoded, start, bytes)?;
                let header = bytes[..(decoded.body()?.offset() - start) as usize].to_vec();
                self.framings.insert(rank, (header, bytes.len()));
            }
        }
        Ok(records)
    }

    /// Writes a step with no variables, which lies where the `next` one begins.
    fn write_empty(&mut self, attributes: &Attributes, next: &NewStep) -> Result<()> {
        let IndexedStep { record, map, .. } = &*next.indexed;
        let record = StepRecord { segments: next.segments.clone(), ..record.clone() };
        let indexed = IndexedStep { record, map: map.clone(), record_number: 0, extent: 0..0 };
        let starts = indexed.data_starts();
        let segments: Vec<_> = map.file_of_rank.iter().map(|file| starts[file]).collect();
        let records = vec![self.metadata.no_variables()?; segments.len()];
        let mut empty = NewStep { records, indexed: indexed.into(), flushes: 0, segments };
        self.metadata.set_attributes(&mut empty, attributes)?;
        self.metadata.write(empty)
    }

    fn finish(mut self, plan: &Plan) -> Result<Report> {
        let mut report = self.report;
        if let Some((mut last, mut attributes)) = self.held {
            let (new, stale) = self.ledger.finish();
            if !new.is_empty() {
                attributes.extend(new);
                self.metadata.set_attributes(&mut last, &attributes)?;
            }
            self.metadata.write(last)?;
            report.stale_attributes = stale;
            report.may_lack_attributes = self.ledger.is_incomplete;
            report.is_no_longer_openpmd = self.ledger.has_lost_series();
            let stand_ins = self.ledger.series.into_iter().flat_map(|series| series.stand_ins);
            let end = report.kept.last().map_or(0, |last| last.end);
            report.stand_in_iterations = stand_ins.filter(|&(step, _)| step < end).collect();
            report.moved_attributes = self.ledger.moved.into_iter().collect();
            report.renamed_attributes = self.ledger.renamed.into_iter().collect();
            report.vanished = self.vanishing.names(&plan.reader)?;
        }
        Ok(report)
    }
}
