//! One `ask` of a scenario, as requests and the model's replies.

use std::collections::BTreeMap;

use super::{needs_of_array, needs_of_placement, needs_of_type};
use crate::model::{self, Block, Dataset, Variable};
use crate::protocol::{
    BlockEntry, Feature, Features, Order, Reply, Request, Target, VariableEntry,
};
use crate::scenario::{Ask, Refusal, Topic};

/// A request and its right answer.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    /// None where only a refusal is right.
    pub expected: Option<Reply>,
    pub refusal: Refusal,
    /// How far a lossy operator may move each element.
    pub tolerance: Option<f64>,
    pub needs: Features,
    /// Whether a reader that lacks what it needs skips the question, not the case.
    pub optional: bool,
}

/// Where a reader stands: in one step, or before all of them.
#[derive(Clone, Copy)]
pub(super) struct ReaderPosition<'a> {
    pub dataset: &'a Dataset,
    pub step: Option<usize>,
    pub order: Order,
    /// For questions that do not say.
    pub refusal: Refusal,
}

/// The model's reply, or why there is none.
type Answer = Result<Reply, String>;

impl ReaderPosition<'_> {
    pub fn questions(&self, ask: &Ask) -> Result<Vec<Exchange>, String> {
        if self.step.is_some() && (ask.steps.is_some() || ask.topic == Topic::Steps) {
            return Err("only random access sees several steps at once".into());
        }
        if self.step.is_some() && ask.step.is_some() && ask.step != self.step {
            return Ok(Vec::new());
        }
        let steps = self.dataset.steps.len();
        let (request, reply, needs) = match ask.topic {
            Topic::Everything => return self.everything(ask.refusal),
            Topic::Steps => (Request::CountSteps, Reply::Count { steps: steps as u64 }, Vec::new()),
            Topic::Variables => (Request::Variables, self.variables(), Vec::new()),
            Topic::Attributes => {
                let attributes = self.dataset.attributes(self.step.map_or(steps, |step| step + 1));
                let types =
                    attributes.iter().filter_map(|attribute| needs_of_array(&attribute.value));
                let needs = types.chain([Feature::Attributes]).collect();
                (Request::Attributes, Reply::Attributes { attributes }, needs)
            }
            _ => return self.targets(ask)?.into_iter().map(|t| self.about(ask, t)).collect(),
        };
        Ok(vec![self.exchange(ask, request, Ok(reply), needs)?])
    }

    fn everything(&self, refusal: Option<Refusal>) -> Result<Vec<Exchange>, String> {
        let ask = |topic| Ask { topic, refusal, ..Ask::default() };
        let mut asks: Vec<_> = self.step.is_none().then(|| ask(Topic::Steps)).into_iter().collect();
        asks.extend([ask(Topic::Variables), ask(Topic::Attributes)]);
        for name in self.step_counts().into_keys() {
            for (position, variable) in self.history(name).into_iter().enumerate() {
                let step = self.step.or(Some(position));
                let ask = |topic| Ask { name: Some(name.to_owned()), step, ..ask(topic) };
                asks.push(ask(Topic::Shape));
                asks.extend(variable.is_array().then(|| ask(Topic::Blocks)));
                asks.extend(self.all_data(variable, &ask(Topic::Data)));
            }
        }
        let mut exchanges = Vec::new();
        for ask in &asks {
            exchanges.extend(self.questions(ask)?);
        }
        for exchange in &mut exchanges {
            exchange.optional = match &exchange.expected {
                Some(Reply::Attributes { attributes }) => attributes.is_empty(),
                expected => matches!(expected, Some(Reply::Blocks { .. })),
            };
        }
        Ok(exchanges)
    }

    /// Asks for every cell of a variable, with the box spelled out.
    fn all_data(&self, variable: &Variable, ask: &Ask) -> Vec<Ask> {
        let Some(shape) = variable.shape() else {
            let blocks = 0..variable.blocks().len();
            return blocks.map(|block| Ask { block: Some(block), ..ask.clone() }).collect();
        };
        let count = (!shape.is_empty()).then(|| self.order.orient(shape));
        vec![Ask { count, ..ask.clone() }]
    }

    fn step_counts(&self) -> BTreeMap<&str, u64> {
        let steps = &self.dataset.steps;
        let mut counts = BTreeMap::new();
        for step in self.step.map_or(&steps[..], |step| &steps[step..=step]) {
            step.variables.keys().for_each(|name| *counts.entry(&name[..]).or_default() += 1);
        }
        counts
    }

    fn variables(&self) -> Reply {
        let entry = |(name, steps): (&str, u64)| VariableEntry {
            name: name.to_owned(),
            steps: self.step.is_none().then_some(steps),
        };
        Reply::Variables { variables: self.step_counts().into_iter().map(entry).collect() }
    }

    /// The variable in each step that is in sight and has it.
    fn history(&self, name: &str) -> Vec<&Variable> {
        match self.step {
            Some(step) => self.dataset.steps[step].variables.get(name).into_iter().collect(),
            None => self.dataset.history(name),
        }
    }

    fn targets(&self, ask: &Ask) -> Result<Vec<Target>, String> {
        let name = ask.name.as_ref().ok_or("this question needs a variable's `name`")?;
        let present = self.history(name).len();
        let insist = ask.step.is_some() || self.dataset.history(name).is_empty();
        let steps = match (self.step, ask.step) {
            (Some(_), _) => vec![None; usize::from(present > 0 || insist)],
            (None, _) if ask.topic == Topic::Statistics && ask.block.is_none() => vec![None],
            (None, None) if ask.steps.is_none() => (0..present.max(1)).map(Some).collect(),
            (None, step) => vec![step.or(Some(0))],
        };
        Ok(steps.into_iter().map(|step| Target { variable: name.clone(), step }).collect())
    }

    /// The steps of a variable that a question covers; never none.
    fn covered(&self, ask: &Ask, target: &Target) -> Result<Vec<Variable>, String> {
        let history = self.history(&target.variable);
        let range = |first: usize| history.get(first..first.checked_add(ask.steps.unwrap_or(1))?);
        let chosen = target.step.map_or(Some(&history[..]), range).filter(|all| !all.is_empty());
        let chosen =
            chosen.ok_or(format!("{:?} is not in the steps asked for", target.variable))?;
        let members = chosen.iter().map(|variable| variable.member(ask.field.as_deref()));
        members.collect::<Option<_>>().ok_or_else(|| "there is no such struct member".into())
    }

    fn about(&self, ask: &Ask, target: Target) -> Result<Exchange, String> {
        let steps = self.covered(ask, &target);
        let blocks = steps.iter().flatten().flat_map(Variable::blocks);
        let mut needs: Vec<_> = blocks.clone().filter_map(|b| needs_of_type(b.element)).collect();
        needs.extend(blocks.clone().filter_map(|block| needs_of_placement(&block.placement)));
        let steps = steps.as_deref().map_err(Clone::clone);
        let (request, answer) = match ask.topic {
            Topic::Shape => (Request::Describe(target), steps.map(|all| self.description(&all[0]))),
            Topic::Blocks => {
                needs.push(Feature::Blocks);
                (Request::Blocks(target), steps.map(|all| self.blocks(&all[0])))
            }
            Topic::Statistics => return self.statistics(ask, target, steps, needs),
            _ => return self.get(ask, target, steps, needs),
        };
        self.exchange(ask, request, answer, needs)
    }

    fn description(&self, variable: &Variable) -> Reply {
        let shape = variable.shape().map(|shape| self.order.orient(shape));
        Reply::Description { element: variable.element(), shape }
    }

    fn blocks(&self, variable: &Variable) -> Reply {
        let entry = |BlockEntry { start, count }| BlockEntry {
            start: start.map(|start| self.order.orient(start)),
            count: self.order.orient(count),
        };
        Reply::Blocks { blocks: variable.layout().into_iter().map(entry).collect() }
    }

    fn statistics(
        &self,
        ask: &Ask,
        target: Target,
        steps: Result<&[Variable], String>,
        mut needs: Vec<Feature>,
    ) -> Result<Exchange, String> {
        needs.push(ask.block.map_or(Feature::Statistics, |_| Feature::BlockStatistics));
        let mut blocks: Vec<&Block> = steps?.iter().flat_map(Variable::blocks).collect();
        if let Some(number) = ask.block {
            blocks = vec![blocks.get(number).ok_or(format!("there is no block {number}"))?];
        }
        let bounds = model::bounds(blocks[0].element, &blocks);
        let known = bounds.is_some() && blocks.iter().all(|block| block.has_statistics);
        let ask =
            Ask { refusal: ask.refusal.or((!known).then_some(Refusal::Allowed)), ..ask.clone() };
        let request = Request::Statistics { target, block: ask.block };
        self.exchange(&ask, request, Ok(Reply::Statistics { bounds }), needs)
    }

    pub(super) fn exchange(
        &self,
        ask: &Ask,
        request: Request,
        answer: Answer,
        needs: Vec<Feature>,
    ) -> Result<Exchange, String> {
        let refusal = ask.refusal.unwrap_or(self.refusal);
        let expected = match answer {
            _ if refusal == Refusal::Required => None,
            Ok(reply) => Some(reply),
            Err(why) => {
                return Err(format!("{why}; if that is meant, add `refusal = \"required\"`"));
            }
        };
        let needs = needs.into_iter().collect();
        Ok(Exchange { request, expected, refusal, tolerance: None, needs, optional: false })
    }
}
