//! The variables of a generated scenario, and their puts in one step.

use super::{Choices, Trait, survey};
use crate::protocol::{Mode, OperatorName, Overload, Strides, Type};
use crate::scenario::{Literal, Put, Run};

const LONGEST_SIDE: u64 = 4;
/// A block of this many patterned cells is enough for a compressor, and overflows a small buffer.
pub(super) const LONG_BLOCK: u64 = 128;
const KINDS: [Trait; 5] = [
    Trait::GlobalArrays,
    Trait::LocalArrays,
    Trait::JoinedArrays,
    Trait::GlobalValues,
    Trait::LocalValues,
];

/// The start and the count of a box.
type Corners = (Vec<u64>, Vec<u64>);

/// What stays the same of a variable from step to step.
pub(super) struct Variable {
    pub name: &'static str,
    /// One of `KINDS`.
    kind: Trait,
    element: Type,
    shape: Vec<u64>,
    /// The one along which its shape, or the extent of its blocks, may vary.
    axis: usize,
    operator: Option<OperatorName>,
    /// The one along which each cell stands for a long block's worth of them.
    stretched: Option<usize>,
}

impl Variable {
    pub fn draw(choose: &mut Choices, name: &'static str) -> Self {
        let kinds: Vec<_> = KINDS.into_iter().filter(|&kind| choose.may(kind)).collect();
        let kind = if kinds.is_empty() { Trait::GlobalArrays } else { choose.pick(&kinds) };
        let is_value = matches!(kind, Trait::GlobalValues | Trait::LocalValues);
        let operator = choose.uses(Trait::Operators, 3).then_some(OperatorName::Bzip2);
        let is_long = (operator.is_some() && !choose.may(Trait::Incompressible))
            || choose.uses(Trait::LongBlocks, 4);
        let dimensions = match choose.uses(Trait::OneDimension, 2) {
            true => 1,
            false if is_long => 2,
            false => choose.pick(&[2, 2, 2, 2, 3, 3, 3, 4]),
        };
        let longest = if dimensions > 2 || is_long { LONGEST_SIDE - 1 } else { LONGEST_SIDE };
        Self {
            name,
            kind,
            element: element(choose, is_value),
            shape: (0..dimensions).map(|_| choose.between(1, longest)).collect(),
            axis: choose.up_to(dimensions - 1),
            operator,
            stretched: is_long.then(|| choose.up_to(dimensions - 1)),
        }
    }

    pub fn puts(&self, choose: &mut Choices, run: &Run) -> Vec<Put> {
        let put = Put { name: self.name.into(), element: Some(self.element), ..Put::default() };
        let ranks = run.ranks.unwrap_or(1);
        let may_idle = ranks > 1 && choose.may(Trait::IdleRanks);
        let blocks = if may_idle { 1 } else { ranks } + choose.up_to(2);
        let mut puts: Vec<_> = match self.kind {
            Trait::GlobalValues | Trait::LocalValues => {
                let local = self.kind == Trait::LocalValues;
                let rank = (may_idle && !local).then(|| choose.up_to(ranks - 1));
                let overload = choose.uses(Trait::PutOverloads, 2).then_some(Overload::Value);
                let mode = choose.uses(Trait::DeferredPuts, 2).then_some(Mode::Deferred);
                return vec![Put {
                    local,
                    each_rank: ranks > 1 && rank.is_none(),
                    rank,
                    overload,
                    mode,
                    ..put
                }];
            }
            Trait::GlobalArrays => {
                let mut shape = self.shape.clone();
                if choose.uses(Trait::ChangingShape, 2) {
                    shape[self.axis] = choose.between(1, LONGEST_SIDE);
                }
                let boxes = boxes(choose, &shape, self.axis, blocks);
                let place = |(start, count)| Put {
                    shape: Some(shape.clone()),
                    start: Some(start),
                    count: Some(count),
                    ..put.clone()
                };
                boxes.into_iter().map(place).collect()
            }
            _ => {
                let join = (self.kind == Trait::JoinedArrays).then_some(self.axis);
                let block = |number| {
                    let mut count = self.shape.clone();
                    let is_empty = number > 0 && choose.uses(Trait::EmptyBlocks, 3);
                    count[self.axis] = if is_empty { 0 } else { choose.between(1, LONGEST_SIDE) };
                    Put { count: Some(count), join, ..put.clone() }
                };
                (0..blocks).map(block).collect()
            }
        };
        let first_rank = choose.up_to(ranks - 1);
        for (number, put) in puts.iter_mut().enumerate() {
            let rank =
                if may_idle { choose.up_to(ranks - 1) } else { (first_rank + number) % ranks };
            put.rank = run.ranks.map(|_| rank);
            if let Some(axis) = self.stretched {
                let tuples = [&mut put.shape, &mut put.start, &mut put.count];
                tuples.into_iter().flatten().for_each(|tuple| tuple[axis] *= LONG_BLOCK);
            }
            self.choose_call(choose, put);
        }
        puts
    }

    /// Fills in how a block is handed over, and perhaps its elements.
    fn choose_call(&self, choose: &mut Choices, put: &mut Put) {
        put.operator = self.operator;
        put.values = awkward_values(choose, self.element, put.count.iter().flatten().product());
        if self.operator.is_none() && choose.uses(Trait::Spans, 3) {
            put.mode = Some(choose.pick(&[Mode::Span, Mode::Span, Mode::FilledSpan]));
            return;
        }
        put.mode = choose.uses(Trait::DeferredPuts, 2).then_some(Mode::Deferred);
        if choose.uses(Trait::PutGhostCells, 3) {
            put.strides = Some(Strides::Ghost);
        } else if choose.uses(Trait::PutStrides, 3) {
            use Strides::*;
            put.strides = Some(choose.pick(&[Transposed, Sliced, Reversed, Broadcast]));
        }
    }
}

pub(super) fn element(choose: &mut Choices, may_be_text: bool) -> Type {
    if may_be_text && choose.uses(Trait::Strings, 3) {
        return Type::String;
    }
    let may_have = |&element: &Type| survey::of_type(element).iter().all(|&one| choose.may(one));
    let types: Vec<_> = Type::NUMBERS.into_iter().filter(may_have).collect();
    choose.pick(&types)
}

/// Cuts a shape into this many boxes. Where that needs more cells, or empty boxes that the
/// scenario may not have, there are fewer.
fn boxes(choose: &mut Choices, shape: &[u64], overhanging: usize, wanted: usize) -> Vec<Corners> {
    let mut boxes = vec![(vec![0; shape.len()], shape.to_vec())];
    for _ in 1..wanted {
        let mut places: Vec<_> = (0..boxes.len())
            .flat_map(|position| (0..shape.len()).map(move |axis| (position, axis)))
            .collect();
        let is_empty = choose.uses(Trait::EmptyBlocks, 3);
        places.retain(|&(position, axis)| is_empty || boxes[position].1[axis] > 1);
        if places.is_empty() {
            break;
        }
        let (position, axis) = choose.pick(&places);
        let (mut start, mut count) = boxes[position].clone();
        let kept = if is_empty { 0 } else { choose.between(1, count[axis] - 1) };
        (start[axis], count[axis]) = (start[axis] + kept, count[axis] - kept);
        boxes[position].1[axis] = kept;
        boxes.push((start, count));
    }
    let position = choose.up_to(boxes.len() - 1);
    let (start, count) = &mut boxes[position];
    if choose.uses(Trait::GapsAndOverlaps, 2) {
        (*start, *count) = region(choose, shape);
    }
    if start[overhanging] + count[overhanging] == shape[overhanging]
        && choose.uses(Trait::Overhang, 2)
    {
        count[overhanging] += 1;
    }
    boxes
}

/// A box inside a shape. It has cells if the shape has.
pub(super) fn region(choose: &mut Choices, shape: &[u64]) -> Corners {
    let side = |&extent: &u64| {
        let start = choose.between(0, extent.saturating_sub(1));
        (start, choose.between(extent.min(1), extent - start))
    };
    shape.iter().map(side).unzip()
}

fn awkward_values(choose: &mut Choices, element: Type, cells: u64) -> Option<Vec<Literal>> {
    if cells > 6 || !choose.one_in(3) {
        return None;
    }
    let mut options =
        vec![Literal::Integer(0), Literal::Text("min".into()), Literal::Text("max".into())];
    if matches!(element, Type::F32 | Type::F64) {
        options.push(Literal::Float(-0.0));
        let non_finite = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].map(Literal::Float);
        options.extend(non_finite.into_iter().filter(|_| choose.may(Trait::NonFinite)));
    }
    Some((0..cells).map(|_| choose.pick(&options)).collect())
}
