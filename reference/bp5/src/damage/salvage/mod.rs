//! Copies the whole steps of a damaged dataset to a new, closed one.
//!
//! A step is whole if [`Check`] finds no error in it, its data included. Its records and blocks are
//! copied as stored, so operators, structs, long doubles, byte order and ranks all stay as they were.

mod attributes;
mod output;
mod recovery;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use output::Output;

use crate::check::{self, Check, Inspected, Progress};
use crate::store::{Directory, Files, Store};
use crate::{Error, ErrorKind, FileName, Reader, Result};

/// What was saved and what was lost. Steps have the numbers that they are stored under in the source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The runs of steps that the destination holds, in order. It numbers them anew from 0.
    pub kept: Vec<Range<usize>>,
    /// Each step that was left out, and why.
    pub lost: Vec<(usize, Error)>,
    /// Why there may have been later steps, which cannot even be counted.
    pub uncounted: Option<Error>,
    /// The attributes that lost steps set, and that a kept step now sets instead: the next one, or
    /// the last one if none follows and the attribute is new.
    pub moved_attributes: Vec<String>,
    /// The attributes whose last value is lost, because no step after the change was kept.
    pub stale_attributes: Vec<String>,
    /// Whether a kept step follows a lost one whose attributes do not read, so that it may lack an
    /// attribute or have an older value.
    pub may_lack_attributes: bool,
    /// Whether the source showed its steps as one and the destination does not, since the blocks of
    /// the lost steps would read as holes.
    pub unflattened: bool,
}

impl Report {
    /// How many steps the destination holds.
    pub fn kept_steps(&self) -> usize {
        self.kept.iter().map(Range::len).sum()
    }
}

/// A salvage, to be run on a dataset. It never changes the source.
///
/// ```no_run
/// let report = bp5::salvage::Salvage::new().run("killed.bp", "saved.bp")?;
/// println!("kept {} steps and lost {}", report.kept_steps(), report.lost.len());
/// # Ok::<(), bp5::Error>(())
/// ```
#[must_use]
pub struct Salvage<'a> {
    check: Check<'a>,
}

impl Default for Salvage<'_> {
    fn default() -> Self {
        Self { check: Check::new().data(true).brief() }
    }
}

impl<'a> Salvage<'a> {
    /// A salvage that reports no progress.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `progress` often as the work goes on. Bytes count once when verified and once when copied.
    pub fn progress(self, progress: impl FnMut(Progress) + 'a) -> Self {
        Self { check: self.check.progress(progress) }
    }

    /// Salvages the dataset at `source` into a new directory, which must not exist yet nor lie
    /// inside the source. If no step is whole, or anything fails, the directory is removed again.
    pub fn run(self, source: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Report> {
        let (source, destination) = (Directory::open(source)?, destination.as_ref());
        require_outside(source.path(), destination)?;
        fs::create_dir(destination).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => refuse(format!("{destination:?} already exists")),
            _ => Error::io(format_args!("create the directory {destination:?}"), cause),
        })?;
        let salvaged = Directory::create(destination).and_then(|new| self.run_store(source, new));
        if !salvaged.as_ref().is_ok_and(|report| report.kept_steps() > 0) {
            let _harmless_if_it_stays = fs::remove_dir(destination);
        }
        salvaged
    }

    /// Salvages from any [`Store`] into an empty one, which stays empty if no step is whole or
    /// anything fails.
    pub fn run_store(
        self,
        source: impl Store + 'static,
        destination: impl Store + 'static,
    ) -> Result<Report> {
        let destination = Files(Arc::new(destination));
        if !destination.list()?.is_empty() {
            return Err(refuse("the destination already holds a dataset".into()));
        }
        let reader = Reader::from_store(source)?;
        let _lock =
            destination.0.lock().map_err(|cause| Error::io("lock the destination", cause))?;
        let salvaged = self.copy(reader, &destination);
        if !salvaged.as_ref().is_ok_and(|report| report.kept_steps() > 0) {
            // The index goes first, so that whatever cannot be removed is no dataset.
            let written = destination.list().unwrap_or_default();
            for file in [FileName::Index].into_iter().chain(written) {
                let _the_first_failure_is_reported = destination.0.remove(file);
            }
        }
        salvaged
    }

    fn copy(self, mut reader: Reader, destination: &Files) -> Result<Report> {
        let recovery = recovery::recover(&reader.dataset.files, &mut reader.index)?;
        let mut output = Output::new(&reader, destination)?;
        let mut report = Report { uncounted: recovery.uncounted, ..Report::default() };

        let mut lost = recovery.lost;
        self.check.inspect(&reader, &mut |Inspected { number, whole, .. }, progress| match lost
            .remove(&number)
            .map_or(whole, Err)
        {
            Ok(step) => {
                check::add_to_runs(&mut report.kept, number);
                output.copy(&step, progress)
            }
            Err(reason) => {
                report.lost.push((number, reason));
                output.skip(number);
                Ok(())
            }
        })?;
        report.lost.extend(lost);

        let is_complete = report.lost.is_empty() && report.uncounted.is_none();
        report.unflattened =
            reader.is_flattened() && !(is_complete && check::flattening(&reader).is_empty());
        output.finish(&mut report)?;
        Ok(report)
    }
}

fn require_outside(source: &Path, destination: &Path) -> Result<()> {
    let parent = destination.parent().map(|parent| Path::new(".").join(parent));
    match (source.canonicalize(), parent.map(fs::canonicalize)) {
        (Ok(source), Some(Ok(parent))) if parent.starts_with(&source) => {
            Err(refuse(format!("{destination:?} lies inside the source")))
        }
        _ => Ok(()),
    }
}

fn refuse(why: String) -> Error {
    Error::new(ErrorKind::InvalidInput, why).and("name a new place for the copy")
}
