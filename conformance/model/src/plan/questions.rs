//! One `ask` of a scenario, as requests and the model's replies.

use std::borrow::Cow;

use super::budget::Budget;
use super::contents::Contents;
use super::needs;
use crate::model::{self, Block, Variable};
use crate::protocol::{
    BlockEntry, Feature, Features, Order, Placement, Reply, Request, Target, VariableEntry,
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
    /// The id of the rule that it tests.
    pub rule: String,
    pub needs: Features,
    /// Whether a reader that lacks what it needs skips the question, not the case.
    pub optional: bool,
}

/// Where a reader stands: in one step, or before all of them.
#[derive(Clone, Copy)]
pub(super) struct ReaderPosition<'a> {
    pub contents: &'a Contents<'a>,
    pub step: Option<usize>,
    pub order: Order,
    pub ranks: usize,
    /// For questions that do not say.
    pub refusal: Refusal,
    /// Those that the scenario cites.
    pub rules: &'a [String],
    pub budget: &'a Budget,
}

/// The model's reply, or why there is none.
type Answer = Result<Reply, String>;

/// The variable in each step that a question covers, or why it covers none.
pub(super) type Covered<'a> = Result<&'a [Cow<'a, Variable>], String>;

impl ReaderPosition<'_> {
    pub fn questions(&self, ask: &Ask) -> Result<Vec<Exchange>, String> {
        let finish = |plain| match ask.is_operation() {
            true => self.as_operations(ask, plain),
            false => Ok(plain),
        };
        let definition = ask.define.then(|| self.definition(ask));
        definition.into_iter().chain(self.plain_questions(ask)?.into_iter().map(finish)).collect()
    }

    fn plain_questions(&self, ask: &Ask) -> Result<Vec<Exchange>, String> {
        if self.step.is_some() && (ask.steps.is_some() || ask.topic == Topic::Steps) {
            return Err("only random access sees several steps at once".into());
        }
        if self.step.is_some() && ask.step.is_some() && ask.step != self.step {
            return Ok(Vec::new());
        }
        let steps = self.contents.steps.len();
        let (request, reply, needs) = match ask.topic {
            Topic::Everything => return self.everything(ask.refusal),
            Topic::Steps => (Request::CountSteps, Reply::Count { steps: steps as u64 }, Vec::new()),
            Topic::Variables => (Request::Variables, self.variables(), Vec::new()),
            Topic::Attributes => {
                let attributes = self.contents.attributes(self.step.map_or(steps, |step| step + 1));
                let types =
                    attributes.iter().filter_map(|attribute| needs::of_array(&attribute.value));
                let needs = types.chain([Feature::Attributes]).collect();
                (Request::Attributes, Reply::Attributes { attributes }, needs)
            }
            _ => return self.targets(ask)?.into_iter().map(|t| self.about(ask, t)).collect(),
        };
        Ok(vec![self.exchange(ask.refusal, request, Ok(reply), needs, None)?])
    }

    fn everything(&self, refusal: Option<Refusal>) -> Result<Vec<Exchange>, String> {
        let ask = |topic| Ask { topic, refusal, ..Ask::default() };
        let mut asks: Vec<_> = self.step.is_none().then(|| ask(Topic::Steps)).into_iter().collect();
        asks.extend([ask(Topic::Variables), ask(Topic::Attributes)]);
        for name in self.names() {
            for (position, variable) in self.history(name).iter().enumerate() {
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
        // The local values of flattened steps overlap.
        let blocks = variable.blocks();
        let overlap = *variable.placement() == Placement::LocalValue
            && !blocks.is_sorted_by(|a, b| a.rank < b.rank);
        let Some(shape) = variable.shape().filter(|_| !overlap) else {
            let blocks = 0..blocks.len();
            return blocks.map(|block| Ask { block: Some(block), ..ask.clone() }).collect();
        };
        let count = (!shape.is_empty()).then(|| self.order.orient(shape));
        vec![Ask { count, ..ask.clone() }]
    }

    /// Of the variables that are in sight.
    fn names(&self) -> Vec<&str> {
        match self.step {
            Some(step) => self.contents.steps[step].variables.keys().map(String::as_str).collect(),
            None => self.contents.histories.keys().copied().collect(),
        }
    }

    fn variables(&self) -> Reply {
        let entry = |name: &str| VariableEntry {
            name: name.to_owned(),
            steps: self.step.is_none().then(|| self.history(name).len() as u64),
        };
        Reply::Variables { variables: self.names().into_iter().map(entry).collect() }
    }

    /// The variable in each step that is in sight and has it.
    fn history(&self, name: &str) -> Cow<'_, [&Variable]> {
        match self.step {
            Some(step) => self.contents.steps[step].variables.get(name).into_iter().collect(),
            None => self.contents.histories.get(name).map_or(&[][..], Vec::as_slice).into(),
        }
    }

    fn targets(&self, ask: &Ask) -> Result<Vec<Target>, String> {
        let name = ask.name.as_ref().ok_or("this question needs a variable's `name`")?;
        let present = self.history(name).len();
        let insist = ask.step.is_some() || !self.contents.histories.contains_key(&name[..]);
        let steps = match (self.step, ask.step) {
            (Some(_), _) => vec![None; usize::from(present > 0 || insist)],
            (None, _) if ask.topic == Topic::Statistics && ask.block.is_none() => vec![None],
            (None, None) if ask.steps.is_none() => (0..present.max(1)).map(Some).collect(),
            (None, step) => vec![step.or(Some(0))],
        };
        Ok(steps.into_iter().map(|step| Target { variable: name.clone(), step }).collect())
    }

    /// The steps of a variable that a question covers; never none.
    fn covered(&self, ask: &Ask, target: &Target) -> Result<Vec<Cow<'_, Variable>>, String> {
        let history = self.history(&target.variable);
        let range = |first: usize| history.get(first..first.checked_add(ask.steps.unwrap_or(1))?);
        let chosen = target.step.map_or(Some(&history[..]), range).filter(|all| !all.is_empty());
        let chosen =
            chosen.ok_or(format!("{:?} is not in the steps asked for", target.variable))?;
        let members = chosen.iter().map(|&variable| variable.member(ask.field.as_deref()));
        members.collect::<Option<_>>().ok_or_else(|| "there is no such struct member".into())
    }

    fn about(&self, ask: &Ask, target: Target) -> Result<Exchange, String> {
        let steps = self.covered(ask, &target);
        let known = steps.as_deref().unwrap_or_default();
        let mut needs: Vec<_> = known.iter().filter_map(|v| needs::of_type(v.element())).collect();
        needs.extend(known.iter().filter_map(|variable| needs::of_placement(variable.placement())));
        let steps = steps.as_deref().map_err(Clone::clone);
        let (request, answer) = match ask.topic {
            Topic::Shape => (Request::Describe(target), steps.map(|all| self.description(&all[0]))),
            Topic::Blocks => {
                needs.push(Feature::Blocks);
                (Request::Blocks(target), steps.map(|all| self.blocks(&all[0])))
            }
            Topic::ListedShape => {
                needs.push(Feature::ListedShapes);
                (Request::ListedShape(target), steps.map(|all| self.description(&all[0])))
            }
            Topic::Statistics => return self.statistics(ask, target, steps, needs),
            _ => return self.get(ask, target, steps, needs),
        };
        self.exchange(ask.refusal, request, answer, needs, known.first())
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
        steps: Covered,
        mut needs: Vec<Feature>,
    ) -> Result<Exchange, String> {
        needs.push(ask.block.map_or(Feature::Statistics, |_| Feature::BlockStatistics));
        let mut blocks: Vec<&Block> = steps?.iter().flat_map(|step| step.blocks()).collect();
        if blocks[0].sequence.is_some() {
            return Err("the model has no statistics for a large array".into());
        }
        if let Some(number) = ask.block {
            blocks = vec![blocks.get(number).ok_or(format!("there is no block {number}"))?];
        }
        self.budget.spend(blocks.iter().map(|block| block.cells.len()).sum())?;
        let bounds = model::bounds(blocks[0].element, &blocks);
        let known = bounds.is_some() && blocks.iter().all(|block| block.has_statistics);
        let refusal = ask.refusal.or((!known).then_some(Refusal::Allowed));
        let request = Request::Statistics { target, block: ask.block };
        self.exchange(refusal, request, Ok(Reply::Statistics { bounds }), needs, None)
    }

    pub(super) fn exchange(
        &self,
        refusal: Option<Refusal>,
        request: Request,
        answer: Answer,
        needs: Vec<Feature>,
        variable: Option<&Cow<Variable>>,
    ) -> Result<Exchange, String> {
        let refusal = refusal.unwrap_or(self.refusal);
        let expected = match answer {
            _ if refusal == Refusal::Required => None,
            Ok(reply) => Some(reply),
            Err(why) => {
                return Err(format!("{why}; if that is meant, add `refusal = \"required\"`"));
            }
        };
        self.budget.spend_on_answer(expected.as_ref())?;
        let rule = self.rule(&request, variable.map(|variable| &**variable), refusal);
        let needs = needs.into_iter().collect();
        Ok(Exchange { request, expected, refusal, tolerance: None, rule, needs, optional: false })
    }
}
