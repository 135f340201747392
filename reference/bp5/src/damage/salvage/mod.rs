//! Copies what survives of a damaged dataset to a new, closed one.
//!
//! A step is whole if a [check](crate::check) finds no error in it, its data included. Records and
//! blocks are copied as stored, so operators, structs, long doubles, byte order and ranks all stay.

mod copy;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::inspection::Meter;
use super::plan::{Hints, Plan};
use super::repair;
use super::rewrite::{self, Choices};
use crate::check::Progress;
use crate::store::{Directory, Files, Store};
use crate::{ArrayOrder, Error, ErrorKind, FileName, Result};

/// What was saved and what was lost. Steps have the numbers that they are stored under in the source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The runs of steps that the destination holds, in order. It numbers them anew from 0,
    /// unless it [keeps their numbers](Self::keeps_numbers).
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
    /// Whether the source is an openPMD series that has lost the attributes which make it one, so
    /// that openPMD-api does not open what is kept.
    pub is_no_longer_openpmd: bool,
    /// Each step of an openPMD series that has lost the number of its iteration, and the unused
    /// number that it is given, since it would otherwise hide the iteration before it.
    pub stand_in_iterations: Vec<(usize, u64)>,
    /// Whether the source showed its steps as one and the destination does not, since the blocks of
    /// the lost steps would read as holes.
    pub unflattened: bool,
    /// Whether each kept step has the number that it had.
    pub keeps_numbers: bool,
    /// The steps that stand in for others to that end, with their attributes and no variables.
    pub empty: Vec<Range<usize>>,
    /// The steps whose index records were worked out from `md.0`.
    pub rebuilt: Vec<Range<usize>>,
    /// What is missing from steps that were kept in part.
    pub missing: Vec<Missing>,
    /// Whether a lost step has variables or blocks that a [partial](Salvage::partial) salvage keeps.
    pub has_intact_parts: bool,
    /// The variables that the source has and no kept step does.
    pub vanished: Vec<String>,
    /// Each attribute that changed its type, and the name under which its later values are kept,
    /// since ADIOS2 would not open the dataset otherwise.
    pub renamed_attributes: Vec<(String, String)>,
    /// The array order that was assumed, if the header that said it is lost.
    pub assumed_array_order: Option<ArrayOrder>,
}

/// Something that a step was kept without.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Missing {
    /// The step.
    pub step: usize,
    /// What it lacks.
    pub what: What,
    /// The damage that cost it.
    pub reason: Error,
}

/// A part of a step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum What {
    /// All that this rank wrote. The blocks of later ranks move up.
    Rank(usize),
    /// The variable of this name.
    Variable(String),
    /// These runs of a variable's blocks. They stay as empty blocks.
    Blocks(String, Vec<Range<usize>>),
    /// The statistics of these runs of a variable's blocks. The blocks stay, with statistics that are
    /// worked out anew, so nothing has verified their data.
    Statistics(String, Vec<Range<usize>>),
    /// Some or all of the attributes that it set. Their names are lost with them.
    Attributes,
}

impl Report {
    /// How many steps were kept, whole or in part.
    pub fn kept_steps(&self) -> usize {
        self.kept.iter().map(Range::len).sum()
    }
}

/// A salvage, to be run on a dataset. It never changes the source. A source whose repair was
/// interrupted is [`ErrorKind::Conflict`].
///
/// ```no_run
/// let report = bp5::salvage::Salvage::new().run("killed.bp", "saved.bp")?;
/// println!("kept {} steps and lost {}", report.kept_steps(), report.lost.len());
/// # Ok::<(), bp5::Error>(())
/// ```
#[must_use]
pub struct Salvage<'a> {
    choices: Choices,
    hints: Hints,
    meter: Meter<'a>,
}

impl Default for Salvage<'_> {
    fn default() -> Self {
        let choices =
            Choices { steps: 0..usize::MAX, verify_data: true, partial: false, keep_numbers: None };
        Self { choices, hints: Hints::default(), meter: Meter::default() }
    }
}

impl<'a> Salvage<'a> {
    /// A salvage of every whole step, which reports no progress.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `progress` often as the work goes on. Bytes count once when verified and once when copied.
    pub fn progress(mut self, progress: impl FnMut(Progress) + 'a) -> Self {
        self.meter.report = Some(Box::new(progress));
        self
    }

    /// Whether to keep the intact variables and blocks of a damaged step too.
    pub fn partial(mut self, partial: bool) -> Self {
        self.choices.partial = partial;
        self
    }

    /// Whether a step that is left out stays as an empty one, with its attributes, so that later
    /// steps keep their numbers. By default it does in openPMD, which refers to steps by number.
    pub fn keep_numbers(mut self, keep_numbers: bool) -> Self {
        self.choices.keep_numbers = Some(keep_numbers);
        self
    }

    /// Copies only these steps. The attributes of earlier ones still hold in them.
    pub fn steps(mut self, steps: Range<usize>) -> Self {
        self.choices.steps = steps;
        self
    }

    /// The writer's array order, in case the header is lost. By default, row-major.
    pub fn array_order(mut self, array_order: ArrayOrder) -> Self {
        self.hints.array_order = array_order;
        self
    }

    /// Reports what [`run`](Self::run) would, and writes nothing.
    pub fn dry_run(
        mut self,
        source: impl AsRef<Path>,
        destination: impl AsRef<Path>,
    ) -> Result<Report> {
        let source = Directory::open(source)?;
        require_free(source.path(), destination.as_ref())?;
        let plan = self.plan(source)?;
        Ok(rewrite::run(&plan, &self.choices, &mut copy::Nowhere, &mut self.meter)?.0)
    }

    /// Salvages the dataset at `source` into a new directory, which must not exist yet nor lie
    /// inside the source. If no step is whole, or anything fails, the directory is removed again.
    pub fn run(self, source: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Report> {
        let (source, destination) = (Directory::open(source)?, destination.as_ref());
        require_free(source.path(), destination)?;
        let failed = |cause| Error::io(format_args!("create the directory {destination:?}"), cause);
        fs::create_dir(destination).map_err(failed)?;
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
        let plan = self.plan(source)?;
        let _lock =
            destination.0.lock().map_err(|cause| Error::io("lock the destination", cause))?;
        let salvaged = self.copy(&plan, &destination);
        if !salvaged.as_ref().is_ok_and(|report| report.kept_steps() > 0) {
            // The index goes first, so that whatever cannot be removed is no dataset.
            let written = destination.list().unwrap_or_default();
            for file in [FileName::Index].into_iter().chain(written) {
                let _the_first_failure_is_reported = destination.0.remove(file);
            }
        }
        salvaged
    }

    fn plan(&self, source: impl Store + 'static) -> Result<Plan> {
        let source = Files(Arc::new(source));
        repair::require_uninterrupted(&source)?;
        let plan = Plan::new(&source, &self.hints)?;
        let (first, steps) = (self.choices.steps.start, plan.steps());
        match &plan.as_indexed {
            Err(damage) if steps == 0 => Err(damage.clone()),
            _ if first >= steps.max(1) => Err(Error::new(
                ErrorKind::NotFound,
                format!("there is no step {first} among the dataset's {steps}"),
            )),
            _ => Ok(plan),
        }
    }

    fn copy(mut self, plan: &Plan, destination: &Files) -> Result<Report> {
        let mut copy = copy::Copy::new(destination)?;
        let (report, header) = rewrite::run(plan, &self.choices, &mut copy, &mut self.meter)?;
        if report.kept_steps() > 0 {
            copy.finish(&header)?;
        }
        Ok(report)
    }
}

fn require_free(source: &Path, destination: &Path) -> Result<()> {
    let parent = destination.parent().map(|parent| Path::new(".").join(parent));
    match (source.canonicalize(), parent.map(fs::canonicalize)) {
        (Ok(source), Some(Ok(parent))) if parent.starts_with(&source) => {
            Err(refuse(format!("{destination:?} lies inside the source")))
        }
        _ if destination.symlink_metadata().is_ok() => {
            Err(refuse(format!("{destination:?} already exists")))
        }
        _ => Ok(()),
    }
}

fn refuse(why: String) -> Error {
    Error::new(ErrorKind::InvalidInput, why).and("name a new place for the copy")
}
