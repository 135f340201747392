//! What a generated scenario writes.

use super::{Choices, Hazard};
use crate::protocol::{OperatorName, Order, Strides, Type};
use crate::scenario::{Attribute, Literal, Operation, Put, Run, Step};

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

pub(super) fn draw(choose: &mut Choices) -> Vec<Run> {
    let order = if choose.one_in(8) { Order::ColumnMajor } else { Order::RowMajor };
    let most_ranks = choose.pick(&[1, 1, 2, 4]);
    let count = 1 + choose.up_to(NAMES.len() - 1);
    let mut variables: Vec<_> =
        NAMES[..count].iter().map(|name| variable(choose, name, order)).collect();
    if choose.may(Hazard::OddNames) && choose.one_in(4) {
        variables[0].name = ODD_NAME;
    }
    let statistics = choose.one_in(6).then_some(false);
    let (mut runs, mut steps_so_far) = (Vec::<Run>::new(), 0);
    for _ in 0..choose.pick(&[1, 1, 1, 2, 3]) {
        let ranks = 1 + choose.up_to(most_ranks - 1);
        let switch = choose.may(Hazard::MixedStatistics) && choose.one_in(4);
        let most_files = match runs.last() {
            Some(last) if !choose.may(Hazard::MoreDataFiles) => {
                ranks.min(last.data_files.unwrap_or(1))
            }
            _ => ranks,
        };
        let mut run = Run {
            ranks: (ranks > 1).then_some(ranks),
            data_files: (ranks > 1).then(|| 1 + choose.up_to(most_files - 1)),
            order,
            statistics: if switch { Some(statistics.is_some()) } else { statistics },
            keep_steps: (steps_so_far > 0 && choose.one_in(3)).then(|| choose.up_to(steps_so_far)),
            ..Run::default()
        };
        run.steps = (0..=choose.up_to(3)).map(|_| step(choose, &variables, &run)).collect();
        steps_so_far = run.keep_steps.unwrap_or(steps_so_far) + run.steps.len();
        runs.push(run);
    }
    let is_steady =
        |variable: &Variable| variable.kind != Kind::LocalValue && !variable.changes_shape;
    if runs.len() == 1 && variables.iter().all(is_steady) && choose.may(Hazard::Flattening) {
        runs[0].flatten = choose.may(Hazard::GapsAndOverlaps) && choose.one_in(6);
    }
    runs
}

fn variable(choose: &mut Choices, name: &'static str, order: Order) -> Variable {
    let shape: Vec<_> =
        (0..choose.pick(&[1, 2, 2, 3, 4])).map(|_| choose.between(1, LONGEST_SIDE)).collect();
    let can_join = order == Order::RowMajor || choose.may(Hazard::JoinedColumnMajor);
    let joined = if can_join {
        Kind::JoinedArray { axis: choose.up_to(shape.len() - 1) }
    } else {
        Kind::LocalArray
    };
    let global = Kind::GlobalArray;
    let kind = choose.pick(&[
        global,
        global,
        global,
        Kind::LocalArray,
        joined,
        Kind::GlobalValue,
        Kind::LocalValue,
    ]);
    let may_be_text =
        kind == Kind::GlobalValue || (kind == Kind::LocalValue && choose.may(Hazard::LocalStrings));
    let may_change = !matches!(kind, Kind::JoinedArray { .. }) || choose.may(Hazard::RareFeatures);
    let (element, changes_shape) = (element(choose, may_be_text), choose.one_in(3) && may_change);
    Variable { name, element, kind, shape, changes_shape }
}

fn element(choose: &mut Choices, may_be_text: bool) -> Type {
    match choose.pick(&Type::NUMBERS) {
        _ if may_be_text && choose.one_in(4) => Type::String,
        Type::C64 if !choose.may(Hazard::SinglePrecisionComplex) => Type::C128,
        element => element,
    }
}

fn step(choose: &mut Choices, variables: &[Variable], run: &Run) -> Step {
    let mut puts = Vec::new();
    for variable in variables {
        if !choose.one_in(5) {
            puts.extend(puts_of(choose, variable, run));
        }
    }
    // Variables take turns, and blocks come out of order.
    for _ in 0..choose.up_to(2).min(puts.len()) {
        let [a, b] = [(); 2].map(|()| choose.up_to(puts.len() - 1));
        puts.swap(a, b);
    }
    if !puts.is_empty() && choose.one_in(6) {
        let position = choose.up_to(puts.len() - 1);
        puts[position].flush = true;
    }
    let attributes = choose.one_in(3).then(|| Operation::Attribute(attribute(choose, run)));
    Step {
        repeat: None,
        operations: attributes.into_iter().chain(puts.into_iter().map(Operation::from)).collect(),
    }
}

/// An attribute that is set again keeps its type, which its name therefore tells.
fn attribute(choose: &mut Choices, run: &Run) -> Attribute {
    let (mut element, count) =
        (element(choose, true), choose.pick(&[None, None, Some(1), Some(3)]));
    if element.is_complex() && !choose.may(Hazard::ComplexAttributes) {
        element = Type::F64;
    }
    let name = format!("{}{element}-{}", choose.pick(&["", "a/"]), count.unwrap_or(0));
    Attribute {
        name,
        element: Some(element),
        rank: rank(choose, run),
        count,
        ..Attribute::default()
    }
}

fn rank(choose: &mut Choices, run: &Run) -> Option<usize> {
    run.ranks.map(|ranks| choose.up_to(ranks - 1))
}

fn puts_of(choose: &mut Choices, variable: &Variable, run: &Run) -> Vec<Put> {
    let put = Put { name: variable.name.into(), element: Some(variable.element), ..Put::default() };
    let mut shape = variable.shape.clone();
    if variable.changes_shape {
        let axis = choose.up_to(shape.len() - 1);
        shape[axis] = choose.between(1, LONGEST_SIDE);
    }
    let mut puts: Vec<_> = match variable.kind {
        Kind::GlobalValue => {
            return vec![Put { rank: rank(choose, run), each_rank: choose.one_in(3), ..put }];
        }
        Kind::LocalValue => return vec![Put { local: true, each_rank: true, ..put }],
        Kind::GlobalArray => {
            let place = |(start, count)| Put {
                shape: Some(shape.clone()),
                start: Some(start),
                count: Some(count),
                ..put.clone()
            };
            boxes(choose, &shape).into_iter().map(place).collect()
        }
        Kind::LocalArray | Kind::JoinedArray { .. } => {
            let join =
                if let Kind::JoinedArray { axis } = variable.kind { Some(axis) } else { None };
            let blocks = 1 + choose.up_to(2);
            let block = |_| {
                let mut count = shape.clone();
                count[join.unwrap_or(0)] = choose.between(0, LONGEST_SIDE);
                Put { count: Some(count), join, ..put.clone() }
            };
            (0..blocks).map(block).collect()
        }
    };
    let operator =
        (choose.may(Hazard::RareFeatures) && choose.one_in(8)).then_some(OperatorName::Bzip2);
    for put in &mut puts {
        (put.rank, put.operator) = (rank(choose, run), operator);
        let count = put.count.clone().unwrap_or_default();
        if put.shape.is_some() || choose.may(Hazard::RareFeatures) {
            put.strides = strides(choose, count.len(), run.order, true);
        }
        put.values = awkward_values(choose, variable.element, &count);
    }
    puts
}

/// Boxes that cover a shape once, some perhaps empty.
fn boxes(choose: &mut Choices, shape: &[u64]) -> Vec<(Vec<u64>, Vec<u64>)> {
    let mut boxes = vec![(vec![0; shape.len()], shape.to_vec())];
    for _ in 0..choose.up_to(3) {
        let (position, axis) = (choose.up_to(boxes.len() - 1), choose.up_to(shape.len() - 1));
        let (mut start, mut count) = boxes[position].clone();
        let kept = choose.between(0, count[axis].saturating_sub(1));
        (start[axis], count[axis]) = (start[axis] + kept, count[axis] - kept);
        boxes[position].1[axis] = kept;
        boxes.push((start, count));
    }
    if choose.may(Hazard::GapsAndOverlaps) && choose.one_in(4) {
        let position = choose.up_to(boxes.len() - 1);
        boxes[position] = region(choose, shape);
    }
    boxes
}

/// The start and count of a box inside a shape. It has cells if the shape has.
pub(super) fn region(choose: &mut Choices, shape: &[u64]) -> (Vec<u64>, Vec<u64>) {
    let side = |&extent: &u64| {
        let start = choose.between(0, extent.saturating_sub(1).min(200));
        (start, choose.between(extent.min(1), (extent - start).min(200)))
    };
    shape.iter().map(side).unzip()
}

pub(super) fn strides(
    choose: &mut Choices,
    dimensions: usize,
    order: Order,
    is_source: bool,
) -> Option<Strides> {
    use Strides::*;
    if choose.may(Hazard::RareFeatures) && choose.one_in(3) {
        return Some(
            choose.pick(&[Transposed, Sliced, Reversed, Broadcast][..3 + usize::from(is_source)]),
        );
    }
    let risky = (dimensions == 1 && !is_source && !choose.may(Hazard::GhostCellsInOneDimension))
        || (order == Order::ColumnMajor && !choose.may(Hazard::GhostCellsColumnMajor));
    (choose.one_in(16) && !risky).then_some(Ghost)
}

fn awkward_values(choose: &mut Choices, element: Type, count: &[u64]) -> Option<Vec<Literal>> {
    let cells: u64 = count.iter().product();
    let mut options =
        vec![Literal::Integer(0), Literal::Text("min".into()), Literal::Text("max".into())];
    if matches!(element, Type::F32 | Type::F64) {
        options.extend([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0].map(Literal::Float));
    }
    (cells <= 6 && choose.one_in(4)).then(|| (0..cells).map(|_| choose.pick(&options)).collect())
}
