//! A scenario's runs, as requests for a writer and as steps of the model.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::path::PathBuf;

use super::oriented_buffer;
use super::put::{self, RunSettings};
use super::{needs_of_array, needs_of_buffer, needs_of_operator, needs_of_placement};
use crate::model::{self, Block, Dataset};
use crate::protocol::{
    self, Feature, Features, OpenWriter, Order, Placement, Request, SetAttribute,
};
use crate::scenario::{Accident, Attribute, Author, Put, Refusal, Run, Step};
use crate::toml_file::Mistake;

/// The requests of one run.
#[derive(Clone, Debug)]
pub struct Writing {
    pub by: Author,
    /// Its path is left for the runner to fill in.
    pub open: OpenWriter,
    pub steps: Vec<Request>,
    pub close: Request,
    pub refusal: Refusal,
    pub accident: Option<Accident>,
    pub needs: Features,
}

/// The dataset that the runs so far have made.
#[derive(Default)]
pub(super) struct DatasetPlanner {
    pub dataset: Dataset,
    runs: usize,
    /// Numbers the patterns, so that no two puts hold the same elements.
    patterns: usize,
}

/// One run while it is worked out.
struct RunPlanner<'a> {
    run: &'a Run,
    settings: RunSettings,
    dataset: &'a mut Dataset,
    patterns: &'a mut usize,
    needs: Features,
}

impl DatasetPlanner {
    pub fn run(&mut self, run: &Run) -> Result<Writing, Mistake> {
        let append = run.append.unwrap_or(self.runs > 0);
        self.runs += 1;
        // A second writer takes the path for its own, and its steps belong to no dataset.
        let intruder = run.accident == Some(Accident::SecondWriter);
        let open = opening(run, append && !intruder)?;
        let mut aside = Dataset::default();
        let dataset = if intruder { &mut aside } else { &mut self.dataset };
        dataset.steps.truncate(if open.append { run.keep_steps.unwrap_or(usize::MAX) } else { 0 });

        let settings =
            RunSettings { ranks: open.ranks, order: run.order, statistics: open.statistics };
        let needs = needs_of_opening(&open);
        let mut planner =
            RunPlanner { run, settings, dataset, patterns: &mut self.patterns, needs };
        let mut steps = Vec::new();
        for (position, step) in run.steps.iter().enumerate() {
            for _ in 0..step.repeat.unwrap_or(1) {
                steps.push(planner.step(step).map_err(Mistake::within("step", position))?);
            }
        }
        let attributes = planner.attributes("late-attributes", &run.late_attributes)?;
        let mut close = Request::CloseWriter { attributes };
        let mut needs = planner.needs;
        needs.extend(mark_modifiable(steps.iter_mut().chain([&mut close])));

        // A buffer with strides stores its logical elements, or is refused.
        let strided = needs.contains(&Feature::Strides).then_some(Refusal::Allowed);
        let refusal = run.refusal.or(strided).unwrap_or(Refusal::Forbidden);
        Ok(Writing { by: run.by, open, steps, close, refusal, accident: run.accident, needs })
    }
}

impl RunPlanner<'_> {
    fn step(&mut self, step: &Step) -> Result<Request, Mistake> {
        self.dataset.steps.push(model::Step::default());
        let attributes = self.attributes("attributes", &step.attributes)?;
        let mut puts = Vec::new();
        for (position, put) in step.puts.iter().enumerate() {
            puts.extend(self.put(put).map_err(Mistake::within("put", position))?);
        }
        Ok(Request::WriteStep { attributes, puts })
    }

    fn attributes(
        &mut self,
        key: &'static str,
        attributes: &[Attribute],
    ) -> Result<Vec<SetAttribute>, Mistake> {
        let set = |(position, one)| self.attribute(one).map_err(Mistake::within(key, position));
        attributes.iter().enumerate().map(set).collect()
    }

    fn attribute(&mut self, attribute: &Attribute) -> Result<SetAttribute, String> {
        let name = self.name(&attribute.name, 0)?;
        let value = put::attribute_value(attribute, self.next_pattern())?;
        self.needs.insert(Feature::Attributes);
        self.needs.extend(needs_of_array(&value));
        self.needs.extend((value.shape == [0]).then_some(Feature::EmptyAttributes));
        let step = self.dataset.steps.last_mut().ok_or("an attribute needs a step before it")?;
        step.attributes.insert(name.clone(), value.clone());
        let rank = self.settings.rank(attribute.rank)?;
        Ok(SetAttribute { rank, attribute: protocol::Attribute { name, value }, modifiable: false })
    }

    fn put(&mut self, put: &Put) -> Result<Vec<protocol::Put>, String> {
        if put.field.is_some() && self.run.by != Author::Stored {
            return Err("only a stored dataset can hold a struct array".into());
        }
        let rank = self.settings.rank(put.rank)?;
        let ranks = if put.each_rank { 0..self.settings.ranks } else { rank..rank + 1 };
        let mut requests = Vec::new();
        for repetition in 0..put.repeat.unwrap_or(1) {
            let name = self.name(&put.name, repetition)?;
            for rank in ranks.clone() {
                let seed = self.next_pattern();
                for block in put::blocks(put, rank, &self.settings, seed)? {
                    self.check_fit(&name, &block)?;
                    requests.push(self.request(put, &name, &block));
                    if let Some(step) = self.dataset.steps.last_mut() {
                        step.put(&name, self.settings.ranks, block);
                    }
                }
            }
        }
        if let Some(last) = requests.last_mut().filter(|_| put.flush) {
            last.flush = true;
            self.needs.insert(Feature::Flush);
        }
        Ok(requests)
    }

    fn request(&mut self, put: &Put, name: &str, block: &Block) -> protocol::Put {
        let order = self.settings.order;
        let (memory, strides) = (put.memory.unwrap_or_default(), put.strides.unwrap_or_default());
        let buffer = model::buffer(block.element, &block.cells, memory, strides);
        self.needs.extend(needs_of_buffer(&buffer));
        self.needs.extend(needs_of_placement(&block.placement));
        self.needs.extend(put.operator.map(needs_of_operator));
        let placement = match block.placement.clone() {
            Placement::GlobalArray { shape, start } => {
                Placement::GlobalArray { shape: order.orient(shape), start: order.orient(start) }
            }
            Placement::JoinedArray { axis } => {
                Placement::JoinedArray { axis: put.join.unwrap_or(axis) }
            }
            other => other,
        };
        protocol::Put {
            rank: block.rank,
            variable: name.to_owned(),
            placement,
            count: order.orient(block.count()),
            buffer: oriented_buffer(order, buffer),
            operator: block.operator,
            flush: false,
        }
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
            && first.element == block.element;
        if !same_kind && (age == 0 || self.run.refusal.is_none()) {
            return Err(format!("{name:?} had another type, kind or number of dimensions before"));
        }
        let agrees = match (&first.placement, &block.placement) {
            _ if age > 0 => true,
            (Placement::GlobalArray { shape, .. }, Placement::GlobalArray { shape: other, .. }) => {
                shape == other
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
        Ok(template.replace("{step}", &step.to_string()).replace("{n}", &repetition.to_string()))
    }

    fn next_pattern(&mut self) -> usize {
        *self.patterns += 1;
        *self.patterns - 1
    }
}

fn opening(run: &Run, append: bool) -> Result<OpenWriter, &'static str> {
    let ranks = run.ranks.unwrap_or(1);
    if ranks == 0 || run.data_files.is_some_and(|files| !(1..=ranks).contains(&files)) {
        return Err("a run has at least one rank, and from one data file to one for each rank");
    }
    if run.keep_steps.is_some() && !append {
        return Err("`keep-steps` is for a run that appends");
    }
    Ok(OpenWriter {
        path: PathBuf::new(),
        append,
        keep_steps: run.keep_steps,
        ranks,
        data_files: run.data_files,
        order: run.order,
        statistics: run.statistics.unwrap_or(true),
        flatten: run.flatten,
        parameters: run.parameters.clone(),
    })
}

fn needs_of_opening(open: &OpenWriter) -> Features {
    let uses = [
        (open.append, Feature::Append),
        (open.keep_steps.is_some(), Feature::AppendAfter),
        (open.order == Order::ColumnMajor, Feature::ColumnMajor),
        (!open.statistics, Feature::NoStatistics),
        (open.flatten, Feature::Flatten),
        (!open.parameters.is_empty(), Feature::Parameters),
    ];
    uses.into_iter().filter_map(|(used, feature)| used.then_some(feature)).collect()
}

/// Marks the attributes that one rank sets more than once.
fn mark_modifiable<'a>(requests: impl Iterator<Item = &'a mut Request>) -> Option<Feature> {
    let mut settings = BTreeMap::<_, Vec<_>>::new();
    for request in requests {
        if let Request::WriteStep { attributes, .. } | Request::CloseWriter { attributes } = request
        {
            for set in attributes {
                let key = (set.rank, set.attribute.name.clone());
                settings.entry(key).or_default().push(&mut set.modifiable);
            }
        }
    }
    settings.retain(|_, flags| flags.len() > 1);
    let needs = (!settings.is_empty()).then_some(Feature::ModifiedAttributes);
    settings.into_values().flatten().for_each(|flag| *flag = true);
    needs
}
