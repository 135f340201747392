//! One step of a dataset.

use std::sync::Arc;
use std::{fmt, iter};

use smallvec::SmallVec;

use super::part::Part;
use super::refill;
use super::stored_step::StoredStep;
use crate::fast::cache::Cache;
use crate::format::field_name::Declaration;
use crate::format::variables::{VariableField, VariableRecord};
use crate::{Attribute, Error, ErrorKind, Result, Rule, Variable};

/// One step, its metadata in memory. It stays valid while the [`Reader`](crate::Reader) moves on.
#[derive(Clone)]
pub struct Step {
    pub(crate) number: usize,
    /// One stored step, or all of them in a flattened dataset.
    pub(crate) stored: Arc<[Arc<StoredStep>]>,
    ranks: usize,
    assembled: Arc<Cache<String, Variable>>,
}

/// A variable is assembled again each time, unless that takes more ranks and blocks than this.
const CHEAPLY_ASSEMBLED: usize = 16;

impl Step {
    pub(crate) fn new(number: usize, stored: Vec<Arc<StoredStep>>) -> Self {
        let bytes: usize = stored.iter().map(|stored| stored.bytes().len()).sum();
        let assembled = Arc::new(Cache::new(bytes.saturating_mul(2)));
        let ranks = stored.iter().map(|stored| stored.ranks()).max().unwrap_or(0);
        Self { number, stored: stored.into(), ranks, assembled }
    }

    /// The step's number in the dataset, from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// How many ranks wrote the step.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// The variable of this name; [`ErrorKind::NotFound`] if no rank wrote it in this step.
    pub fn variable(&self, name: &str) -> Result<Variable> {
        self.assembled.get_or_make(name, || {
            let (mut parts, mut records) = (SmallVec::new(), 0);
            self.visit_records(|record| {
                parts.extend(record.variables.present(Some(name)).map(|field| record.part(field)));
                records += 1;
            })?;
            if parts.is_empty() {
                let message = format!("step {} has no variable {name:?}", self.number);
                return Err(Error::new(ErrorKind::NotFound, message).citing(Rule::VariablePresence));
            }
            let variable = self.assemble(parts)?;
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
            fields.extend(record.variables.present(None).map(|field| (field, records.len())));
            records.push(record);
        })?;
        fields.sort_by_key(|(field, _)| &field.declaration.name);
        let mut fields = fields.into_iter().peekable();
        Ok(iter::from_fn(move || {
            let name = fields.peek()?.0.declaration.name.as_str();
            let named = iter::from_fn(|| fields.next_if(|(next, _)| next.declaration.name == name));
            let parts = named.map(|(field, record)| records[record].part(field)).collect();
            Some((name, self.assemble(parts)))
        }))
    }

    /// The attributes that this step sets or changes, in order. For all that hold in it, see
    /// [`Reader::attributes_at`](crate::Reader::attributes_at).
    pub fn attribute_changes(&self) -> Result<Vec<(String, Attribute)>> {
        let mut changes = Vec::new();
        for stored in &*self.stored {
            changes.extend(stored.attributes().map_err(|error| self.place(error))?);
        }
        Ok(changes)
    }

    /// What each rank declares for each variable it wrote, which takes no decoding of blocks.
    pub(crate) fn declarations(&self, mut visit: impl FnMut(&Declaration)) -> Result<()> {
        self.visit_records(|record| {
            record.variables.present(None).for_each(|field| visit(&field.declaration));
        })
    }

    fn assemble(&self, parts: SmallVec<[(&Declaration, Result<Part>); 1]>) -> Result<Variable> {
        let variable = Variable::assemble(self.number, self.ranks, parts)?;
        refill::require_none(&variable).map_err(|error| variable.place(error))?;
        Ok(variable)
    }

    /// Visits in the order in which blocks are numbered.
    fn visit_records<'a>(&'a self, mut visit: impl FnMut(RankRecord<'a>)) -> Result<()> {
        for stored in &*self.stored {
            for record in stored.variable_records() {
                let (rank, variables) = record.map_err(|error| self.place(error))?;
                visit(RankRecord { stored, rank, variables });
            }
        }
        Ok(())
    }

    fn place(&self, error: Error) -> Error {
        error.within(format_args!("step {}", self.number))
    }
}

/// What one rank wrote in one stored step.
struct RankRecord<'a> {
    stored: &'a Arc<StoredStep>,
    rank: usize,
    variables: VariableRecord<'a>,
}

impl RankRecord<'_> {
    fn part<'a>(&self, field: &'a VariableField) -> (&'a Declaration, Result<Part>) {
        let Self { stored, rank, .. } = *self;
        let part = |(content, offset)| Part::new(stored, rank, &field.declaration, content, offset);
        (&field.declaration, self.variables.stored_content(field).and_then(part))
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("number", &self.number).finish_non_exhaustive()
    }
}
