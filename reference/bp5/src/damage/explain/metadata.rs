//! `md.0`, annotated. Steps are found by their own first word, so a lost index hides none.

use super::index::Found;
use super::layouts::Layouts;
use super::{Notes, record};
use crate::format::bytes::Cursor;
use crate::format::step::StepTable;
use crate::store::Files;
use crate::{FileName, Result, Rule};

pub(super) fn explain(
    files: &Files,
    length: u64,
    index: &Found,
    layouts: &Layouts<'_>,
    only: Option<usize>,
    notes: &mut Notes<'_>,
) -> Result<()> {
    let read = |start, end: u64| files.read(FileName::Metadata, start..end.min(length));
    notes
        .findings
        .retain(|finding| only.is_none() || finding.step.is_none() || finding.step == only);
    let mut start = 0;
    while start < length && !notes.is_over {
        let number = index.steps.get(&start).copied().flatten();
        let next_indexed = index.steps.range(start + 1..).next().map_or(length, |(&at, _)| at);
        let own_end = index.byte_order.unsigned(&read(start, start + 8)?).saturating_add(start + 8);
        if only.is_some() && only != number {
            start = next_indexed;
            continue;
        }
        let bytes = read(start, if own_end <= length { own_end } else { start })?;
        let order = index.byte_order;
        let step = Cursor::new(&bytes, FileName::Metadata, start, order, Rule::StepTable);
        let title = number.map_or("an unnumbered step".into(), |number| format!("step {number}"));
        match StepTable::recognize(step) {
            Some(table) => {
                records(&title, step, &table, layouts, notes)?;
                start = own_end.min(next_indexed);
            }
            None => {
                let bytes = read(start, next_indexed)?;
                let step = Cursor::new(&bytes, FileName::Metadata, start, order, Rule::StepTable);
                notes.heading(number.map_or("bytes that make no step".into(), |_| title));
                notes.bytes(step, "no table of records decodes here");
                start = next_indexed;
            }
        }
    }
    Ok(())
}

fn records(
    title: &str,
    step: Cursor<'_>,
    table: &StepTable,
    layouts: &Layouts<'_>,
    notes: &mut Notes<'_>,
) -> Result<()> {
    let variables = (0..table.ranks())
        .map(|rank| (format!("variable record of rank {rank}"), table.variable_record(step, rank)));
    let attributes = (0..table.ranks())
        .map(|slot| (format!("attribute record {slot}"), table.attribute_record(step, slot)));
    let records: Vec<_> = variables.chain(attributes).collect();

    let mut rest = step;
    notes.heading(title);
    notes.word(&mut rest, "bytes that follow");
    records.iter().for_each(|(name, _)| notes.word(&mut rest, format_args!("length of {name}")));
    for (name, bytes) in records {
        record::explain(&format!("{title}, {name}"), bytes?, layouts, notes);
    }
    Ok(())
}
