//! How a dataset is to be written.

use std::path::Path;
use std::sync::Arc;

use crate::store::{Directory, Files};
use crate::{ArrayOrder, Error, ErrorKind, Result, Rule};

/// What becomes of a dataset that is already there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// It is replaced.
    #[default]
    Create,
    /// New steps follow its last. A damaged dataset is refused, as is one whose index lacks more
    /// than the step that its writer was killed in. Where there is none, one is created.
    ///
    /// Data with no committed step is refused too, since its metadata may have been lost. After a
    /// kill in the first step, start again with [`Create`](Self::Create).
    Append,
    /// New steps follow its first so many, which must be intact. The rest are discarded.
    AppendAfter(usize),
}

/// The settings of a [`Writer`](crate::Writer).
///
/// ```no_run
/// use bp5::{Mode, WriterOptions};
///
/// let writer = WriterOptions::new().mode(Mode::Append).ranks(8).data_files(2).open("run.bp")?;
/// # Ok::<(), bp5::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct WriterOptions {
    pub(super) mode: Mode,
    pub(super) ranks: usize,
    pub(super) data_files: Option<usize>,
    pub(super) array_order: ArrayOrder,
    pub(super) statistics: bool,
    pub(super) durable: bool,
    pub(super) flatten_steps: bool,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self {
            mode: Mode::Create,
            ranks: 1,
            data_files: None,
            array_order: ArrayOrder::RowMajor,
            statistics: true,
            durable: false,
            flatten_steps: false,
        }
    }
}

impl WriterOptions {
    /// A new row-major dataset of one rank, with statistics, that is not synced.
    pub fn new() -> Self {
        Self::default()
    }

    /// What becomes of a dataset that is already there.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// How many ranks write each step.
    pub fn ranks(self, ranks: usize) -> Self {
        Self { ranks, ..self }
    }

    /// How many data files the ranks share; by default, one each.
    pub fn data_files(self, data_files: usize) -> Self {
        Self { data_files: Some(data_files), ..self }
    }

    /// Which axis varies fastest on disk. Shapes, starts and buffers are indexed as the caller has
    /// them either way; a row-major reader sees a column-major dataset's arrays transposed.
    pub fn array_order(self, array_order: ArrayOrder) -> Self {
        Self { array_order, ..self }
    }

    /// Whether to store each block's minimum and maximum.
    pub fn statistics(self, statistics: bool) -> Self {
        Self { statistics, ..self }
    }

    /// Whether to sync before and after each commit, so that committed steps survive a power loss.
    pub fn durable(self, durable: bool) -> Self {
        Self { durable, ..self }
    }

    /// Whether a new dataset asks readers to show all its steps as one.
    pub fn flatten_steps(self, flatten_steps: bool) -> Self {
        Self { flatten_steps, ..self }
    }

    pub(super) fn files(&self, path: &Path) -> Result<Files> {
        self.file_count()?;
        let is_occupied =
            path.read_dir().map_or(path.exists(), |mut entries| entries.next().is_some());
        let directory = match self.mode {
            // Whatever is there must be BP5, before the lock adds a file to it.
            Mode::Append | Mode::AppendAfter(_) if is_occupied => {
                Directory::create(Directory::open(path)?.path())
            }
            Mode::AppendAfter(1..) => {
                Err(Error::new(ErrorKind::NotBp5, format!("{path:?} holds no steps to keep")))
            }
            _ => Directory::create(path),
        };
        Ok(Files(Arc::new(directory?)))
    }

    pub(super) fn require_rank(&self, rank: usize) -> Result<()> {
        match self.ranks {
            ranks if rank < ranks => Ok(()),
            ranks => Err(Error::invalid(
                Rule::WriterMap,
                format!("there is no rank {rank} among {ranks}"),
            )),
        }
    }

    pub(super) fn file_count(&self) -> Result<usize> {
        match self.data_files.unwrap_or(self.ranks) {
            files if (1..=self.ranks).contains(&files) => Ok(files),
            files => Err(Error::invalid(
                Rule::WriterMap,
                format!("{} ranks cannot write {files} data files", self.ranks),
            )),
        }
    }
}
