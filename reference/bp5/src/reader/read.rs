//! Reading a variable's elements, from one step or several, into a new array or the caller's buffer.

use ndarray::ArrayD;

use super::plan::Plan;
use crate::buffer::{Extents, volume};
use crate::{Destination, Element, Error, Result, Rule, Selection, Variable, limits};

impl Variable {
    /// Reads into a new array. Cells that no block covers are zero; where blocks overlap, the later wins.
    ///
    /// `T` must be the variable's type, unless the selection is [`converted`](Selection::converted).
    /// A `char` reads as `i8`, and a long double as `f64`.
    pub fn read<T: Element>(&self, selection: &Selection) -> Result<ArrayD<T>> {
        let plan = Plan::new(self, selection, Some(T::TYPE))?;
        read_new(&[plan], false)
    }

    /// Reads into the caller's buffer, which has exactly the selection's
    /// [shape](Self::selection_shape) and any strides. Cells that no block covers stay as they are.
    pub fn read_into(
        &self,
        selection: &Selection,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let plan = Plan::new(self, selection, Some(destination.buffer_type()))?;
        read_into(&[plan], false, destination)
    }

    /// Reads elements of any type but string as they are stored, in the dataset's
    /// [`byte_order`](crate::Reader::byte_order). An added last axis counts each element's bytes.
    pub fn read_bytes(&self, selection: &Selection) -> Result<ArrayD<u8>> {
        read_new(&[Plan::new(self, selection, None)?], false)
    }

    /// The shape of what a selection reads.
    pub fn selection_shape(&self, selection: &Selection) -> Result<Vec<u64>> {
        Plan::shape_of(self, selection).map(Extents::into_vec)
    }
}

/// The shape that the plans fill together. With `by_step`, each is one row of a new first axis.
fn joint_shape(plans: &[Plan<'_>], by_step: bool) -> Result<Extents> {
    let shape = plans[0].shape();
    if let Some(other) = plans[1..].iter().find(|other| other.shape() != shape) {
        let message =
            format!("the selection is {:?} here, but {shape:?} in an earlier step", other.shape());
        return Err(other.variable.place(Error::invalid(Rule::StepSelection, message)));
    }
    Ok(by_step.then_some(plans.len() as u64).into_iter().chain(shape).collect())
}

pub(super) fn read_into(
    plans: &[Plan<'_>],
    by_step: bool,
    destination: &mut dyn Destination,
) -> Result<()> {
    let (shape, found) = (joint_shape(plans, by_step)?, destination.buffer_shape());
    if shape != found {
        let message =
            format!("the selection has the shape {shape:?}, but the buffer has {found:?}");
        return Err(plans[0].variable.place(Error::invalid(Rule::BufferMismatch, message)));
    }
    let filled = (0..).zip(plans).try_for_each(|(row, plan)| {
        plan.execute(by_step.then_some(row), destination)
            .map_err(|error| plan.variable.place(error))
    });
    plans[0].variable.dataset().confirmed(filled.and(destination.finish_filling()))
}

pub(super) fn read_new<T: Element>(plans: &[Plan<'_>], by_step: bool) -> Result<ArrayD<T>> {
    let shape = joint_shape(plans, by_step)?;
    let mut covered = 0u64;
    for plan in plans {
        let cells = plan.covered_cells().map_err(|error| plan.variable.place(error));
        let cells = cells.or_else(|error| plan.variable.dataset().confirmed(Err(error)))?;
        covered = covered.saturating_add(cells);
    }
    let mut array = zeros(&shape, covered).map_err(|error| plans[0].variable.place(error))?;
    read_into(plans, by_step, &mut array)?;
    Ok(array)
}

/// A new array, unless the shape is out of all proportion to the cells that the files hold.
fn zeros<T: Element>(shape: &[u64], covered: u64) -> Result<ArrayD<T>> {
    let refuse = |why| {
        Error::too_large(format!(
            "a new array of {shape:?} {why}; read a smaller box, or block by block"
        ))
    };
    let cells = volume(shape).filter(|&cells| limits::is_justified::<T>(cells, covered));
    let cells = cells.ok_or_else(|| refuse(format!("would hold only {covered} stored cells")))?;
    let extents: Option<Vec<usize>> = shape.iter().map(|&extent| extent.try_into().ok()).collect();
    let cells = limits::zeros(cells, "the array")?;
    let array = extents.and_then(|extents| ArrayD::from_shape_vec(extents, cells).ok());
    array.ok_or_else(|| refuse("is more than this host can address".into()))
}
