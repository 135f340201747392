//! `cargo xtask fuzz`: builds the fuzz targets, runs them on a kept corpus, and reports findings.

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::provision;

const CARGO_FUZZ_VERSION: &str = "0.13.2";

/// An input that hangs, or that makes one large allocation, is a finding too.
const LIMITS: [&str; 3] = ["-timeout=25", "-malloc_limit_mb=256", "-max_len=32768"];

/// Fuzz the reference. Exits with 1 on a finding, and with 2 if it cannot run.
#[derive(clap::Args)]
pub struct Fuzz {
    /// The target to run [default: each in turn]
    target: Option<String>,
    /// How long to run each target
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Try this many inputs beyond the corpus, however long that takes
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    runs: Option<usize>,
    /// Make the same mutations each time
    #[arg(long, value_name = "N")]
    seed: Option<NonZeroU32>,
    /// Afterwards, minimize the corpus and rewrite its committed archive
    #[arg(long)]
    save: bool,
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
        let mut targets = fuzzer.targets()?;
        let known = targets.join(", ");
        targets.retain(|target| only.is_none_or(|only| only == target));
        ensure!(!targets.is_empty(), "the targets are {known}");
        fuzzer.cargo_fuzz("build").args(only).run().context("cannot build the fuzz targets")?;

        if let Some((target, input)) = only.zip(replay) {
            let replayed =
                fuzzer.cargo_fuzz("run").arg(target).arg(input).arg("--").args(LIMITS).run();
            return Ok(if replayed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        let mut flags = Vec::from_iter(self.seed.map(|seed| format!("-seed={seed}")));
        flags.extend(self.runs.is_none().then(|| format!("-max_total_time={}", self.seconds)));
        let (mut summary, mut status) = (String::new(), ExitCode::SUCCESS);
        for target in &targets {
            summary += &match fuzzer.fuzz(target, self.runs, &flags)? {
                None => {
                    if self.save {
                        fuzzer.save(target)?;
                    }
                    format!("{target}: nothing found\n")
                }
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
        let program = provision::cargo(&shell, "cargo-fuzz", CARGO_FUZZ_VERSION)?;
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
            // This build is for speed. Tracing comparisons and std's own checks take most of the time.
            false => cmd!(shell, "{program} {subcommand} --sanitizer none -O --no-trace-compares"),
        };
        command.args(["--features", "libfuzzer", "--codegen-units", "16"])
    }

    fn targets(&self) -> Result<Vec<String>> {
        let files = self.shell.read_dir("fuzz_targets")?;
        Ok(files.iter().filter_map(|file| Some(file.file_stem()?.to_str()?.to_owned())).collect())
    }

    /// Runs one target, and returns the input on which it failed, if it did.
    fn fuzz(&self, target: &str, runs: Option<usize>, flags: &[String]) -> Result<Option<PathBuf>> {
        let (corpus, archive) = self.corpus(target)?;
        if archive.exists() {
            cmd!(self.shell, "tar -xf {archive} -C {corpus}").quiet().run()?;
        }
        let artifacts = self.shell.create_dir(Path::new("artifacts").join(target))?;
        let before = newest(&artifacts)?;
        let run = self.cargo_fuzz("run").arg(target).arg("--").args(LIMITS).args(flags);
        let run = run.arg("-entropic_scale_per_exec_time=1");
        let run = run.args(["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]);
        // libFuzzer counts the corpus among its runs.
        let kept = self.shell.read_dir(&corpus)?.len();
        let run = run.args(runs.map(|runs| format!("-runs={}", kept + runs)));
        let run = run.args(self.dictionary(target).map(|words| format!("-dict={words}")));
        match (run.env("BP5_FUZZ_SEEDS", corpus).run(), newest(&artifacts)?) {
            (Ok(()), _) => Ok(None),
            (Err(_), after) if after != before => Ok(after.map(|(_, input)| input)),
            (Err(cause), _) => Err(cause).context("the fuzzer stopped without leaving an input"),
        }
    }

    /// Commits to the archive the fewest inputs that reach all the code that the corpus reaches.
    fn save(&self, target: &str) -> Result<()> {
        let (corpus, archive) = self.corpus(target)?;
        let minimize = self.cargo_fuzz("cmin").args([target, "--", "-use_counters=0"]);
        minimize.ignore_stderr().run().context("cannot minimize the corpus")?;
        let same_bytes_each_time = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0"];
        Ok(cmd!(self.shell, "tar -cJf {archive} {same_bytes_each_time...} -C {corpus} .").run()?)
    }

    /// The folder that grows with each run, and the archive of it that is committed.
    fn corpus(&self, target: &str) -> Result<(PathBuf, PathBuf)> {
        let folder = self.shell.create_dir(Path::new("corpus").join(target))?;
        Ok((folder.clone(), folder.with_extension("tar.xz")))
    }

    /// A target has words of its own, or else those of the format.
    fn dictionary(&self, target: &str) -> Option<String> {
        let paths = [target, "format"].map(|name| format!("dictionaries/{name}.dict"));
        paths.into_iter().find(|path| self.shell.path_exists(path))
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

fn nightly_has_sanitizer(shell: &Shell) -> bool {
    let libraries =
        cmd!(shell, "rustup run nightly rustc --print target-libdir").ignore_stderr().read();
    let libraries = libraries.and_then(|folder| shell.read_dir(folder)).unwrap_or_default();
    libraries.iter().any(|library| library.to_string_lossy().contains("_rt.asan."))
}
