//! A dataset's metadata before and after a repair: enough to finish it, or to take it back.
//!
//! Stored, it is a line of text, little-endian words and runs of bytes, and their CRC-32.

use super::Change;
use crate::damage::view::Edit;
use crate::format::bytes::{Cursor, Encode};
use crate::format::index::ACTIVE_FLAG_OFFSET;
use crate::store::Files;
use crate::{ByteOrder, FileName, Result, Rule};

const BANNER: &[u8] = b"What `bp5 repair` replaced, format 1\n";
const CHUNK_BYTES: u64 = 1 << 20;
/// In the order in which a repair changes them.
pub(super) const FILES: [FileName; 3] = [FileName::Layouts, FileName::Metadata, FileName::Index];

#[derive(Clone, Debug)]
pub(super) struct Journal {
    pub files: [Versions; 3],
    /// How much of the new index is true of both versions of `md.0`.
    shared_index: usize,
}

/// One file. Both versions start with the same `new.kept` bytes.
#[derive(Clone, Debug)]
pub(super) struct Versions {
    /// None if the file was missing.
    pub old: Option<Edit>,
    pub new: Edit,
    checksum_of_kept: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// The files are as the repair leaves them.
    New,
    /// Each is as it was at some moment of the repair.
    Between,
    MovedOn,
}

impl Journal {
    /// `edits` are to the [`FILES`].
    pub fn new(files: &Files, edits: [Edit; 3], shared_index: usize) -> Result<Self> {
        let [layouts, metadata, index] = edits.map(|new| {
            let old = now(files, new.file, new.kept)?;
            Ok::<_, crate::Error>(Versions {
                old,
                checksum_of_kept: checksum(files, new.file, new.kept)?,
                new,
            })
        });
        Ok(Self { files: [layouts?, metadata?, index?], shared_index })
    }

    pub fn edits(&self) -> Vec<Edit> {
        self.files.iter().map(|versions| versions.new.clone()).collect()
    }

    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.files.iter().filter(|versions| versions.differ()).map(
            |Versions { old, new, .. }| Change {
                file: new.file,
                before: old.as_ref().map(Edit::length),
                after: new.length(),
            },
        )
    }

    /// The index that stands while `md.0` changes: that of a writer killed after the shared steps.
    pub fn interim_index(&self) -> Edit {
        let mut index = self.files[2].new.tail[..self.shared_index].to_vec();
        index[ACTIVE_FLAG_OFFSET as usize] = 1;
        Edit::whole(FileName::Index, index)
    }

    pub fn state(&self, files: &Files) -> Result<State> {
        let mut state = State::New;
        for Versions { old, new, checksum_of_kept } in &self.files {
            let length = files.length_if_present(new.file)?;
            let lengths = [
                Some(new.length()),
                old.as_ref().map(Edit::length),
                Some(self.shared_index as u64),
            ];
            if !lengths.contains(&length)
                || length.unwrap_or(0) < new.kept
                || checksum(files, new.file, new.kept)? != *checksum_of_kept
            {
                return Ok(State::MovedOn);
            }
            match now(files, new.file, new.kept)? {
                Some(found) if found == *new => {}
                found if found == *old || found == Some(self.interim_index()) => {
                    state = State::Between
                }
                _ => return Ok(State::MovedOn),
            }
        }
        Ok(state)
    }

    pub fn write_new(&self, files: &Files) -> Result<()> {
        self.files.iter().try_for_each(|versions| write(files, &versions.new))
    }

    pub fn write_old(&self, files: &Files) -> Result<()> {
        self.files.iter().try_for_each(|Versions { old, new, .. }| match old {
            Some(old) => write(files, old),
            None => {
                files.0.remove(new.file).map_err(|cause| crate::Error::io("remove a file", cause))
            }
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = BANNER.to_vec();
        out.put_u64(self.shared_index as u64);
        for Versions { old, new, checksum_of_kept } in &self.files {
            [new.kept, (*checksum_of_kept).into(), old.is_some().into()]
                .into_iter()
                .for_each(|word| out.put_u64(word));
            for Edit { tail, .. } in old.iter().chain([new]) {
                out.put_u64(tail.len() as u64);
                out.extend_from_slice(tail);
            }
        }
        out.put_u32(crc32fast::hash(&out));
        out
    }

    pub fn decode(stored: &[u8]) -> Option<Self> {
        let (body, checksum) = stored.split_last_chunk()?;
        let body = body
            .strip_prefix(BANNER)
            .filter(|_| crc32fast::hash(body) == u32::from_le_bytes(*checksum))?;
        let mut rest = Cursor::new(body, FileName::Index, 0, ByteOrder::Little, Rule::Commit);
        let shared_index = rest.u64("").ok()?.try_into().ok()?;
        let [layouts, metadata, index] = FILES.map(|file| {
            let [kept, checksum, was_there] = [(); 3].map(|()| rest.u64("").ok());
            let mut edit = || {
                let length = rest.u64("").ok()?;
                Some(Edit { file, kept: kept?, tail: rest.take(length, "").ok()?.rest().to_vec() })
            };
            let old = if was_there? == 1 { Some(edit()?) } else { None };
            Some(Versions { old, new: edit()?, checksum_of_kept: checksum? as u32 })
        });
        let files = [layouts?, metadata?, index?];
        (ACTIVE_FLAG_OFFSET as usize + 1..=files[2].new.tail.len())
            .contains(&shared_index)
            .then_some(Self { files, shared_index })
    }
}

impl Versions {
    pub fn differ(&self) -> bool {
        self.old.as_ref() != Some(&self.new)
    }
}

/// A file as it is, given its first `kept` bytes.
fn now(files: &Files, file: FileName, kept: u64) -> Result<Option<Edit>> {
    let rest =
        |length: u64| Ok(Edit { file, kept, tail: files.read(file, kept..length.max(kept))? });
    files.length_if_present(file)?.map(rest).transpose()
}

fn checksum(files: &Files, file: FileName, length: u64) -> Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    for start in (0..length).step_by(CHUNK_BYTES as usize) {
        hasher.update(&files.read(file, start..length.min(start + CHUNK_BYTES))?);
    }
    Ok(hasher.finalize())
}

fn write(files: &Files, Edit { file, kept, tail }: &Edit) -> Result<()> {
    files.set_length(*file, *kept)?;
    files.write_at(*file, *kept, tail)
}
