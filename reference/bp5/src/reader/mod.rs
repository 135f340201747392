//! Reading: a [`Reader`] has [`Step`]s, which have [`Variable`]s, which have [`Block`]s.
//!
//! Opening reads the index. Everything else is read and decoded when it is first asked for.

pub(crate) mod block;
pub(crate) mod index;
pub(crate) mod indexed_step;
mod plan;
mod projection;
mod refill;
pub(crate) mod shape;
mod step;
pub(crate) mod stored_step;
mod variable;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use ndarray::ArrayD;

pub use crate::fast::history::VariableSummary;
use crate::fast::history::{AttributeHistory, Presence, VariableHistory};
use crate::fast::layouts::Layouts;
use crate::fast::read_ahead::ReadAhead;
pub use block::Block;
use index::Index;
use plan::Plan;
pub use step::Step;
use stored_step::StoredStep;
pub use variable::{StructField, Variable};

use crate::format::bytes::Cursor;
use crate::format::index::{HEADER_LENGTH, Header};
use crate::store::{Directory, Files, Store};
use crate::{
    ArrayOrder, Attribute, ByteOrder, Destination, Element, Error, ErrorKind, FileName, Result,
    Rule, Selection, locked,
};

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// What every step of an open dataset shares.
pub(crate) struct Dataset {
    pub files: Files,
    pub header: Header,
    pub layouts: Layouts,
    read_ahead: ReadAhead,
}

impl Dataset {
    /// Fills `out` from a data file.
    pub fn read_data(&self, file: FileName, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_ahead.read_into(&self.files, file, offset, out)
    }

    pub fn metadata_cursor<'a>(&self, bytes: &'a [u8], offset: u64) -> Cursor<'a> {
        Cursor::new(bytes, FileName::Metadata, offset, self.header.byte_order, Rule::StepTable)
    }
}

/// Reads a dataset, step by step or by random access.
///
/// A damaged dataset opens if its header does. Its intact steps read, and the rest give errors.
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
    variables: Mutex<VariableHistory>,
    attributes: Mutex<AttributeHistory>,
    presence: Mutex<BTreeMap<String, Presence>>,
}

impl Reader {
    /// Opens the dataset at `path`, which may also name one of its files. This never waits.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_store(Directory::open(path)?)
    }

    /// Opens a dataset that a writer may not have begun yet, waiting for its first commit.
    pub fn follow(path: impl AsRef<Path>, timeout: Duration) -> Result<Self> {
        let path = path.as_ref();
        let index = path.join(FileName::Index.to_string());
        let has_begun =
            || path.is_file() || index.metadata().is_ok_and(|found| found.len() >= HEADER_LENGTH);
        poll(timeout, format_args!("no dataset appeared at {path:?}"), || {
            has_begun().then(|| Self::open(path)).transpose()
        })
    }

    /// Opens the dataset in any [`Store`].
    pub fn from_store(store: impl Store + 'static) -> Result<Self> {
        Self::from_files(Files(Arc::new(store)))
    }

    pub(crate) fn from_files(files: Files) -> Result<Self> {
        let index = Index::read(&files)?;
        let layouts = Layouts::new(files.clone(), index.header.byte_order);
        layouts.refresh()?;
        let read_ahead = ReadAhead::default();
        let dataset = Arc::new(Dataset { files, header: index.header, layouts, read_ahead });
        let (variables, attributes, presence) = Default::default();
        Ok(Self { dataset, index, variables, attributes, presence })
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
        Ok(Step { number, stored: stored.map(read).collect::<Result<_>>()? })
    }

    /// Each step committed so far, then the [`damage`](Self::damage) if there is any.
    pub fn steps(&self) -> impl Iterator<Item = Result<Step>> {
        (0..self.step_count())
            .map(|number| self.step(number))
            .chain(self.damage().cloned().map(Err))
    }

    /// Follows a live writer: the step with this number once it is committed, or none if the writer
    /// closes the dataset first. Otherwise [`ErrorKind::TimedOut`], after which waiting can go on.
    pub fn wait_for_step(&mut self, number: usize, timeout: Duration) -> Result<Option<Step>> {
        // A flattened step goes on growing until the dataset is closed.
        let is_ready = |reader: &Self| {
            number < reader.step_count() && (reader.is_closed() || !reader.is_flattened())
        };
        poll(timeout, format_args!("step {number} was not committed"), || {
            if !is_ready(self) {
                self.refresh()?;
            }
            match self.damage() {
                _ if is_ready(self) => self.step(number).map(|step| Some(Some(step))),
                Some(damage) => Err(damage.clone()),
                None => Ok(self.is_closed().then_some(None)),
            }
        })
    }

    /// Takes in what a live writer has committed since the dataset was opened.
    pub fn refresh(&mut self) -> Result<()> {
        self.index.refresh(&self.dataset.files)?;
        if self.is_flattened() {
            (self.variables, self.attributes, self.presence) = Default::default();
        }
        self.dataset.layouts.refresh().map(drop)
    }

    /// Every variable, with the steps in which it is present.
    pub fn variables(&self) -> Result<BTreeMap<String, VariableSummary>> {
        let mut history = locked(&self.variables);
        while history.steps_seen < self.step_count() {
            let step = self.step(history.steps_seen)?;
            history.add(&step)?;
        }
        Ok(history.variables.clone())
    }

    /// Every attribute, with its last value.
    pub fn attributes(&self) -> Result<BTreeMap<String, Attribute>> {
        match self.step_count() {
            0 if self.damage().is_none() => Ok(BTreeMap::new()),
            count => self.attributes_at(count.saturating_sub(1)),
        }
    }

    /// The attributes set up to and in a step, with the values they have there.
    pub fn attributes_at(&self, step: usize) -> Result<BTreeMap<String, Attribute>> {
        self.require_step(step)?;
        let mut history = locked(&self.attributes);
        while history.steps_seen <= step {
            let next = self.step(history.steps_seen)?;
            history.add(&next)?;
        }
        Ok(history.at(step))
    }

    /// Reads one selection from several steps into a new array, whose first axis counts the steps.
    ///
    /// As in ADIOS2, `steps` counts only the steps in which the variable is present.
    pub fn read_steps<T: Element>(
        &self,
        name: &str,
        steps: Range<usize>,
        selection: &Selection,
    ) -> Result<ArrayD<T>> {
        plan::read_new(&Plan::for_each(&self.series(name, steps)?, selection, T::TYPE)?, true)
    }

    /// As [`read_steps`](Self::read_steps), into the caller's buffer.
    pub fn read_steps_into(
        &self,
        name: &str,
        steps: Range<usize>,
        selection: &Selection,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let series = self.series(name, steps)?;
        plan::read_into(
            &Plan::for_each(&series, selection, destination.buffer_type())?,
            true,
            destination,
        )
    }

    /// The variable in each of its own `steps`, which are at least one.
    fn series(&self, name: &str, steps: Range<usize>) -> Result<Vec<Variable>> {
        if steps.is_empty() {
            return Err(Error::invalid(
                Rule::StepSelection,
                format!("the range of steps {steps:?} is empty"),
            ));
        }
        let mut presence = locked(&self.presence);
        let known = presence.entry(name.to_owned()).or_default();
        let seen = known.steps.iter().take(steps.end).skip(steps.start);
        let mut series: Vec<_> =
            seen.map(|&number| self.step(number)?.variable(name)).collect::<Result<_>>()?;
        while known.steps.len() < steps.end {
            if known.steps_seen == self.step_count() {
                let present = known.steps.len();
                return Err(self.missing(format!(
                    "the variable {name:?} is in {present} steps, too few for {steps:?}"
                )));
            }
            let step = self.step(known.steps_seen)?;
            if known.add(&step, name)? && known.steps.len() > steps.start {
                series.push(step.variable(name)?);
            }
        }
        Ok(series)
    }

    /// What was asked for is not there, perhaps because it is lost.
    fn missing(&self, message: String) -> Error {
        let absent = || Error::new(ErrorKind::NotFound, message).citing(Rule::SelectionBounds);
        self.damage().cloned().unwrap_or_else(absent)
    }
}

fn poll<T>(
    timeout: Duration,
    failure: fmt::Arguments<'_>,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt()? {
            return Ok(found);
        }
        if start.elapsed() >= timeout {
            let message =
                format!("{failure} within {timeout:?}; the writer is slow, or was killed");
            return Err(Error::new(ErrorKind::TimedOut, message).citing(Rule::UnclosedDataset));
        }
        thread::sleep(POLL_INTERVAL);
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("steps", &self.step_count()).finish_non_exhaustive()
    }
}
