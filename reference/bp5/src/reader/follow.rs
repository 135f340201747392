//! Reading a dataset while it is being written.

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::index::read_header;
use crate::format::index::HEADER_LENGTH;
use crate::store::{Directory, Files};
use crate::{Block, Error, ErrorKind, FileName, Reader, Result, Rule, Step};

const POLL_INTERVAL: Duration = Duration::from_millis(5);

enum Arrival<T> {
    Here(T),
    Uncommitted,
    /// The index has it, but another file does not yet, as happens on NFS.
    Lagging(Error),
}

impl Reader {
    /// Opens a dataset that a writer may not have begun yet, waiting for its first commit.
    pub fn follow(path: impl AsRef<Path>, timeout: Duration) -> Result<Self> {
        let path = path.as_ref();
        let index = path.join(FileName::Index.to_string());
        poll(timeout, format_args!("no dataset appeared at {path:?}"), || {
            match index.metadata() {
                Ok(found) if found.len() < HEADER_LENGTH => return Ok(Arrival::Uncommitted),
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound && !path.is_file() => {
                    return Ok(Arrival::Uncommitted);
                }
                _ => {}
            }
            let files = Files(std::sync::Arc::new(Directory::open(path)?));
            match Self::from_files(files.clone()) {
                Err(lag) if is_lag(&lag) && read_header(&files)?.active => {
                    Ok(Arrival::Lagging(lag))
                }
                opened => opened.map(Arrival::Here),
            }
        })
    }

    /// Follows a live writer: the step with this number once it is committed and all its files hold
    /// it, or none if the writer closes the dataset first.
    ///
    /// Otherwise [`ErrorKind::TimedOut`], after which waiting can go on. If the step is committed,
    /// that error names the [`file`](Error::file) that lags behind the index, or has lost its end.
    pub fn wait_for_step(&mut self, number: usize, timeout: Duration) -> Result<Option<Step>> {
        poll(timeout, format_args!("step {number} was not committed"), || {
            if let Ok(known @ Arrival::Here(Some(_))) = self.arrival(number) {
                return Ok(known);
            }
            self.refresh()?;
            self.arrival(number)
        })
    }

    /// Takes in what a live writer has committed since the dataset was opened.
    pub fn refresh(&mut self) -> Result<()> {
        let (dataset, end) = (&self.dataset, self.index.end());
        dataset.same_run.confirm(&dataset.files, true)?;
        let refreshed = self.index.refresh(&dataset.files).and_then(|()| dataset.layouts.refresh());
        if self.index.end() != end || self.damage().is_some() {
            // Later steps tell where earlier ones must end, and a flattened step has grown.
            self.steps.clear();
            self.history.columns = Default::default();
            dataset.read_ahead.forget();
            if self.is_flattened() {
                self.history = Default::default();
            }
            self.note_last_record()?;
        }
        self.dataset.confirmed(refreshed.map(drop))
    }

    fn arrival(&self, number: usize) -> Result<Arrival<Option<Step>>> {
        // A flattened step goes on growing until the dataset is closed.
        let is_committed = number < self.step_count() && (self.is_closed() || !self.is_flattened());
        let may_lag = self.dataset.header.active || !self.is_closed();
        let step = match self.damage() {
            _ if is_committed && may_lag => self.step(number).and_then(with_its_data),
            _ if is_committed => self.step(number),
            Some(damage) => Err(damage.clone()),
            None if self.is_closed() => return Ok(Arrival::Here(None)),
            None => return Ok(Arrival::Uncommitted),
        };
        match step {
            Err(lag) if may_lag && is_lag(&lag) => Ok(Arrival::Lagging(lag)),
            step => Ok(Arrival::Here(Some(step?))),
        }
    }
}

/// The step, if its data files reach as far as its blocks.
fn with_its_data(step: Step) -> Result<Step> {
    let mut last_blocks = BTreeMap::new();
    for variable in step.variables()?.filter_map(|(_, variable)| variable.ok()) {
        for (file, bytes) in variable.blocks().filter(Block::has_data).flat_map(|b| b.extent()) {
            let last = last_blocks.entry(file).or_insert(0..0);
            if bytes.end > last.end {
                *last = bytes;
            }
        }
    }
    for (file, bytes) in last_blocks {
        match step.stored()[0].dataset.require(file, bytes) {
            Err(elsewhere) if elsewhere.kind() == ErrorKind::Unsupported => {}
            required => {
                required.map_err(|error| error.within(format_args!("step {}", step.number)))?
            }
        }
    }
    Ok(step)
}

/// Whether a file that is missing or ends too soon would explain the error.
fn is_lag(error: &Error) -> bool {
    let lacks_layout = [Rule::RecordHeader, Rule::LayoutEntry];
    let lacks_bytes = [Rule::Directory, Rule::StepExtent, Rule::BlockExtent];
    error.kind() == ErrorKind::Damaged
        && error.file() != Some(FileName::Index)
        && error
            .rule()
            .is_some_and(|rule| lacks_layout.contains(&rule) || lacks_bytes.contains(&rule))
}

fn poll<T>(
    timeout: Duration,
    failure: impl std::fmt::Display,
    mut attempt: impl FnMut() -> Result<Arrival<T>>,
) -> Result<T> {
    let start = Instant::now();
    let timed_out =
        |message| Error::new(ErrorKind::TimedOut, message).citing(Rule::UnclosedDataset);
    loop {
        match attempt()? {
            Arrival::Here(found) => return Ok(found),
            _ if start.elapsed() < timeout => thread::sleep(POLL_INTERVAL),
            Arrival::Uncommitted => {
                let message = format!("{failure} within {timeout:?}");
                return Err(timed_out(message).and("the writer is slow, or was killed"));
            }
            Arrival::Lagging(lag) => {
                let error = timed_out(lag.message().into()).and(format_args!(
                    "after {timeout:?} it still lags behind the index, or its end is lost"
                ));
                return Err(
                    error.at(lag.file().unwrap_or(FileName::Metadata), lag.offset().unwrap_or(0))
                );
            }
        }
    }
}
