//! A dataset as it would be after some edits, and a memory of every read that failed.
//!
//! The search for what survives tries many things that may come to nothing. A read that the system
//! refused must not pass for one of those, so nothing is concluded until [`View::require_read`].

use std::any::Any;
use std::io;
use std::sync::{Arc, OnceLock};

use crate::store::{Files, Store};
use crate::{Error, FileName, Result};

/// A file's first `kept` bytes stay, and `tail` replaces the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    pub file: FileName,
    pub kept: u64,
    pub tail: Vec<u8>,
}

impl Edit {
    pub fn whole(file: FileName, bytes: Vec<u8>) -> Self {
        Self { file, kept: 0, tail: bytes }
    }

    /// The file's length afterwards.
    pub fn length(&self) -> u64 {
        self.kept + self.tail.len() as u64
    }
}

#[derive(Clone)]
pub(crate) struct View {
    base: Files,
    edits: Arc<[Edit]>,
    failure: Arc<OnceLock<Error>>,
}

impl View {
    pub fn new(base: &Files) -> Self {
        Self { base: base.clone(), edits: Arc::new([]), failure: Arc::default() }
    }

    /// The files as they are.
    pub fn files(&self) -> Files {
        self.edited(Vec::new())
    }

    pub fn edited(&self, edits: Vec<Edit>) -> Files {
        Files(Arc::new(Self { edits: edits.into(), ..self.clone() }))
    }

    /// Fails if any read has, for a reason that lies outside the dataset.
    pub fn require_read(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    fn edit_of(&self, file: FileName) -> Option<&Edit> {
        self.edits.iter().find(|edit| edit.file == file)
    }

    fn note(&self, cause: &io::Error, place: impl FnOnce(Error) -> Error) {
        if !matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof) {
            let cause = io::Error::new(cause.kind(), cause.to_string());
            self.failure.get_or_init(|| place(Error::io("read", cause)));
        }
    }
}

impl Store for View {
    fn names(&self) -> io::Result<Vec<String>> {
        self.base.0.names().inspect_err(|cause| self.note(cause, |error| error))
    }

    fn length(&self, file: FileName) -> io::Result<u64> {
        let length =
            self.edit_of(file).map_or_else(|| self.base.0.length(file), |e| Ok(e.length()));
        length.inspect_err(|cause| self.note(cause, |error| error.at(file, 0)))
    }

    fn read_at(&self, file: FileName, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let (kept, tail) = self.edit_of(file).map_or((u64::MAX, &[][..]), |e| (e.kept, &e.tail));
        let (old, new) =
            out.split_at_mut(kept.saturating_sub(offset).min(out.len() as u64) as usize);
        if !old.is_empty() {
            let read = self.base.0.read_at(file, offset, old);
            read.inspect_err(|cause| self.note(cause, |error| error.at(file, offset)))?;
        }
        let rest = usize::try_from(offset.saturating_sub(kept)).ok().and_then(|at| tail.get(at..));
        io::Read::read_exact(&mut rest.unwrap_or_default(), new)
    }

    fn write_at(&self, _: FileName, _: u64, _: &[u8]) -> io::Result<()> {
        read_only()
    }

    fn set_length(&self, _: FileName, _: u64) -> io::Result<()> {
        read_only()
    }

    fn remove(&self, _: FileName) -> io::Result<()> {
        read_only()
    }

    fn sync(&self, _: FileName) -> io::Result<()> {
        read_only()
    }

    fn close(&self, file: FileName) -> io::Result<()> {
        self.base.0.close(file)
    }

    fn revision(&self) -> io::Result<u64> {
        let revision =
            self.edit_of(FileName::Index).map_or_else(|| self.base.0.revision(), |_| Ok(0));
        revision.inspect_err(|cause| self.note(cause, |error| error))
    }

    fn lock(&self) -> io::Result<Box<dyn Any + Send + Sync>> {
        read_only()
    }
}

fn read_only<T>() -> io::Result<T> {
    Err(io::ErrorKind::ReadOnlyFilesystem.into())
}
