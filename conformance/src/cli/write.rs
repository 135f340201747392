//! Writing one case's dataset, to keep or to look at.

use std::fs;
use std::path::{self, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::implementations::Implementation;
use crate::runner::{Limits, Role, Runner};
use crate::scenario;

#[derive(Args)]
pub(super) struct Write {
    /// The case, as --list names it
    case: String,
    /// The dataset to create
    path: PathBuf,
    /// The implementation that writes
    #[arg(long = "impl", value_name = "NAME", default_value = "reference", group = "writer")]
    implementation: String,
    /// Write with the ADIOS2 that is installed or built here
    #[arg(long, value_name = "PREFIX", group = "writer")]
    adios2: Option<PathBuf>,
    /// Write with a program that speaks the adapter protocol
    #[arg(long, value_name = "CMD", group = "writer")]
    adapter: Option<String>,
}

impl Write {
    pub fn run(&self) -> Result<()> {
        let case = scenario::written()?.into_iter().find(|case| case.name == self.case);
        let case = case.with_context(|| format!("there is no case {:?}; see --list", self.case))?;
        let path = path::absolute(&self.path)?;
        ensure!(!path.exists(), "{} exists already", path.display());

        // No time-out is under test here, and an emulated adapter is slow.
        let limits = Limits { timeout: Duration::from_secs(120), ..Limits::default() };
        let mut runner = Runner::new(limits)?;
        let writer = runner.add(self.writer()?, Role::Named)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        runner.write_for_real(&writer, &case, &path)
    }

    fn writer(&self) -> Result<Implementation> {
        match (&self.adios2, &self.adapter) {
            (Some(prefix), _) => Ok(Implementation::from_prefix(prefix)),
            (_, Some(command)) => Implementation::from_command(command),
            _ => Implementation::named(&self.implementation),
        }
    }
}
