//! `cargo xtask bench`: builds the benchmarks, installs ADIOS2 and runs them.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::provision;

const ADIOS2_WHEEL: &str = "2.12.1.1001";

/// Time the reference beside ADIOS2 2.12.1 and raw file I/O; fails if a floor is missed
#[derive(clap::Args)]
pub struct Bench {
    /// Instead, show how time and memory grow with steps, blocks, variables, ranks and size
    #[arg(long)]
    growth: bool,
    /// Instead, run every pattern of access over every shape of dataset, at two sizes
    #[arg(long, conflicts_with = "growth")]
    patterns: bool,
    /// How often to repeat each measurement
    #[arg(long, default_value = "5")]
    rounds: String,
    /// Run only the rows whose title contains this
    #[arg(long, default_value = "")]
    filter: String,
    /// Where to write the datasets [default: the temporary folder]
    #[arg(long)]
    directory: Option<PathBuf>,
}

impl Bench {
    pub fn run(&self, sh: &Shell) -> Result<()> {
        let (task, subject) = match self.growth {
            true => ("growth", bp5_command(sh)?),
            false if self.patterns => ("patterns", adios2_library(sh)?),
            false => ("side-by-side", adios2_library(sh)?),
        };
        let Self { rounds, filter, .. } = self;
        let directory =
            std::path::absolute(self.directory.clone().unwrap_or_else(std::env::temp_dir))?;
        let bench = cmd!(sh, "cargo run --quiet --release --package bp5-bench -- {task} {subject}");
        let options = [format!("--rounds={rounds}"), format!("--filter={filter}")];
        Ok(bench.args(options).arg("--directory").arg(directory).quiet().run()?)
    }
}

fn bp5_command(sh: &Shell) -> Result<PathBuf> {
    cmd!(sh, "cargo build --release --package bp5-cli --package bp5-bench").run()?;
    let target = sh.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(sh.current_dir().join(target).join("release/bp5"))
}

fn adios2_library(sh: &Shell) -> Result<PathBuf> {
    let folder = provision::once(&format!("adios2-{ADIOS2_WHEEL}"), |folder| {
        let pip = cmd!(sh, "python3 -m pip install --quiet --no-deps --only-binary :all:");
        Ok(pip.arg("--target").arg(folder).arg(format!("adios2=={ADIOS2_WHEEL}")).run()?)
    })?;
    Ok(folder.join("adios2/libadios2_c.so"))
}
