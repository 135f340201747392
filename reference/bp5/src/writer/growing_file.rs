//! Files that this writer only ever adds to, and that nobody else may touch.

use std::mem;

use crate::store::Files;
use crate::{Error, ErrorKind, FileName, Result, Rule};

const MOST_PENDING_PER_FILE: usize = 256 << 10;
const MOST_PENDING_IN_ALL: usize = 16 << 20;
/// For a block this large, the file system is faster if it allocates all the space at once.
const LEAST_RESERVED: u64 = 16 << 20;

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

    /// Appends `pending` and then each piece, gathering small ones into one write.
    pub fn append_all(&mut self, mut pending: Vec<u8>, pieces: &[&[u8]]) -> Result<()> {
        for piece in pieces {
            if pending.len() + piece.len() <= MOST_PENDING_PER_FILE {
                pending.extend_from_slice(piece);
            } else {
                self.append(&mem::take(&mut pending))?;
                self.append(piece)?;
            }
        }
        self.append(&pending)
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

    /// Announces that `length` bytes are about to be written.
    pub fn expect(&self, length: u64) {
        if length >= LEAST_RESERVED {
            self.file.files.0.reserve(self.file.name, self.end(), length);
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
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
