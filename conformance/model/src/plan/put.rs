//! A scenario's puts and attributes, with their shorthand spelled out.

use ndarray::{ArrayD, Axis, Dimension, Slice};

use crate::model::{self, Block, Element};
use crate::protocol::{Array, Operator, OperatorName, Order, Placement, Region, Strides, Type};
use crate::scenario::{Attribute, Literal, Put};

/// What a put inherits from its run.
pub(super) struct RunSettings {
    pub ranks: usize,
    pub order: Order,
    pub statistics: bool,
}

impl RunSettings {
    pub fn rank(&self, rank: Option<usize>) -> Result<usize, String> {
        Some(rank.unwrap_or(0))
            .filter(|&rank| rank < self.ranks)
            .ok_or_else(|| format!("the run has only ranks 0 to {}", self.ranks - 1))
    }
}

/// The blocks that one rank's put stands for, in row-major order.
pub(super) fn blocks(
    put: &Put,
    rank: usize,
    settings: &RunSettings,
    seed: usize,
) -> Result<Vec<Block>, String> {
    let (placement, count) = place(put, settings.order)?;
    let listed = match (&put.value, &put.values, count.is_empty()) {
        (Some(_), _, false) => return Err("an array has `values`, not `value`".into()),
        (_, Some(_), true) => return Err("`values` needs a `shape` or a `count`".into()),
        (value, values, _) => value.as_ref().map(std::slice::from_ref).or(values.as_deref()),
    };
    let (element, mut cells) = elements(put.element, listed, model::extents(&count)?, seed)?;
    if element == Type::String && !count.is_empty() {
        return Err("a string is always a single value".into());
    }
    if put.strides == Some(Strides::Broadcast) && cells.ndim() > 0 && !cells.is_empty() {
        let first = cells.index_axis(Axis(0), 0).to_owned();
        cells.assign(&first);
    }
    if put.tolerance.is_some() != (put.operator == Some(OperatorName::Zfp)) {
        return Err("`tolerance` and the zfp operator go together".into());
    }
    let operator = put.operator.map(|name| Operator { name, accuracy: put.tolerance });
    let (field, has_statistics) = (put.field.clone(), settings.statistics);
    let block = Block { rank, element, placement, cells, field, operator, has_statistics };
    match &put.tile {
        Some(tile) => tiles(&block, &settings.order.orient(tile.clone()), settings.ranks),
        None => Ok(vec![block]),
    }
}

pub(super) fn attribute_value(attribute: &Attribute, seed: usize) -> Result<Array, String> {
    let (listed, shape) = match (&attribute.value, &attribute.values, attribute.count) {
        (value, None, None) => (value.as_ref().map(std::slice::from_ref), Vec::new()),
        (None, Some(values), None) => (Some(&values[..]), vec![values.len()]),
        (None, None, Some(count)) => (None, model::extents(&[count as u64])?),
        _ => return Err("an attribute has one of `value`, `values` and `count`".into()),
    };
    let (element, cells) = elements(attribute.element, listed, shape, seed)?;
    Ok(model::pack(element, &cells))
}

fn place(put: &Put, order: Order) -> Result<(Placement, Vec<u64>), String> {
    let [shape, start, count] =
        [&put.shape, &put.start, &put.count].map(|tuple| Some(order.orient(tuple.clone()?)));
    if shape.as_ref().or(count.as_ref()).is_some_and(Vec::is_empty) {
        return Err("an array has at least one dimension".into());
    }
    Ok(match (shape, start, count, put.join, put.local) {
        (None, None, None, None, false) => (Placement::GlobalValue, Vec::new()),
        (None, None, None, None, true) => (Placement::LocalValue, Vec::new()),
        (None, None, Some(count), None, false) => (Placement::LocalArray, count),
        (None, None, Some(count), Some(axis), false) if axis < count.len() => {
            let axis = order.orient((0..count.len()).collect())[axis];
            (Placement::JoinedArray { axis }, count)
        }
        (Some(shape), start, count, None, false) => {
            let start = start.unwrap_or_else(|| vec![0; shape.len()]);
            let rest =
                shape.iter().zip(&start).map(|(extent, start)| extent.saturating_sub(*start));
            let count = count.unwrap_or_else(|| rest.collect());
            let Region { start, count } = model::inside(Some(&Region { start, count }), &shape)?;
            (Placement::GlobalArray { shape, start }, count)
        }
        _ => return Err("`shape`, `start`, `count`, `join` and `local` do not fit together".into()),
    })
}

fn elements(
    element: Option<Type>,
    listed: Option<&[Literal]>,
    shape: Vec<usize>,
    seed: usize,
) -> Result<(Type, ArrayD<Element>), String> {
    let element = element.or_else(|| listed?.first()?.natural_type()).unwrap_or(Type::F64);
    let wanted = shape.iter().product();
    let cells: Vec<_> = match listed {
        Some(listed) => {
            listed.iter().map(|one| one.to_element(element)).collect::<Result<_, _>>()?
        }
        None => (0..wanted).map(|index| Element::pattern(element, seed, index)).collect(),
    };
    let given = cells.len();
    let cells = ArrayD::from_shape_vec(shape, cells);
    Ok((element, cells.map_err(|_| format!("{given} values cannot fill {wanted} cells"))?))
}

/// Cuts a block of a global array into tiles, dealt to the ranks from its own on.
fn tiles(whole: &Block, tile: &[u64], ranks: usize) -> Result<Vec<Block>, String> {
    let Placement::GlobalArray { shape, start } = &whole.placement else {
        return Err("`tile` needs a `shape`".into());
    };
    if tile.len() != shape.len() || tile.contains(&0) || whole.cells.is_empty() {
        return Err("`tile` has one positive extent for each axis of a box that has cells".into());
    }
    let tile = model::extents(tile)?;
    let grid: Vec<_> = whole.cells.shape().iter().zip(&tile).map(|(n, t)| n.div_ceil(*t)).collect();
    let cut = |(number, position): (usize, ndarray::IxDyn)| {
        let corner: Vec<_> = position.slice().iter().zip(&tile).map(|(i, t)| i * t).collect();
        let cells = whole.cells.slice_each_axis(|axis| {
            let k = axis.axis.index();
            Slice::from(corner[k]..axis.len.min(corner[k] + tile[k]))
        });
        let start = start.iter().zip(&corner).map(|(start, &at)| start + at as u64).collect();
        Block {
            rank: (whole.rank + number) % ranks,
            placement: Placement::GlobalArray { shape: shape.clone(), start },
            cells: cells.to_owned(),
            field: whole.field.clone(),
            ..*whole
        }
    };
    Ok(ndarray::indices(grid).into_iter().enumerate().map(cut).collect())
}
