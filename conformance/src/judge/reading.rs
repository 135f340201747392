//! Putting a case's questions to a reader.

use std::mem::discriminant;
use std::path::Path;

use super::compare::{self, Mismatch};
use super::writing::opening;
use super::{Adapter, Adapters, Failure, ask, command, wording, wrong_kind};
use crate::plan::{Exchange, Plan, Reading};
use crate::protocol::{Access, Features, Reply, Request, StepStatus};
use crate::report::{Aspect, Verdict};
use crate::scenario::{Approach, Author, Refusal};

/// A case ends at this many failures.
const MOST_FAILURES: usize = 50;

/// All the readings of one dataset by one reader.
pub(super) struct Questioning<'a> {
    plan: &'a Plan,
    features: &'a Features,
    /// The first refusal that was in order.
    pub refusal: Option<String>,
    pub failures: Vec<Failure>,
}

/// One reading, from opening to closing.
struct Session<'a, 'b> {
    whole: &'b mut Questioning<'a>,
    adapter: &'b mut dyn Adapter,
    reading: &'a Reading,
    has_refused: bool,
}

impl<'a> Questioning<'a> {
    pub fn new(plan: &'a Plan, features: &'a Features) -> Self {
        Self { plan, features, refusal: None, failures: Vec::new() }
    }

    /// Carries out each reading of the finished dataset that the reader's features allow.
    pub fn read_finished(&mut self, adapter: &mut dyn Adapter, path: &Path) {
        for reading in &self.plan.readings {
            if reading.approach == Approach::Live || !reading.needs.is_subset(self.features) {
                continue;
            }
            let session = Session { whole: self, adapter, reading, has_refused: false };
            let Err(failure) = session.open_and(path, Session::finished_dataset) else { continue };
            let is_over = self.ends_with(&failure);
            self.failures.push(failure);
            if is_over || adapter.ask(&Request::CloseReader).is_err() {
                return;
            }
        }
    }

    /// Has the reader look after each step of the last run. The two take turns, so nothing is timed.
    pub fn follow_writer(&mut self, adapters: &mut Adapters, path: &Path) -> Result<(), Failure> {
        let Plan { writings, readings, .. } = self.plan;
        let (writing, reading) = (&writings[writings.len() - 1], &readings[0]);
        let mut write = |request: &Request| {
            let failure = command(adapters.writer, request).unwrap_or_else(Some);
            failure.map_or(Ok(()), |failure| Err(failure.by(Author::Writer)))
        };
        write(&opening(writing, path))?;
        write(&writing.steps[0])?;
        let adapter = &mut *adapters.reader;
        Session { whole: self, adapter, reading, has_refused: false }.open_and(path, |session| {
            let mut committed = reading.rounds.len() - writing.steps.len() + 1;
            let mut seen = 0;
            for request in writing.steps[1..].iter().chain([&writing.close]) {
                (seen..committed).try_for_each(|step| session.visit(step).map(drop))?;
                session.advance(committed, StepStatus::NotReady)?;
                write(request)?;
                (seen, committed) = (committed, committed + 1);
            }
            session.advance(seen, StepStatus::End).map(drop)
        })
    }

    fn ends_with(&self, failure: &Failure) -> bool {
        let can_go_on = [Verdict::WrongData, Verdict::Refused, Verdict::AcceptedDamage];
        !can_go_on.contains(&failure.verdict) || self.failures.len() + 1 >= MOST_FAILURES
    }
}

impl Session<'_, '_> {
    /// Opens the reader, does `work` and closes it.
    fn open_and(
        mut self,
        path: &Path,
        work: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let open = self.reading.open(path);
        let opened = command(self.adapter, &open).and_then(|refusal| match refusal {
            None => work(&mut self),
            Some(refusal) => self.tolerate(refusal, self.reading.may_give_up),
        });
        let closed = opened.and_then(|()| match command(self.adapter, &Request::CloseReader)? {
            None => Ok(()),
            Some(refusal) => self.tolerate(refusal, self.has_refused),
        });
        closed.map_err(|failure| self.with_access(failure))
    }

    fn finished_dataset(&mut self) -> Result<(), Failure> {
        let reading = self.reading;
        match (reading.approach, self.whole.plan.damage) {
            (Approach::Random, None) => self.answer_all(&reading.rounds[0], None),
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
            Err(message) if self.reading.may_give_up => {
                return self.tolerate(Failure::new(Verdict::Refused, &request, message), true);
            }
            // The steps have to read all the same, and the count is among their questions.
            Err(_) => return self.answer_all(&self.reading.rounds[0], None),
        };
        let choices = &self.reading.by_step_count;
        let Some(questions) = choices.get(&shown) else {
            let counts: Vec<_> = choices.keys().map(u64::to_string).collect();
            let mismatch = Mismatch::new(Aspect::Count, "the count", counts.join(" or "), shown);
            return Err(self.wrong(&request, mismatch));
        };
        self.answer_all(questions, None)
    }

    /// Enters a step and answers its questions. Says whether the reader can go on.
    fn visit(&mut self, step: usize) -> Result<bool, Failure> {
        let entered = self.advance(step, StepStatus::Ready)?;
        if entered {
            self.answer_all(&self.reading.rounds[step], Some(step))?;
        }
        Ok(entered)
    }

    /// Asks for a step. Says whether the status was the one expected, and not just excusable.
    fn advance(&mut self, step: usize, expected: StepStatus) -> Result<bool, Failure> {
        let request = Request::NextStep { poll: self.reading.approach != Approach::Steps };
        let past_intact = self.whole.plan.damage.is_some_and(|damage| step >= damage.intact_steps);
        match ask(self.adapter, &request).map_err(|failure| failure.in_step(step))? {
            Ok(Reply::Step { status }) if status == expected => Ok(true),
            Ok(Reply::Step { status }) if status != StepStatus::Ready && past_intact => Ok(false),
            Ok(Reply::Step { status }) => {
                let [expected, actual] = [expected, status].map(wording::status);
                let mismatch =
                    Mismatch::new(Aspect::Status, format!("step {step}"), expected, actual);
                let mut failure = self.wrong(&request, mismatch);
                failure.site.step = Some(step);
                Err(failure)
            }
            Ok(_) => Err(wrong_kind(&request)),
            Err(message) => {
                let refusal = Failure::new(Verdict::Refused, &request, message).in_step(step);
                self.tolerate(refusal, past_intact || self.reading.may_give_up).map(|()| false)
            }
        }
    }

    fn answer_all(&mut self, exchanges: &[Exchange], step: Option<usize>) -> Result<(), Failure> {
        let features = self.whole.features;
        for exchange in exchanges.iter().filter(|exchange| exchange.needs.is_subset(features)) {
            let Err(mut failure) = self.answer(exchange) else { continue };
            failure.site.rule = Some(exchange.rule.clone());
            if let Some(step) = step {
                failure = failure.in_step(step);
            }
            if self.whole.ends_with(&failure) {
                return Err(failure);
            }
            self.whole.failures.push(self.with_access(failure));
        }
        Ok(())
    }

    fn answer(&mut self, exchange: &Exchange) -> Result<(), Failure> {
        let request = &exchange.request;
        match (ask(self.adapter, request)?, &exchange.expected) {
            (Err(message), _) => {
                let refusal = Failure::new(Verdict::Refused, request, message);
                self.tolerate(refusal, exchange.refusal != Refusal::Forbidden)
            }
            (Ok(reply), None) => {
                let actual = wording::reply(&reply);
                let mismatch = Mismatch::new(Aspect::NoError, "the reply", "an error", actual);
                Err(Failure::new(Verdict::AcceptedDamage, request, "").showing(mismatch))
            }
            (Ok(reply), Some(expected)) if discriminant(&reply) != discriminant(expected) => {
                Err(wrong_kind(request))
            }
            (Ok(reply), Some(expected)) => compare::replies(expected, &reply, exchange)
                .map_or(Ok(()), |mismatch| Err(self.wrong(request, mismatch))),
        }
    }

    fn tolerate(&mut self, refusal: Failure, allowed: bool) -> Result<(), Failure> {
        self.has_refused = true;
        if !allowed {
            return Err(refusal);
        }
        self.whole.refusal.get_or_insert_with(|| refusal.to_string());
        Ok(())
    }

    fn wrong(&self, request: &Request, mismatch: Mismatch) -> Failure {
        let Plan { damage, writings, .. } = self.whole.plan;
        let damaged = damage.is_some_and(|damage| damage.refusal == Refusal::Allowed)
            || writings.iter().filter_map(|run| run.accident).any(|it| !it.leaves_it_sound());
        let verdict = if damaged { Verdict::AcceptedDamage } else { Verdict::WrongData };
        Failure::new(verdict, request, "").showing(mismatch)
    }

    fn access(&self) -> Access {
        if self.reading.approach == Approach::Random { Access::Random } else { Access::Steps }
    }

    fn with_access(&self, mut failure: Failure) -> Failure {
        failure.site.access = failure.author.is_none().then(|| self.access());
        failure
    }
}
