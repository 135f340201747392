//! One step of a dataset.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::block::Part;
use super::stored_step::StoredStep;
use crate::format::field_name::Declaration;
use crate::{Attribute, Error, ErrorKind, Result, Rule, Variable};

/// One step, its metadata in memory. It stays valid while the [`Reader`](crate::Reader) moves on.
#[derive(Clone)]
pub struct Step {
    pub(crate) number: usize,
    /// One stored step, or all of them in a flattened dataset.
    pub(crate) stored: Vec<Arc<StoredStep>>,
}

impl Step {
    /// The step's number in the dataset, from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// How many ranks wrote the step.
    pub fn ranks(&self) -> usize {
        self.stored.iter().map(|stored| stored.ranks()).max().unwrap_or(0)
    }

    /// The variable of this name; [`ErrorKind::NotFound`] if no rank wrote it in this step.
    pub fn variable(&self, name: &str) -> Result<Variable> {
        let mut parts = Vec::new();
        self.visit(Some(name), |declaration, part| parts.push((declaration, part)))?;
        if parts.is_empty() {
            let message = format!("step {} has no variable {name:?}", self.number);
            return Err(Error::new(ErrorKind::NotFound, message).citing(Rule::VariablePresence));
        }
        Variable::assemble(self, parts)
    }

    /// Every variable of the step, ordered by name. One that is damaged spoils no other.
    pub fn variables(&self) -> Result<BTreeMap<String, Result<Variable>>> {
        let mut parts = BTreeMap::<&str, Vec<_>>::new();
        self.visit(None, |declaration, part| {
            parts.entry(&declaration.name).or_default().push((declaration, part));
        })?;
        let assemble =
            |(name, parts): (&str, _)| (name.to_owned(), Variable::assemble(self, parts));
        Ok(parts.into_iter().map(assemble).collect())
    }

    /// The attributes that this step sets or changes, in order. For all that hold in it, see
    /// [`Reader::attributes_at`](crate::Reader::attributes_at).
    pub fn attribute_changes(&self) -> Result<Vec<(String, Attribute)>> {
        let mut changes = Vec::new();
        for stored in &self.stored {
            changes.extend(stored.attributes().map_err(|error| self.place(error))?);
        }
        Ok(changes)
    }

    /// What each rank declares for each variable it wrote, which takes no decoding of blocks.
    pub(crate) fn declarations(
        &self,
        name: Option<&str>,
        mut visit: impl FnMut(&Declaration),
    ) -> Result<()> {
        for record in self.stored.iter().flat_map(|stored| stored.variable_records()) {
            let (_, record) = record.map_err(|error| self.place(error))?;
            record.present(name).for_each(|field| visit(&field.declaration));
        }
        Ok(())
    }

    fn visit<'a>(
        &'a self,
        name: Option<&str>,
        mut visit: impl FnMut(&'a Declaration, Result<Part>),
    ) -> Result<()> {
        let mut ranks_before = 0;
        for stored in &self.stored {
            for record in stored.variable_records() {
                let (rank, record) = record.map_err(|error| self.place(error))?;
                for field in record.present(name) {
                    let part = |(content, offset)| {
                        Part::new(stored, rank, ranks_before, &field.declaration, content, offset)
                    };
                    visit(&field.declaration, record.content(field).and_then(part));
                }
            }
            ranks_before += stored.ranks();
        }
        Ok(())
    }

    fn place(&self, error: Error) -> Error {
        error.within(format_args!("step {}", self.number))
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("number", &self.number).finish_non_exhaustive()
    }
}
