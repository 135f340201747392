//! Printing a case as a C++ program.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::print;
use crate::implementations::Implementation;
use crate::report::text::{line, lines};
use crate::repro::{self, Build};
use crate::scenario::{self, Case};

#[derive(Args)]
pub(super) struct Repro {
    /// The case, as --list names it. A scenario's name stands for its first case
    #[arg(required_unless_present = "errata")]
    case: Option<String>,
    /// Run the program with this release, and cut it down to the question that fails. If none
    /// does, print no program and exit with 1
    #[arg(long = "impl", value_name = "NAME", group = "build")]
    implementation: Option<String>,
    /// Likewise, with the ADIOS2 that is installed or built here
    #[arg(long, value_name = "PREFIX", group = "build")]
    adios2: Option<PathBuf>,
    /// Instead of one case, run a program for each fault that this build is known to have in valid
    /// use through C++. Exit with 1 unless all of them fail
    #[arg(long, requires = "build", conflicts_with_all = ["case", "scenario"])]
    errata: bool,
    /// Take the case from this scenario file, or those below this folder
    #[arg(long, value_name = "PATH")]
    scenario: Option<PathBuf>,
    /// Also save the program here, with the dataset if it does not write its own. With --errata,
    /// each fault gets a folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Repro {
    /// Says whether a program was printed, or every erratum confirmed.
    pub fn run(&self) -> Result<bool> {
        let cases = self.scenario.as_deref().map_or_else(scenario::written, scenario::load)?;
        let Some(name) = &self.case else {
            return self.confirm(&self.build()?.context("--errata needs a build")?, &cases);
        };
        let is_meant = |case: &&Case| scenario::selects(name, &case.name);
        let case = cases.iter().find(|case| case.name == *name).or(cases.iter().find(is_meant));
        let case = case.with_context(|| format!("there is no case {name:?}; see --list"))?;

        let found = match self.build()? {
            Some(build) => build.reproduce(case)?,
            None => Some(repro::Repro::of(case)?),
        };
        let Some(found) = found else {
            eprintln!("The C++ program of {} passes with this build.", line(&case.name));
            eprintln!("That does not clear the build's C or Python API.");
            return Ok(false);
        };
        self.out.as_ref().map_or(Ok(()), |out| found.save(out))?;
        print(&found.source()?)?;
        Ok(true)
    }

    fn build(&self) -> Result<Option<Build>> {
        let named = self.implementation.as_deref().map(Implementation::named).transpose()?;
        let chosen = named.or(self.adios2.as_ref().map(Implementation::from_prefix));
        chosen.as_ref().map(Build::of).transpose()
    }

    fn confirm(&self, build: &Build, cases: &[Case]) -> Result<bool> {
        let errata = build.errata(cases);
        ensure!(!errata.is_empty(), "this build has no known fault in valid use");
        let mut confirmed = 0;
        for (id, case) in &errata {
            let Some(found) = build.reproduce(case).with_context(|| case.name.clone())? else {
                print(&format!("NOT CONFIRMED {id}: the program of {} passes\n", case.name))?;
                continue;
            };
            self.out.as_ref().map_or(Ok(()), |out| found.save(&out.join(id)))?;
            let failure = lines(found.failure().unwrap_or_default(), "    ");
            print(&format!("confirmed {id}: {}\n    {failure}\n", case.name))?;
            confirmed += 1;
        }
        print(&format!("{confirmed} of {} errata are confirmed.\n", errata.len()))?;
        Ok(confirmed == errata.len())
    }
}
