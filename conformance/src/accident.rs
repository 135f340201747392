//! What each accident of a scenario does to the files of a dataset.

use std::collections::BTreeMap;

pub use bp5_model::scenario::Accident;

/// The files of a dataset, by name.
pub type Files = BTreeMap<String, Vec<u8>>;

const INDEX: &str = "md.idx";
const LAYOUTS: &str = "mmd.0";
const METADATA: &str = "md.0";
const FIRST_DATA: &str = "data.0";

const INDEX_HEADER: usize = 64;
const ACTIVE_FLAG: usize = 39;

/// Changes the files of a closed dataset. A second writer goes through [`overlay`] instead.
pub(crate) fn befall(accident: Accident, files: &mut Files) {
    let mut edit = |name: &str, change: &dyn Fn(&mut Vec<u8>)| {
        files.get_mut(name).map(change);
    };
    let cut =
        |lost: usize| move |bytes: &mut Vec<u8>| bytes.truncate(bytes.len().saturating_sub(lost));
    match accident {
        Accident::NeverClosed => edit(INDEX, &|index| mark_active(index)),
        Accident::UncommittedStep => edit(INDEX, &|index| {
            mark_active(index);
            index.truncate(last_record(index));
        }),
        Accident::EmptyIndex => edit(INDEX, &Vec::clear),
        Accident::IndexHeaderCut => edit(INDEX, &|index| index.truncate(40)),
        Accident::IndexCut => edit(INDEX, &cut(10)),
        Accident::IndexZeroTail => edit(INDEX, &|index| index.extend([0; 41])),
        Accident::MetadataCut => edit(METADATA, &cut(50)),
        Accident::LayoutsCut => edit(LAYOUTS, &cut(50)),
        Accident::DataCut => edit(FIRST_DATA, &cut(24)),
        Accident::IndexMissing => drop(files.remove(INDEX)),
        Accident::MetadataMissing => drop(files.remove(METADATA)),
        Accident::LayoutsMissing => drop(files.remove(LAYOUTS)),
        Accident::DataMissing => drop(files.remove(FIRST_DATA)),
        Accident::SecondWriter => {}
    }
}

/// Lays the bytes by which a second writer's files grew, from `before` to `after`, over `files`
/// at the same offsets.
pub(crate) fn overlay(files: &mut Files, before: &Files, after: &Files) {
    for (name, grown) in after {
        let start = before.get(name).map_or(0, Vec::len);
        if let Some(file) = files.get_mut(name).filter(|_| start < grown.len()) {
            file.resize(file.len().max(grown.len()), 0);
            file[start..grown.len()].copy_from_slice(&grown[start..]);
        }
    }
}

fn mark_active(index: &mut [u8]) {
    if let Some(flag) = index.get_mut(ACTIVE_FLAG) {
        *flag = 1;
    }
}

/// The offset of the last index record. Each is a kind, a length and a body of that length.
fn last_record(index: &[u8]) -> usize {
    let big_endian = index.get(36) == Some(&1);
    let next = |&offset: &usize| {
        let length = *index.get(offset + 1..)?.first_chunk()?;
        let length =
            if big_endian { u64::from_be_bytes(length) } else { u64::from_le_bytes(length) };
        (offset + 9).checked_add(length.try_into().ok()?).filter(|&next| next < index.len())
    };
    std::iter::successors(Some(INDEX_HEADER), next).last().unwrap_or(INDEX_HEADER)
}
