//! A scenario's reads, as lists of questions.

use std::collections::BTreeMap;

use super::Damage;
use super::questions::{Exchange, ReaderPosition};
use crate::model::Dataset;
use crate::protocol::{Feature, Features, Order};
use crate::scenario::{Approach, Ask, Read, Refusal, Topic};
use crate::toml_file::Mistake;

/// The questions for one reader.
#[derive(Clone, Debug)]
pub struct Reading {
    pub approach: Approach,
    pub order: Order,
    /// In random access, one list of questions; otherwise one for each step.
    pub rounds: Vec<Vec<Exchange>>,
    /// In random access to a damaged dataset: what to ask a reader that shows this many steps.
    pub by_step_count: BTreeMap<u64, Vec<Exchange>>,
    pub needs: Features,
    /// Whether a reader may refuse to open the dataset, or to go on to a step.
    pub may_give_up: bool,
}

impl Reading {
    pub(super) fn of(
        read: &Read,
        dataset: &Dataset,
        damage: Option<Damage>,
    ) -> Result<Self, Mistake> {
        let everything = [Ask { topic: Topic::Everything, ..Ask::default() }];
        let asks = if read.asks.is_empty() { &everything } else { &read.asks[..] };
        let refusal = match damage {
            _ if read.may_refuse => Refusal::Allowed,
            Some(damage) => damage.refusal,
            None => Refusal::Forbidden,
        };
        let whole = ReaderPosition { dataset, step: None, order: read.order, refusal };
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
        let mut by_step_count = BTreeMap::new();
        if let Some(damage) = damage.filter(|_| random) {
            for shown in damage.intact_steps..steps {
                let dataset = &Dataset { steps: dataset.steps[..shown].to_vec() };
                let questions = ReaderPosition { dataset, ..whole }.questions(&everything[0])?;
                by_step_count.insert(shown as u64, questions);
            }
            by_step_count.insert(steps as u64, rounds[0].clone());
        }

        let essential = rounds.iter().flatten().filter(|exchange| !exchange.optional);
        let mut needs: Features = essential.flat_map(|exchange| &exchange.needs).copied().collect();
        needs.insert(if random { Feature::RandomAccess } else { Feature::StepAccess });
        needs.extend((read.access == Approach::Live).then_some(Feature::Live));
        needs.extend((read.order == Order::ColumnMajor).then_some(Feature::ColumnMajor));
        let needs_answer = |exchange: &Exchange| exchange.refusal == Refusal::Forbidden;
        let may_give_up = refusal == Refusal::Allowed && !rounds.iter().flatten().any(needs_answer);
        let (approach, order) = (read.access, read.order);
        Ok(Self { approach, order, rounds, by_step_count, needs, may_give_up })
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
        round.extend(questions);
    }
    asked.then_some(()).ok_or_else(|| "there is no step in which to ask this".into())
}
