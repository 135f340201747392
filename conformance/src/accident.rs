//! The fixed list of ordinary accidents that a scenario can inflict on a dataset.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The files of a dataset, by name.
pub type Files = BTreeMap<String, Vec<u8>>;

const INDEX: &str = "md.idx";
const LAYOUTS: &str = "mmd.0";
const METADATA: &str = "md.0";
const FIRST_DATA: &str = "data.0";

const INDEX_HEADER: usize = 64;
const ACTIVE_FLAG: usize = 39;

/// Something that happens to datasets in ordinary use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Accident {
    /// The writer was killed between two steps.
    NeverClosed,
    /// The writer was killed just before it committed its last step.
    UncommittedStep,
    /// The writer was killed in its first step, with `md.idx` still empty.
    EmptyIndex,
    /// `md.idx` ends in the middle of its header.
    IndexHeaderCut,
    /// `md.idx` is 10 bytes short.
    IndexCut,
    /// A power cut left 41 zeros after the last index record.
    IndexZeroTail,
    /// `md.idx` was not copied.
    IndexMissing,
    /// `md.0` is 50 bytes short.
    MetadataCut,
    /// `md.0` was not copied.
    MetadataMissing,
    /// `mmd.0` is 50 bytes short.
    LayoutsCut,
    /// `mmd.0` was not copied.
    LayoutsMissing,
    /// `data.0` is 24 bytes short.
    DataCut,
    /// `data.0` was not copied.
    DataMissing,
    /// This run had the path open all along, and its last commit lands on the files of the run
    /// before it.
    SecondWriter,
}

impl Accident {
    /// Whether what was committed is all there, so that a reader has no cause for an error.
    pub(crate) fn leaves_it_sound(self) -> bool {
        matches!(self, Self::NeverClosed | Self::UncommittedStep)
    }

    /// How many of `steps` a reader may not pass over in silence.
    pub(crate) fn intact_steps(self, steps: usize) -> usize {
        match self {
            Self::NeverClosed | Self::IndexZeroTail => steps,
            Self::UncommittedStep | Self::IndexCut | Self::MetadataCut | Self::DataCut => {
                steps.saturating_sub(1)
            }
            _ => 0,
        }
    }

    /// Changes the files of a closed dataset. A second writer goes through [`overlay`] instead.
    pub(crate) fn befall(self, files: &mut Files) {
        let mut edit = |name: &str, change: &dyn Fn(&mut Vec<u8>)| {
            files.get_mut(name).map(change);
        };
        let cut = |lost: usize| {
            move |bytes: &mut Vec<u8>| bytes.truncate(bytes.len().saturating_sub(lost))
        };
        match self {
            Self::NeverClosed => edit(INDEX, &|index| mark_active(index)),
            Self::UncommittedStep => edit(INDEX, &|index| {
                mark_active(index);
                index.truncate(last_record(index));
            }),
            Self::EmptyIndex => edit(INDEX, &Vec::clear),
            Self::IndexHeaderCut => edit(INDEX, &|index| index.truncate(40)),
            Self::IndexCut => edit(INDEX, &cut(10)),
            Self::IndexZeroTail => edit(INDEX, &|index| index.extend([0; 41])),
            Self::MetadataCut => edit(METADATA, &cut(50)),
            Self::LayoutsCut => edit(LAYOUTS, &cut(50)),
            Self::DataCut => edit(FIRST_DATA, &cut(24)),
            Self::IndexMissing => drop(files.remove(INDEX)),
            Self::MetadataMissing => drop(files.remove(METADATA)),
            Self::LayoutsMissing => drop(files.remove(LAYOUTS)),
            Self::DataMissing => drop(files.remove(FIRST_DATA)),
            Self::SecondWriter => {}
        }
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
