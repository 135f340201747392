//! Mends a dataset where it lies, so that ADIOS2 reads it and appends to it.
//!
//! Only `md.idx`, `md.0` and `mmd.0` change. What they held is first kept in a file beside them,
//! from which [`undo`] restores it. A running ADIOS2 takes no lock, so it cannot be seen: make sure
//! that the job has ended.

mod draft;
mod folder;
mod journal;

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use draft::Draft;
use folder::Folder;
use journal::{Journal, State};

use super::inspection::Meter;
use super::plan::{Hints, Plan, contents};
use super::rewrite::{self, Choices};
use super::view::View;
use crate::check::{Check, Progress, Severity};
use crate::store::{Directory, Files, Store};
use crate::{ArrayOrder, Error, ErrorKind, FileName, Result, Rule, salvage};

/// What a repair did, or would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Which steps stay and which go. All keep their numbers.
    pub steps: salvage::Report,
    /// Why the dataset cannot be mended. Nothing was changed then.
    pub obstacle: Option<String>,
    /// Whether an interrupted repair is finished first. The rest is about what that leaves.
    pub was_interrupted: bool,
    /// Whether its writer had not closed it.
    pub was_unclosed: bool,
    /// How many bytes of `md.0` belong to no committed step.
    pub uncommitted_bytes: u64,
    /// The files that change.
    pub changes: Vec<Change>,
    /// The file that holds what they had.
    pub backup: Option<PathBuf>,
}

/// A file that a repair changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The file.
    pub file: FileName,
    /// Its length before; none if it was missing.
    pub before: Option<u64>,
    /// Its length afterwards.
    pub after: u64,
}

/// A repair, to be run on a dataset.
///
/// ```no_run
/// let report = bp5::repair::Repair::new().run("killed.bp")?;
/// match report.obstacle {
///     None => println!("it is sound, and has {} steps", report.steps.kept_steps()),
///     Some(obstacle) => println!("nothing was changed: {obstacle}"),
/// }
/// # Ok::<(), bp5::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Repair<'a> {
    dry_run: bool,
    data: bool,
    drop_lost: bool,
    layouts_from: Option<PathBuf>,
    hints: Hints,
    meter: Meter<'a>,
}

impl<'a> Repair<'a> {
    /// A repair that goes by the metadata, and gives up nothing but a damaged or uncommitted tail.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether only to report what would be done.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Whether to read every block too, as a [check](Check::data) can.
    pub fn data(self, data: bool) -> Self {
        Self { data, ..self }
    }

    /// Whether to give up every step that is not whole. Those before the last whole one stay as
    /// empty steps, with their attributes.
    pub fn drop_lost(self, drop_lost: bool) -> Self {
        Self { drop_lost, ..self }
    }

    /// Takes lost layouts from another dataset of the same program.
    pub fn layouts_from(self, sibling: impl Into<PathBuf>) -> Self {
        Self { layouts_from: Some(sibling.into()), ..self }
    }

    /// The writer's array order, in case the header is lost. By default, row-major.
    pub fn array_order(mut self, array_order: ArrayOrder) -> Self {
        self.hints.array_order = array_order;
        self
    }

    /// Calls `progress` often as the work goes on.
    pub fn progress(mut self, progress: impl FnMut(Progress) + 'a) -> Self {
        self.meter.report = Some(Box::new(progress));
        self
    }

    /// Repairs the dataset at `path`, having first finished any repair that was interrupted. While
    /// a writer of this crate has it open, that is [`ErrorKind::Conflict`].
    pub fn run(self, path: impl AsRef<Path>) -> Result<Report> {
        let (folder, dry_run) = (Folder::open(path.as_ref())?, self.dry_run);
        let _lock = lock(&folder, dry_run)?;
        let mut files = folder.files()?;
        let interrupted = folder.interrupted()?;
        if let Some(journal) = &interrupted {
            match (journal.state(&files)?, dry_run) {
                (State::MovedOn, true) => {}
                (_, true) => files = View::new(&files).edited(journal.edits()),
                (state, false) => {
                    drop(files);
                    folder.resume(journal, state)?;
                    files = folder.files()?;
                }
            }
        }
        let (mut report, journal) = self.plan(files)?;
        report.was_interrupted = interrupted.is_some();
        if let Some(journal) = journal.filter(|_| !dry_run) {
            report.backup = Some(folder.apply(&journal)?);
        }
        Ok(report)
    }

    /// Repairs a dataset in any [`Store`] by plain writes, which a kill may tear. It also returns
    /// what undoes them. For the project's tools; no stable API.
    #[doc(hidden)]
    pub fn run_store(
        self,
        store: impl Store + 'static,
    ) -> Result<(Report, impl FnOnce() -> Result<()>)> {
        let (files, dry_run) = (Files(Arc::new(store)), self.dry_run);
        require_uninterrupted(&files)?;
        let (report, journal) = self.plan(files.clone())?;
        let journal = journal.filter(|_| !dry_run);
        journal.iter().try_for_each(|journal| journal.write_new(&files))?;
        Ok((report, move || journal.iter().try_for_each(|journal| journal.write_old(&files))))
    }

    /// There is a journal if anything is to be done.
    fn plan(mut self, files: Files) -> Result<(Report, Option<Journal>)> {
        if let Some(sibling) = &self.layouts_from {
            self.hints.layouts =
                contents(&Files(Arc::new(Directory::open(sibling)?)), FileName::Layouts)?;
            if self.hints.layouts.is_empty() {
                return Err(Error::new(ErrorKind::NotFound, format!("{sibling:?} has no layouts")));
            }
        }
        let lengths = || journal::FILES.map(|file| files.length_if_present(file).ok());
        let (before, plan) = (lengths(), Plan::new(&files, &self.hints)?);
        let choices = Choices {
            steps: 0..usize::MAX,
            verify_data: self.data,
            partial: false,
            keep_numbers: Some(true),
        };
        let mut draft = Draft::new(&plan)?;
        let (steps, header) = rewrite::run(&plan, &choices, &mut draft, &mut self.meter)?;

        let mut report = Report {
            obstacle: plan
                .obstacle(&steps.kept)
                .filter(|_| !self.drop_lost || steps.kept.is_empty()),
            was_unclosed: plan.as_indexed.as_ref().is_ok_and(|reader| !reader.is_closed()),
            uncommitted_bytes: plan.uncommitted_bytes()?,
            steps,
            ..Report::default()
        };
        if report.obstacle.is_some() {
            return Ok((report, None));
        }
        let journal = draft.finish(&header)?;
        if journal.changes().next().is_none() {
            return Ok((report, None));
        }
        let after = Check::new().run_as_final(&plan.view.edited(journal.edits()))?;
        let error = after.findings.iter().find(|finding| finding.severity == Severity::Error);
        if let Some(error) = error {
            report.obstacle = Some(format!("it would still be damaged: {}", error.problem));
            return Ok((report, None));
        }
        if lengths() != before {
            return Err(conflict("the dataset is changing, so its writer is still running"));
        }
        report.changes = journal.changes().collect();
        plan.view.require_read().map(|()| (report, Some(journal)))
    }
}

/// Restores what the last repair of the dataset at `path` replaced, byte for byte, and returns the
/// changes that this took back. If its metadata has changed since, that is [`ErrorKind::Conflict`].
pub fn undo(path: impl AsRef<Path>) -> Result<Vec<Change>> {
    let folder = Folder::open(path.as_ref())?;
    let _lock = lock(&folder, false)?;
    let Some((name, journal)) = folder.latest()? else {
        return Err(Error::new(ErrorKind::NotFound, "the dataset has no repair to undo"));
    };
    let state = journal.state(&folder.files()?)?;
    if state != State::New && (state == State::MovedOn || name != folder::PENDING) {
        return Err(conflict("the dataset has moved on since its repair"));
    }
    folder.revert(&journal, &name)?;
    Ok(journal.changes().collect())
}

/// What is wrong with a dataset whose repair stopped half way.
pub(crate) fn interruption(files: &Files) -> Result<Option<Error>> {
    let names = files.0.names().map_err(|cause| Error::io("list the dataset", cause))?;
    Ok(names.iter().any(|name| name == folder::PENDING).then(|| {
        let message = format!(
            "a repair was interrupted, and {} may hold steps that the index lacks; `bp5 repair` \
             finishes it, and `bp5 repair --undo` takes it back",
            folder::PENDING
        );
        Error::damaged(Rule::Commit, message).at(FileName::Index, 0)
    }))
}

/// Whatever goes by the files of such a dataset would take its other steps for lost.
pub(crate) fn require_uninterrupted(files: &Files) -> Result<()> {
    interruption(files)?.map_or(Ok(()), |interrupted| Err(conflict(interrupted.message())))
}

fn lock(folder: &Folder, is_only_reading: bool) -> Result<Option<Box<dyn Any + Send + Sync>>> {
    // Locking would create mmd.0, and no writer works without one.
    if folder.files()?.length_if_present(FileName::Layouts)?.is_none() {
        return Ok(None);
    }
    match Directory::create(folder.path())?.lock() {
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
            Err(conflict("a writer has the dataset open"))
        }
        Err(_) if is_only_reading => Ok(None),
        lock => lock.map(Some).map_err(|cause| Error::io("lock the dataset", cause)),
    }
}

fn conflict(why: &str) -> Error {
    Error::new(ErrorKind::Conflict, why).and("nothing was changed")
}
