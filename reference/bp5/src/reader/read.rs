//! Reading a variable's elements into a new array or the caller's buffer.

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
        read_new(&Plan::new(self, selection, Some(T::TYPE))?)
    }

    /// Reads into the caller's buffer, which has exactly the selection's
    /// [shape](Self::selection_shape) and any strides. Cells that no block covers stay as they are.
    pub fn read_into(
        &self,
        selection: &Selection,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let plan = Plan::new(self, selection, Some(destination.buffer_type()))?;
        read_into(&plan, destination)
    }

    /// Reads elements of any type but string as they are stored, in the dataset's
    /// [`byte_order`](crate::Reader::byte_order). An added last axis counts each element's bytes.
    pub fn read_bytes(&self, selection: &Selection) -> Result<ArrayD<u8>> {
        read_new(&Plan::new(self, selection, None)?)
    }

    /// The shape of what a selection reads.
    pub fn selection_shape(&self, selection: &Selection) -> Result<Vec<u64>> {
        Plan::shape_of(self, selection).map(Extents::into_vec)
    }
}

fn read_into(plan: &Plan<'_>, destination: &mut dyn Destination) -> Result<()> {
    let variable = plan.variable;
    require_shape(variable, &plan.shape(), destination)?;
    let filled = plan.execute(None, destination).map_err(|error| variable.place(error));
    variable.dataset().confirmed(filled.and(destination.finish_filling()))
}

fn read_new<T: Element>(plan: &Plan<'_>) -> Result<ArrayD<T>> {
    let variable = plan.variable;
    let covered = plan.covered_cells().map_err(|error| variable.place(error));
    let covered = covered.or_else(|error| variable.dataset().confirmed(Err(error)))?;
    let mut array = zeros(variable, &plan.shape(), covered)?;
    read_into(plan, &mut array).map(|()| array)
}

pub(super) fn require_shape(
    variable: &Variable,
    shape: &[u64],
    destination: &dyn Destination,
) -> Result<()> {
    let found = destination.buffer_shape();
    if *shape != found[..] {
        let message =
            format!("the selection has the shape {shape:?}, but the buffer has {found:?}");
        return Err(variable.place(Error::invalid(Rule::BufferMismatch, message)));
    }
    Ok(())
}

/// A new array, unless the shape is out of all proportion to the cells that the files hold.
pub(super) fn zeros<T: Element>(
    variable: &Variable,
    shape: &[u64],
    covered: u64,
) -> Result<ArrayD<T>> {
    let refuse = |why| {
        variable.place(Error::too_large(format!(
            "a new array of {shape:?} {why}; read a smaller box, or block by block"
        )))
    };
    let cells = volume(shape).filter(|&cells| limits::is_justified::<T>(cells, covered));
    let cells = cells.ok_or_else(|| refuse(format!("would hold only {covered} stored cells")))?;
    let extents: Option<Vec<usize>> = shape.iter().map(|&extent| extent.try_into().ok()).collect();
    let cells = limits::zeros(cells, "the array").map_err(|error| variable.place(error))?;
    let array = extents.and_then(|extents| ArrayD::from_shape_vec(extents, cells).ok());
    array.ok_or_else(|| refuse("is more than this host can address".into()))
}
