//! One step as `md.idx` commits it.

use std::ops::Range;
use std::sync::Arc;

use crate::format::index::{StepRecord, WriterMap};

/// A step's index record, with what it takes from the records before it.
#[derive(Debug)]
pub(crate) struct IndexedStep {
    pub record: StepRecord,
    pub map: Arc<WriterMap>,
    /// The record's number among all records, and where it lies in `md.idx`.
    pub record_number: usize,
    pub extent: Range<u64>,
}
