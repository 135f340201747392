//! A scenario's runs, as requests for a writer and as steps of the model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::budget::Budget;
use super::needs;
use super::put::RunSettings;
use super::step::RunPlanner;
use crate::model::Dataset;
use crate::protocol::{Feature, Features, OpenWriter, Put, Request, SetAttribute, WriteOperation};
use crate::scenario::{Accident, Author, Refusal, Run, Scenario, Step};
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

/// The requests of each run, and the dataset that they leave.
pub(super) fn plan_runs(
    scenario: &Scenario,
    budget: &Budget,
) -> Result<(Vec<Writing>, Dataset), Mistake> {
    let (mut writings, mut dataset, mut patterns) = (Vec::new(), Dataset::default(), 0);
    for (position, run) in scenario.runs.iter().enumerate() {
        // A second writer takes the path for its own, and its steps belong to no dataset.
        let intruder = run.accident == Some(Accident::SecondWriter);
        let append = run.append.unwrap_or(position > 0) && !intruder;
        let open = opening(run, append).map_err(Mistake::within("run", position))?;
        let dataset = if intruder { &mut Dataset::default() } else { &mut dataset };
        dataset.steps.truncate(if append { run.keep_steps.unwrap_or(usize::MAX) } else { 0 });
        let (ranks, statistics) = (open.ranks, open.statistics);
        let planner = RunPlanner {
            run,
            settings: RunSettings {
                ranks,
                order: run.order,
                statistics,
                pattern: scenario.pattern,
            },
            dataset,
            patterns: &mut patterns,
            budget,
            derivations: Vec::new(),
            in_flight: Default::default(),
        };
        writings.push(plan_run(planner, open).map_err(Mistake::within("run", position))?);
        if let Some(accident) = run.accident {
            dataset.steps.truncate(accident.committed_steps(dataset.steps.len()));
        }
    }
    Ok((writings, dataset))
}

fn plan_run(mut planner: RunPlanner, open: OpenWriter) -> Result<Writing, Mistake> {
    let run = planner.run;
    planner.budget.spend_on_items(open.ranks)?;
    let mut steps = Vec::new();
    for (position, step) in run.steps.iter().enumerate() {
        let (repeat, mistake) = (step.repeat.unwrap_or(1), Mistake::within("step", position));
        planner.budget.spend_on_items(repeat).map_err(|why| mistake(why.into()))?;
        for _ in 0..repeat {
            steps.push((is_plain(step), planner.step(step).map_err(&mistake)?));
        }
    }
    let mut late = Vec::new();
    for (position, attribute) in run.late_attributes.iter().enumerate() {
        let set =
            planner.attribute(attribute).map_err(Mistake::within("late-attributes", position));
        late.push(WriteOperation::Attribute(set?));
    }
    mark_modifiable(steps.iter_mut().flat_map(|(_, operations)| operations).chain(&mut late));

    let operations = steps.iter().flat_map(|(_, operations)| operations).chain(&late);
    let mut needs = needs::of_opening(&open);
    needs.extend(operations.flat_map(needs::of_operation));
    needs.extend(steps.iter().any(|(is_plain, _)| !is_plain).then_some(Feature::Operations));
    let request = |(is_plain, operations)| match is_plain {
        true => {
            let (attributes, puts) = attributes_and_puts(operations);
            Request::WriteStep { attributes, puts }
        }
        false => Request::WriteOperations { operations },
    };
    let steps = steps.into_iter().map(request).collect();
    let close = Request::CloseWriter { attributes: attributes_and_puts(late).0 };

    // A buffer with strides stores its logical elements, or is refused.
    let strided = needs.contains(&Feature::Strides).then_some(Refusal::Allowed);
    let refusal = run.refusal.or(strided).unwrap_or(Refusal::Forbidden);
    Ok(Writing { by: run.by, open, steps, close, refusal, accident: run.accident, needs })
}

/// Whether `write-step`, which every writer knows, can say all that the step does.
fn is_plain(step: &Step) -> bool {
    step.is_attributes_then_puts()
        && step.puts().all(|put| put.mode.is_none() && put.overload.is_none() && !put.large)
}

/// The operations of a plain step, as `write-step` has them.
fn attributes_and_puts(operations: Vec<WriteOperation>) -> (Vec<SetAttribute>, Vec<Put>) {
    let (mut attributes, mut puts) = (Vec::new(), Vec::<Put>::new());
    for operation in operations {
        match (operation, puts.last_mut()) {
            (WriteOperation::Attribute(set), _) => attributes.push(set),
            (WriteOperation::Put { put, .. }, _) => puts.push(put),
            (WriteOperation::Flush, Some(last)) => last.flush = true,
            _ => {}
        }
    }
    (attributes, puts)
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
        transport: run.transport,
        configuration: run.configuration,
    })
}

/// Marks the attributes that one rank sets more than once.
fn mark_modifiable<'a>(operations: impl Iterator<Item = &'a mut WriteOperation>) {
    let mut settings = BTreeMap::<_, Vec<_>>::new();
    for operation in operations {
        if let WriteOperation::Attribute(SetAttribute { rank, attribute, modifiable }) = operation {
            settings.entry((*rank, &attribute.name)).or_default().push(modifiable);
        }
    }
    settings.into_values().filter(|flags| flags.len() > 1).flatten().for_each(|flag| *flag = true);
}
