//! Putting a case's questions to a reader.

use std::mem::discriminant;
use std::path::Path;

use super::writing::opening;
use super::{Adapter, Cast, Failure, Outcome, Pass, ask, compare, order, wording, wrong_kind};
use crate::plan::{Damage, Exchange, Plan, Reading};
use crate::protocol::{Access, Features, Reply, Request, StepStatus};
use crate::report::{Difference, Verdict};
use crate::scenario::{Approach, Author, Refusal};

/// One reader, from opening to closing.
struct Examination<'a> {
    adapter: &'a mut dyn Adapter,
    reading: &'a Reading,
    features: &'a Features,
    damage: Option<Damage>,
    first_refusal: Option<String>,
}

/// Carries out each reading of a finished dataset that these features allow.
pub(crate) fn read(
    plan: &Plan,
    adapter: &mut dyn Adapter,
    path: &Path,
    features: &Features,
) -> Outcome {
    let mut refusal = None;
    for reading in &plan.readings {
        if reading.approach != Approach::Live && reading.needs.is_subset(features) {
            let damage = plan.damage;
            let exam = Examination { adapter, reading, features, damage, first_refusal: None };
            refusal = refusal.or(exam.conduct(path, Examination::finished_dataset)?);
        }
    }
    Ok(Pass { refusal, unwritten: false })
}

/// Has the reader look after each step of the last run. The two take turns, so nothing is timed.
pub(super) fn follow(
    plan: &Plan,
    cast: &mut Cast,
    path: &Path,
    features: &Features,
) -> Result<(), Failure> {
    let (writing, reading) = (&plan.writings[plan.writings.len() - 1], &plan.readings[0]);
    let mut write = |request: &Request| {
        let failure = order(cast.writer, request).unwrap_or_else(Some);
        failure.map_or(Ok(()), |failure| Err(Failure { author: Some(Author::Writer), ..failure }))
    };
    write(&opening(writing, path))?;
    write(&writing.steps[0])?;
    let adapter = &mut *cast.reader;
    let exam = Examination { adapter, reading, features, damage: None, first_refusal: None };
    let take_turns = |exam: &mut Examination| {
        let mut committed = reading.rounds.len() - writing.steps.len() + 1;
        let mut seen = 0;
        for request in writing.steps[1..].iter().chain([&writing.close]) {
            (seen..committed).try_for_each(|step| exam.visit(step).map(drop))?;
            exam.advance(committed, StepStatus::NotReady)?;
            write(request)?;
            (seen, committed) = (committed, committed + 1);
        }
        exam.advance(seen, StepStatus::End).map(drop)
    };
    exam.conduct(path, take_turns).map(drop)
}

impl Examination<'_> {
    /// Opens the reader, does `work` and closes it. Gives the first refusal that was in order.
    fn conduct(
        mut self,
        path: &Path,
        work: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<Option<String>, Failure> {
        let random = self.reading.approach == Approach::Random;
        let access = if random { Access::Random } else { Access::Steps };
        let open = Request::OpenReader { path: path.to_owned(), access, order: self.reading.order };
        match order(self.adapter, &open)? {
            None => work(&mut self)?,
            Some(refusal) => self.tolerate(refusal, self.reading.may_give_up)?,
        }
        if let Some(refusal) = order(self.adapter, &Request::CloseReader)? {
            self.tolerate(refusal, self.first_refusal.is_some())?;
        }
        Ok(self.first_refusal)
    }

    fn finished_dataset(&mut self) -> Result<(), Failure> {
        let reading = self.reading;
        match (reading.approach, self.damage) {
            (Approach::Random, None) => self.answer_all(&reading.rounds[0]),
            (Approach::Random, Some(_)) => self.surviving_steps(),
            _ => {
                for step in 0..reading.rounds.len() {
                    if !self.visit(step)? {
                        return Ok(());
                    }
                }
                self.advance(reading.rounds.len(), StepStatus::End).map(drop)
            }
        }
    }

    /// A reader may show fewer steps of a damaged dataset, and is then asked about those.
    fn surviving_steps(&mut self) -> Result<(), Failure> {
        let request = Request::CountSteps;
        let shown = match ask(self.adapter, &request)? {
            Ok(Reply::Count { steps }) => steps,
            Ok(_) => return Err(wrong_kind(&request)),
            Err(message) => {
                let refusal = Failure::new(Verdict::Refused, &request, message);
                return self.tolerate(refusal, self.reading.may_give_up);
            }
        };
        let choices = &self.reading.by_step_count;
        let Some(questions) = choices.get(&shown) else {
            let counts: Vec<_> = choices.keys().map(u64::to_string).collect();
            let (expected, actual) = (counts.join(" or "), shown.to_string());
            return Err(
                self.wrong(&request, Difference { at: "the count".into(), expected, actual })
            );
        };
        self.answer_all(questions)
    }

    /// Enters a step and answers its questions. Says whether the reader can go on.
    fn visit(&mut self, step: usize) -> Result<bool, Failure> {
        let entered = self.advance(step, StepStatus::Ready)?;
        if entered {
            self.answer_all(&self.reading.rounds[step]).map_err(|failure| failure.in_step(step))?;
        }
        Ok(entered)
    }

    /// Asks for a step. Says whether the status was the one expected, and not just excusable.
    fn advance(&mut self, step: usize, expected: StepStatus) -> Result<bool, Failure> {
        let request = Request::NextStep { poll: self.reading.approach != Approach::Steps };
        let past_intact = self.damage.is_some_and(|damage| step >= damage.intact_steps);
        match ask(self.adapter, &request).map_err(|failure| failure.in_step(step))? {
            Ok(Reply::Step { status }) if status == expected => Ok(true),
            Ok(Reply::Step { status }) if status != StepStatus::Ready && past_intact => Ok(false),
            Ok(Reply::Step { status }) => {
                let [expected, actual] = [expected, status].map(wording::status);
                Err(self
                    .wrong(&request, Difference { at: format!("step {step}"), expected, actual }))
            }
            Ok(_) => Err(wrong_kind(&request)),
            Err(message) => {
                let refusal = Failure::new(Verdict::Refused, &request, message).in_step(step);
                self.tolerate(refusal, past_intact || self.reading.may_give_up).map(|()| false)
            }
        }
    }

    fn answer_all(&mut self, exchanges: &[Exchange]) -> Result<(), Failure> {
        let possible = |exchange: &&Exchange| exchange.needs.is_subset(self.features);
        exchanges.iter().filter(possible).try_for_each(|exchange| self.answer(exchange))
    }

    fn answer(&mut self, exchange: &Exchange) -> Result<(), Failure> {
        let request = &exchange.request;
        match (ask(self.adapter, request)?, &exchange.expected) {
            (Err(message), _) => {
                let refusal = Failure::new(Verdict::Refused, request, message);
                self.tolerate(refusal, exchange.refusal != Refusal::Forbidden)
            }
            (Ok(reply), None) => {
                let (expected, actual) = ("an error".into(), wording::reply(&reply));
                let failure =
                    self.wrong(request, Difference { at: "the reply".into(), expected, actual });
                Err(Failure { verdict: Verdict::AcceptedDamage, ..failure })
            }
            (Ok(reply), Some(expected)) if discriminant(&reply) != discriminant(expected) => {
                Err(wrong_kind(request))
            }
            (Ok(reply), Some(expected)) => compare::replies(expected, &reply, exchange)
                .map_or(Ok(()), |difference| Err(self.wrong(request, difference))),
        }
    }

    fn tolerate(&mut self, refusal: Failure, allowed: bool) -> Result<(), Failure> {
        if !allowed {
            return Err(refusal);
        }
        self.first_refusal.get_or_insert_with(|| refusal.to_string());
        Ok(())
    }

    fn wrong(&self, request: &Request, mut difference: Difference) -> Failure {
        let damaged = self.damage.is_some_and(|damage| damage.refusal == Refusal::Allowed);
        let verdict = if damaged { Verdict::AcceptedDamage } else { Verdict::WrongData };
        let Difference { at, expected, actual } = &difference;
        let failure = Failure::new(verdict, request, format!("{at} is {actual}, not {expected}"));
        difference.at = format!("{}, {at}", failure.question);
        Failure { difference: Some(Box::new(difference)), ..failure }
    }
}
