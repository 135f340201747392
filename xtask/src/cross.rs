//! Runs the tests on other platforms, under Wine and qemu.

mod standard_library;
mod target;
mod wine;

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::golden::Suite;
use target::Target;

/// Tests that try every byte or write of a dataset, or measure memory. It is the size of a word that
/// could change their outcome, so only i686, which needs no emulator, always runs them.
const SWEEPS: [&str; 10] = [
    "both_readers_",
    "corruption::",
    "crash::",
    "second_writer::a_",
    "_its_own_step",
    "a_kill_at_any_action",
    "the_last_page_of_the_index",
    "the_index_lags_by",
    "any_zeroed_page",
    "memory_is_bounded",
];

/// Runs the tests on Windows, big-endian, 32-bit and ARM targets, from x86-64 Linux.
#[derive(clap::Args)]
pub struct Cross {
    /// A name from the list, or its Rust triple; all of them by default.
    #[arg(value_name = "TARGET")]
    targets: Vec<Target>,
    /// Only install what the targets need.
    #[arg(long)]
    prepare: bool,
    /// Also run the tests that take minutes under an emulator.
    #[arg(long)]
    thorough: bool,
    /// Run no tests, and only read and write the golden datasets.
    #[arg(long, conflicts_with = "thorough")]
    golden_only: bool,
}

impl Cross {
    pub fn run(&self, sh: &Shell) -> Result<()> {
        let targets =
            if self.targets.is_empty() { Target::value_variants() } else { &self.targets };
        for &target in targets {
            let run = || {
                let cross = sh.clone();
                target.prepare(&cross)?;
                if !self.prepare {
                    let sweeps = self.thorough || target == Target::I686;
                    let skipped = if sweeps { &[][..] } else { &SWEEPS };
                    let tested =
                        if self.golden_only { Ok(()) } else { test(&cross, target, skipped) };
                    judge(sh, &cross, target).and(tested)?;
                }
                anyhow::Ok(())
            };
            run().with_context(|| format!("on {}", target.triple()))?;
        }
        Ok(())
    }
}

fn test(sh: &Shell, target: Target, skipped: &[&str]) -> Result<()> {
    let triple = target.triple();
    let packages = ["--package=bp5", "--package=bp5-cli", "--package=bp5-golden"];
    // insta would ask cargo for this, which an emulated test cannot start.
    sh.set_var("INSTA_WORKSPACE_ROOT", sh.current_dir());
    let test = cmd!(sh, "cargo test --quiet --no-fail-fast --tests --target {triple}");
    test.args(packages)
        .arg("--")
        .args(skipped.iter().map(|name| format!("--skip={name}")))
        .run()?;
    Ok(())
}

/// Has the target's build of the reference read the golden datasets, and write its own again.
fn judge(native: &Shell, sh: &Shell, target: Target) -> Result<()> {
    let suite = Suite::build(sh, Some(target.triple()))?.under(&target.runner(sh));
    if target == Target::Windows {
        return suite.verify_reference();
    }
    // A runner under qemu could not start its adapters, so the native one judges.
    Suite::build(native, None)?.judging(&suite)?.verify_reference()
}
