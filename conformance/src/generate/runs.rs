//! What a generated scenario writes.

use super::{Dice, Hazard};
use crate::protocol::{OperatorName, Order, Strides, Type};
use crate::scenario::{Attribute, Literal, Put, Run, Step};

const NAMES: [&str; 5] = ["a", "mesh/x", "under_score_2", "température", "two words"];
const ODD_NAME: &str = "rho (kg/m3)";
const LONGEST_SIDE: u64 = 5;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    GlobalArray,
    LocalArray,
    JoinedArray { axis: usize },
    GlobalValue,
    LocalValue,
}

/// What stays the same of a variable from step to step.
struct Variable {
    name: &'static str,
    element: Type,
    kind: Kind,
    /// Of its first step.
    shape: Vec<u64>,
    changes_shape: bool,
}

pub(super) fn draw(dice: &mut Dice) -> Vec<Run> {
    let order = if dice.one_in(8) { Order::ColumnMajor } else { Order::RowMajor };
    let most_ranks = dice.pick(&[1, 1, 2, 4]);
    let count = 1 + dice.up_to(NAMES.len() - 1);
    let mut variables: Vec<_> =
        NAMES[..count].iter().map(|name| variable(dice, name, order)).collect();
    if dice.may(Hazard::OddNames) && dice.one_in(4) {
        variables[0].name = ODD_NAME;
    }
    let statistics = dice.one_in(6).then_some(false);
    let (mut runs, mut steps_so_far) = (Vec::<Run>::new(), 0);
    for _ in 0..dice.pick(&[1, 1, 1, 2, 3]) {
        let ranks = 1 + dice.up_to(most_ranks - 1);
        let switch = dice.may(Hazard::MixedStatistics) && dice.one_in(4);
        let most_files = match runs.last() {
            Some(last) if !dice.may(Hazard::MoreDataFiles) => {
                ranks.min(last.data_files.unwrap_or(1))
            }
            _ => ranks,
        };
        let mut run = Run {
            ranks: (ranks > 1).then_some(ranks),
            data_files: (ranks > 1).then(|| 1 + dice.up_to(most_files - 1)),
            order,
            statistics: if switch { Some(statistics.is_some()) } else { statistics },
            keep_steps: (steps_so_far > 0 && dice.one_in(3)).then(|| dice.up_to(steps_so_far)),
            ..Run::default()
        };
        run.steps = (0..=dice.up_to(3)).map(|_| step(dice, &variables, &run)).collect();
        steps_so_far = run.keep_steps.unwrap_or(steps_so_far) + run.steps.len();
        runs.push(run);
    }
    let is_steady =
        |variable: &Variable| variable.kind != Kind::LocalValue && !variable.changes_shape;
    if runs.len() == 1 && variables.iter().all(is_steady) && dice.may(Hazard::Flattening) {
        runs[0].flatten = dice.may(Hazard::GapsAndOverlaps) && dice.one_in(6);
    }
    runs
}

fn variable(dice: &mut Dice, name: &'static str, order: Order) -> Variable {
    let shape: Vec<_> =
        (0..dice.pick(&[1, 2, 2, 3, 4])).map(|_| dice.between(1, LONGEST_SIDE)).collect();
    let can_join = order == Order::RowMajor || dice.may(Hazard::JoinedColumnMajor);
    let joined = if can_join {
        Kind::JoinedArray { axis: dice.up_to(shape.len() - 1) }
    } else {
        Kind::LocalArray
    };
    let global = Kind::GlobalArray;
    let kind = dice.pick(&[
        global,
        global,
        global,
        Kind::LocalArray,
        joined,
        Kind::GlobalValue,
        Kind::LocalValue,
    ]);
    let may_be_text =
        kind == Kind::GlobalValue || (kind == Kind::LocalValue && dice.may(Hazard::LocalStrings));
    let may_change = !matches!(kind, Kind::JoinedArray { .. }) || dice.may(Hazard::RareFeatures);
    let (element, changes_shape) = (element(dice, may_be_text), dice.one_in(3) && may_change);
    Variable { name, element, kind, shape, changes_shape }
}

fn element(dice: &mut Dice, may_be_text: bool) -> Type {
    match dice.pick(&Type::NUMBERS) {
        _ if may_be_text && dice.one_in(4) => Type::String,
        Type::C64 if !dice.may(Hazard::SinglePrecisionComplex) => Type::C128,
        element => element,
    }
}

fn step(dice: &mut Dice, variables: &[Variable], run: &Run) -> Step {
    let mut puts = Vec::new();
    for variable in variables {
        if !dice.one_in(5) {
            puts.extend(puts_of(dice, variable, run));
        }
    }
    // Variables take turns, and blocks come out of order.
    for _ in 0..dice.up_to(2).min(puts.len()) {
        let [a, b] = [(); 2].map(|()| dice.up_to(puts.len() - 1));
        puts.swap(a, b);
    }
    if !puts.is_empty() && dice.one_in(6) {
        let position = dice.up_to(puts.len() - 1);
        puts[position].flush = true;
    }
    let attributes = dice.one_in(3).then(|| attribute(dice, run)).into_iter().collect();
    Step { repeat: None, attributes, puts }
}

/// An attribute that is set again keeps its type, which its name therefore tells.
fn attribute(dice: &mut Dice, run: &Run) -> Attribute {
    let (mut element, count) = (element(dice, true), dice.pick(&[None, None, Some(1), Some(3)]));
    if element.is_complex() && !dice.may(Hazard::ComplexAttributes) {
        element = Type::F64;
    }
    let name = format!("{}{element}-{}", dice.pick(&["", "a/"]), count.unwrap_or(0));
    Attribute { name, element: Some(element), rank: rank(dice, run), count, ..Attribute::default() }
}

fn rank(dice: &mut Dice, run: &Run) -> Option<usize> {
    run.ranks.map(|ranks| dice.up_to(ranks - 1))
}

fn puts_of(dice: &mut Dice, variable: &Variable, run: &Run) -> Vec<Put> {
    let put = Put { name: variable.name.into(), element: Some(variable.element), ..Put::default() };
    let mut shape = variable.shape.clone();
    if variable.changes_shape {
        let axis = dice.up_to(shape.len() - 1);
        shape[axis] = dice.between(1, LONGEST_SIDE);
    }
    let mut puts: Vec<_> = match variable.kind {
        Kind::GlobalValue => {
            return vec![Put { rank: rank(dice, run), each_rank: dice.one_in(3), ..put }];
        }
        Kind::LocalValue => return vec![Put { local: true, each_rank: true, ..put }],
        Kind::GlobalArray => {
            let place = |(start, count)| Put {
                shape: Some(shape.clone()),
                start: Some(start),
                count: Some(count),
                ..put.clone()
            };
            boxes(dice, &shape).into_iter().map(place).collect()
        }
        Kind::LocalArray | Kind::JoinedArray { .. } => {
            let join =
                if let Kind::JoinedArray { axis } = variable.kind { Some(axis) } else { None };
            let blocks = 1 + dice.up_to(2);
            let block = |_| {
                let mut count = shape.clone();
                count[join.unwrap_or(0)] = dice.between(0, LONGEST_SIDE);
                Put { count: Some(count), join, ..put.clone() }
            };
            (0..blocks).map(block).collect()
        }
    };
    let operator =
        (dice.may(Hazard::RareFeatures) && dice.one_in(8)).then_some(OperatorName::Bzip2);
    for put in &mut puts {
        (put.rank, put.operator) = (rank(dice, run), operator);
        let count = put.count.clone().unwrap_or_default();
        if put.shape.is_some() || dice.may(Hazard::RareFeatures) {
            put.strides = strides(dice, count.len(), run.order, true);
        }
        put.values = awkward_values(dice, variable.element, &count);
    }
    puts
}

/// Boxes that cover a shape once, some perhaps empty.
fn boxes(dice: &mut Dice, shape: &[u64]) -> Vec<(Vec<u64>, Vec<u64>)> {
    let mut boxes = vec![(vec![0; shape.len()], shape.to_vec())];
    for _ in 0..dice.up_to(3) {
        let (position, axis) = (dice.up_to(boxes.len() - 1), dice.up_to(shape.len() - 1));
        let (mut start, mut count) = boxes[position].clone();
        let kept = dice.between(0, count[axis].saturating_sub(1));
        (start[axis], count[axis]) = (start[axis] + kept, count[axis] - kept);
        boxes[position].1[axis] = kept;
        boxes.push((start, count));
    }
    if dice.may(Hazard::GapsAndOverlaps) && dice.one_in(4) {
        let position = dice.up_to(boxes.len() - 1);
        boxes[position] = region(dice, shape);
    }
    boxes
}

/// The start and count of a box inside a shape. It has cells if the shape has.
pub(super) fn region(dice: &mut Dice, shape: &[u64]) -> (Vec<u64>, Vec<u64>) {
    let side = |&extent: &u64| {
        let start = dice.between(0, extent.saturating_sub(1).min(200));
        (start, dice.between(extent.min(1), (extent - start).min(200)))
    };
    shape.iter().map(side).unzip()
}

pub(super) fn strides(
    dice: &mut Dice,
    dimensions: usize,
    order: Order,
    is_source: bool,
) -> Option<Strides> {
    use Strides::*;
    if dice.may(Hazard::RareFeatures) && dice.one_in(3) {
        return Some(
            dice.pick(&[Transposed, Sliced, Reversed, Broadcast][..3 + usize::from(is_source)]),
        );
    }
    let risky = (dimensions == 1 && !is_source && !dice.may(Hazard::GhostCellsInOneDimension))
        || (order == Order::ColumnMajor && !dice.may(Hazard::GhostCellsColumnMajor));
    (dice.one_in(16) && !risky).then_some(Ghost)
}

fn awkward_values(dice: &mut Dice, element: Type, count: &[u64]) -> Option<Vec<Literal>> {
    let cells: u64 = count.iter().product();
    let mut options =
        vec![Literal::Integer(0), Literal::Text("min".into()), Literal::Text("max".into())];
    if matches!(element, Type::F32 | Type::F64) {
        options.extend([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0].map(Literal::Float));
    }
    (cells <= 6 && dice.one_in(4)).then(|| (0..cells).map(|_| dice.pick(&options)).collect())
}
