//! Brings the files to where the next step can be added: empty, or ending on a whole step.

use std::collections::HashSet;

use super::definitions::Definitions;
use crate::check::{self, Inspection};
use crate::format::index::{ACTIVE_FLAG_OFFSET, HEADER_LENGTH, WriterMap};
use crate::format::layout_id::LayoutId;
use crate::store::Files;
use crate::{ByteOrder, Error, FileName, Mode, Reader, Result, Rule, WriterOptions};

/// What a writer takes over from the steps that it keeps.
#[derive(Default)]
pub(super) struct Existing {
    pub header: Option<[u8; HEADER_LENGTH as usize]>,
    pub map: Option<WriterMap>,
    pub layouts: HashSet<LayoutId>,
    pub definitions: Definitions,
}

/// The caller holds the lock.
pub(super) fn files(files: &Files, options: &WriterOptions) -> Result<Existing> {
    match options.mode {
        Mode::Create | Mode::AppendAfter(0) => start_anew(files, options),
        Mode::Append if check::never_committed(files)? => start_anew(files, options),
        Mode::Append => keep(files, options, None),
        Mode::AppendAfter(steps) => keep(files, options, Some(steps)),
    }
}

fn start_anew(files: &Files, options: &WriterOptions) -> Result<Existing> {
    let present = files.list()?;
    let cut = |file, length| {
        files.set_length(file, length)?;
        if options.durable { files.sync(file) } else { Ok(()) }
    };
    // Old steps leave the index first, since it commits the rest. Its header stays until md.0 is
    // empty, or a crash in between would look like a dataset that has lost its index.
    if files.length_if_present(FileName::Index)? > Some(HEADER_LENGTH) {
        files.write_at(FileName::Index, ACTIVE_FLAG_OFFSET, &[1])?;
        cut(FileName::Index, HEADER_LENGTH)?;
    }
    // The index comes last: without mmd.0 beside it, ADIOS2 takes the dataset for BP4.
    for file in [FileName::Layouts, FileName::Metadata, FileName::Index] {
        cut(file, 0)?;
    }
    for file in present.into_iter().filter(|file| matches!(file, FileName::Data(_))) {
        files
            .0
            .remove(file)
            .map_err(|cause| Error::io(format_args!("remove the old {file}"), cause))?;
    }
    Ok(Existing::default())
}

/// Keeps the first `steps` steps, or all.
fn keep(files: &Files, options: &WriterOptions, steps: Option<usize>) -> Result<Existing> {
    let refuse = |error: Error| error.within("cannot append").citing(Rule::AppendToDamage);
    let reader = Reader::from_files(files.clone()).map_err(refuse)?;
    require_compatible(&reader, options)?;

    let stored = reader.index.steps.len();
    let kept = steps.unwrap_or(stored);
    let mut definitions = Definitions::default();
    let mut inspection = Inspection::new(&reader);
    for number in 0..kept.min(stored) {
        let inspected = inspection.step(number, &mut |variable| {
            definitions.record(variable.name(), variable.signature(), &[]);
            Ok(())
        });
        for (name, attribute) in &inspected.attributes {
            definitions.record_attribute(name, attribute);
        }
        inspection.first_error().map_or(Ok(()), |error| Err(refuse(error)))?;
    }
    definitions.next_step();
    let (layouts_end, torn_layout) = reader.dataset.layouts.refresh()?;
    match reader.damage().cloned().or(torn_layout.filter(|_| reader.is_closed())) {
        Some(damage) if steps.is_none() || kept > stored => return Err(refuse(damage)),
        _ if kept > stored => {
            return Err(Error::invalid(
                Rule::AppendAfter,
                format!("cannot keep {kept} steps of only {stored}"),
            ));
        }
        _ => {}
    }
    let Some(last) = kept.checked_sub(1).map(|last| &reader.index.steps[last]) else {
        return start_anew(files, options);
    };

    // The index is cut first, so that it never refers to bytes that are gone.
    files.write_at(FileName::Index, ACTIVE_FLAG_OFFSET, &[1])?;
    files.set_length(FileName::Index, last.extent.end)?;
    if options.durable {
        files.sync(FileName::Index)?;
    }
    files.set_length(FileName::Metadata, last.record.metadata.end)?;
    files.set_length(FileName::Layouts, layouts_end)?;
    for file in files.list()? {
        if let FileName::Data(number) = file
            && let Some(discarded) = reader.index.data_start(number, kept)
        {
            files.set_length(file, discarded.min(files.length(file)?))?;
        }
    }

    let mut header = [0; HEADER_LENGTH as usize];
    files.read_into(FileName::Index, 0, &mut header)?;
    let layouts = reader.dataset.layouts.ids().into_iter().collect();
    Ok(Existing { header: Some(header), map: Some((*last.map).clone()), layouts, definitions })
}

fn require_compatible(reader: &Reader, options: &WriterOptions) -> Result<()> {
    if reader.byte_order() != ByteOrder::Little {
        return Err(Error::unsupported(
            Rule::Append,
            "cannot append to a big-endian dataset: this writer is little-endian",
        ));
    }
    let (found, wanted) = (reader.array_order(), options.array_order);
    if found != wanted {
        return Err(Error::invalid(
            Rule::Append,
            format!("cannot append {wanted} steps to a {found} dataset"),
        ));
    }
    Ok(())
}
