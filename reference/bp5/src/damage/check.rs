//! Verifies everything about a dataset that can be verified.
//!
//! The format has no checksums. A changed byte of array data shows only if it leaves a block's
//! minimum and maximum wrong or its payload undecodable, and a changed single value not at all.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::inspection::{Depth, Examined, Inspection, Meter, Scope, outline};
use super::plan::{Hints, Plan};
use super::{add_to_runs, is_among, repair};
use crate::format::index::HEADER_LENGTH;
use crate::store::{Directory, Files, Store};
use crate::{Attribute, Error, ErrorKind, FileName, Reader, Result, Rule, Step};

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
    /// Whether this crate and ADIOS2 can both append with no loss and read the result, given that
    /// no writer is still running.
    pub safe_to_append: bool,
    /// How many blocks of array data were to be read.
    pub blocks: u64,
    /// How many of those have statistics that match, or a payload that decodes.
    pub verified_blocks: u64,
    /// The runs of steps that a salvage would find whole, be they in the index or not.
    pub recoverable_steps: Vec<Range<usize>>,
    /// Whether a repair would keep all of those, and leave the dataset sound.
    pub repairable: bool,
    /// Whether a repair was interrupted. Until it is finished or undone, there may be more steps
    /// than this report has.
    pub repair_interrupted: bool,
    /// Whether the metadata has no step at all, as after a kill in the first one.
    pub stepless: bool,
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

    /// Files that are half way through a repair can look sound, and yet lack steps.
    fn heed_interruption(mut self, files: &Files) -> Result<Self> {
        if let Some(problem) = repair::interruption(files)? {
            self.findings.insert(0, Finding { severity: Severity::Error, problem, step: None });
            (self.repair_interrupted, self.repairable, self.safe_to_append) = (true, true, false);
        }
        Ok(self)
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

/// What could be read of one stored step.
#[doc(hidden)]
#[derive(Debug)]
pub struct Inspected {
    pub number: usize,
    /// The step if it is whole, or else the first error in it.
    pub whole: Result<Step>,
    /// The step if its metadata reads, whole or not.
    pub step: Option<Step>,
    /// The variables that are damaged.
    pub damaged: Vec<String>,
    pub attributes: Vec<(String, Attribute)>,
}

impl From<Examined> for Inspected {
    fn from(step: Examined) -> Self {
        let named = step.damage().filter_map(|flaw| step.name_in(&flaw.scope));
        let mut damaged: Vec<_> = named.map(str::to_owned).collect();
        damaged.dedup();
        let (number, whole) = (step.number, step.whole().cloned());
        Self { number, whole, step: step.step, damaged, attributes: step.attributes }
    }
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
    data_steps: Option<Range<usize>>,
    meter: Meter<'a>,
}

impl<'a> Check<'a> {
    /// Verifies all metadata, and that every block lies inside its data file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also reads every block, to verify that its payload decodes and its statistics match.
    pub fn data(self, data: bool) -> Self {
        Self { data, ..self }
    }

    /// Reads the [`data`](Self::data) of these steps only. The metadata of all is still verified.
    pub fn steps(self, steps: Range<usize>) -> Self {
        Self { data_steps: Some(steps), ..self }
    }

    /// Calls `progress` often as the work goes on.
    pub fn progress(mut self, progress: impl FnMut(Progress) + 'a) -> Self {
        self.meter.report = Some(Box::new(progress));
        self
    }

    /// Checks the dataset at `path`. Damage is in the report; an error means that there is no BP5
    /// dataset to check, or that the system failed to read it.
    pub fn run(self, path: impl AsRef<Path>) -> Result<Report> {
        self.run_store(Directory::open(path)?)
    }

    /// Checks the dataset in any [`Store`].
    pub fn run_store(self, store: impl Store + 'static) -> Result<Report> {
        self.run_files(&Files(Arc::new(store)))
    }

    /// As [`run`](Self::run), showing `visit` each step. The report has only the first error, so
    /// it stays small however many steps are lost. For the project's tools; no stable API.
    #[doc(hidden)]
    pub fn survey(
        mut self,
        path: &Path,
        mut visit: impl FnMut(Inspected) -> Result<()>,
    ) -> Result<Report> {
        let plan = Plan::new(&Files(Arc::new(Directory::open(path)?)), &Hints::default())?;
        let report = self.as_indexed(&plan, &mut |step, report| {
            report.findings.retain(|finding| finding.severity == Severity::Error);
            report.findings.truncate(1);
            visit(step.into())
        })?;
        let report = report.heed_interruption(&plan.view.files())?;
        // No reader gets to the steps beyond the damage, but their metadata may well be there.
        if let Some(damage) = report.findings.iter().find(|it| it.severity == Severity::Error) {
            for number in report.steps..plan.steps() {
                let mut step = Examined::decode(&plan.reader, number, false);
                step.add(Scope::Step, damage.problem.clone());
                visit(step.into())?;
            }
        }
        plan.view.require_read().map(|()| report)
    }

    pub(crate) fn run_files(self, files: &Files) -> Result<Report> {
        self.run_as_final(files)?.heed_interruption(files)
    }

    /// Takes the files as they are, whatever journal lies beside them.
    pub(crate) fn run_as_final(mut self, files: &Files) -> Result<Report> {
        let plan = Plan::new(files, &Hints::default())?;
        if let Some(first) = self
            .data_steps
            .as_ref()
            .map(|steps| steps.start)
            .filter(|&first| first >= plan.steps().max(1))
        {
            let message = format!("there is no step {first} among the dataset's {}", plan.steps());
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let mut report = self.as_indexed(&plan, &mut |_, _| Ok(()))?;
        report.recoverable_steps = match plan.adds_anything() {
            true => {
                let wanted = self.wanted();
                let data = |step| wanted.contains(&step) && !is_among(&report.whole_steps, step);
                plan.inspect(
                    Depth { data: &data, by_rank: false },
                    &mut self.meter,
                    &mut |_, _| Ok(()),
                )?
            }
            false => report.whole_steps.clone(),
        };
        report.stepless = plan.is_stepless();
        report.repairable = plan.obstacle(&report.recoverable_steps).is_none();
        report.safe_to_append = match &plan.as_indexed {
            Ok(_) => report.is_sound() && !report.findings.iter().any(hinders_adios2),
            // Both writers then start anew.
            Err(_) => {
                plan.is_unbegun()?
                    && files.length_if_present(FileName::Index)? < Some(HEADER_LENGTH)
            }
        };
        Ok(report)
    }

    /// The steps whose data is to be read.
    fn wanted(&self) -> Range<usize> {
        if self.data { self.data_steps.clone().unwrap_or(0..usize::MAX) } else { 0..0 }
    }

    /// Checks the dataset as a reader finds it.
    fn as_indexed(
        &mut self,
        plan: &Plan,
        visit: &mut dyn FnMut(Examined, &mut Report) -> Result<()>,
    ) -> Result<Report> {
        let of_dataset = |severity, problem| Finding { severity, problem, step: None };
        let mut report = Report { steps: plan.indexed_steps(), ..Report::default() };
        let stranded = plan.stranded.clone().map(|problem| of_dataset(Severity::Error, problem));
        let reader = match &plan.as_indexed {
            Ok(reader) => reader,
            Err(damage) => {
                report.findings.push(of_dataset(Severity::Error, damage.clone()));
                report.findings.extend(stranded);
                return Ok(report);
            }
        };
        report.closed = reader.is_closed();
        report
            .findings
            .extend(outline::findings(reader, plan.steps().saturating_sub(report.steps))?);
        report.findings.extend(stranded);

        let (wanted, mut zero_blocks) = (self.wanted(), 0);
        let depth = Depth { data: &|step| wanted.contains(&step), by_rank: false };
        Inspection::new(reader, &plan.view, depth).run(
            report.steps,
            &|_| None,
            &mut self.meter,
            &mut |mut step, _| {
                if let Some(problem) = plan.overruled(step.number).filter(|_| step.whole().is_ok())
                {
                    step.add(Scope::Step, problem);
                }
                if step.whole().is_ok() {
                    add_to_runs(&mut report.whole_steps, step.number);
                }
                if wanted.contains(&step.number) {
                    report.blocks += step
                        .variables
                        .iter()
                        .flat_map(|v| v.blocks())
                        .filter(|b| b.has_data())
                        .count() as u64;
                    report.verified_blocks += step.proofs.verified;
                    zero_blocks += step.proofs.only_zeros;
                }
                report.findings.extend(step.findings());
                visit(step, &mut report)
            },
        )?;

        if zero_blocks > 0 && zero_blocks == report.blocks {
            let message =
                "every block holds only zeros, and has no statistics to say whether it should";
            let problem = Error::damaged(Rule::AbsentStatistics, message).at(FileName::Data(0), 0);
            report.findings.push(of_dataset(Severity::Warning, problem));
        }
        if reader.is_flattened() && report.is_sound() {
            report.findings.extend(
                flattening(reader).into_iter().map(|problem| of_dataset(Severity::Error, problem)),
            );
        }
        plan.view.require_read().map(|()| report)
    }
}

/// ADIOS2 appends at the end of each file, whatever lies there, and reads `md.0` as if it had no
/// gap. Nor does it open a dataset in which an attribute changes its type. A layout that has changed
/// would hold for the new steps too.
fn hinders_adios2(finding: &Finding) -> bool {
    use Rule::*;
    let hindrances =
        [PartialIndexRecord, LayoutEntry, LayoutId, StepPacking, Commit, AttributeTypeChange];
    finding.problem.rule().is_some_and(|rule| hindrances.contains(&rule))
}

/// What keeps steps that are each whole from being shown as one.
pub(crate) fn flattening(reader: &Reader) -> Vec<Error> {
    let problems = reader.step_from(0, 0..reader.index.steps.len()).and_then(|step| {
        Ok(step.variables()?.filter_map(|(_, variable)| variable.err()).collect())
    });
    problems.unwrap_or_else(|problem| vec![problem])
}
