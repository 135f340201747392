//! Brings the files to where the next step can be added: empty, or ending on a whole step.

use std::any::Any;
use std::collections::HashSet;
use std::io;

use super::definitions::Definitions;
use crate::format::index::{ACTIVE_FLAG_OFFSET, HEADER_LENGTH, WriterMap};
use crate::format::layout_id::LayoutId;
use crate::store::Files;
use crate::{
    ByteOrder, Error, ErrorKind, FileName, Mode, Reader, Result, Rule, WriterOptions, damage,
};

/// What a writer takes over from the steps that it keeps.
#[derive(Default)]
pub(super) struct Existing {
    pub header: Option<[u8; HEADER_LENGTH as usize]>,
    pub map: Option<WriterMap>,
    pub layouts: HashSet<LayoutId>,
    pub definitions: Definitions,
}

/// Also returns the lock that makes the files this writer's alone. A refusal changes nothing.
pub(super) fn files(
    files: &Files,
    options: &WriterOptions,
) -> Result<(Existing, Box<dyn Any + Send + Sync>)> {
    require_dataset(files)?;
    // Locking creates mmd.0, so whatever is wrong with a dataset that lacks it must show before.
    if files.length_if_present(FileName::Layouts)?.is_none() {
        admit(files, options)?;
    }
    let lock = files.0.lock().map_err(|cause| match cause.kind() {
        io::ErrorKind::WouldBlock => {
            let message = "another writer has this dataset open; nothing was changed";
            Error::new(ErrorKind::Conflict, message).citing(Rule::SingleWriter)
        }
        _ => Error::io("lock the dataset", cause),
    })?;
    let existing = match admit(files, options)? {
        Some(kept) => keep(files, options, kept)?,
        None => start_anew(files, options)?,
    };
    Ok((existing, lock))
}

/// A new dataset replaces every file that has one of the format's names. They may be anybody's.
fn require_dataset(files: &Files) -> Result<()> {
    let opens_with = |file, signature: &[u8]| -> Result<bool> {
        let length = files.length_if_present(file)?.unwrap_or(0).min(signature.len() as u64);
        Ok(length > 0 && files.read(file, 0..length)? == signature)
    };
    let mut present = files.list()?;
    present.sort();
    let mut filled = Vec::new();
    for &file in &present {
        filled.extend((files.length(file)? > 0).then_some(file));
    }
    let metadata_files = present.partition_point(|file| !matches!(file, FileName::Data(_)));
    let Some(&first) = filled.first() else { return Ok(()) };
    // A writer that is killed in its first step leaves data beside empty metadata.
    let is_dataset = metadata_files == 3
        || (metadata_files == 2 && matches!(first, FileName::Data(_)))
        || opens_with(FileName::Index, b"ADIOS-BP")?
        || opens_with(FileName::Layouts, &LayoutId::LENGTH.to_le_bytes())?;
    let message =
        format!("this is no dataset, but holds a file {first} that writing one would destroy");
    is_dataset.then_some(()).ok_or_else(|| Error::new(ErrorKind::NotBp5, message))
}

/// The steps that stay.
struct Kept {
    reader: Reader,
    steps: usize,
    definitions: Definitions,
}

fn admit(files: &Files, options: &WriterOptions) -> Result<Option<Kept>> {
    let steps = match options.mode {
        Mode::Create | Mode::AppendAfter(0) => return Ok(None),
        Mode::Append => None,
        Mode::AppendAfter(steps) => Some(steps),
    };
    let mut definitions = Definitions::default();
    let reader = damage::append::admit(files, steps, |variables, attributes| {
        for variable in variables {
            definitions.record(variable.name(), variable.signature(), &[]);
        }
        attributes
            .iter()
            .for_each(|(name, attribute)| definitions.record_attribute(name, attribute));
    })?;
    definitions.next_step();
    let Some(reader) = reader else { return Ok(None) };
    require_compatible(&reader, options)?;
    Ok(Some(Kept { steps: steps.unwrap_or(reader.index.steps.len()), reader, definitions }))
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
    // The steps go before their layouts. The index comes last: without mmd.0 beside it, ADIOS2
    // takes the dataset for BP4.
    for file in [FileName::Metadata, FileName::Layouts, FileName::Index] {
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

fn keep(
    files: &Files,
    options: &WriterOptions,
    Kept { reader, steps, definitions }: Kept,
) -> Result<Existing> {
    let (last, (layouts_end, _)) =
        (&reader.index.steps[steps - 1], reader.dataset.layouts.refresh()?);
    // The index is cut first, so that it never refers to bytes that are gone.
    files.write_at(FileName::Index, ACTIVE_FLAG_OFFSET, &[1])?;
    files.set_length(FileName::Index, last.extent.end)?;
    if options.durable {
        files.sync(FileName::Index)?;
    }
    files.set_length(FileName::Metadata, last.record.metadata.end)?;
    // Steps that came back after a power cut would look like ones that the index has lost.
    if options.durable {
        files.sync(FileName::Metadata)?;
    }
    files.set_length(FileName::Layouts, layouts_end)?;
    for file in files.list()? {
        if let FileName::Data(number) = file
            && let Some(discarded) = reader.index.data_start(number, steps)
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
