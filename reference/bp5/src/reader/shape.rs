//! The shape that the ranks' parts of a variable make together (`VAR-5` to `VAR-9`).

use super::part::Part;
use crate::buffer::Extents;
use crate::format::array_entry::JOINED;
use crate::{Result, Rule, VariableKind};

/// Finds the shape, and gives joined blocks their starts. A block may overhang the shape.
pub(super) fn settle(
    kind: VariableKind,
    ranks: usize,
    parts: &mut [Part],
) -> Result<Option<Extents>> {
    let shape = match kind {
        VariableKind::GlobalValue => Extents::new(),
        VariableKind::LocalValue => Extents::from_elem(ranks as u64, 1),
        VariableKind::GlobalArray => global_shape(parts)?,
        VariableKind::JoinedArray => join(parts)?,
        _ => return Ok(None),
    };
    match parts.iter().find(|part| part.starts().len() != part.counts().len()) {
        Some(part) => {
            Err(part.error(Rule::GlobalArray, "the array's blocks have no starts".into()))
        }
        None => Ok(Some(shape)),
    }
}

/// The lowest rank's shape; in a flattened dataset, in the last step that wrote the array.
fn global_shape(parts: &[Part]) -> Result<Extents> {
    let last_step = parts[parts.len() - 1].step.number;
    declared_shape(&parts[parts.partition_point(|part| part.step.number < last_step)])
        .map(Into::into)
}

fn join(parts: &mut [Part]) -> Result<Extents> {
    let mut shape = Extents::from_slice(declared_shape(&parts[0])?);
    let mut axes = (0..shape.len()).filter(|&axis| shape[axis] == JOINED);
    let (Some(axis), None) = (axes.next(), axes.next()) else {
        let problem = format!("the shape {shape:?} does not have one joined axis");
        return Err(parts[0].error(Rule::JoinedArray, problem));
    };
    shape[axis] = 0;
    for part in parts.iter_mut() {
        let mut starts = vec![0; part.counts().len()];
        for (start, count) in starts.iter_mut().zip(part.counts()).skip(axis).step_by(shape.len()) {
            *start = shape[axis];
            shape[axis] = start.saturating_add(*count);
        }
        part.set_starts(starts);
    }
    if shape[axis] >= JOINED {
        let problem = "the counts along the joined axis add up to more than an extent can be";
        return Err(parts[0].error(Rule::JoinedArray, problem.into()));
    }
    Ok(shape)
}

fn declared_shape(part: &Part) -> Result<&[u64]> {
    match part.shape() {
        shape if shape.len() == part.dimensions => Ok(shape),
        _ => Err(part.error(Rule::GlobalArray, "the array has no shape".into())),
    }
}
