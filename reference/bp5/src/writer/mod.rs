//! Writing: each [`Rank`] puts its share of a step, and the [`Writer`] commits them together.

mod block_list;
mod commit;
mod definitions;
pub mod distributed;
mod fields;
mod growing_file;
mod options;
mod part;
mod placement;
mod prepare;
mod rank;
mod rank_state;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use commit::Committer;
use definitions::Definitions;
use growing_file::DataFile;
pub use options::{Mode, WriterOptions};
pub use placement::{Operator, Placement};
pub use rank::Rank;
use rank_state::RankState;

use crate::store::{Files, Store};
use crate::{Attribute, Error, Result, Rule, Source, Value};

/// Writes a dataset, for one rank or for several in one process.
///
/// A step begins with its first put and is committed by [`end_step`](Self::end_step). After a
/// failure to write, the writer refuses further work; the committed steps remain, and a new writer
/// can append to them. Dropping a writer between steps closes the dataset. Dropping it within a
/// step leaves the dataset as a killed writer would.
///
/// ```
/// use bp5::{Placement, WriterOptions};
/// use ndarray::Array2;
///
/// # let directory = tempfile::tempdir().unwrap();
/// # let path = directory.path();
/// let mut writer = WriterOptions::new().ranks(2).open(path)?;
/// for step in 0..3 {
///     for rank in 0..2 {
///         let half = Array2::from_elem((50, 80), f64::from(step));
///         let start = [50 * rank as u64, 0];
///         writer.rank(rank)?.put_array("heat", &Placement::global(&[100, 80], &start), &half)?;
///     }
///     writer.end_step()?;
/// }
/// writer.close()?;
/// # Ok::<(), bp5::Error>(())
/// ```
pub struct Writer {
    options: WriterOptions,
    committer: Committer,
    definitions: Definitions,
    ranks: Vec<RankState>,
    data_files: Vec<DataFile>,
    is_closed: bool,
}

impl WriterOptions {
    /// Opens the dataset at `path`. If another writer of this crate has it open, that is
    /// [`ErrorKind::Conflict`](crate::ErrorKind::Conflict) and nothing is changed.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Writer> {
        Writer::new(self.files(path.as_ref())?, self)
    }

    /// Opens the dataset in any [`Store`].
    pub fn open_store(&self, store: impl Store + 'static) -> Result<Writer> {
        Writer::new(Files(Arc::new(store)), self)
    }
}

impl Writer {
    /// Creates a dataset of one rank, replacing any at `path`. [`WriterOptions`] offers the rest.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        WriterOptions::new().open(path)
    }

    fn new(files: Files, options: &WriterOptions) -> Result<Self> {
        let (committer, mut definitions) = Committer::open(&files, options)?;
        let file_count = options.file_count()?;
        let data_files = (0..file_count).map(|number| DataFile::open(&files, number, file_count));
        Ok(Self {
            options: *options,
            data_files: data_files.collect::<Result<_>>()?,
            ranks: RankState::resume(&files, 0..options.ranks, options.ranks, &mut definitions)?,
            committer,
            definitions,
            is_closed: false,
        })
    }

    /// One rank, to put things into the current step.
    pub fn rank(&mut self, rank: usize) -> Result<Rank<'_>> {
        self.options.require_rank(rank)?;
        self.committer.guarded(|_| Ok(()))?;
        Ok(Rank {
            state: &mut self.ranks[rank],
            file: &mut self.data_files[self.committer.map.file_of_rank[rank] as usize],
            definitions: &mut self.definitions,
            options: &self.options,
        })
    }

    /// [`Rank::put_array`] for rank 0.
    pub fn put_array(
        &mut self,
        name: &str,
        placement: &Placement<'_>,
        source: &dyn Source,
    ) -> Result<()> {
        self.rank(0)?.put_array(name, placement, source)
    }

    /// [`Rank::put_value`] for rank 0.
    pub fn put_value(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        self.rank(0)?.put_value(name, value)
    }

    /// [`Rank::put_attribute`] for rank 0.
    pub fn put_attribute(&mut self, name: &str, attribute: impl Into<Attribute>) -> Result<()> {
        self.rank(0)?.put_attribute(name, attribute)
    }

    /// [`Rank::flush`] for every rank.
    pub fn flush(&mut self) -> Result<()> {
        (0..self.ranks.len()).try_for_each(|rank| self.rank(rank)?.flush())
    }

    /// Commits what the ranks have put as one step, which readers then see whole.
    pub fn end_step(&mut self) -> Result<()> {
        self.definitions.next_step();
        self.committer.guarded(|committer| {
            for file in &mut self.data_files {
                file.finish_step(self.options.durable)?;
            }
            let ranks = self.ranks.iter_mut().zip(&committer.map.file_of_rank).enumerate();
            let finish = |(rank, (state, &file)): (usize, (&mut RankState, &u64))| {
                let file_end = self.data_files[file as usize].end();
                state.finish_step(rank, self.options.ranks, file_end, &self.definitions)
            };
            let parts: Vec<_> = ranks.map(finish).collect();
            committer.commit(&parts)
        })
    }

    /// Ends the current step if it has variables or is the first, and marks the dataset closed.
    ///
    /// Attributes belong to a step. Any that were set after the last one are an error, which
    /// leaves the dataset closed and sound; to keep them, call [`end_step`](Self::end_step) first.
    pub fn close(mut self) -> Result<()> {
        self.finish()
    }

    /// Marks the dataset closed without the current step, for a caller that cannot complete it.
    /// If that step is the first, nothing is committed, and a writer that appends starts at step 0.
    pub fn abandon(mut self) -> Result<()> {
        self.is_closed = true;
        self.committer.guarded(Committer::close)
    }

    fn finish(&mut self) -> Result<()> {
        self.is_closed = true;
        if self.ranks.iter().any(|rank| rank.variables.has_any_present())
            || !self.committer.has_steps()
        {
            self.end_step()?;
        }
        self.committer.guarded(Committer::close)?;
        match self.ranks.iter().flat_map(|rank| rank.attributes.keys()).collect::<Vec<_>>() {
            late if late.is_empty() => Ok(()),
            late => Err(Error::invalid(
                Rule::LateAttribute,
                format!(
                    "the attributes {late:?} were set after the last step and are not stored; set them before a step ends"
                ),
            )),
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let is_within_step = self
            .ranks
            .iter()
            .any(|rank| rank.variables.has_any_present() || !rank.attributes.is_empty());
        if !self.is_closed && !is_within_step && !std::thread::panicking() {
            let _reported_only_by_close = self.finish();
        }
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("options", &self.options).finish_non_exhaustive()
    }
}
