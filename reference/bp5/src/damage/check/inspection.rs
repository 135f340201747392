//! The checks that need only metadata and the lengths of the data files.

use std::collections::HashMap;
use std::ops::Range;

use super::{Finding, Severity};
use crate::damage::verify::{gravest, is_lesser, verify_blocks};
use crate::format::field_name::Signature;
use crate::format::layout_id::LayoutId;
use crate::reader::stored_step::StoredStep;
use crate::store::cut_short;
use crate::{Attribute, Block, Error, FileName, Reader, Result, Rule, Step, Variable};

pub(crate) struct Inspection<'a> {
    reader: &'a Reader,
    pub findings: Vec<Finding>,
    data_lengths: HashMap<FileName, Result<u64>>,
    /// The part of each data file that a block claims although later steps have begun there.
    contested: HashMap<FileName, Range<u64>>,
    signatures: HashMap<String, Signature>,
    first_error: Option<Error>,
}

/// What could be read of one stored step.
#[doc(hidden)]
#[derive(Debug)]
pub struct Inspected {
    pub number: usize,
    /// The step if it is whole, or else the first error in it.
    pub whole: Result<Step>,
    pub attributes: Vec<(String, Attribute)>,
}

impl<'a> Inspection<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        let (findings, data_lengths, contested, signatures) = Default::default();
        Self { reader, findings, data_lengths, contested, signatures, first_error: None }
    }

    pub fn first_error(&self) -> Option<Error> {
        self.first_error.clone()
    }

    /// Checks what belongs to no step.
    pub fn dataset(&mut self) -> Result<()> {
        let Reader { dataset, index, .. } = self.reader;
        if let Some(damage) = self.reader.damage() {
            self.add(Severity::Error, damage.clone(), None);
        } else if index.steps.is_empty() {
            let problem = Error::damaged(Rule::Commit, "the index commits no step");
            self.add(Severity::Warning, problem.at(FileName::Index, index.end()), None);
        }
        if !self.reader.is_closed() {
            self.add(Severity::Warning, super::unclosed(), None);
        }
        let ends = [(FileName::Index, index.end()), (FileName::Metadata, index.metadata_end())];
        for (file, end) in ends.into_iter().filter(|_| index.damage.is_none()) {
            let surplus = dataset.files.length(file)?.saturating_sub(end);
            if surplus > 0 {
                let message = format!("the last {surplus} bytes belong to no committed step");
                let problem = Error::damaged(Rule::PartialIndexRecord, message);
                self.add(Severity::Warning, problem.at(file, end), None);
            }
        }
        if let (_, Some(torn)) = dataset.layouts.refresh()? {
            let severity = if index.header.active { Severity::Warning } else { Severity::Error };
            self.add(severity, torn, None);
        }
        for id in dataset.layouts.ids() {
            if let Err(problem) = self.layout(id) {
                self.add(Severity::Error, problem, None);
            }
        }
        Ok(())
    }

    /// To a reader an ID is opaque, but writers derive it from the description. That makes it the
    /// one checksum in the format.
    fn layout(&mut self, id: LayoutId) -> Result<()> {
        let layouts = &self.reader.dataset.layouts;
        let length = layouts.with(id, |layout| Ok(layout.length))?;
        let (offset, stored) = layouts.description(id)?;
        if stored.get(..length as usize).is_some_and(|description| !id.is_hash_of(description)) {
            let message = format!(
                "the layout {id} does not hash to its ID, so a name or a type in it may have changed"
            );
            let problem = Error::damaged(Rule::LayoutId, message).at(FileName::Layouts, offset);
            self.add(Severity::Warning, problem, None);
        }
        Ok(())
    }

    /// Checks one stored step. `further` sees each variable that passes.
    pub fn step(
        &mut self,
        number: usize,
        further: &mut dyn FnMut(&Variable) -> Result<()>,
    ) -> Inspected {
        let (before, mut attributes) = (self.findings.len(), Vec::new());
        let step = self.reader.step_from(number, number..number + 1).and_then(|step| {
            self.packing(&step.stored[0]);
            match step.attribute_changes() {
                Ok(changes) => attributes = changes,
                Err(problem) => self.add_by_kind(problem, number),
            }
            self.variables(&step, further).map(|()| step)
        });
        if let Err(problem) = &step {
            self.add_by_kind(problem.clone(), number);
        }
        let error = self.findings[before..].iter().find(|found| found.severity == Severity::Error);
        let whole = error.map_or(step, |error| Err(error.problem.clone()));
        Inspected { number, whole, attributes }
    }

    fn variables(
        &mut self,
        step: &Step,
        further: &mut dyn FnMut(&Variable) -> Result<()>,
    ) -> Result<()> {
        let number = step.number();
        for (_, variable) in step.variables()? {
            let checked = variable.and_then(|variable| {
                self.signature(&variable, number);
                let checked = gravest(variable.fields().map(drop), || self.extents(&variable));
                let checked = gravest(checked, || self.contested_blocks(&variable));
                gravest(checked, || further(&variable))
            });
            if let Err(problem) = checked {
                self.add_by_kind(problem, number);
            }
        }
        Ok(())
    }

    /// This reader follows the index and the table. ADIOS2 assumes more, and misreads if it is wrong.
    fn packing(&mut self, step: &StoredStep) {
        let start = step.indexed.record.metadata.start;
        let previous_end = step
            .number
            .checked_sub(1)
            .map_or(0, |n| self.reader.index.steps[n].record.metadata.end);
        let problem = match start - previous_end {
            0 if step.table.is_padded() => return,
            0 => "has a record that is not padded to 8 bytes".into(),
            gap => format!("follows a gap of {gap} bytes, as a second writer's step might"),
        };
        let message = format!("step {} {problem}; ADIOS2 may misread it", step.number);
        let problem = Error::damaged(Rule::StepPacking, message).at(FileName::Metadata, start);
        self.add(Severity::Warning, problem, Some(step.number));
    }

    fn signature(&mut self, variable: &Variable, step: usize) {
        let now = variable.signature();
        match self.signatures.get_mut(variable.name()) {
            None => drop(self.signatures.insert(variable.name().to_owned(), now)),
            Some(before) if before.reads_like(now) => {}
            Some(before) => {
                let message = format!("it was {before} and is now {now}, so ADIOS2 may misread it");
                *before = now;
                let problem = variable.place(variable.parts[0].error(Rule::TypeChange, message));
                self.add(Severity::Warning, problem, Some(step));
            }
        }
    }

    fn extents(&mut self, variable: &Variable) -> Result<()> {
        let inside = self.inside_files(variable);
        if inside.as_ref().is_err_and(|problem| problem.rule() == Some(Rule::DataOrder)) {
            self.contest(variable);
        }
        inside.map_err(|problem| variable.place(problem))
    }

    /// Nothing says who wrote contested bytes last, so the later step has to prove its claim.
    fn contested_blocks(&self, variable: &Variable) -> Result<()> {
        let is_contested = |block: &Block<'_>| {
            block.extent().is_ok_and(|(file, bytes)| {
                let contested = self.contested.get(&file);
                contested.is_some_and(|range| range.start < bytes.end && bytes.start < range.end)
            })
        };
        match self.contested.is_empty() {
            true => Ok(()),
            false => verify_blocks(variable.blocks().filter(is_contested), &mut |_| {}),
        }
    }

    fn contest(&mut self, variable: &Variable) {
        for block in variable.blocks().filter(Block::has_data) {
            let (step, rank) = (&block.part.step, block.rank());
            let bytes = step.claimed(rank, block.location(), block.stored_length());
            if let Some(bytes) = bytes.filter(|bytes| bytes.end > step.data_limit(rank)) {
                let range = self.contested.entry(step.data_file(rank)).or_insert(bytes.clone());
                *range = range.start.min(bytes.start)..range.end.max(bytes.end);
            }
        }
    }

    fn inside_files(&mut self, variable: &Variable) -> Result<()> {
        let files = &self.reader.dataset.files;
        // A block with no data is unsupported, not damaged, and must not hide one that is.
        let holds_data = variable.blocks().filter(|block| block.has_data());
        let lacks_data = variable
            .blocks()
            .find(|block| !block.has_data() && block.value().is_none() && block.byte_length() > 0);
        for block in holds_data.chain(lacks_data) {
            let (file, bytes) = block.extent()?;
            let length =
                self.data_lengths.entry(file).or_insert_with(|| files.length(file)).clone()?;
            if bytes.end > length {
                return Err(cut_short(file, length, bytes));
            }
        }
        Ok(())
    }

    fn add_by_kind(&mut self, problem: Error, step: usize) {
        let severity = if is_lesser(&problem) { Severity::Warning } else { Severity::Error };
        self.add(severity, problem, Some(step));
    }

    fn add(&mut self, severity: Severity, problem: Error, step: Option<usize>) {
        if severity == Severity::Error {
            self.first_error.get_or_insert_with(|| problem.clone());
        }
        self.findings.push(Finding { severity, problem, step });
    }
}
