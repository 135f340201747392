//! One step of a dataset.

use std::sync::Arc;
use std::{fmt, iter};

use smallvec::SmallVec;

use super::part::Part;
use super::refill;
use super::stored_step::StoredStep;
use super::variable::within_variable;
use crate::fast::cache::Cache;
use crate::format::field_name::Declaration;
use crate::format::variables::VariableRecord;
use crate::{Attribute, Error, ErrorKind, Result, Rule, Variable};

/// One step, its metadata in memory. It stays valid while the [`Reader`](crate::Reader) moves on.
#[derive(Clone)]
pub struct Step {
    pub(crate) number: usize,
    shared: Arc<Shared>,
}

struct Shared {
    stored: StoredSteps,
    ranks: usize,
    assembled: Cache<String, Variable>,
}

/// One stored step, or all of them in a flattened dataset.
pub(crate) type StoredSteps = SmallVec<[Arc<StoredStep>; 1]>;

/// A variable is assembled again each time, unless that takes more ranks and blocks than this.
const CHEAPLY_ASSEMBLED: usize = 16;

impl Step {
    pub(crate) fn new(number: usize, stored: StoredSteps) -> Self {
        let bytes: usize = stored.iter().map(|stored| stored.bytes().len()).sum();
        let assembled = Cache::new(bytes.saturating_mul(2));
        let ranks = stored.iter().map(|stored| stored.ranks()).max().unwrap_or(0);
        Self { number, shared: Arc::new(Shared { stored, ranks, assembled }) }
    }

    pub(crate) fn stored(&self) -> &[Arc<StoredStep>] {
        &self.shared.stored
    }

    /// The step's number in the dataset, from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// How many ranks wrote the step.
    pub fn ranks(&self) -> usize {
        self.shared.ranks
    }

    /// The variable of this name; [`ErrorKind::NotFound`] if no rank wrote it in this step.
    pub fn variable(&self, name: &str) -> Result<Variable> {
        self.shared.assembled.get_or_make(name, || {
            let (mut parts, mut records) = (SmallVec::new(), 0);
            self.visit_records(|record| {
                for field in record.variables.present_numbers(Some(name)) {
                    parts.push(record.part(field).map_err(|it| self.place_in(name, it))?);
                }
                records += 1;
                Ok(())
            })?;
            if parts.is_empty() {
                let message = format!("step {} has no variable {name:?}", self.number);
                return Err(Error::new(ErrorKind::NotFound, message).citing(Rule::VariablePresence));
            }
            let variable = self.assemble(parts).map_err(|error| self.place_in(name, error))?;
            let is_cheap = records + variable.block_count() <= CHEAPLY_ASSEMBLED;
            let weight = if is_cheap { 0 } else { variable.weight() };
            Ok((variable, weight))
        })
    }

    /// Every variable of the step with its name, ordered by name. Each is decoded when the iterator
    /// reaches it, and one that is damaged spoils no other.
    pub fn variables(&self) -> Result<impl Iterator<Item = (&str, Result<Variable>)>> {
        let (mut records, mut fields) = (Vec::new(), Vec::new());
        self.visit_records(|record| {
            for field in record.variables.present_numbers(None) {
                let name = &record.stored.field(record.rank, field).declaration.name;
                fields.push((name.as_str(), records.len(), field));
            }
            records.push(record);
            Ok(())
        })?;
        fields.sort_unstable();
        let mut fields = fields.into_iter().peekable();
        Ok(iter::from_fn(move || {
            let name = fields.peek()?.0;
            let mut named = iter::from_fn(|| fields.next_if(|next| next.0 == name));
            let parts = named.by_ref().map(|(_, record, field)| records[record].part(field));
            let variable = parts.collect::<Result<_>>().and_then(|parts| self.assemble(parts));
            // What follows a damaged part goes with it.
            named.for_each(drop);
            Some((name, variable.map_err(|error| self.place_in(name, error))))
        }))
    }

    /// The attributes that this step sets or changes, in order. For all that hold in it, see
    /// [`Reader::attributes_at`](crate::Reader::attributes_at).
    pub fn attribute_changes(&self) -> Result<Vec<(String, Attribute)>> {
        let mut changes = Vec::new();
        for stored in self.stored() {
            changes.extend(stored.attributes().map_err(|error| self.place(error))?);
        }
        Ok(changes)
    }

    /// What each rank declares for each variable it wrote, which takes no decoding of blocks.
    pub(crate) fn declarations(&self, mut visit: impl FnMut(&Declaration)) -> Result<()> {
        self.visit_records(|record| {
            record.variables.present(None).for_each(|field| visit(&field.declaration));
            Ok(())
        })
    }

    fn assemble(&self, parts: SmallVec<[Part; 1]>) -> Result<Variable> {
        let variable = Variable::assemble(self.number, self.ranks(), parts)?;
        refill::require_none(&variable).map(|()| variable)
    }

    /// Visits in the order in which blocks are numbered.
    fn visit_records<'a>(
        &'a self,
        mut visit: impl FnMut(RankRecord<'a>) -> Result<()>,
    ) -> Result<()> {
        for stored in self.stored() {
            for record in stored.variable_records() {
                let (rank, variables) = record.map_err(|error| self.place(error))?;
                visit(RankRecord { stored, rank, variables })?;
            }
        }
        Ok(())
    }

    fn place(&self, error: Error) -> Error {
        error.within(format_args!("step {}", self.number))
    }

    fn place_in(&self, variable: &str, error: Error) -> Error {
        within_variable(error, self.number, variable)
    }
}

/// What one rank wrote in one stored step.
struct RankRecord<'a> {
    stored: &'a Arc<StoredStep>,
    rank: usize,
    variables: VariableRecord<'a>,
}

impl RankRecord<'_> {
    fn part(&self, field: usize) -> Result<Part> {
        Part::new(self.stored, self.rank, &self.variables, field)
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("number", &self.number).finish_non_exhaustive()
    }
}
