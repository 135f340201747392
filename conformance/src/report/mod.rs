//! The record of a run, `report.json`, and the views derived from it.

mod record;

pub use record::{
    Blame, CaseResult, Counts, Difference, Level, Participant, Report, Shard, Verdict,
};
