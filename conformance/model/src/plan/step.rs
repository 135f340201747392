//! The operations of a run's steps, as a writer is told them and as the model takes them.

use std::collections::BTreeSet;
use std::mem::discriminant;

use super::budget::Budget;
use super::oriented_buffer;
use super::put::{self, RunSettings};
use crate::model::{self, Block, Dataset};
use crate::protocol::WriteOperation;
use crate::protocol::{self, Definition, Mode, Placement, PutSequence, SetAttribute, Type};
use crate::scenario::{Attribute, Author, Derivation, Operation, Put, Run, Step, lengthened};
use crate::toml_file::Mistake;

/// One run while it is worked out.
pub(super) struct RunPlanner<'a> {
    pub run: &'a Run,
    pub settings: RunSettings,
    pub dataset: &'a mut Dataset,
    /// How many patterns are taken, so that no two puts hold the same elements.
    pub patterns: &'a mut usize,
    pub budget: &'a Budget,
    pub derivations: Vec<&'a Derivation>,
    /// The variables with a deferred put or a span that is not yet complete.
    pub in_flight: BTreeSet<String>,
}

impl<'a> RunPlanner<'a> {
    pub fn step(&mut self, step: &'a Step) -> Result<Vec<WriteOperation>, Mistake> {
        self.dataset.steps.push(model::Step::default());
        let mut operations = Vec::new();
        for (position, operation) in step.operations.iter().enumerate() {
            let planned = self.operation(operation);
            operations.extend(planned.map_err(Mistake::within_lists(Step::KEYS, position))?);
        }
        self.in_flight.clear();
        if let Some(step) = self.dataset.steps.last_mut() {
            for derivation in &self.derivations {
                for block in step.derive(derivation)? {
                    self.budget.spend(block.bytes_in_memory())?;
                    step.put(&derivation.name, self.settings.ranks, block);
                }
            }
        }
        Ok(operations)
    }

    fn operation(&mut self, operation: &'a Operation) -> Result<Vec<WriteOperation>, String> {
        self.budget.spend_on_items(1)?;
        Ok(vec![match operation {
            Operation::Put(put) => return self.put(put),
            Operation::Attribute(attribute) => {
                WriteOperation::Attribute(self.attribute(attribute)?)
            }
            Operation::PerformPuts {} => self.complete(WriteOperation::PerformPuts),
            Operation::Flush {} => self.complete(WriteOperation::Flush),
            Operation::EnsureStep {} => WriteOperation::EnsureStep,
            Operation::Define { name, element, shape } => WriteOperation::Define(Definition {
                variable: self.name(name, 0)?,
                element: element.unwrap_or(Type::F64),
                shape: shape.clone(),
            }),
            Operation::Remove { name } => self.remove(name.as_deref())?,
            Operation::Derive(derivation) => self.derive(derivation)?,
        }])
    }

    fn complete(&mut self, operation: WriteOperation) -> WriteOperation {
        self.in_flight.clear();
        operation
    }

    fn remove(&self, name: Option<&str>) -> Result<WriteOperation, String> {
        let variable = name.map(|name| self.name(name, 0)).transpose()?;
        match self.in_flight.iter().find(|busy| variable.as_ref().is_none_or(|name| name == *busy))
        {
            Some(busy) => Err(format!("{busy:?} cannot be removed while a put of it is in flight")),
            None => Ok(WriteOperation::Remove { variable }),
        }
    }

    fn derive(&mut self, derivation: &'a Derivation) -> Result<WriteOperation, String> {
        let Derivation { name, function, inputs, store } = derivation;
        let aliases: Vec<_> = ('a'..='z').take(inputs.len()).map(String::from).collect();
        if inputs.len() < 2 || aliases.len() < inputs.len() {
            return Err("a derived variable has from 2 to 26 inputs".into());
        }
        if self.derivations.iter().any(|earlier| earlier.name == *name) {
            return Err(format!("{name:?} is derived already"));
        }
        self.derivations.push(derivation);
        let lines: String = aliases
            .iter()
            .zip(inputs)
            .map(|(alias, input)| format!("{alias} = {input}\n"))
            .collect();
        let call = format!("{function:?}({})", aliases.join(", ")).to_lowercase();
        Ok(WriteOperation::Derive {
            variable: name.clone(),
            expression: lines + &call,
            store: *store,
        })
    }

    pub fn attribute(&mut self, attribute: &Attribute) -> Result<SetAttribute, String> {
        let name = self.name(&attribute.name, 0)?;
        let seed = self.next_pattern();
        let value = put::attribute_value(attribute, &self.settings, seed)?;
        self.budget.spend(2 * (name.len() + value.bytes.len()))?;
        let step = self.dataset.steps.last_mut().ok_or("an attribute needs a step before it")?;
        step.attributes.insert(name.clone(), value.clone());
        let rank = self.settings.rank(attribute.rank)?;
        Ok(SetAttribute { rank, attribute: protocol::Attribute { name, value }, modifiable: false })
    }

    fn put(&mut self, put: &Put) -> Result<Vec<WriteOperation>, String> {
        if put.field.is_some() && self.run.by != Author::Stored {
            return Err("only a stored dataset can hold a struct array".into());
        }
        let rank = self.settings.rank(put.rank)?;
        let ranks = if put.each_rank { 0..self.settings.ranks } else { rank..rank + 1 };
        let repeat = put.repeat.unwrap_or(1);
        self.budget.spend_on_items(repeat.saturating_mul(ranks.len()))?;
        let mut operations = Vec::new();
        for repetition in 0..repeat {
            let name = self.name(&put.name, repetition)?;
            for rank in ranks.clone() {
                let seed = self.next_pattern();
                for block in put::blocks(put, rank, &self.settings, seed, self.budget)? {
                    self.check_fit(&name, &block)?;
                    operations.push(self.put_block(put, &name, &block)?);
                    if let Some(step) = self.dataset.steps.last_mut() {
                        step.put(&name, self.settings.ranks, block);
                    }
                }
            }
            self.in_flight.extend(put.mode.is_some_and(|mode| mode != Mode::Sync).then_some(name));
        }
        if put.flush && !operations.is_empty() {
            operations.push(self.complete(WriteOperation::Flush));
        }
        Ok(operations)
    }

    fn put_block(&self, put: &Put, name: &str, block: &Block) -> Result<WriteOperation, String> {
        let (order, rank, variable) = (self.settings.order, block.rank, name.to_owned());
        let (mode, overload) = (put.mode.unwrap_or_default(), put.overload.unwrap_or_default());
        let placement = match (block.placement.clone(), block.sequence) {
            (Placement::GlobalArray { shape, start }, Some(sequence)) => {
                let (shape, start) = (shape[0], start[0]);
                let put = PutSequence { rank, variable, shape, start, sequence, mode };
                return Ok(WriteOperation::PutSequence(put));
            }
            (Placement::GlobalArray { shape, start }, None) => {
                Placement::GlobalArray { shape: order.orient(shape), start: order.orient(start) }
            }
            (Placement::JoinedArray { axis }, _) => {
                Placement::JoinedArray { axis: put.join.unwrap_or(axis) }
            }
            (other, _) => other,
        };
        let (memory, strides) = (put.memory.unwrap_or_default(), put.strides.unwrap_or_default());
        let buffer = model::buffer(block.element, &block.cells, memory, strides)?;
        self.budget.spend(block.bytes_in_memory() + buffer.array.bytes.len() + 2 * name.len())?;
        let put = protocol::Put {
            rank,
            variable,
            placement,
            count: order.orient(block.count()),
            buffer: oriented_buffer(order, buffer),
            operator: block.operator,
            flush: false,
        };
        Ok(WriteOperation::Put { put, mode, overload })
    }

    /// Checks a block against what the variable has been so far.
    fn check_fit(&self, name: &str, block: &Block) -> Result<(), String> {
        let steps = self.dataset.steps.iter().rev().enumerate();
        let mut earlier = steps.filter_map(|(age, step)| Some((age, step.variables.get(name)?)));
        let Some((age, variable)) = earlier.next().filter(|_| block.field.is_none()) else {
            return Ok(());
        };
        let first = &variable.blocks()[0];
        let same_kind = discriminant(&first.placement) == discriminant(&block.placement)
            && first.cells.ndim() == block.cells.ndim()
            && first.element == block.element
            && first.sequence.is_some() == block.sequence.is_some();
        if !same_kind && (age == 0 || self.run.refusal.is_none()) {
            return Err(format!("{name:?} had another type, kind or number of dimensions before"));
        }
        let agrees = match (&first.placement, &block.placement) {
            _ if age > 0 => true,
            // Ranks may differ on the shape, and then the lowest one's counts.
            (_, Placement::GlobalArray { shape, .. }) => {
                let own = variable.blocks().iter().find(|old| old.rank == block.rank);
                own.is_none_or(|own| matches!(&own.placement, Placement::GlobalArray { shape: old, .. } if old == shape))
            }
            (joined @ &Placement::JoinedArray { axis }, other) => {
                let (count, other_count) = (first.count(), block.count());
                joined == other && (0..count.len()).all(|k| k == axis || count[k] == other_count[k])
            }
            _ => variable.is_array() || variable.blocks().iter().all(|old| old.rank != block.rank),
        };
        agrees.then_some(()).ok_or_else(|| format!("{name:?} is at odds with itself in this step"))
    }

    fn name(&self, template: &str, repetition: usize) -> Result<String, String> {
        if template.is_empty() || template.contains('\0') {
            return Err("a name is not empty and holds no zero byte".into());
        }
        let step = self.dataset.steps.len().saturating_sub(1);
        let name = lengthened(template).replace("{step}", &step.to_string());
        Ok(name.replace("{n}", &repetition.to_string()))
    }

    fn next_pattern(&mut self) -> usize {
        *self.patterns += 1;
        *self.patterns - 1
    }
}
