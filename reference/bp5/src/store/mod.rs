//! Where a dataset's files live: a directory, memory, or anything else that implements [`Store`].

mod directory;
mod identify;
mod lock;
mod memory;
mod platform;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::{io, mem};

pub use directory::Directory;
pub use memory::Memory;
#[doc(hidden)]
pub use platform::close;

use crate::{Error, ErrorKind, FileName, Result, Rule, limits};

/// The files of one dataset. Readers and writers do all their I/O through this.
pub trait Store: Send + Sync {
    /// The names of all files, including any that are no part of the format.
    fn names(&self) -> io::Result<Vec<String>>;

    /// A file's length now. A file that does not exist is [`io::ErrorKind::NotFound`].
    fn length(&self, file: FileName) -> io::Result<u64>;

    /// Fills `out` from `offset`. A file that ends first is [`io::ErrorKind::UnexpectedEof`].
    fn read_at(&self, file: FileName, offset: u64, out: &mut [u8]) -> io::Result<()>;

    /// Writes all of `bytes` at `offset` in a file that exists.
    fn write_at(&self, file: FileName, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// A hint that these bytes are about to be written. It must not change the file's length.
    fn reserve(&self, _file: FileName, _offset: u64, _length: u64) {}

    /// Cuts or extends a file, creating it if need be.
    fn set_length(&self, file: FileName, length: u64) -> io::Result<()>;

    /// Deletes a file.
    fn remove(&self, file: FileName) -> io::Result<()>;

    /// Returns once the file would survive a loss of power.
    fn sync(&self, file: FileName) -> io::Result<()>;

    /// Lets go of a file until it is next used. An error means that earlier writes to it may be
    /// lost: NFS reports a full quota only now.
    fn close(&self, _file: FileName) -> io::Result<()> {
        Ok(())
    }

    /// A number that changes whenever `md.idx` is written to, by which a reader notices that the
    /// dataset was written anew. It is asked for after every call that reads.
    fn revision(&self) -> io::Result<u64> {
        self.length(FileName::Index)
    }

    /// Excludes other writers, but no reader, until the result is dropped or the process ends.
    /// A lock already taken is [`io::ErrorKind::WouldBlock`].
    fn lock(&self) -> io::Result<Box<dyn Any + Send + Sync>>;
}

/// A store whose failures are turned into this crate's errors.
#[derive(Clone)]
pub(crate) struct Files(pub Arc<dyn Store>);

impl Files {
    pub fn length(&self, file: FileName) -> Result<u64> {
        self.0.length(file).map_err(|cause| self.read_error(file, 0..0, cause))
    }

    /// A file's length, or none if it does not exist.
    pub fn length_if_present(&self, file: FileName) -> Result<Option<u64>> {
        match self.0.length(file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            length => length.map(Some).map_err(|cause| self.read_error(file, 0..0, cause)),
        }
    }

    /// Fails as reading `range` would, without reading it.
    pub fn require(&self, file: FileName, range: Range<u64>) -> Result<()> {
        match self.length(file)? {
            length if length < range.end => Err(cut_short(file, length, range)),
            _ => Ok(()),
        }
    }

    pub fn read_into(&self, file: FileName, offset: u64, out: &mut [u8]) -> Result<()> {
        let range = offset..offset.saturating_add(out.len() as u64);
        self.0.read_at(file, offset, out).map_err(|cause| self.read_error(file, range, cause))
    }

    /// Reads bytes that the caller knows the file to hold, since room is made for them first.
    pub fn read(&self, file: FileName, range: Range<u64>) -> Result<Vec<u8>> {
        let bytes = limits::zeros(range.end - range.start, "reading it");
        let mut bytes = bytes.map_err(|error| error.at(file, range.start))?;
        self.read_into(file, range.start, &mut bytes)?;
        Ok(bytes)
    }

    pub fn write_at(&self, file: FileName, offset: u64, bytes: &[u8]) -> Result<()> {
        self.0
            .write_at(file, offset, bytes)
            .map_err(|cause| Error::io("write", cause).at(file, offset))
    }

    pub fn set_length(&self, file: FileName, length: u64) -> Result<()> {
        let failed = |cause| Error::io("create or cut the file", cause).at(file, length);
        self.0.set_length(file, length).map_err(failed)
    }

    pub fn sync(&self, file: FileName) -> Result<()> {
        self.0.sync(file).map_err(|cause| Error::io(format_args!("sync {file}"), cause))
    }

    pub fn close(&self, file: FileName) -> Result<()> {
        self.0.close(file).map_err(|cause| Error::io(format_args!("close {file}"), cause))
    }

    /// Closes every file, and the index last.
    pub fn close_all(&self) -> Result<()> {
        let mut files = self.list()?;
        files.sort();
        files.into_iter().rev().try_for_each(|file| self.close(file))
    }

    pub fn revision(&self) -> Result<u64> {
        self.0.revision().map_err(|cause| self.read_error(FileName::Index, 0..0, cause))
    }

    /// The files of the format that exist.
    pub fn list(&self) -> Result<Vec<FileName>> {
        let names = self.0.names().map_err(|cause| Error::io("list the dataset", cause))?;
        Ok(names.iter().filter_map(|name| FileName::parse(name)).collect())
    }

    #[cold]
    fn read_error(&self, file: FileName, range: Range<u64>, cause: io::Error) -> Error {
        let has_sidecar = || self.0.names().is_ok_and(|names| names.iter().any(|n| n == "s3.json"));
        let error = match (cause.kind(), file) {
            (io::ErrorKind::NotFound, FileName::Data(_)) if has_sidecar() => Error::unsupported(
                Rule::DataElsewhere,
                "s3.json says that the data is in an object store, which this reader cannot reach",
            ),
            (io::ErrorKind::NotFound, FileName::Data(_)) => {
                Error::damaged(Rule::BlockExtent, "the file is missing")
            }
            (io::ErrorKind::NotFound, _) => Error::damaged(Rule::Directory, "the file is missing"),
            (io::ErrorKind::StaleNetworkFileHandle, _) => {
                let message =
                    "the dataset was moved, deleted or replaced while open; open it again";
                Error::new(ErrorKind::Conflict, message).citing(Rule::SingleWriter)
            }
            _ => match self.0.length(file) {
                Ok(length) if length < range.end => cut_short(file, length, range.clone()),
                _ => Error::io("read", cause),
            },
        };
        error.at(file, range.start)
    }
}

/// Gives `write` the bytes of `head` and the pieces in few calls, and copies no large piece.
pub(crate) fn gather(
    mut head: Vec<u8>,
    pieces: &[impl AsRef<[u8]>],
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    const MOST_GATHERED: usize = 256 << 10;
    for piece in pieces.iter().map(AsRef::as_ref) {
        if head.len() + piece.len() <= MOST_GATHERED {
            head.extend_from_slice(piece);
        } else {
            write(&mem::take(&mut head))?;
            write(piece)?;
        }
    }
    write(&head)
}

pub(crate) fn cut_short(file: FileName, length: u64, needed: Range<u64>) -> Error {
    let rule = if matches!(file, FileName::Data(_)) { Rule::BlockExtent } else { Rule::StepExtent };
    let Range { start, end } = needed;
    let message =
        format!("the file is cut short: it ends here, but bytes {start} to {end} are needed");
    Error::damaged(rule, message).at(file, length)
}
