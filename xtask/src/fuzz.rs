//! `cargo xtask fuzz`: builds the fuzz targets, runs them on a kept corpus, and reports findings.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use xshell::{Cmd, Shell, cmd};

use crate::provision;

const TARGETS: [&str; 6] = ["index", "layouts", "records", "dataset", "scenario", "payload"];
const CARGO_FUZZ_VERSION: &str = "0.13.2";

/// An input that hangs, or that makes one large allocation, is a finding too.
const LIMITS: [&str; 3] = ["-timeout=25", "-malloc_limit_mb=256", "-max_len=32768"];

/// Fuzz the reference. Exits with 1 on a finding, and with 2 if it cannot run.
#[derive(clap::Args)]
pub struct Fuzz {
    /// The target to run [default: each in turn]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS))]
    target: Option<String>,
    /// How long to run each target
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Run the target once on this input, and do not fuzz
    #[arg(long, value_name = "FILE", requires = "target", conflicts_with = "seconds")]
    replay: Option<PathBuf>,
    /// Use the default toolchain without AddressSanitizer, even where nightly has it
    #[arg(long)]
    no_sanitizer: bool,
}

impl Fuzz {
    pub fn run(self) -> ExitCode {
        self.try_run().unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        })
    }

    fn try_run(self) -> Result<ExitCode> {
        let replay = self.replay.as_deref().map(existing).transpose()?;
        let fuzzer = Fuzzer::new(!self.no_sanitizer)?;
        let only = self.target.as_deref();
        fuzzer.cargo_fuzz("build").args(only).run().context("cannot build the fuzz targets")?;

        if let Some((target, input)) = only.zip(replay) {
            let replayed =
                fuzzer.cargo_fuzz("run").arg(target).arg(input).arg("--").args(LIMITS).run();
            return Ok(if replayed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        let (mut summary, mut status) = (String::new(), ExitCode::SUCCESS);
        for target in TARGETS.into_iter().filter(|&target| only.is_none_or(|only| only == target)) {
            summary += &match fuzzer.fuzz(target, self.seconds)? {
                None => format!("{target}: nothing found in {} s\n", self.seconds),
                Some(input) => {
                    status = ExitCode::FAILURE;
                    format!(
                        "{target}: FINDING\n    replay it: cargo xtask fuzz {target} --replay {input:?}\n    \
                         once it is fixed, move it into fuzz/regressions/{target}/\n"
                    )
                }
            };
        }
        print!("\n{summary}");
        Ok(status)
    }
}

fn existing(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).with_context(|| format!("cannot find {path:?}"))
}

struct Fuzzer {
    /// Its working directory is `fuzz/`, so that the build settings in `fuzz/.cargo/` apply.
    shell: Shell,
    program: PathBuf,
    has_sanitizer: bool,
}

impl Fuzzer {
    fn new(wants_sanitizer: bool) -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has no parent")?;
        let shell = Shell::new()?;
        shell.change_dir(root.join("fuzz"));
        let program = provide_cargo_fuzz(&shell)?;
        let has_sanitizer = wants_sanitizer && nightly_has_sanitizer(&shell);
        let with = if has_sanitizer { "nightly, with" } else { "the default toolchain, without" };
        eprintln!("Fuzzing on {with} AddressSanitizer");
        Ok(Self { shell, program, has_sanitizer })
    }

    /// Every call has the same build flags, so the targets are built once.
    fn cargo_fuzz(&self, subcommand: &str) -> Cmd<'_> {
        let Self { shell, program, .. } = self;
        let command = match self.has_sanitizer {
            true => cmd!(shell, "rustup run nightly {program} {subcommand} --sanitizer address"),
            false => cmd!(shell, "{program} {subcommand} --sanitizer none"),
        };
        command.args(["--features", "libfuzzer", "--codegen-units", "16"])
    }

    /// Runs one target, and returns the input on which it failed, if it did.
    fn fuzz(&self, target: &str, seconds: u32) -> Result<Option<PathBuf>> {
        let corpus = self.shell.create_dir(Path::new("corpus").join(target))?;
        let artifacts = self.shell.create_dir(Path::new("artifacts").join(target))?;
        let before = newest(&artifacts)?;
        let run = self.cargo_fuzz("run").arg(target).arg("--").args(LIMITS);
        let run = run.arg(format!("-max_total_time={seconds}")).args([
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
        ]);
        match (run.env("BP5_FUZZ_SEEDS", corpus).run(), newest(&artifacts)?) {
            (Ok(()), _) => {
                let minimize = self.cargo_fuzz("cmin").arg(target).ignore_stderr();
                minimize.run().context("cannot minimize the corpus")?;
                Ok(None)
            }
            (Err(_), after) if after != before => Ok(after.map(|(_, input)| input)),
            (Err(cause), _) => Err(cause).context("the fuzzer stopped without leaving an input"),
        }
    }
}

fn newest(folder: &Path) -> Result<Option<(SystemTime, PathBuf)>> {
    let mut newest = None;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        newest = newest.max(Some((entry.metadata()?.modified()?, entry.path())));
    }
    Ok(newest)
}

/// The cargo-fuzz on the path, or else one installed among the project's tools.
fn provide_cargo_fuzz(shell: &Shell) -> Result<PathBuf> {
    let name = format!("cargo-fuzz{}", env::consts::EXE_SUFFIX);
    if provision::is_on_path(&name) {
        return Ok(name.into());
    }
    let root = provision::once(&format!("cargo-fuzz-{CARGO_FUZZ_VERSION}"), |root| {
        // It only starts other programs, so an unoptimized build, which is far quicker, will do.
        let install = cmd!(
            shell,
            "cargo install --locked --debug --root {root} cargo-fuzz@{CARGO_FUZZ_VERSION}"
        );
        Ok(install.env("CARGO_PROFILE_DEV_DEBUG", "false").run()?)
    })?;
    Ok(root.join("bin").join(name))
}

fn nightly_has_sanitizer(shell: &Shell) -> bool {
    let libraries =
        cmd!(shell, "rustup run nightly rustc --print target-libdir").ignore_stderr().read();
    let libraries = libraries.and_then(|folder| shell.read_dir(folder)).unwrap_or_default();
    libraries.iter().any(|library| library.to_string_lossy().contains("_rt.asan."))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_fuzz_target_is_listed() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz/fuzz_targets");
        let mut listed = super::TARGETS.map(|target| format!("{target}.rs"));
        let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name());
        let mut found: Vec<_> = files.map(|name| name.into_string().unwrap()).collect();
        listed.sort();
        found.sort();
        assert_eq!(found, listed);
    }
}
