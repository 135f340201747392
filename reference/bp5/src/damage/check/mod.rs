//! Verifies everything about a dataset that can be verified.
//!
//! The format has no checksums. A changed byte of array data shows only if it leaves a block's
//! minimum and maximum wrong or its payload undecodable, and a changed single value not at all.

mod inspection;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

#[doc(hidden)]
pub use inspection::Inspected;
pub(crate) use inspection::Inspection;

use crate::damage::verify::verify_blocks;
use crate::format::index::{ACTIVE_FLAG_OFFSET, HEADER_LENGTH};
use crate::store::{Directory, Files, Store};
use crate::{ByteOrder, Error, ErrorKind, FileName, Reader, Result, Rule};

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Everything reads, but something is unusual, or could not be verified.
    Warning,
    /// Something is lost or wrong.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Error { "error" } else { "warning" })
    }
}

/// One thing that a check found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// What and where it is, and the rule that it breaks.
    pub problem: Error,
    /// The step that it concerns, if just one.
    pub step: Option<usize>,
}

/// What a check found. Steps are counted as stored, even in a flattened dataset.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// All findings: first those about the index, then step by step.
    pub findings: Vec<Finding>,
    /// How many steps the index commits, as far as it can be read.
    pub steps: usize,
    /// The runs of steps that are whole, in order.
    pub whole_steps: Vec<Range<usize>>,
    /// Whether the writer closed the dataset.
    pub closed: bool,
    /// Whether appending would lose nothing, given that no writer is still running.
    pub safe_to_append: bool,
}

impl Report {
    /// Whether no finding is an error.
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity < Severity::Error)
    }

    /// How many leading steps are whole.
    pub fn intact_steps(&self) -> usize {
        self.whole_steps.first().filter(|run| run.start == 0).map_or(0, |run| run.end)
    }
}

/// How far a check has come.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The steps finished.
    pub steps_done: usize,
    /// The steps in all.
    pub steps: usize,
    /// The bytes of array data verified.
    pub bytes: u64,
}

/// A check, to be run on a dataset.
///
/// ```no_run
/// let report = bp5::check::Check::new().data(true).run("run.bp")?;
/// println!("{} of {} steps are intact", report.intact_steps(), report.steps);
/// # Ok::<(), bp5::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Check<'a> {
    data: bool,
    /// Whether to forget all findings but the first error.
    is_brief: bool,
    progress: Option<Box<dyn FnMut(Progress) + 'a>>,
}

impl<'a> Check<'a> {
    /// Verifies all metadata, and that every block lies inside its shape and its data file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also reads every block, to verify that its payload decodes and its statistics match.
    pub fn data(self, data: bool) -> Self {
        Self { data, ..self }
    }

    /// Calls `progress` often as the work goes on.
    pub fn progress(self, progress: impl FnMut(Progress) + 'a) -> Self {
        Self { progress: Some(Box::new(progress)), ..self }
    }

    /// Checks the dataset at `path`. Damage is in the report; an error means that there is no BP5
    /// dataset to check, or none that can be read here.
    pub fn run(self, path: impl AsRef<Path>) -> Result<Report> {
        self.run_store(Directory::open(path)?)
    }

    /// Checks the dataset in any [`Store`].
    pub fn run_store(self, store: impl Store + 'static) -> Result<Report> {
        self.run_files(&Files(Arc::new(store)), &mut |_, _| Ok(()))
    }

    /// As [`run`](Self::run), showing `visit` each step. The report has only the first error, so
    /// it stays small however many steps are lost. For the project's tools; no stable API.
    #[doc(hidden)]
    pub fn survey(
        self,
        path: &Path,
        mut visit: impl FnMut(Inspected) -> Result<()>,
    ) -> Result<Report> {
        let files = Files(Arc::new(Directory::open(path)?));
        self.brief().run_files(&files, &mut |step, _| visit(step))
    }

    pub(crate) fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }

    pub(crate) fn run_files(self, files: &Files, after_step: &mut AfterStep) -> Result<Report> {
        let reader = match Reader::from_files(files.clone()) {
            Ok(reader) => reader,
            Err(problem) if problem.kind() == ErrorKind::Damaged => {
                let findings = vec![Finding { severity: Severity::Error, problem, step: None }];
                return Ok(Report {
                    findings,
                    safe_to_append: never_committed(files)?,
                    ..Report::default()
                });
            }
            Err(error) => return Err(error),
        };
        self.inspect(&reader, after_step)
    }

    pub(crate) fn inspect(mut self, reader: &Reader, after_step: &mut AfterStep) -> Result<Report> {
        let steps = reader.index.steps.len();
        let mut progress = Progress { steps, ..Progress::default() };
        let mut report = Report { steps, closed: reader.is_closed(), ..Report::default() };
        let mut inspection = Inspection::new(reader);
        inspection.dataset()?;
        for number in 0..steps {
            let verify_data = self.data;
            let mut count_bytes = |bytes| self.advance(&mut progress, 0, bytes);
            let step = inspection.step(number, &mut |variable| match verify_data {
                true => verify_blocks(variable.blocks(), &mut count_bytes),
                false => Ok(()),
            });
            match &step.whole {
                Ok(_) => add_to_runs(&mut report.whole_steps, number),
                // A file that this user may not read is no sign of damage.
                Err(error) if error.io_kind() == Some(io::ErrorKind::PermissionDenied) => {
                    return Err(error.clone());
                }
                Err(_) => {}
            }
            after_step(step, &mut count_bytes)?;
            if self.is_brief {
                inspection.findings.retain(|finding| finding.severity == Severity::Error);
                inspection.findings.truncate(1);
            }
            self.advance(&mut progress, 1, 0);
        }
        report.findings = inspection.findings;
        if reader.is_flattened() && report.is_sound() {
            let error = |problem| Finding { severity: Severity::Error, problem, step: None };
            report.findings.extend(flattening(reader).into_iter().map(error));
        }
        report.safe_to_append = report.is_sound();
        Ok(report)
    }

    fn advance(&mut self, progress: &mut Progress, steps: usize, bytes: u64) {
        progress.steps_done += steps;
        progress.bytes = progress.bytes.saturating_add(bytes);
        self.progress.iter_mut().for_each(|report| report(*progress));
    }
}

/// Is given each step, and can add bytes to the progress.
pub(crate) type AfterStep<'a> = dyn FnMut(Inspected, &mut dyn FnMut(u64)) -> Result<()> + 'a;

pub(crate) fn add_to_runs(runs: &mut Vec<Range<usize>>, step: usize) {
    match runs.last_mut() {
        Some(run) if run.end == step => run.end += 1,
        _ => runs.push(step..step + 1),
    }
}

/// What keeps steps that are each whole from being shown as one.
pub(crate) fn flattening(reader: &Reader) -> Vec<Error> {
    let problems = reader.step_from(0, 0..reader.index.steps.len()).and_then(|step| {
        Ok(step.variables()?.filter_map(|(_, variable)| variable.err()).collect())
    });
    problems.unwrap_or_else(|problem| vec![problem])
}

/// Whether the files are what a writer leaves that stops before its first commit is complete.
/// An index lost from a longer run looks the same, but for the further steps in `md.0`.
pub(crate) fn never_committed(files: &Files) -> Result<bool> {
    let index = files.length_if_present(FileName::Index)?;
    match index.zip(files.length_if_present(FileName::Metadata)?) {
        // A writer creates these two before it writes to any file.
        None => files
            .list()?
            .into_iter()
            .try_fold(true, |all_empty, file| Ok(all_empty && files.length(file)? == 0)),
        Some((HEADER_LENGTH.., _)) => Ok(false),
        Some((_, ..8)) => Ok(true),
        Some((_, metadata)) => {
            let word = files.read(FileName::Metadata, 0..8)?;
            let first_step = ByteOrder::Little.unsigned(&word).min(ByteOrder::Big.unsigned(&word));
            Ok(metadata - 8 <= first_step)
        }
    }
}

/// What is known of a dataset that its writer has not closed.
fn unclosed() -> Error {
    let message = "the dataset was not closed: its writer is still running, or was killed";
    Error::damaged(Rule::UnclosedDataset, message).at(FileName::Index, ACTIVE_FLAG_OFFSET)
}
