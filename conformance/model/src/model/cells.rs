//! Boxes of cells.

use ndarray::{ArrayD, ArrayViewD, Slice};

use super::{Block, Element};
use crate::protocol::{Array, Region, Type};

/// The most cells in one block or selection, so that a slip of the pen cannot exhaust memory.
const MAX_CELLS: u64 = 1 << 24;

/// The least and the greatest element of these blocks, leaving out NaN.
pub(crate) fn bounds(element: Type, blocks: &[&Block]) -> Option<Array> {
    let cells = blocks.iter().flat_map(|block| &block.cells);
    let numbered = cells.filter_map(|cell| Some((cell.number(element)?, cell)));
    let numbered: Vec<_> = numbered.filter(|(number, _)| !number.is_nan()).collect();
    let (_, min) = numbered.iter().min_by(|a, b| a.0.compare(b.0))?;
    let (_, max) = numbered.iter().max_by(|a, b| a.0.compare(b.0))?;
    Some(Array { element, shape: vec![2], bytes: [min.bytes(), max.bytes()].concat() })
}

pub(crate) fn pack(element: Type, cells: &ArrayD<Element>) -> Array {
    let mut bytes = Vec::with_capacity(cells.len() * element.size().unwrap_or(0));
    cells.iter().for_each(|cell| bytes.extend_from_slice(cell.bytes()));
    Array { element, shape: cells.shape().to_vec(), bytes }
}

/// `count` as the shape of an array in memory.
pub(crate) fn extents(count: &[u64]) -> Result<Vec<usize>, String> {
    let cells = count.iter().fold(1u64, |cells, &extent| cells.saturating_mul(extent.max(1)));
    if cells > MAX_CELLS {
        return Err(format!("{count:?} is more than the {MAX_CELLS} cells that the model holds"));
    }
    Ok(count.iter().map(|&extent| extent as usize).collect())
}

/// `region` if it lies inside `shape`, and all of `shape` if there is no region.
pub(super) fn inside(region: Option<&Region>, shape: &[u64]) -> Result<Region, String> {
    let Some(region @ Region { start, count }) = region else {
        return Ok(Region { start: vec![0; shape.len()], count: shape.to_vec() });
    };
    let fits = start.len() == shape.len()
        && count.len() == shape.len()
        && (0..shape.len()).all(|axis| start[axis].saturating_add(count[axis]) <= shape[axis]);
    fits.then(|| region.clone())
        .ok_or_else(|| format!("the box of {count:?} at {start:?} is outside the shape {shape:?}"))
}

/// Copies the cells that two boxes share.
pub(super) fn paste(
    to: &mut ArrayD<Element>,
    to_start: &[u64],
    from: ArrayViewD<Element>,
    from_start: &[u64],
) {
    let shared: Vec<_> = (0..to.ndim())
        .map(|axis| {
            let to_end = to_start[axis] + to.shape()[axis] as u64;
            let from_end = from_start[axis] + from.shape()[axis] as u64;
            to_start[axis].max(from_start[axis])..to_end.min(from_end)
        })
        .collect();
    if shared.iter().any(|range| range.is_empty()) {
        return;
    }
    let relative = |origin: &[u64], axis: usize| {
        let [start, end] = [shared[axis].start, shared[axis].end].map(|at| at - origin[axis]);
        Slice::from(start as usize..end as usize)
    };
    to.slice_each_axis_mut(|axis| relative(to_start, axis.axis.index()))
        .assign(&from.slice_each_axis(|axis| relative(from_start, axis.axis.index())));
}
