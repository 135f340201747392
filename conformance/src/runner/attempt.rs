//! One try at a case: its processes, and the folder of its dataset.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::pool::Lease;
use crate::judge::{Adapters, Failure};
use crate::storage::{self, Storage};

/// A place for one dataset, which lasts while anything refers to it.
#[derive(Clone)]
pub(super) struct DatasetFolder(Rc<TempDir>);

/// The processes that one try may ask.
pub(super) struct Leases<'a> {
    pub writer: Lease<'a>,
    pub reader: Lease<'a>,
    pub reference: Lease<'a>,
}

pub(super) struct Attempt<'a, T> {
    pub result: Result<T, Failure>,
    pub dataset: DatasetFolder,
    pub leases: Leases<'a>,
    /// Whether it is a second try that passed after a time-out.
    pub late: bool,
}

impl DatasetFolder {
    pub fn new(scratch: &Path) -> Result<Self> {
        Ok(Self(Rc::new(TempDir::new_in(scratch).context("cannot make a temporary folder")?)))
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("dataset.bp")
    }

    /// Makes `target` a copy of the dataset. Says whether there is one.
    pub fn copy_to(&self, target: &Path) -> io::Result<bool> {
        let Ok(entries) = fs::read_dir(self.path()) else { return Ok(false) };
        Storage::Disk.remove(target)?;
        fs::create_dir_all(target)?;
        for entry in entries {
            let entry = entry?;
            let (from, to) = (entry.path(), target.join(entry.file_name()));
            if entry.file_type()?.is_file() {
                storage::copy_with_holes(&from, &to)?;
            }
        }
        Ok(true)
    }
}

impl Leases<'_> {
    pub fn adapters(&mut self) -> Adapters<'_> {
        let Self { writer, reader, reference } = self;
        Adapters { writer, reader, reference, storage: Storage::Disk }
    }

    pub fn release(self) {
        [self.writer, self.reader, self.reference].into_iter().for_each(Lease::release);
    }
}

impl<T> Attempt<'_, T> {
    /// The second try counts, unless it passes after a failure that the judge does not forgive.
    pub fn followed_by(self, second: Self) -> Self {
        let first = self.result.as_ref().err().filter(|_| second.result.is_ok());
        match first.and_then(Failure::unrepeated) {
            Some(flaky) => Self { result: Err(flaky), ..self },
            None => Self { late: first.is_some(), ..second },
        }
    }
}
