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
    /// How often to repeat each measurement [default: 5; 2 of the patterns; of growth, up to 5]
    #[arg(long)]
    rounds: Option<String>,
    /// Run only the rows whose title contains this
    #[arg(long, default_value = "")]
    filter: String,
    /// Where to write the datasets [default: the temporary folder]
    #[arg(long)]
    directory: Option<PathBuf>,
}

impl Bench {
    pub fn run(&self, sh: &Shell) -> Result<()> {
        // Built together, the two share their dependencies' features whatever the task.
        cmd!(sh, "cargo build --quiet --release --package bp5-cli --package bp5-bench").run()?;
        let target = sh.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
        let [bench, bp5] = ["bp5-bench", "bp5"]
            .map(|name| sh.current_dir().join(&target).join("release").join(name));
        let (task, subject) = match self.growth {
            true => ("growth", bp5),
            false if self.patterns => ("patterns", adios2_library(sh)?),
            false => ("side-by-side", adios2_library(sh)?),
        };
        let Self { rounds, filter, .. } = self;
        let directory =
            std::path::absolute(self.directory.clone().unwrap_or_else(std::env::temp_dir))?;
        let bench = cmd!(sh, "{bench} {task} {subject} --filter={filter} --directory {directory}");
        Ok(bench.args(rounds.iter().map(|rounds| format!("--rounds={rounds}"))).quiet().run()?)
    }
}

fn adios2_library(sh: &Shell) -> Result<PathBuf> {
    let folder = provision::once(&format!("adios2-{ADIOS2_WHEEL}"), |folder| {
        let pip = cmd!(sh, "python3 -m pip install --quiet --no-deps --only-binary :all:");
        Ok(pip.arg("--target").arg(folder).arg(format!("adios2=={ADIOS2_WHEEL}")).run()?)
    })?;
    Ok(folder.join("adios2/libadios2_c.so"))
}
