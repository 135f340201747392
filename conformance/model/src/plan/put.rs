//! A scenario's puts and attributes, with their shorthand spelled out.

use ndarray::{ArrayD, Axis, Dimension, Slice};

use super::budget::Budget;
use crate::model::{self, Block, Element};
use crate::protocol::{Array, Memory, Mode, Operator, OperatorName, Order, Overload, Placement};
use crate::protocol::{Sequence, Strides, Type};
use crate::scenario::{Attribute, Literal, Pattern, Put};

const MOST_IN_A_SEQUENCE: u64 = 1 << 33;

/// What a put inherits from its run.
pub(super) struct RunSettings {
    pub ranks: usize,
    pub order: Order,
    pub statistics: bool,
    pub pattern: Pattern,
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
    budget: &Budget,
) -> Result<Vec<Block>, String> {
    let (placement, count) = place(put, settings.order)?;
    let listed = match (&put.value, &put.values, count.is_empty()) {
        (Some(_), _, false) => return Err("an array has `values`, not `value`".into()),
        (_, Some(_), true) => return Err("`values` needs a `shape` or a `count`".into()),
        (value, values, _) => value.as_ref().map(std::slice::from_ref).or(values.as_deref()),
    };
    check_call(put, &count)?;
    let shape = if put.large { vec![0] } else { model::extents(&count)? };
    let pattern =
        |element, index| model::patterned(settings.pattern, element, put.operator, seed, index);
    let cycle =
        |listed: &[_]| listed.iter().cycle().take(shape.iter().product()).cloned().collect();
    let cycled: Option<Vec<_>> = listed.filter(|_| put.cycle).map(cycle);
    let (element, mut cells) = elements(put.element, cycled.as_deref().or(listed), shape, pattern)?;
    let sequence =
        put.large.then(|| Sequence { element, first: (seed as u64) << 36, count: count[0] });
    if let Some(first) = cells.first().filter(|_| put.mode == Some(Mode::FilledSpan)) {
        cells = ArrayD::from_elem(cells.raw_dim(), first.clone());
    }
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
    let block = Block {
        rank,
        element,
        placement,
        cells,
        field: put.field.clone(),
        operator,
        has_statistics: settings.statistics,
        sequence,
        is_computed_on_reading: false,
    };
    match &put.tile {
        Some(tile) => tiles(&block, &settings.order.orient(tile.clone()), settings.ranks, budget),
        None => Ok(vec![block]),
    }
}

/// Holds a put to what its mode and its overload can take.
fn check_call(put: &Put, count: &[u64]) -> Result<(), &'static str> {
    let is_span = matches!(put.mode, Some(Mode::Span | Mode::FilledSpan));
    let is_bare = put.operator.is_none()
        && put.strides.unwrap_or_default() == Strides::Contiguous
        && put.memory.unwrap_or_default() == Memory::Host;
    if is_span && (count.is_empty() || !is_bare || put.overload.is_some()) {
        return Err("a span is a block of an array, with no operator, strides, device or overload");
    }
    let is_one_cell = is_bare && count.iter().all(|&extent| extent == 1);
    if !matches!(
        (put.overload, is_one_cell),
        (None | Some(Overload::Pointer), _) | (Some(Overload::Value), true)
    ) {
        return Err("a put takes a `pointer`, or a `value` if it is of one plain cell");
    }
    let can_be_large = is_bare
        && matches!((put.element, count), (Some(Type::U8 | Type::U64), [..=MOST_IN_A_SEQUENCE]))
        && put.shape.is_some()
        && !(is_span || put.values.is_some() || put.tile.is_some() || put.overload.is_some());
    if put.large && !can_be_large {
        return Err("a large put is one plain block of a global array of one dimension, of up to \
            2^33 patterned elements of type u8 or u64");
    }
    Ok(())
}

pub(super) fn attribute_value(
    attribute: &Attribute,
    settings: &RunSettings,
    seed: usize,
) -> Result<Array, String> {
    let (listed, shape) = match (&attribute.value, &attribute.values, attribute.count) {
        (value, None, None) => (value.as_ref().map(std::slice::from_ref), Vec::new()),
        (None, Some(values), None) => (Some(&values[..]), vec![values.len()]),
        (None, None, Some(count)) => (None, model::extents(&[count as u64])?),
        _ => return Err("an attribute has one of `value`, `values` and `count`".into()),
    };
    let pattern = |element, index| model::patterned(settings.pattern, element, None, seed, index);
    let (element, cells) = elements(attribute.element, listed, shape, pattern)?;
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
            // A block may reach past the shape.
            let has_end = |(start, count): (&u64, &u64)| start.checked_add(*count).is_some();
            if [start.len(), count.len()] != [shape.len(); 2]
                || !start.iter().zip(&count).all(has_end)
            {
                return Err(format!("{count:?} at {start:?} is no box in the shape {shape:?}"));
            }
            (Placement::GlobalArray { shape, start }, count)
        }
        _ => return Err("`shape`, `start`, `count`, `join` and `local` do not fit together".into()),
    })
}

fn elements(
    element: Option<Type>,
    listed: Option<&[Literal]>,
    shape: Vec<usize>,
    pattern: impl Fn(Type, usize) -> Element,
) -> Result<(Type, ArrayD<Element>), String> {
    let element = element.or_else(|| listed?.first()?.natural_type()).unwrap_or(Type::F64);
    let wanted = shape.iter().product();
    let cells: Vec<_> = match listed {
        Some(listed) => {
            listed.iter().map(|one| one.to_element(element)).collect::<Result<_, _>>()?
        }
        None => (0..wanted).map(|index| pattern(element, index)).collect(),
    };
    let given = cells.len();
    let cells = ArrayD::from_shape_vec(shape, cells);
    Ok((element, cells.map_err(|_| format!("{given} values cannot fill {wanted} cells"))?))
}

/// Cuts a block of a global array into tiles, dealt to the ranks from its own on.
fn tiles(whole: &Block, tile: &[u64], ranks: usize, budget: &Budget) -> Result<Vec<Block>, String> {
    let Placement::GlobalArray { shape, start } = &whole.placement else {
        return Err("`tile` needs a `shape`".into());
    };
    if tile.len() != shape.len() || tile.contains(&0) || whole.cells.is_empty() {
        return Err("`tile` has one positive extent for each axis of a box that has cells".into());
    }
    let tile = model::extents(tile)?;
    let grid: Vec<_> = whole.cells.shape().iter().zip(&tile).map(|(n, t)| n.div_ceil(*t)).collect();
    budget.spend_on_items(grid.iter().product())?;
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
