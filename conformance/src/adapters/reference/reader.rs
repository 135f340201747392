//! Requests to read. The library shows every dataset row-major, so a column-major caller's tuples
//! are reversed on their way in and out.

use std::path::Path;
use std::time::Duration;

use bp5::{ElementType, ErrorKind, MinMax, Reader, Selection, Step, Value, Variable, with_element};

use super::values::{
    array_of_attribute, array_of_numbers, array_of_values, library_type, protocol_type,
};
use super::{Result, buffers, unsupported};
use crate::protocol::{Array, Attribute, BlockEntry, Get, Order, Reply, Request, StepStatus};
use crate::protocol::{Buffer, Memory, Overload, Target, Type, VariableEntry, digest};
use crate::storage::Storage;

pub(super) struct Session {
    reader: Reader,
    order: Order,
    current: Option<Step>,
    steps_entered: usize,
}

impl Session {
    pub fn open(path: &Path, order: Order, storage: &Storage) -> Result<Self> {
        let reader =
            storage.in_memory(path).map_or_else(|| Reader::open(path), Reader::from_store)?;
        Ok(Self { reader, order, current: None, steps_entered: 0 })
    }

    pub fn answer(&mut self, request: &Request) -> Result<Reply> {
        Ok(match request {
            Request::NextStep { poll } => Reply::Step { status: self.next_step(*poll)? },
            Request::CountSteps => self.count_steps()?,
            Request::Variables => Reply::Variables { variables: self.variables()? },
            Request::Attributes => Reply::Attributes { attributes: self.attributes()? },
            Request::Describe(target) | Request::ListedShape(target) => {
                let variable = self.variable(target)?;
                let shape = variable.shape().map(|shape| self.order.orient(shape.to_vec()));
                Reply::Description { element: protocol_type(variable.element_type())?, shape }
            }
            Request::Blocks(target) => {
                let entry = |block: bp5::Block| BlockEntry {
                    start: block.start().map(|start| self.order.orient(start.to_vec())),
                    count: self.order.orient(block.count().to_vec()),
                };
                Reply::Blocks { blocks: self.variable(target)?.blocks().map(entry).collect() }
            }
            Request::Statistics { target, block } => {
                Reply::Statistics { bounds: self.statistics(target, *block)? }
            }
            Request::Get(get) => Reply::Array { array: self.get(get)? },
            Request::Digest(get) => Reply::Digest { digest: self.digest(get)? },
            _ => return Err(unsupported("not a request for a reader")),
        })
    }

    fn next_step(&mut self, poll: bool) -> Result<StepStatus> {
        self.current = None;
        let found = if poll {
            self.reader.wait_for_step(self.steps_entered, Duration::ZERO)
        } else if self.steps_entered < self.reader.step_count() {
            self.reader.step(self.steps_entered).map(Some)
        } else {
            self.reader.damage().cloned().map_or(Ok(None), Err)
        };
        match found {
            Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(StepStatus::NotReady),
            found => self.current = found?,
        }
        self.steps_entered += usize::from(self.current.is_some());
        Ok(self.current.as_ref().map_or(StepStatus::End, |_| StepStatus::Ready))
    }

    /// Damage to the index leaves the number of steps unknown.
    fn count_steps(&self) -> Result<Reply> {
        let steps = self.reader.step_count() as u64;
        self.reader.damage().map_or(Ok(Reply::Count { steps }), |damage| Err(damage.clone().into()))
    }

    fn variables(&self) -> Result<Vec<VariableEntry>> {
        let entry = |name, steps| VariableEntry { name, steps };
        Ok(match &self.current {
            Some(step) => step.variables()?.map(|(name, _)| entry(name.into(), None)).collect(),
            None => (self.reader.variables()?.into_iter())
                .map(|(name, summary)| entry(name, Some(summary.steps.len() as u64)))
                .collect(),
        })
    }

    fn attributes(&self) -> Result<Vec<Attribute>> {
        let attributes = match &self.current {
            Some(step) => self.reader.attributes_at(step.number())?,
            None => self.reader.attributes()?,
        };
        let convert = |(name, value)| Ok(Attribute { name, value: array_of_attribute(&value)? });
        attributes.into_iter().map(convert).collect()
    }

    /// The variable in each step that is in sight and has it.
    fn history(&self, name: &str) -> impl Iterator<Item = bp5::Result<Variable>> {
        let all = self.current.is_none().then(|| self.reader.steps()).into_iter().flatten();
        let here = self.current.iter().map(|step| step.variable(name));
        here.chain(all.map(|step| step?.variable(name)))
            .filter(|found| !found.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound))
    }

    fn variable(&self, target: &Target) -> Result<Variable> {
        let (name, position) = (&target.variable, target.step.unwrap_or(0));
        if let Some(step) = &self.current {
            return Ok(step.variable(name)?);
        }
        for (seen, variable) in self.history(name).enumerate() {
            if seen == position || variable.is_err() {
                return Ok(variable?);
            }
        }
        // Let the library say what is missing.
        self.reader.read_steps::<u8>(name, position..position + 1, &Selection::all())?;
        Err(unsupported("a step that only the library finds"))
    }

    fn statistics(&self, target: &Target, block: Option<usize>) -> Result<Option<Array>> {
        let first = self.variable(target)?;
        let bounds = match block {
            Some(number) => first.block(number)?.min_max(),
            None => {
                let steps = self.history(&target.variable).collect::<bp5::Result<Vec<_>>>()?;
                widest(steps.iter().map(Variable::min_max))
            }
        };
        let pair =
            |MinMax { min, max, .. }| array_of_values(first.element_type(), vec![2], &[min, max]);
        bounds.map(pair).transpose()
    }

    fn selection(&self, get: &Get) -> Selection {
        let mut selection = get.block.map_or(Selection::all(), Selection::block);
        if let Some(region) = get.region.clone() {
            let [start, count] = [region.start, region.count].map(|tuple| self.order.orient(tuple));
            selection = selection.region(&start, &count);
        }
        selection
    }

    fn digest(&self, get: &Get) -> Result<String> {
        let (variable, selection) = (self.variable(&get.target)?, self.selection(get));
        Ok(match variable.element_type() {
            ElementType::U8 => {
                let cells = variable.read::<u8>(&selection)?.into_raw_vec_and_offset().0;
                digest(cells.into_iter().map(u64::from))
            }
            _ => digest(variable.read::<u64>(&selection)?.into_raw_vec_and_offset().0.into_iter()),
        })
    }

    /// A value is a buffer of one cell, which the library refuses for any other selection.
    pub fn get_with(&self, get: &Get, overload: Overload) -> Result<Array> {
        let array = self.get(get)?;
        let Some(size) = array.element.size().filter(|_| overload == Overload::Value) else {
            return Ok(array);
        };
        let array = Array { shape: vec![1; array.shape.len()], bytes: vec![0; size], ..array };
        self.get(&Get {
            into: Some(Buffer { memory: Memory::Host, array, view: None }),
            ..get.clone()
        })
    }

    fn get(&self, get: &Get) -> Result<Array> {
        let (variable, mut selection) = (self.variable(&get.target)?, self.selection(get));
        let mut element = variable.element_type();
        if let Some(name) = &get.field {
            selection = selection.field(name);
            let member = variable.fields()?.into_iter().find(|field| field.name == *name);
            element = member.map_or(ElementType::U8, |member| member.element_type);
        }
        let (name, first) = (&get.target.variable, get.target.step.unwrap_or(0));
        let steps = get.steps.map(|count| first..first.saturating_add(count));
        if let Some(buffer) = &get.into {
            return buffers::with_destination(buffer, self.order, |destination| match steps {
                Some(steps) => self.reader.read_steps_into(name, steps, &selection, destination),
                None => variable.read_into(&selection, destination),
            });
        }
        let element = protocol_type(element)?;
        let mut array = with_element!(library_type(element),
            T => {
                let cells = match steps {
                    Some(steps) => self.reader.read_steps::<T>(name, steps, &selection)?,
                    None => variable.read::<T>(&selection)?,
                };
                array_of_numbers(element, cells.shape(), &cells.iter().copied().collect::<Vec<_>>())
            },
            _ => self.strings(get, &selection)?,
        );
        array.shape = self.order.orient(array.shape);
        Ok(array)
    }

    /// The library gives strings one by one, as the values of blocks.
    fn strings(&self, get: &Get, selection: &Selection) -> Result<Array> {
        let (mut values, mut shape) = (Vec::new(), Vec::new());
        for later in 0..get.steps.unwrap_or(1) {
            let step = get.target.step.map(|first| first + later);
            let variable = self.variable(&Target { step, ..get.target.clone() })?;
            shape = variable.selection_shape(selection)?.iter().map(|&n| n as usize).collect();
            if let Some(number) = get.block {
                values.extend(variable.block(number)?.value().cloned());
            } else if let [count] = shape[..] {
                let first = get.region.as_ref().map_or(0, |region| region.start[0] as usize);
                let of_rank =
                    |rank| variable.blocks().filter(|block| block.rank() == rank).last()?.value();
                values.extend(
                    (first..first + count).map(|r| of_rank(r).cloned().unwrap_or("".into())),
                );
            } else {
                values.extend(variable.value().cloned());
            }
        }
        shape.splice(..0, get.steps);
        array_of_values(library_type(Type::String), shape, &values)
    }
}

/// The range that covers those of all steps, if all are known.
fn widest(steps: impl Iterator<Item = Option<MinMax>>) -> Option<MinMax> {
    let number = |value: &Value| {
        let array = array_of_values(value.element_type(), Vec::new(), std::slice::from_ref(value));
        array.ok().map(|array| crate::model::parts(array.element, &array.bytes))
    };
    steps.collect::<Option<Vec<_>>>()?.into_iter().reduce(|mut all, step| {
        if number(&step.min) < number(&all.min) {
            all.min = step.min;
        }
        if number(&step.max) > number(&all.max) {
            all.max = step.max;
        }
        all
    })
}
