//! Reading one selection from many steps.
//!
//! Each step is finished with before the next is looked at. Going over thousands of them twice
//! would find nothing left in the processor's caches.

use std::ops::Range;

use ndarray::ArrayD;

use super::plan::Plan;
use super::read::{require_shape, zeros};
use crate::buffer::{Extents, volume};
use crate::{Block, FileName, limits, locked};
use crate::{Destination, Element, ElementType, Error, Reader, Result, Rule, Selection, Variable};

impl Reader {
    /// Reads one selection from several steps into a new array, whose first axis counts the steps.
    ///
    /// As in ADIOS2, `steps` counts only the steps in which the variable is present.
    pub fn read_steps<T: Element>(
        &self,
        name: &str,
        steps: Range<usize>,
        selection: &Selection,
    ) -> Result<ArrayD<T>> {
        let series = Series::new(self, name, steps, selection, T::TYPE)?;
        let is_small = volume(&series.shape).is_some_and(|all| limits::is_justified::<T>(all, 0));
        let covered = if is_small { 0 } else { series.covered_cells()? };
        let mut array = zeros(&series.first, &series.shape, covered)?;
        series.fill(&mut array).map(|()| array)
    }

    /// As [`read_steps`](Self::read_steps), into the caller's buffer. A step whose type or shape is
    /// not that of the first is an error when it is reached, with the steps before it filled in.
    pub fn read_steps_into(
        &self,
        name: &str,
        steps: Range<usize>,
        selection: &Selection,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        Series::new(self, name, steps, selection, destination.buffer_type())?.fill(destination)
    }

    /// The dataset's numbers for some of a variable's own steps, which must be at least one.
    fn numbers_of(&self, name: &str, steps: Range<usize>) -> Result<Vec<usize>> {
        if steps.is_empty() {
            let message = format!("the range of steps {steps:?} is empty");
            return Err(Error::invalid(Rule::StepSelection, message));
        }
        let mut history = locked(&self.history.variables);
        while history.steps_of(name).len() < steps.end {
            let number = history.steps_seen;
            if number == self.step_count() {
                let present = history.steps_of(name).len();
                return Err(self.missing(format!(
                    "the variable {name:?} is in {present} steps, too few for {steps:?}"
                )));
            }
            history.add(&self.step_in_passing(number)?)?;
        }
        Ok(history.steps_of(name)[steps].to_vec())
    }
}

struct Series<'a> {
    reader: &'a Reader,
    first: Variable,
    /// The numbers of the other steps.
    later: Vec<usize>,
    selection: &'a Selection,
    wanted: ElementType,
    /// The number of steps, then the selection's shape in the first.
    shape: Extents,
}

impl<'a> Series<'a> {
    fn new(
        reader: &'a Reader,
        name: &str,
        steps: Range<usize>,
        selection: &'a Selection,
        wanted: ElementType,
    ) -> Result<Self> {
        let mut later = reader.numbers_of(name, steps)?;
        let first = reader.step(later.remove(0))?.variable(name)?;
        let mut shape = Plan::new(&first, selection, Some(wanted))?.shape();
        shape.insert(0, 1 + later.len() as u64);
        Ok(Self { reader, first, later, selection, wanted, shape })
    }

    fn covered_cells(&self) -> Result<u64> {
        let later =
            self.later.iter().map(|&number| self.reader.step(number)?.variable(self.first.name()));
        let add = |covered: u64, variable: Result<Variable>| {
            let variable = variable?;
            let cells = self.plan(&variable)?.covered_cells();
            Ok(covered.saturating_add(cells.map_err(|error| variable.place(error))?))
        };
        let covered = [Ok(self.first.clone())].into_iter().chain(later).try_fold(0, add);
        self.reader.dataset.confirmed(covered)
    }

    fn fill(&self, destination: &mut dyn Destination) -> Result<()> {
        require_shape(&self.first, &self.shape, destination)?;
        let filled = self.fill_rows(destination);
        self.reader.dataset.confirmed(filled.and(destination.finish_filling()))
    }

    /// A step that differs from the first only in where its block lies is read by the first's plan.
    fn fill_rows(&self, destination: &mut dyn Destination) -> Result<()> {
        let Self { reader, first, later, .. } = self;
        let plan = self.plan(first)?;
        plan.execute(Some(0), destination).map_err(|error| first.place(error))?;
        let column = locked(&reader.history.columns).of(reader, first, 1 + later.len());
        let column = column.filter(|places| places[first.parts[0].step.number].is_some());
        for (row, &number) in (1..).zip(later) {
            let by_first_plan = |(file, start): (FileName, u64)| {
                let extent = |block: &Block<'_>| Ok((file, start..start + block.byte_length()));
                plan.execute_with(extent, Some(row), destination).is_ok()
            };
            // The usual way also gives an error its proper words.
            if !column.as_ref().and_then(|places| places[number]).is_some_and(by_first_plan) {
                let variable = reader.step(number)?.variable(first.name())?;
                let filled = self.plan(&variable)?.execute(Some(row), destination);
                filled.map_err(|error| variable.place(error))?;
            }
        }
        Ok(())
    }

    fn plan<'v>(&self, variable: &'v Variable) -> Result<Plan<'v>> {
        let plan = Plan::new(variable, self.selection, Some(self.wanted))?;
        let (here, earlier) = (plan.shape(), &self.shape[1..]);
        if here[..] != *earlier {
            let message =
                format!("the selection is {here:?} here, but {earlier:?} in an earlier step");
            return Err(variable.place(Error::invalid(Rule::StepSelection, message)));
        }
        Ok(plan)
    }
}
