//! Files that this writer only ever adds to, and that nobody else may touch.

use crate::store::Files;
use crate::{Error, ErrorKind, FileName, Result, Rule};

/// On a parallel file system each write is a round trip, and so is the check before it.
const MOST_PENDING_PER_FILE: usize = 2 << 20;
const MOST_PENDING_IN_ALL: usize = 16 << 20;
/// The file system is faster if it allocates the space for a write of this size beforehand.
const LEAST_RESERVED: usize = 8 << 20;
/// A writer that is killed leaves up to this much allocated, and one that has been joined by
/// another notices after this much.
const WRITTEN_AT_ONCE: usize = 64 << 20;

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
}

impl DataFile {
    /// Opens `data.<number>`, one of `file_count` that this process writes.
    pub fn open(files: &Files, number: usize, file_count: usize) -> Result<Self> {
        let file = GrowingFile::open(files, FileName::Data(number as u64))?;
        let capacity = MOST_PENDING_PER_FILE.min(MOST_PENDING_IN_ALL / file_count);
        Ok(Self { file, pending: Vec::new(), capacity })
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

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() <= self.capacity / 2 {
            if self.pending.len() + bytes.len() > self.capacity {
                self.flush()?;
            }
            self.pending.extend_from_slice(bytes);
            return Ok(());
        }
        for piece in bytes.chunks(WRITTEN_AT_ONCE) {
            self.flush()?;
            if piece.len() >= LEAST_RESERVED {
                self.file.files.0.reserve(self.file.name, self.file.length, piece.len() as u64);
            }
            self.file.append(piece)?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.require_unchanged()?;
        self.file.append(&self.pending)?;
        self.pending.clear();
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        self.file.files.close(self.file.name)
    }

    pub fn finish_step(&mut self, durable: bool) -> Result<()> {
        self.flush()?;
        if durable { self.file.sync() } else { Ok(()) }
    }
}
