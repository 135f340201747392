//! Datasets that are not as their writer meant to leave them: what happened, and what survives.

pub mod check;
pub mod explain;
pub mod salvage;
pub(crate) mod scan;
pub(crate) mod second_writer;
pub(crate) mod verify;

use std::sync::Arc;

use crate::Result;
use crate::format::bytes::Cursor;
use crate::reader::indexed_step::{IndexedStep, Overwritten, Trusted};
use crate::store::Files;
use scan::{Scan, Witness};
use second_writer::Intrusion;

/// Examines the records that follow the steps `before`.
pub(crate) fn examine_index(
    records: Cursor<'_>,
    files: &Files,
    before: &[Arc<IndexedStep>],
) -> Result<Trusted> {
    let scan = Scan::new(records, Witness::of(files, records.order())?, before);
    let intrusions = second_writer::find(&scan);
    let damage = match intrusions.first() {
        Some(intrusion) => Some(intrusion.diagnose(&scan)),
        None => scan.stop,
    };
    let spared = intrusions.first().map_or(u64::MAX, |intrusion| intrusion.offset);
    let steps = scan.steps.into_iter().take_while(|step| step.extent.end <= spared).collect();
    let overwritten = Overwritten(intrusions.iter().flat_map(Intrusion::written).collect());
    Ok(Trusted { steps, damage, overwritten })
}
