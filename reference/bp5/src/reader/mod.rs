//! Reading: a [`Reader`] has [`Step`]s, which have [`Variable`]s, which have [`Block`]s.
//!
//! Opening reads the index. Everything else is read and decoded when it is first asked for.
//!
//! The modules of each row use only those before them.
//!
//! | Modules | Job |
//! | --- | --- |
//! | `indexed_step`, `index` | The steps that `md.idx` commits |
//! | `same_run`, `dataset` | The bytes of the files, all from one run |
//! | `stored_step`, `part` | A step as it lies in `md.0`, and one rank's part of a variable |
//! | `shape`, `variable`, `block` | What the parts make together |
//! | `projection`, `plan`, `read` | From a selection to the caller's memory |
//! | `refill`, `step`, `history` | A step's variables by name, and what holds across steps |
//! | this one, `across_steps`, `series`, `follow` | The [`Reader`] |

mod across_steps;
pub(crate) mod block;
mod dataset;
mod follow;
mod history;
pub(crate) mod index;
pub(crate) mod indexed_step;
pub(crate) mod part;
mod plan;
mod projection;
mod read;
mod refill;
mod same_run;
mod series;
mod shape;
mod step;
pub(crate) mod stored_step;
mod variable;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use block::Block;
use dataset::Dataset;
use history::History;
pub use history::VariableSummary;
use index::Index;
use same_run::SameRun;
pub use step::Step;
use stored_step::StoredStep;
pub use variable::{StructField, Variable};

use crate::fast::cache::Cache;
use crate::store::{Directory, Files, Store};
use crate::{ArrayOrder, ByteOrder, Error, ErrorKind, FileName, Result, Rule};

/// The most metadata that is kept of steps to which the caller comes back.
const CACHED_STEP_BYTES: usize = 256 << 20;

/// Reads a dataset, step by step or by random access.
///
/// A damaged dataset opens if its header does. Its intact steps read, and the rest give errors.
/// If the dataset is written anew while it is open, reading on is [`ErrorKind::Conflict`].
///
/// ```no_run
/// use bp5::{Reader, Selection};
///
/// let reader = Reader::open("run.bp")?;
/// for step in reader.steps() {
///     let temperature = step?.variable("temperature")?;
///     let corner = temperature.read::<f64>(&Selection::all().region(&[0, 0], &[4, 4]))?;
///     println!("{corner}");
/// }
/// # Ok::<(), bp5::Error>(())
/// ```
pub struct Reader {
    pub(crate) dataset: Arc<Dataset>,
    pub(crate) index: Index,
    steps: Cache<usize, Step>,
    history: History,
}

impl Reader {
    /// Opens the dataset at `path`, which may also name one of its files. This never waits.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_store(Directory::open(path)?)
    }

    /// Opens the dataset in any [`Store`].
    pub fn from_store(store: impl Store + 'static) -> Result<Self> {
        Self::from_files(Files(Arc::new(store)))
    }

    pub(crate) fn from_files(files: Files) -> Result<Self> {
        let same_run = SameRun::new(&files)?;
        let index = Index::read(&files)?;
        let dataset = Arc::new(Dataset::new(files, index.header, same_run));
        let (steps, history) = (Cache::new(CACHED_STEP_BYTES), History::default());
        let reader = Self { dataset, index, steps, history };
        let opened = reader.dataset.layouts.refresh().and_then(|_| reader.note_last_record());
        reader.dataset.confirmed(opened).map(|()| reader)
    }

    /// The steps known so far stand only while the record of the last one does.
    fn note_last_record(&self) -> Result<()> {
        if let Some(Range { start, end }) = self.index.steps.last().map(|step| step.extent.clone())
        {
            let record = self.dataset.files.read(FileName::Index, start..end)?;
            self.dataset.same_run.note(FileName::Index, start, &record);
        }
        Ok(())
    }

    /// The writer's byte order. Only [`Variable::read_bytes`] shows it.
    pub fn byte_order(&self) -> ByteOrder {
        self.index.header.byte_order
    }

    /// The writer's array order. This reader presents every dataset row-major.
    pub fn array_order(&self) -> ArrayOrder {
        self.index.header.array_order
    }

    /// Whether the writer asked for all steps to be shown as one.
    pub fn is_flattened(&self) -> bool {
        self.index.header.flatten_steps
    }

    /// Whether the writer closed the dataset. If not, it is still running or was killed.
    pub fn is_closed(&self) -> bool {
        !self.index.header.active
    }

    /// Why the index yields no more steps than it does, if the reason is damage.
    pub fn damage(&self) -> Option<&Error> {
        self.index.damage.as_ref()
    }

    /// How many steps were committed, up to any [`damage`](Self::damage).
    pub fn step_count(&self) -> usize {
        match self.index.steps.len() {
            // The one step of a flattened dataset is not whole if any of its parts is lost.
            _ if self.is_flattened() && self.damage().is_some() => 0,
            stored if self.is_flattened() => stored.min(1),
            stored => stored,
        }
    }

    /// The step with this number, from 0.
    pub fn step(&self, number: usize) -> Result<Step> {
        self.require_step(number)?;
        self.steps.get_or_make(&number, || {
            let step = self.read_step(number)?;
            let weight = step.stored().iter().map(|stored| stored.weight()).sum();
            Ok((step, weight))
        })
    }

    fn read_step(&self, number: usize) -> Result<Step> {
        let stored =
            if self.is_flattened() { 0..self.index.steps.len() } else { number..number + 1 };
        self.step_from(number, stored)
    }

    fn require_step(&self, number: usize) -> Result<()> {
        let count = self.step_count();
        if number < count {
            return Ok(());
        }
        Err(self.missing(format!("there is no step {number} among the dataset's {count}")))
    }

    pub(crate) fn step_from(&self, number: usize, stored: Range<usize>) -> Result<Step> {
        let read = |stored| {
            let step = StoredStep::read(&self.dataset, &self.index, stored);
            step.map(Arc::new).map_err(|error| error.within(format_args!("step {stored}")))
        };
        Ok(Step::new(number, self.dataset.confirmed(stored.map(read).collect())?))
    }

    /// Each step committed so far, then the [`damage`](Self::damage) if there is any.
    pub fn steps(&self) -> impl Iterator<Item = Result<Step>> {
        (0..self.step_count())
            .map(|number| self.step(number))
            .chain(self.damage().cloned().map(Err))
    }

    /// What was asked for is not there, perhaps because it is lost.
    fn missing(&self, message: String) -> Error {
        let absent = || Error::new(ErrorKind::NotFound, message).citing(Rule::SelectionBounds);
        self.damage().cloned().unwrap_or_else(absent)
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("steps", &self.step_count()).finish_non_exhaustive()
    }
}
