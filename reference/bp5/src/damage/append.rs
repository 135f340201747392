//! Whether this crate's writer may go on from a dataset. It changes nothing.

use super::inspection::{Depth, Inspection, Meter};
use super::plan::{Hints, Plan};
use super::repair;
use crate::store::Files;
use crate::{Attribute, Error, FileName, Reader, Result, Rule, Variable};

const REMEDY: &str = "`bp5 check` says what can be saved, and `bp5 repair` mends it in place";
const RESTART: &str = "if its writer was killed in its first step, remove it or create it anew; \
                       otherwise its metadata is lost, and appending would delete its data";

/// The dataset, once its first `steps` or all are found whole; none if it never had a step.
///
/// To keep all is refused if it would cut off more than one uncommitted step. `learn` is shown the
/// variables and attributes of each step that stays.
pub(crate) fn admit(
    files: &Files,
    steps: Option<usize>,
    mut learn: impl FnMut(&[Variable], &[(String, Attribute)]),
) -> Result<Option<Reader>> {
    let refuse_with = |damage: Error| damage.within("cannot append").citing(Rule::AppendToDamage);
    if let Some(interrupted) = repair::interruption(files)? {
        return Err(refuse_with(interrupted));
    }
    let plan = Plan::new(files, &Hints::default())?;
    let remedy = if plan.is_stepless() { RESTART } else { REMEDY };
    let refuse = |damage: Error| refuse_with(damage.and(remedy));
    if steps.is_none() && plan.is_unbegun()? {
        return Ok(None);
    }
    let reader = plan.as_indexed.as_ref().map_err(|damage| refuse(damage.clone()))?;
    let stored = plan.indexed_steps();
    let kept = steps.unwrap_or(stored);

    let inspection = Inspection::new(reader, &plan.view, Depth::METADATA);
    inspection.run(
        kept.min(stored),
        &|number| plan.overruled(number),
        &mut Meter::default(),
        &mut |step, _| {
            learn(&step.variables, &step.attributes);
            step.damage().next().map_or(Ok(()), |flaw| Err(refuse(flaw.problem.clone())))
        },
    )?;
    let torn_layout = reader.dataset.layouts.refresh()?.1.filter(|_| reader.is_closed());
    let unindexed = plan.steps().saturating_sub(stored);
    let lag = (unindexed > 0 || stored == 0).then(|| {
        let message = match unindexed {
            0 => "the index commits no step".into(),
            _ => {
                format!("the index lacks {unindexed} of the steps in md.0, which would be cut off")
            }
        };
        Error::damaged(Rule::StepExtent, message).at(FileName::Index, reader.index.end())
    });
    // The data is cut back to where the first step that goes begins.
    let damage = match steps {
        Some(steps) if steps <= stored => (steps..stored).find_map(|number| plan.overruled(number)),
        _ => reader
            .damage()
            .cloned()
            .or(torn_layout)
            .or(plan.stranded.clone())
            .or(lag.filter(|_| steps.is_none() || unindexed > 0)),
    };
    match damage {
        Some(damage) => Err(refuse(damage)),
        None if kept > stored => Err(Error::invalid(
            Rule::AppendAfter,
            format!("cannot keep {kept} steps of only {stored}"),
        )),
        None => plan.as_indexed.map(Some),
    }
}
