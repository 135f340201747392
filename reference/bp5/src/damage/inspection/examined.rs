//! One stored step, decoded as far as it goes, with all that is wrong with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::check::{Finding, Severity};
use crate::damage::scan::Witness;
use crate::damage::verify::is_lesser;
use crate::format::layout_id::LayoutId;
use crate::reader::stored_step::StoredStep;
use crate::{Attribute, Block, Error, FileName, Reader, Result, Rule, Step, Variable};

/// Each damaged record costs one more pass over its step.
const MOST_LOST_RANKS: usize = 64;

/// What a flaw spoils.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scope {
    Step,
    Attributes,
    Rank(usize),
    Variable(String),
    /// By its variable's place in [`Examined::variables`], and its number.
    Block(usize, usize),
    /// Only the statistics of that block.
    Statistics(usize, usize),
}

#[derive(Debug)]
pub(crate) struct Flaw {
    pub scope: Scope,
    pub severity: Severity,
    pub problem: Error,
}

pub(crate) struct Examined {
    pub number: usize,
    /// The step, if its table and its records' headers read.
    pub step: Option<Step>,
    pub variables: Vec<Variable>,
    /// What the step sets, as far as that reads.
    pub attributes: Vec<(String, Attribute)>,
    pub flaws: Vec<Flaw>,
    pub proofs: Proofs,
}

/// Counts of the blocks that were read and are not damaged.
#[derive(Clone, Copy, Default)]
pub(crate) struct Proofs {
    pub verified: u64,
    /// These hold only zeros, and have nothing to verify them by.
    pub only_zeros: u64,
}

impl Examined {
    /// With `by_rank`, a rank's damaged record costs only what that rank wrote.
    pub fn decode(reader: &Reader, number: usize, by_rank: bool) -> Self {
        let (variables, attributes, flaws, proofs) = Default::default();
        let mut examined = Self { number, step: None, variables, attributes, flaws, proofs };
        if number >= reader.index.steps.len() {
            return examined;
        }
        let mut lost_ranks = BTreeSet::new();
        loop {
            let problems = examined.decode_variables(reader, &lost_ranks);
            let blamed = problems.iter().filter(|_| by_rank && lost_ranks.len() < MOST_LOST_RANKS);
            let mut blamed = blamed
                .filter_map(|(_, problem)| Some((rank_at(reader, number, problem)?, problem)));
            match blamed.find(|(rank, _)| !lost_ranks.contains(rank)) {
                Some((rank, problem)) => {
                    lost_ranks.insert(rank);
                    examined.add(Scope::Rank(rank), problem.clone());
                }
                None => {
                    break problems
                        .into_iter()
                        .for_each(|(scope, error)| examined.add(scope, error));
                }
            }
        }
        if let Err(problem) = examined.decode_attributes(reader) {
            if problem.rule() == Some(Rule::StepTable) {
                examined.attributes = stray_attributes(reader, number).unwrap_or_default();
            }
            examined.add(Scope::Attributes, problem.within(format_args!("step {number}")));
        }
        examined
    }

    fn decode_variables(
        &mut self,
        reader: &Reader,
        without: &BTreeSet<usize>,
    ) -> Vec<(Scope, Error)> {
        let (number, mut problems) = (self.number, Vec::new());
        self.variables.clear();
        let stored = StoredStep::read_without(&reader.dataset, &reader.index, number, without);
        let step = stored.map_err(|error| error.within(format_args!("step {number}"))).and_then(
            |stored| {
                let step = Step::new(number, [Arc::new(stored)].into());
                for (name, variable) in step.variables()? {
                    match variable.and_then(|variable| variable.fields().map(|_| variable)) {
                        Ok(variable) => self.variables.push(variable),
                        Err(problem) => problems.push((Scope::Variable(name.to_owned()), problem)),
                    }
                }
                Ok(step)
            },
        );
        self.step = step.map_err(|problem| problems.push((Scope::Step, problem))).ok();
        problems
    }

    /// Attribute records read whatever has become of the variable records, and of each other.
    fn decode_attributes(&mut self, reader: &Reader) -> Result<()> {
        let stored = match &self.step {
            Some(step) => step.stored()[0].clone(),
            None => {
                let all = (0..reader.index.steps[self.number].record.ranks()).collect();
                Arc::new(StoredStep::read_without(
                    &reader.dataset,
                    &reader.index,
                    self.number,
                    &all,
                )?)
            }
        };
        let mut first_failure = Ok(());
        for slot in 0..stored.ranks() {
            let record = stored.table.attribute_record(stored.cursor(), slot)?;
            if !record.is_empty() {
                let set = reader
                    .dataset
                    .layouts
                    .of_attributes(record)
                    .and_then(|of| of.decode_record(record));
                first_failure = first_failure.and(set.map(|set| self.attributes.extend(set)));
            }
        }
        first_failure
    }

    pub fn has_all_attributes(&self) -> bool {
        self.damage().all(|flaw| flaw.scope != Scope::Attributes)
    }

    pub fn stored(&self) -> Option<&Arc<StoredStep>> {
        self.step.as_ref().map(|step| &step.stored()[0])
    }

    /// By its variable's place, and its number.
    pub fn block(&self, (place, number): (usize, usize)) -> Block<'_> {
        self.variables[place].nth_block(number)
    }

    /// The blocks that take bytes of a data file, for each rank, in the order in which they lie.
    pub fn blocks_by_rank(&self) -> Vec<Vec<Block<'_>>> {
        let mut ranks = vec![Vec::new(); self.stored().map_or(0, |stored| stored.ranks())];
        for block in self.variables.iter().flat_map(Variable::blocks).filter(Block::takes_space) {
            ranks[block.rank()].push(block);
        }
        ranks.iter_mut().for_each(|blocks| blocks.sort_by_key(Block::location));
        ranks
    }

    pub fn add(&mut self, scope: Scope, problem: Error) {
        let severity = if is_lesser(&problem) { Severity::Warning } else { Severity::Error };
        self.flaws.push(Flaw { scope, severity, problem });
    }

    pub fn warn(&mut self, scope: Scope, problem: Error) {
        self.flaws.push(Flaw { scope, severity: Severity::Warning, problem });
    }

    /// The errors among the flaws.
    pub fn damage(&self) -> impl Iterator<Item = &Flaw> {
        self.flaws.iter().filter(|flaw| flaw.severity == Severity::Error)
    }

    /// The step if it is whole, or else the first reason why not.
    pub fn whole(&self) -> Result<&Step> {
        let unread = || self.flaws.iter().find(|flaw| flaw.scope == Scope::Step);
        match (
            self.damage().next().or_else(|| unread().filter(|_| self.step.is_none())),
            &self.step,
        ) {
            (Some(flaw), _) => Err(flaw.problem.clone()),
            (None, step) => Ok(step.as_ref().expect("a step that does not read has a flaw")),
        }
    }

    /// The variable that a flaw concerns, if just one.
    pub fn name_in<'a>(&'a self, scope: &'a Scope) -> Option<&'a str> {
        match scope {
            Scope::Variable(name) => Some(name),
            &(Scope::Block(variable, _) | Scope::Statistics(variable, _)) => {
                Some(self.variables[variable].name())
            }
            _ => None,
        }
    }

    /// For each variable the first error and the first warning of each rule; each other flaw once.
    pub fn findings<'a>(&'a self) -> impl Iterator<Item = Finding> {
        let mut seen = BTreeSet::new();
        let is_new = move |&flaw: &&'a Flaw| {
            let name = self.name_in(&flaw.scope);
            let place = name.is_none().then(|| (flaw.problem.file(), flaw.problem.offset()));
            let rule = flaw.problem.rule().filter(|_| flaw.severity == Severity::Warning);
            seen.insert((name, place, flaw.severity, rule.map(|rule| rule.id())))
        };
        self.flaws.iter().filter(is_new).map(|Flaw { severity, problem, .. }| Finding {
            severity: *severity,
            problem: problem.clone(),
            step: Some(self.number),
        })
    }
}

/// The rank in whose variable record a problem lies.
fn rank_at(reader: &Reader, number: usize, problem: &Error) -> Option<usize> {
    let record = &reader.index.steps[number].record;
    let offset = problem.offset().filter(|_| problem.file() == Some(FileName::Metadata))?;
    let offset = offset.checked_sub(record.metadata.start)?;
    let witness = Witness::of(&reader.dataset.files, reader.byte_order()).ok()?;
    let table = witness.table(&record.metadata, record.ranks())?;
    let start = |rank| table.variable_record_offset(rank);
    (0..record.ranks()).find(|&rank| (start(rank)..start(rank + 1)).contains(&offset))
}

/// What is left of the attributes of a step whose table is lost. Each record opens with the ID of
/// its layout, and says how long it is.
fn stray_attributes(reader: &Reader, number: usize) -> Result<Vec<(String, Attribute)>> {
    let (dataset, step) = (&reader.dataset, &reader.index.steps[number].record.metadata);
    let bytes = dataset.files.read(FileName::Metadata, step.clone())?;
    let (step, known) = (dataset.metadata_cursor(&bytes, step.start), dataset.layouts.ids());
    let record_at = |offset| {
        let record = step.skip(offset, "").ok()?;
        LayoutId::decode(&mut { record }).ok().filter(|id| known.contains(id))?;
        dataset.layouts.of_attributes(record).ok()?.decode_record(record).ok()
    };
    Ok((0..step.len()).step_by(8).filter_map(record_at).flatten().collect())
}
