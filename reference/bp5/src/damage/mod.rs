//! Datasets that are not as their writer meant to leave them: what happened, and what survives.

pub mod check;
pub mod explain;
pub mod salvage;
pub(crate) mod scan;
pub(crate) mod second_writer;
pub(crate) mod verify;

use std::sync::Arc;

use crate::Error;
use crate::format::bytes::Cursor;
use crate::reader::indexed_step::IndexedStep;
use scan::{Scan, Witness};
use second_writer::Intrusion;

/// How far some records of `md.idx` can be trusted.
pub(crate) struct Trusted {
    pub steps: Vec<IndexedStep>,
    /// Why there are no more.
    pub damage: Option<Error>,
    pub intrusions: Vec<Intrusion>,
}

/// Examines the records that follow the steps `before`.
pub(crate) fn examine_index(
    records: Cursor<'_>,
    witness: Witness<'_>,
    before: &[Arc<IndexedStep>],
) -> Trusted {
    let scan = Scan::new(records, witness, before);
    let intrusions = second_writer::find(&scan);
    let damage = match intrusions.first() {
        Some(intrusion) => Some(intrusion.diagnose(&scan)),
        None => scan.stop,
    };
    let spared = intrusions.first().map_or(u64::MAX, |intrusion| intrusion.offset);
    let steps = scan.steps.into_iter().take_while(|step| step.extent.end <= spared).collect();
    Trusted { steps, damage, intrusions }
}
