//! A scenario against the reference, with no other process and no file.

use std::path::Path;

use crate::adapters::Reference;
use crate::judge::{self, Adapters, Outcome};
use crate::plan::Plan;
use crate::scenario::{Author, Scenario};
use crate::storage::Storage;

/// Has the reference write a plan's dataset to memory and read it back, and judges that against
/// the model. Gives nothing if the plan needs what the reference lacks.
pub fn judge_reference(plan: &Plan) -> Option<Outcome> {
    let greeting = Reference::greeting();
    let (can_write, can_read) = (greeting.writer?.features, greeting.reader?.features);
    let is_able = plan
        .writings
        .iter()
        .all(|writing| writing.by != Author::Stored && writing.needs.is_subset(&can_write))
        && plan.readings.iter().all(|reading| reading.needs.is_subset(&can_read));
    let storage = Storage::Memory(Default::default());
    let [writer, reader, reference] = &mut [(); 3].map(|()| Reference::new(storage.clone()));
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
