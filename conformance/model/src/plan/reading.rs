//! A scenario's reads, as lists of questions.

use std::collections::BTreeMap;
use std::path::Path;

use super::budget::Budget;
use super::contents::Contents;
use super::questions::{Exchange, ReaderPosition};
use super::{Damage, needs, together};
use crate::model::Dataset;
use crate::protocol::{Access, Feature, Features, Order, ReaderOptions, Request};
use crate::scenario::{Approach, Ask, Read, Refusal, Topic};
use crate::toml_file::Mistake;

/// What the feature `reader-ranks` promises.
const MOST_RANKS: usize = 4;

/// The questions for one reader.
#[derive(Clone, Debug)]
pub struct Reading {
    pub approach: Approach,
    pub order: Order,
    pub options: ReaderOptions,
    /// In random access, one list of questions; otherwise one for each step.
    pub rounds: Vec<Vec<Exchange>>,
    /// In random access to a damaged dataset: what to ask a reader that shows this many steps.
    pub by_step_count: BTreeMap<u64, Vec<Exchange>>,
    pub needs: Features,
    /// Whether a reader may refuse to open the dataset, or to go on to a step.
    pub may_give_up: bool,
}

impl Reading {
    /// The request that opens the reader.
    pub fn open(&self, path: &Path) -> Request {
        let access = if self.approach == Approach::Random { Access::Random } else { Access::Steps };
        let (path, options) = (path.to_owned(), self.options.clone());
        Request::OpenReader { path, access, order: self.order, options }
    }

    /// A reader may report damage at the end of the index in place of the number of steps.
    pub(super) fn allow_unknown_step_count(&mut self) {
        let counts =
            self.rounds.iter_mut().flatten().filter(|it| it.request == Request::CountSteps);
        counts.for_each(|exchange| exchange.refusal = Refusal::Allowed);
    }

    pub(super) fn of(
        read: &Read,
        dataset: &Dataset,
        damage: Option<Damage>,
        rules: &[String],
        budget: &Budget,
    ) -> Result<Self, Mistake> {
        let ranks = read.ranks.unwrap_or(1);
        if !(1..=MOST_RANKS).contains(&ranks) {
            return Err(format!("a read has from 1 to {MOST_RANKS} ranks").into());
        }
        let everything = [Ask { topic: Topic::Everything, ..Ask::default() }];
        let asks = if read.asks.is_empty() { &everything } else { &read.asks[..] };
        let refusal = match damage {
            _ if read.may_refuse => Refusal::Allowed,
            Some(damage) => damage.refusal,
            None => Refusal::Forbidden,
        };
        let (contents, order) = (&Contents::of(&dataset.steps), read.order);
        let whole = ReaderPosition { contents, step: None, order, ranks, refusal, rules, budget };
        let random = read.access == Approach::Random;
        let steps = dataset.steps.len();
        let positions: Vec<_> = if random {
            vec![whole]
        } else {
            (0..steps).map(|step| ReaderPosition { step: Some(step), ..whole }).collect()
        };

        let mut rounds = vec![Vec::new(); positions.len()];
        for (position, ask) in asks.iter().enumerate() {
            put_everywhere(ask, &positions, &mut rounds)
                .map_err(Mistake::within("ask", position))?;
        }
        rounds.iter_mut().flatten().for_each(together::complete);
        let mut by_step_count = BTreeMap::new();
        if let Some(damage) = damage.filter(|_| random) {
            for shown in damage.intact_steps..steps {
                budget.spend_on_items(shown)?;
                let contents = &Contents::of(&dataset.steps[..shown]);
                let questions = ReaderPosition { contents, ..whole }.questions(&everything[0])?;
                by_step_count.insert(shown as u64, questions);
            }
            by_step_count.insert(steps as u64, rounds[0].clone());
        }

        let essential = rounds.iter().flatten().filter(|exchange| !exchange.optional);
        let mut needs: Features = essential.flat_map(|exchange| &exchange.needs).copied().collect();
        needs.extend(needs::used([
            (random, Feature::RandomAccess),
            (!random, Feature::StepAccess),
            (read.access == Approach::Live, Feature::Live),
            (order == Order::ColumnMajor, Feature::ColumnMajor),
            (!read.parameters.is_empty(), Feature::ReaderParameters),
            (read.transport.is_some(), Feature::Transports),
            (ranks > 1, Feature::ReaderRanks),
        ]));
        let needs_answer = |exchange: &Exchange| exchange.refusal == Refusal::Forbidden;
        let may_give_up = refusal == Refusal::Allowed && !rounds.iter().flatten().any(needs_answer);
        let options = ReaderOptions {
            parameters: read.parameters.clone(),
            transport: read.transport,
            ranks: (ranks > 1).then_some(ranks),
        };
        Ok(Self {
            approach: read.access,
            order,
            options,
            rounds,
            by_step_count,
            needs,
            may_give_up,
        })
    }
}

fn put_everywhere(
    ask: &Ask,
    positions: &[ReaderPosition],
    rounds: &mut [Vec<Exchange>],
) -> Result<(), String> {
    let mut asked = ask.topic == Topic::Everything;
    for (position, round) in positions.iter().zip(rounds) {
        let questions = position.questions(ask)?;
        asked |= !questions.is_empty();
        questions.into_iter().try_for_each(|question| together::add(round, question))?;
    }
    asked.then_some(()).ok_or_else(|| "there is no step in which to ask this".into())
}
