//! A scenario against the reference, with no other process and no file.

use std::path::Path;

use crate::adapters::Reference;
use crate::judge::{self, Adapter, Adapters, NoReply, Outcome};
use crate::plan::Plan;
use crate::protocol::{Reply, Request};
use crate::runner::process;
use crate::scenario::{Author, Scenario};
use crate::storage::Storage;

/// Has the reference write a plan's dataset to memory and read it back, and judges that against
/// the model. Gives nothing if the plan needs what the reference lacks.
pub fn judge_reference(plan: &Plan) -> Option<Outcome> {
    judge_reader(plan, |reference| reference)
}

/// As [`judge_reference`], but each reply of the reader is the line that `edit` makes of its own.
pub fn judge_edited_replies(plan: &Plan, edit: impl FnMut(Vec<u8>) -> Vec<u8>) -> Option<Outcome> {
    struct Edited<F>(Reference, F);
    impl<F: FnMut(Vec<u8>) -> Vec<u8>> Adapter for Edited<F> {
        fn ask(&mut self, request: &Request) -> Result<Reply, NoReply> {
            let line = serde_json::to_vec(&self.0.ask(request)?).expect("a reply is JSON");
            process::parse(&self.1(line))
        }
    }
    judge_reader(plan, |reference| Edited(reference, edit))
}

fn judge_reader<A: Adapter>(plan: &Plan, reader: impl FnOnce(Reference) -> A) -> Option<Outcome> {
    let greeting = Reference::greeting();
    let (can_write, can_read) = (greeting.writer?.features, greeting.reader?.features);
    let is_able = plan
        .writings
        .iter()
        .all(|writing| writing.by != Author::Stored && writing.needs.is_subset(&can_write))
        && plan.readings.iter().all(|reading| reading.needs.is_subset(&can_read));
    let storage = Storage::Memory(Default::default());
    let [writer, reference] = &mut [(); 2].map(|()| Reference::new(storage.clone()));
    let reader = &mut reader(Reference::new(storage.clone()));
    let mut adapters = Adapters { writer, reader, reference, storage };
    is_able.then(|| judge::write_and_read(plan, &mut adapters, Path::new("dataset.bp"), &can_read))
}

/// Checks that the reference agrees with the model on a generated scenario, refusing nothing.
pub fn check(scenario: &Scenario) -> Result<(), String> {
    let plan =
        Plan::of(scenario).map_err(|mistake| format!("the scenario is invalid: {mistake}"))?;
    let outcome = judge_reference(&plan).ok_or("the reference lacks what the scenario needs")?;
    outcome
        .map_or_else(|failure| Some(failure.to_string()), |pass| pass.refusal)
        .map_or(Ok(()), Err)
}
