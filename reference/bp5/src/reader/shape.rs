//! The shape that the ranks' parts of a variable make together (`VAR-5` to `VAR-9`).

use super::block::Part;
use crate::buffer::Extents;
use crate::format::array_entry::JOINED;
use crate::{Result, Rule, Step, VariableKind};

/// Finds the shape, gives joined blocks their starts, and checks that every block lies inside.
pub(super) fn settle(
    step: &Step,
    kind: VariableKind,
    parts: &mut [Part],
) -> Result<Option<Extents>> {
    let shape = match kind {
        VariableKind::GlobalValue => Extents::new(),
        VariableKind::LocalValue => {
            Extents::from_elem(step.stored.iter().map(|each| each.ranks() as u64).sum(), 1)
        }
        VariableKind::GlobalArray => global_shape(parts)?,
        VariableKind::JoinedArray => join(parts)?,
        _ => return Ok(None),
    };
    parts.iter().try_for_each(|part| require_inside(part, &shape))?;
    Ok(Some(shape))
}

/// The lowest rank's shape. Flattened steps may each have their own, and all must fit.
fn global_shape(parts: &[Part]) -> Result<Extents> {
    let mut shape = Extents::from_elem(0, parts[0].entry.dimensions);
    for of_one_step in parts.chunk_by(|a, b| a.step.number == b.step.number) {
        let declared = declared_shape(&of_one_step[0])?;
        shape.iter_mut().zip(declared).for_each(|(extent, &other)| *extent = other.max(*extent));
    }
    Ok(shape)
}

fn join(parts: &mut [Part]) -> Result<Extents> {
    let mut shape = Extents::from_slice(declared_shape(&parts[0])?);
    let Some(axis) = shape.iter().position(|&extent| extent == JOINED) else {
        return Err(
            parts[0].error(Rule::JoinedArray, format!("the shape {shape:?} has no joined axis"))
        );
    };
    shape[axis] = 0;
    for entry in parts.iter_mut().map(|part| &mut part.entry) {
        entry.starts = vec![0; entry.counts.len()];
        for (start, count) in
            entry.starts.iter_mut().zip(&entry.counts).skip(axis).step_by(shape.len())
        {
            *start = shape[axis];
            shape[axis] = start.saturating_add(*count);
        }
    }
    Ok(shape)
}

fn declared_shape(part: &Part) -> Result<&[u64]> {
    match &part.entry.shape {
        shape if shape.len() == part.entry.dimensions => Ok(shape),
        _ => Err(part.error(Rule::GlobalArray, "the array has no shape".into())),
    }
}

fn require_inside(part: &Part, shape: &[u64]) -> Result<()> {
    let (starts, counts) = (&part.entry.starts, &part.entry.counts);
    if starts.len() != counts.len() {
        return Err(part.error(Rule::GlobalArray, "the array's blocks have no starts".into()));
    }
    let dimensions = shape.len().max(1);
    let mut blocks = starts.chunks(dimensions).zip(counts.chunks(dimensions));
    // An empty block holds nothing that could lie outside, wherever it claims to start.
    match blocks.find(|(start, count)| !count.contains(&0) && !is_inside(start, count, shape)) {
        Some((start, count)) => Err(part.error(
            Rule::GlobalArray,
            format!(
                "rank {}'s block of {count:?} at {start:?} lies outside the shape {shape:?}",
                part.rank
            ),
        )),
        None => Ok(()),
    }
}

/// Whether a box has as many axes as a shape, and lies within it.
pub(crate) fn is_inside(start: &[u64], count: &[u64], shape: &[u64]) -> bool {
    let fits = |((&start, &count), &extent): ((&u64, &u64), &u64)| {
        start <= extent && count <= extent - start
    };
    start.len() == shape.len()
        && count.len() == shape.len()
        && start.iter().zip(count).zip(shape).all(fits)
}
