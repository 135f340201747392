//! Printing a case as a C++ program.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::implementations::Implementation;
use crate::report::text::{line, lines};
use crate::{repro, scenario};

#[derive(Args)]
pub(super) struct Repro {
    /// The case, as --list names it. A scenario's name stands for its first case
    case: String,
    /// Run the program with this release, and cut it down to the question that fails. If none
    /// does, print no program and exit with 1
    #[arg(long = "impl", value_name = "NAME", group = "build")]
    implementation: Option<String>,
    /// Likewise, with the ADIOS2 that is installed or built here
    #[arg(long, value_name = "PREFIX", group = "build")]
    adios2: Option<PathBuf>,
    /// Take the case from this scenario file, or those below this folder
    #[arg(long, value_name = "PATH")]
    scenario: Option<PathBuf>,
    /// Also save the program here, with the dataset if it does not write its own
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Repro {
    /// Says whether a program was printed.
    pub fn run(&self) -> Result<bool> {
        let cases = self.scenario.as_deref().map_or_else(scenario::written, scenario::load)?;
        let is_meant = |case: &&scenario::Case| scenario::selects(&self.case, &case.name);
        let case = cases.iter().find(|case| case.name == self.case).or(cases.iter().find(is_meant));
        let case = case.with_context(|| format!("there is no case {:?}; see --list", self.case))?;

        let named = self.implementation.as_deref().map(Implementation::named).transpose()?;
        let found = match named.or(self.adios2.as_ref().map(Implementation::from_prefix)) {
            Some(build) => repro::Repro::confirmed(case, &build)?,
            None => Some(repro::Repro::of(case)?),
        };
        let Some(found) = found else {
            eprintln!("The program of {} passes with this build.", line(&case.name));
            return Ok(false);
        };
        self.out.as_ref().map_or(Ok(()), |out| found.save(out))?;
        super::print(&found.source()?)?;
        if let Some(failure) = &found.failure {
            eprintln!("With this build, {}", lines(failure, "  "));
        }
        Ok(true)
    }
}
