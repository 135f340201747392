//! Datasets that are not as their writer meant to leave them: what happened, and what survives.
//!
//! | Module | Job |
//! | --- | --- |
//! | `scan`, `second_writer` | How far a reader can trust the index |
//! | `plan` | Which steps there are beyond that, and where their data lies |
//! | `inspection`, `verify` | What is wrong with each step |
//! | `rewrite` | The metadata of a dataset that has the steps to be kept |
//! | `check`, `repair`, `salvage` | Report the plan, apply it in place, and copy by it |
//! | `append` | Whether a writer may go on |
//! | `explain` | The metadata as annotated bytes |

pub(crate) mod append;
pub mod check;
pub mod explain;
mod inspection;
mod plan;
pub mod repair;
mod rewrite;
pub mod salvage;
mod scan;
mod second_writer;
mod verify;
mod view;

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::format::bytes::Cursor;
use crate::reader::indexed_step::{IndexedStep, Overwritten, Trusted};
use crate::store::Files;
use scan::{Scan, Witness};
use second_writer::Intrusion;
use view::View;

/// Examines the records that follow the steps `before`.
pub(crate) fn examine_index(
    records: Cursor<'_>,
    files: &Files,
    before: &[Arc<IndexedStep>],
) -> Result<Trusted> {
    let view = View::new(files);
    let files = &view.files();
    let mut scan = Scan::new(records, Witness::of(files, records.order())?, before);
    let intrusions = second_writer::find(&scan);
    if intrusions.is_empty() {
        scan.retract_zeroed();
    }
    let damage = match intrusions.first() {
        Some(intrusion) => Some(intrusion.diagnose(&scan)),
        None => scan.stop,
    };
    let spared = intrusions.first().map_or(u64::MAX, |intrusion| intrusion.offset);
    let steps = scan.steps.into_iter().take_while(|step| step.extent.end <= spared).collect();
    let overwritten = Overwritten(intrusions.iter().flat_map(Intrusion::written).collect());
    view.require_read()?;
    Ok(Trusted { steps, damage, overwritten })
}

/// Adds a number that is greater than those already there.
fn add_to_runs(runs: &mut Vec<Range<usize>>, number: usize) {
    match runs.last_mut() {
        Some(run) if run.end == number => run.end += 1,
        _ => runs.push(number..number + 1),
    }
}

fn is_among(runs: &[Range<usize>], number: usize) -> bool {
    runs.get(runs.partition_point(|run| run.end <= number)).is_some_and(|run| run.contains(&number))
}
