//! Requests to read. The plain reader decodes a whole step at each call, so steps are kept here.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bp5::{Element, Error, Rule, with_element};
use bp5_plain::{Reader, Statistics, Variable};
use ndarray::{ArrayViewMut, Axis};

use super::super::values::{
    array_of_attribute, array_of_numbers, array_of_values, library_type, numbers, protocol_type,
};
use super::super::{Result, buffers, unsupported};
use super::device;
use crate::protocol::{Array, Attribute, BlockEntry, Buffer, Get, Memory, Order, Region, Reply};
use crate::protocol::{Request, StepStatus, Target, Type, VariableEntry};

type Step = BTreeMap<String, Variable>;

pub(super) struct Session {
    path: PathBuf,
    reader: Reader,
    order: Order,
    steps_entered: usize,
    /// The current step, or in random access all.
    in_sight: OnceCell<Vec<Step>>,
}

/// A box of one variable in one step, row-major.
type Selected = (Variable, Region);

impl Session {
    pub fn open(path: &Path, order: Order) -> Result<Self> {
        let reader = Reader::open(path, bp5::operators::decode)?;
        Ok(Self { path: path.into(), reader, order, steps_entered: 0, in_sight: OnceCell::new() })
    }

    pub fn answer(&mut self, request: &Request) -> Result<Reply> {
        let orient = |tuple: &Vec<u64>| self.order.orient(tuple.clone());
        Ok(match request {
            Request::NextStep { poll } => Reply::Step { status: self.next_step(*poll)? },
            Request::CountSteps => Reply::Count { steps: self.reader.step_count() as u64 },
            Request::Variables => Reply::Variables { variables: self.variables()? },
            Request::Attributes => Reply::Attributes { attributes: self.attributes()? },
            Request::Describe(target) => {
                let variable = self.variable(target, 0)?;
                let shape = variable.shape.as_ref().map(orient);
                Reply::Description { element: protocol_type(variable.element_type())?, shape }
            }
            Request::Blocks(target) => {
                let Variable { shape, blocks, .. } = self.variable(target, 0)?;
                let entry = |block: &bp5_plain::Block| BlockEntry {
                    start: shape.as_ref().map(|_| orient(&block.start)),
                    count: orient(&block.count),
                };
                Reply::Blocks { blocks: blocks.iter().map(entry).collect() }
            }
            Request::Statistics { target, block } => {
                Reply::Statistics { bounds: self.statistics(target, *block)? }
            }
            Request::Get(get) => Reply::Array { array: self.get(get)? },
            _ => return Err(unsupported("not a request for a reader")),
        })
    }

    fn next_step(&mut self, poll: bool) -> Result<StepStatus> {
        if poll && self.reader.header.active {
            self.reader = Reader::open(&self.path, bp5::operators::decode)?;
        }
        let may_grow = poll && self.reader.header.active;
        let has_more = self.steps_entered < self.reader.step_count();
        if may_grow && (!has_more || self.reader.header.flatten_steps) {
            return Ok(StepStatus::NotReady);
        } else if !has_more {
            return Ok(StepStatus::End);
        }
        self.in_sight = vec![self.reader.variables(self.steps_entered)?].into();
        self.steps_entered += 1;
        Ok(StepStatus::Ready)
    }

    fn steps(&self) -> Result<&[Step]> {
        if let Some(steps) = self.in_sight.get() {
            return Ok(steps);
        }
        let all = (0..self.reader.step_count()).map(|step| self.reader.variables(step));
        let all = all.collect::<bp5::Result<_>>()?;
        Ok(self.in_sight.get_or_init(|| all))
    }

    fn variables(&self) -> Result<Vec<VariableEntry>> {
        let mut steps = BTreeMap::<&String, u64>::new();
        self.steps()?
            .iter()
            .flat_map(Step::keys)
            .for_each(|name| *steps.entry(name).or_default() += 1);
        let entry = |(name, steps): (&String, u64)| VariableEntry {
            name: name.clone(),
            steps: (self.steps_entered == 0).then_some(steps),
        };
        Ok(steps.into_iter().map(entry).collect())
    }

    fn attributes(&self) -> Result<Vec<Attribute>> {
        let seen =
            if self.steps_entered == 0 { self.reader.step_count() } else { self.steps_entered };
        let attributes =
            seen.checked_sub(1).map(|last| self.reader.attributes(last)).transpose()?;
        let convert = |(name, value)| Ok(Attribute { name, value: array_of_attribute(&value)? });
        attributes.into_iter().flatten().map(convert).collect()
    }

    /// The variable `later` steps after the target's, counting only those that have it.
    fn variable(&self, target: &Target, later: usize) -> Result<&Variable> {
        let mut present = self.steps()?.iter().filter_map(|step| step.get(&target.variable));
        let missing = || Error::invalid(Rule::SelectionBounds, "no such variable or step").into();
        present.nth(target.step.unwrap_or(0).saturating_add(later)).ok_or_else(missing)
    }

    fn statistics(&self, target: &Target, block: Option<usize>) -> Result<Option<Array>> {
        let variable = self.variable(target, 0)?;
        let present = self.steps()?.iter().filter_map(|step| step.get(&target.variable));
        let statistics = match block {
            Some(number) => variable.block(number)?.statistics(),
            None => present.map(Variable::statistics).fold(Statistics::Nothing, Statistics::merge),
        };
        let Statistics::Range(min, max) = statistics else { return Ok(None) };
        array_of_values(variable.element_type(), vec![2], &[min, max]).map(Some)
    }

    fn select(&self, get: &Get, later: usize) -> Result<Selected> {
        let variable = self.variable(&get.target, later)?;
        let mut variable = get.block.map_or_else(|| Ok(variable.clone()), |n| variable.block(n))?;
        if let Some(name) = &get.field {
            variable = self.reader.member(&variable, name)?;
        }
        let shape = variable.shape.clone().unwrap_or_default();
        let region = match get.region.clone() {
            None => Region { start: vec![0; shape.len()], count: shape },
            Some(Region { start, count }) => {
                Region { start: self.order.orient(start), count: self.order.orient(count) }
            }
        };
        Ok((variable, region))
    }

    fn get(&self, get: &Get) -> Result<Array> {
        let selected = (0..get.steps.unwrap_or(1)).map(|later| self.select(get, later));
        let selected = selected.collect::<Result<Vec<_>>>()?;
        let mismatch = || Error::invalid(Rule::StepSelection, "the steps are none, or not alike");
        let mut arrays = Vec::new();
        if let Some(buffer) = &get.into {
            return with_element!(library_type(buffer.array.element),
                T => self.fill::<T>(buffer, &selected, get.steps.is_some()),
                _ => Err(unsupported("a buffer of strings")),
            );
        }
        for (variable, region) in &selected {
            let element = protocol_type(variable.element_type())?;
            arrays.push(with_element!(library_type(element),
                T => {
                    let cells = self.reader.read::<T>(variable, &region.start, &region.count)?;
                    array_of_numbers(element, cells.shape(), &cells.iter().copied().collect::<Vec<_>>())
                },
                _ => strings(variable, region)?,
            ));
        }
        let first = arrays.first().ok_or_else(mismatch)?;
        if arrays.iter().any(|other| (other.element, &other.shape) != (first.element, &first.shape))
        {
            return Err(mismatch().into());
        }
        let shape = get.steps.iter().chain(&first.shape).copied().collect();
        let bytes = arrays.iter().flat_map(|array| array.bytes.iter().copied()).collect();
        Ok(Array { element: first.element, shape: self.order.orient(shape), bytes })
    }

    /// Reads into the buffer's view, and gives the whole allocation.
    fn fill<T: Element>(
        &self,
        buffer: &Buffer,
        selected: &[Selected],
        by_step: bool,
    ) -> Result<Array> {
        let mut cells = numbers::<T>(&buffer.array);
        let (shape, lowest) = buffers::layout(&buffers::view_of(buffer, self.order));
        let view = ArrayViewMut::from_shape(shape, cells.get_mut(lowest..).unwrap_or_default());
        let view = view.map_err(unsupported)?;
        let view = if self.order == Order::ColumnMajor { view.reversed_axes() } else { view };
        let mut rows = if by_step { view } else { view.insert_axis(Axis(0)) };
        if rows.shape().first() != Some(&selected.len()) {
            return Err(Error::invalid(Rule::BufferMismatch, "not a row for each step").into());
        }
        for ((variable, region), row) in selected.iter().zip(rows.outer_iter_mut()) {
            self.reader.read_into(variable, &region.start, &region.count, row)?;
        }
        if buffer.memory == Memory::Cuda {
            cells = device::upload(&cells)?;
        }
        Ok(array_of_numbers(buffer.array.element, &buffer.array.shape, &cells))
    }
}

/// Strings are the values of blocks, and a box of them is a range of ranks.
fn strings(variable: &Variable, Region { start, count }: &Region) -> Result<Array> {
    let shape = variable.shape.as_deref().unwrap_or_default();
    let (first, ranks) = match (&start[..], &count[..], shape) {
        ([], [], []) => (None, 1),
        (&[start], &[count], &[ranks]) if start.saturating_add(count) <= ranks => {
            (Some(start), count)
        }
        _ => return Err(Error::invalid(Rule::SelectionBounds, "the box does not fit").into()),
    };
    let at = |n| match first {
        Some(first) => variable.blocks.iter().rfind(|it| it.start[..] == [first + n]),
        None => variable.blocks.first(),
    };
    let values = (0..ranks).map(|n| at(n).and_then(|it| it.value.clone()).unwrap_or("".into()));
    let shape = count.iter().map(|&extent| extent as usize).collect();
    array_of_values(library_type(Type::String), shape, &values.collect::<Vec<_>>())
}
