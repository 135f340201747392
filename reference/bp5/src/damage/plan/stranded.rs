//! Finds steps that lie in `md.0` beyond a hole, where no index record names them.
//!
//! Nothing says how many steps the hole has swallowed, nor how much data they had. So these cannot
//! be numbered or placed, but they must not pass for a torn tail.

use crate::format::layout_id::LayoutId;
use crate::format::step::StepTable;
use crate::{Error, FileName, Reader, Result, Rule};

/// Says how many there are after `from`, if any.
pub(super) fn find(reader: &Reader, from: u64) -> Result<Option<Error>> {
    let dataset = &reader.dataset;
    let length = dataset.files.length(FileName::Metadata)?;
    let bytes = dataset.files.read(FileName::Metadata, from..length.max(from))?;
    let (rest, layouts) = (dataset.metadata_cursor(&bytes, from), dataset.layouts.ids());
    let step_at = |offset: u64| {
        let mut rest = rest.skip(offset, "").ok()?;
        let length = { rest }.u64("").ok()?.checked_add(8).filter(|&n| n <= rest.len())?;
        let step = rest.take(length, "").ok()?;
        // A few small numbers can look like a table, but no layout's ID follows them.
        let table = StepTable::length(StepTable::recognize(step)?.ranks());
        let id = LayoutId::decode(&mut step.skip(table, "").ok()?).ok()?;
        layouts.contains(&id).then_some(length)
    };
    let (mut offset, mut first, mut steps) = (0, None, 0);
    while offset < rest.len() {
        let step = step_at(offset);
        if step.is_some() {
            first.get_or_insert(from + offset);
            steps += 1;
        }
        offset += step.unwrap_or(8);
    }
    Ok(first.map(|first| {
        let message = format!(
            "{steps} more of the steps here may be intact, but the index does not name them, and \
             neither their numbers nor where their data lies is certain"
        );
        Error::damaged(Rule::StepExtent, message).at(FileName::Metadata, first)
    }))
}
