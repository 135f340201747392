//! Files that this writer only ever adds to, and that nobody else may touch.

use std::ops::Range;

use crate::store::Files;
use crate::{Error, ErrorKind, FileName, Result, Rule};

const MOST_PENDING_PER_FILE: usize = 256 << 10;
const MOST_PENDING_IN_ALL: usize = 16 << 20;
/// The file system is faster if it allocates a large block's space in stretches. They are short
/// because a writer that is killed leaves the last one allocated.
const RESERVED_AT_ONCE: u64 = 16 << 20;

pub(super) struct GrowingFile {
    files: Files,
    name: FileName,
    length: u64,
    /// After a failed write, what the file holds is unknown, and nothing may build on it.
    failure: Option<Error>,
    is_synced: bool,
}

impl GrowingFile {
    /// Takes over a file as it is, creating it if need be.
    pub fn open(files: &Files, name: FileName) -> Result<Self> {
        let length = match files.length_if_present(name)? {
            Some(length) => length,
            None => files.set_length(name, 0).map(|()| 0)?,
        };
        Ok(Self { files: files.clone(), name, length, failure: None, is_synced: false })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Fails if the file is not as this writer left it.
    pub fn require_unchanged(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        match self.files.length_if_present(self.name)? {
            Some(length) if length == self.length => Ok(()),
            Some(length) => Err(self.changed(&format!("it now has {length} bytes"))),
            None => Err(self.changed("it was deleted or replaced")),
        }
    }

    pub fn changed(&self, how: &str) -> Error {
        let message = format!(
            "the file changed under this writer: {how}; is another program writing this path?"
        );
        Error::new(ErrorKind::Conflict, message)
            .citing(Rule::SingleWriter)
            .at(self.name, self.length)
    }

    /// Adds to a file that [`require_unchanged`](Self::require_unchanged) has just passed.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            let written = self.files.write_at(self.name, self.length, bytes);
            written.inspect_err(|error| self.failure = Some(error.clone()))?;
            self.length += bytes.len() as u64;
            self.is_synced = false;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        if !self.is_synced {
            self.files.sync(self.name).inspect_err(|error| self.failure = Some(error.clone()))?;
            self.is_synced = true;
        }
        Ok(())
    }
}

/// A data file. Small blocks are gathered into one write; large ones go from the caller's memory.
pub(super) struct DataFile {
    file: GrowingFile,
    pending: Vec<u8>,
    capacity: usize,
    /// The part of the current block that has no space reserved yet.
    unreserved: Range<u64>,
}

impl DataFile {
    /// Opens `data.<number>`, one of `file_count` that this process writes.
    pub fn open(files: &Files, number: usize, file_count: usize) -> Result<Self> {
        let file = GrowingFile::open(files, FileName::Data(number as u64))?;
        let capacity = MOST_PENDING_PER_FILE.min(MOST_PENDING_IN_ALL / file_count);
        Ok(Self { file, pending: Vec::new(), capacity, unreserved: 0..0 })
    }

    /// Where the next byte will go.
    pub fn end(&self) -> u64 {
        self.file.length() + self.pending.len() as u64
    }

    /// Pads to a multiple of `size`, at most 8, so that a reader can map the elements in place.
    pub fn align(&mut self, size: usize) -> Result<()> {
        let padding = self.end().next_multiple_of(size as u64) - self.end();
        self.write(&[0; 8][..padding as usize])
    }

    /// Announces that a block of `length` bytes is about to be written.
    pub fn expect(&mut self, length: u64) {
        let length = if length >= RESERVED_AT_ONCE { length } else { 0 };
        self.unreserved = self.end()..self.end().saturating_add(length);
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let Range { start, end } = self.unreserved;
        if start < end && start < self.end() + bytes.len() as u64 {
            let length = RESERVED_AT_ONCE.min(end - start);
            self.file.files.0.reserve(self.file.name, start, length);
            self.unreserved.start += length;
        }
        if self.pending.len() + bytes.len() > self.capacity {
            self.flush()?;
            if bytes.len() > self.capacity {
                return self.file.append(bytes);
            }
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.require_unchanged()?;
        self.file.append(&self.pending)?;
        self.pending.clear();
        Ok(())
    }

    pub fn finish_step(&mut self, durable: bool) -> Result<()> {
        self.flush()?;
        if durable { self.file.sync() } else { Ok(()) }
    }
}
