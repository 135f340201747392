//! What a reader tells of many steps at once: variables and attributes.

use std::collections::BTreeMap;
use std::sync::MutexGuard;

use super::history::{AttributeHistory, VariableSummary};
use crate::{Attribute, Reader, Result, Step, locked};

impl Reader {
    /// Every variable, with the steps in which it is present.
    pub fn variables(&self) -> Result<BTreeMap<String, VariableSummary>> {
        let mut history = locked(&self.history.variables);
        for number in history.steps_seen..self.step_count() {
            history.add(&self.step_in_passing(number)?)?;
        }
        Ok(history
            .variables
            .iter()
            .map(|(name, summary)| (name.clone(), summary.clone()))
            .collect())
    }

    /// Every attribute, with its last value.
    pub fn attributes(&self) -> Result<BTreeMap<String, Attribute>> {
        match self.step_count() {
            0 if self.damage().is_none() => Ok(BTreeMap::new()),
            count => self.attributes_at(count.saturating_sub(1)),
        }
    }

    /// A copy of the attributes set up to and in a step, with the values they have there.
    pub fn attributes_at(&self, step: usize) -> Result<BTreeMap<String, Attribute>> {
        let history = self.attributes_up_to(step)?;
        Ok(history.at(step).map(|(name, attribute)| (name.clone(), attribute.clone())).collect())
    }

    /// One attribute as it is in a step; none if it has not been set by then.
    pub fn attribute_at(&self, name: &str, step: usize) -> Result<Option<Attribute>> {
        Ok(self.attributes_up_to(step)?.get(name, step).cloned())
    }

    fn attributes_up_to(&self, step: usize) -> Result<MutexGuard<'_, AttributeHistory>> {
        self.require_step(step)?;
        let mut history = locked(&self.history.attributes);
        for number in history.steps_seen..=step {
            history.add(&self.step_in_passing(number)?)?;
        }
        Ok(history)
    }

    /// A step for the history, whose one pass is no sign that the caller will come back to it.
    pub(crate) fn step_in_passing(&self, number: usize) -> Result<Step> {
        self.steps.peek(&number).map_or_else(|| self.read_step(number), Ok)
    }
}
