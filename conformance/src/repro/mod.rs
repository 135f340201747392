//! A case as a C++ program that needs ADIOS2 alone, for a bug report.
//!
//! The program makes the calls that the C++ adapter makes, and holds the answers against the
//! model's. Run against a build, it is cut down to the question that this build gets wrong.

mod body;
mod build;
mod checks;
mod literal;
mod preamble;
mod program;
mod sessions;
mod statements;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use crate::adapters::cpp;
use crate::judge::Skip;
use crate::plan::Plan;
use crate::protocol::{Feature, Greeting};
use crate::runner::{Limits, Runner};
use crate::scenario::{Author, Case};
use crate::stored::Stored;
pub(crate) use build::Build;
use program::{DATASET, Program};

/// The writer of a dataset that no program could make, since it has met with an accident.
const REFERENCE: &str = "reference";

pub(crate) struct Repro<'a> {
    program: Program<'a>,
}

impl<'a> Repro<'a> {
    /// A program that asks all the case's questions, for any build that has what they need.
    pub fn of(case: &'a Case) -> Result<Self> {
        use Feature::*;
        let everything = [Bzip2, Blosc, Png, Zfp, Cuda, DerivedVariables].into();
        let build = cpp::greeting("2.12.1", everything, true);
        Ok(Self { program: programs(case, case.plan()?, &build)?.swap_remove(0) })
    }

    /// How it failed, if it was run.
    pub fn failure(&self) -> Option<&str> {
        self.program.failure.as_deref()
    }

    pub fn source(&self) -> Result<String> {
        self.program.source(false)
    }

    /// Saves the program in a folder, and beside it the dataset that it does not write itself.
    pub fn save(&self, folder: &Path) -> Result<()> {
        save(&self.program, false, folder)
    }
}

/// The program that writes the case's dataset, and one that only reads for each stored dataset.
/// There is at least one.
fn programs<'a>(case: &'a Case, mut plan: Plan, build: &Greeting) -> Result<Vec<Program<'a>>> {
    let refuse = |skip: Skip| anyhow!("{}: {}", case.name, skip.why);
    Skip::of_reader(&build.name, Some(build), &plan).map(refuse).map_or(Ok(()), Err)?;
    let features = build.reader.as_ref().map(|reader| reader.features.clone()).unwrap_or_default();
    for round in plan.readings.iter_mut().flat_map(|reading| &mut reading.rounds) {
        round.retain(|exchange| exchange.needs.is_subset(&features));
    }

    let stored =
        Stored::all().into_iter().filter(|stored| stored.supplies(case) && !plan.is_pairwise());
    let mut suppliers: Vec<_> = stored.map(|stored| Some(stored.writer)).collect();
    let cannot_write =
        plan.writings.iter().find_map(|it| Skip::of_writer(&build.name, Some(build), it));
    if plan.writings.iter().any(|writing| writing.accident.is_some()) {
        ensure!(
            plan.writings.last().is_some_and(|writing| writing.accident.is_some()),
            "{}: no program can make the accident between its runs",
            case.name
        );
        suppliers.insert(0, Some(REFERENCE.to_owned()));
    } else if let Some(skip) = cannot_write {
        ensure!(!suppliers.is_empty(), refuse(skip));
    } else if plan.writings.iter().all(|writing| writing.by != Author::Stored) {
        suppliers.insert(0, None);
    }
    ensure!(!suppliers.is_empty(), "{}: nothing supplies its dataset", case.name);
    Ok(suppliers.into_iter().map(|given_by| Program::new(case, plan.clone(), given_by)).collect())
}

fn save(program: &Program, traced: bool, folder: &Path) -> Result<()> {
    let (source, dataset) = (folder.join("repro.cpp"), folder.join(DATASET));
    for path in [&source, &dataset] {
        ensure!(!path.exists(), "{} exists already", path.display());
    }
    let text = program.source(traced)?;
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&source, text));
    written.with_context(|| format!("cannot write {}", source.display()))?;
    let Some(writer) = &program.given_by else { return Ok(()) };
    let is_meant = |stored: &Stored| stored.writer == *writer && stored.supplies(program.case);
    match Stored::all().into_iter().find(is_meant) {
        Some(stored) => stored.unpack(program.case, &dataset),
        None => Runner::new(Limits::default())?.write_dataset(writer, program.case, &dataset),
    }
}
