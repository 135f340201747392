//! `cargo xtask damage`: installs ADIOS2, and runs the campaign of accidents.

use std::ffi::OsString;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::provision;

/// Damage datasets, and hold check, repair, salvage and append to the truth
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Damage {
    /// See `cargo xtask damage --help`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Damage {
    pub fn run(&self, sh: &Shell) -> Result<()> {
        let packages = ["python=3.12", "adios2=2.12.1=mpi_mpich*", "mpi4py"];
        let environment = provision::conda(sh, "damage-adios2-2.12.1", &packages)?;
        let campaign = cmd!(sh, "cargo run --quiet --bin bp5-damage --");
        Ok(campaign.arg("--environment").arg(environment).args(&self.arguments).quiet().run()?)
    }
}
