//! What a reader tells of many steps at once: variables, attributes, and time series.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::MutexGuard;

use ndarray::ArrayD;

use super::history::{AttributeHistory, VariableSummary};
use super::plan::Plan;
use super::read;
use crate::{
    Attribute, Destination, Element, Error, Reader, Result, Rule, Selection, Step, Variable, locked,
};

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

    /// Reads one selection from several steps into a new array, whose first axis counts the steps.
    ///
    /// As in ADIOS2, `steps` counts only the steps in which the variable is present.
    pub fn read_steps<T: Element>(
        &self,
        name: &str,
        steps: Range<usize>,
        selection: &Selection,
    ) -> Result<ArrayD<T>> {
        read::read_new(&Plan::for_each(&self.series(name, steps)?, selection, T::TYPE)?, true)
    }

    /// As [`read_steps`](Self::read_steps), into the caller's buffer.
    pub fn read_steps_into(
        &self,
        name: &str,
        steps: Range<usize>,
        selection: &Selection,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let series = self.series(name, steps)?;
        let plans = Plan::for_each(&series, selection, destination.buffer_type())?;
        read::read_into(&plans, true, destination)
    }

    /// The variable in each of its own `steps`, which are at least one.
    fn series(&self, name: &str, steps: Range<usize>) -> Result<Vec<Variable>> {
        if steps.is_empty() {
            let message = format!("the range of steps {steps:?} is empty");
            return Err(Error::invalid(Rule::StepSelection, message));
        }
        let mut history = locked(&self.history.variables);
        let known = history.steps_of(name).iter().take(steps.end).skip(steps.start);
        let mut series: Vec<_> =
            known.map(|&number| self.step(number)?.variable(name)).collect::<Result<_>>()?;
        while series.len() < steps.len() {
            if history.steps_seen == self.step_count() {
                let present = history.steps_of(name).len();
                return Err(self.missing(format!(
                    "the variable {name:?} is in {present} steps, too few for {steps:?}"
                )));
            }
            let step = self.step(history.steps_seen)?;
            history.add(&step)?;
            if history.steps_of(name).get(steps.start + series.len()).is_some() {
                series.push(step.variable(name)?);
            }
        }
        Ok(series)
    }

    /// A step for the history, whose one pass is no sign that the caller will come back to it.
    fn step_in_passing(&self, number: usize) -> Result<Step> {
        self.steps.peek(&number).map_or_else(|| self.read_step(number), Ok)
    }
}
