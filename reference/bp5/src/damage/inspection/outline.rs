//! What is wrong with a dataset apart from its steps.

use crate::check::{Finding, Severity};
use crate::format::index::ACTIVE_FLAG_OFFSET;
use crate::format::layout::Layout;
use crate::format::layout_id::LayoutId;
use crate::{Error, FileName, Reader, Result, Rule};

/// `unindexed` counts the whole steps in `md.0` beyond the index, unless there is just one.
pub(crate) fn findings(reader: &Reader, unindexed: usize) -> Result<Vec<Finding>> {
    let (Reader { dataset, index, .. }, mut findings) = (reader, Vec::new());
    let mut add = |severity, problem| findings.push(Finding { severity, problem, step: None });
    if let Some(damage) = reader.damage() {
        add(Severity::Error, damage.clone());
    } else if index.steps.is_empty() {
        let problem = Error::damaged(Rule::Commit, "the index commits no step");
        add(Severity::Warning, problem.at(FileName::Index, index.end()));
    }
    if !reader.is_closed() {
        let message = "the dataset was not closed: its writer is still running, or was killed";
        let problem = Error::damaged(Rule::UnclosedDataset, message);
        add(Severity::Warning, problem.at(FileName::Index, ACTIVE_FLAG_OFFSET));
    }
    let ends = [(FileName::Index, index.end()), (FileName::Metadata, index.metadata_end())];
    for (file, end) in ends.into_iter().filter(|_| index.damage.is_none()) {
        let surplus = dataset.files.length(file)?.saturating_sub(end);
        let message = match (file, unindexed) {
            _ if surplus == 0 => continue,
            (FileName::Metadata, 1..) => {
                format!("the index lags: it lacks {unindexed} of the steps here")
            }
            _ => format!("the last {surplus} bytes belong to no committed step"),
        };
        add(Severity::Warning, Error::damaged(Rule::PartialIndexRecord, message).at(file, end));
    }
    if let (_, Some(torn)) = dataset.layouts.refresh()? {
        add(if index.header.active { Severity::Warning } else { Severity::Error }, torn);
    }
    for id in dataset.layouts.ids() {
        match changed_layout(reader, id) {
            Ok(changed) => {
                let undescribed = dataset.layouts.with(id, require_complex_structs).err();
                changed
                    .into_iter()
                    .chain(undescribed)
                    .for_each(|problem| add(Severity::Warning, problem));
            }
            Err(problem) => add(Severity::Error, problem),
        }
    }
    Ok(findings)
}

/// This reader knows a complex number by its type's name, but ADIOS2 looks for its struct.
fn require_complex_structs(layout: &Layout<'_>) -> Result<()> {
    let mut complex = layout.top.fields.iter().filter(|it| it.type_text.starts_with(b"complex"));
    complex.try_for_each(|field| layout.struct_of(field).map(drop))
}

/// To a reader an ID is opaque, but writers derive it from the description. That makes it the one
/// checksum in the format.
pub(crate) fn changed_layout(reader: &Reader, id: LayoutId) -> Result<Option<Error>> {
    let layouts = &reader.dataset.layouts;
    let length = layouts.with(id, |layout| Ok(layout.length))?;
    let (offset, stored) = layouts.description(id)?;
    let is_changed =
        stored.get(..length as usize).is_some_and(|description| !id.is_hash_of(description));
    Ok(is_changed.then(|| {
        let message = format!(
            "the layout {id} does not hash to its ID, so a name or a type in it may have changed"
        );
        Error::damaged(Rule::LayoutId, message).at(FileName::Layouts, offset)
    }))
}
