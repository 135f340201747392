//! Gets as operations, of which several can be in flight.

use super::needs;
use super::questions::{Exchange, ReaderPosition};
use crate::protocol::{Definition, Feature, Mode, ReadOperation, Reply, Request, Type};
use crate::scenario::{Ask, Completion, Refusal};

impl ReaderPosition<'_> {
    /// Has the reader define the variable that `ask` is about, which it may refuse to do.
    pub(super) fn definition(&self, ask: &Ask) -> Result<Exchange, String> {
        let variable = ask.name.clone().ok_or("`define` needs a variable's `name`")?;
        let shape = ask.count.clone().unwrap_or(vec![1]);
        let define = ReadOperation::Define(Definition { variable, element: Type::F64, shape });
        let request = Request::ReadOperations { operations: vec![define] };
        let (reply, needs) = (Reply::Arrays { arrays: Vec::new() }, vec![Feature::Operations]);
        self.exchange(Some(Refusal::Allowed), request, Ok(reply), needs, None)
    }

    /// Turns the exchange of a plain `get` into a list of operations, as `ask` has them.
    pub(super) fn as_operations(&self, ask: &Ask, plain: Exchange) -> Result<Exchange, String> {
        let Request::Get(get) = plain.request else {
            return Err(
                "`mode`, `overload`, `rank` and `then` are for data that is not large".into()
            );
        };
        let (mode, overload) = (ask.mode.unwrap_or_default(), ask.overload.unwrap_or_default());
        let rank = ask.rank.unwrap_or(0);
        if !matches!(mode, Mode::Sync | Mode::Deferred) {
            return Err("a get is `sync` or `deferred`".into());
        }
        if rank >= self.ranks {
            return Err(format!("the read has only ranks 0 to {}", self.ranks - 1));
        }
        if ask.then == Some(Completion::EndStep) && self.step.is_none() {
            return Err("random access has no step to end".into());
        }
        let completion = ask.then.map(|then| match then {
            Completion::PerformGets => ReadOperation::PerformGets,
            Completion::EndStep => ReadOperation::EndStep,
        });
        let get = ReadOperation::Get { get: Box::new(get), rank, mode, overload };
        let operations = [get].into_iter().chain(completion).collect();
        let expected = plain.expected.map(|reply| match reply {
            Reply::Array { array } => Reply::Arrays { arrays: vec![array] },
            other => other,
        });
        let mut needs = plain.needs;
        needs.extend(
            [Some(Feature::Operations), needs::of_overload(overload)].into_iter().flatten(),
        );
        Ok(Exchange { request: Request::ReadOperations { operations }, expected, needs, ..plain })
    }
}

/// Adds a question to a round. Operations join those just before them, if both are judged alike.
pub(super) fn add(round: &mut Vec<Exchange>, next: Exchange) -> Result<(), String> {
    if let Some(last) = round.last_mut()
        && let Request::ReadOperations { operations } = &mut last.request
    {
        if operations.last() == Some(&ReadOperation::EndStep) {
            return Err("nothing can be asked in a step after `end-step`".into());
        }
        if (last.refusal, last.tolerance) == (next.refusal, next.tolerance)
            && let Request::ReadOperations { operations: more } = &next.request
            && let Some(Reply::Arrays { arrays }) = &mut last.expected
            && let Some(Reply::Arrays { arrays: more_arrays }) = &next.expected
        {
            operations.extend_from_slice(more);
            arrays.extend_from_slice(more_arrays);
            last.needs.extend(next.needs);
            return Ok(());
        }
    }
    round.push(next);
    Ok(())
}

/// Completes the gets that a list of operations would leave in flight.
pub(super) fn complete(exchange: &mut Exchange) {
    let Request::ReadOperations { operations } = &mut exchange.request else { return };
    let in_flight = operations.iter().rev().find_map(|operation| match operation {
        ReadOperation::Get { mode: Mode::Deferred, .. } => Some(true),
        ReadOperation::PerformGets | ReadOperation::EndStep => Some(false),
        _ => None,
    });
    operations.extend((in_flight == Some(true)).then_some(ReadOperation::PerformGets));
}
