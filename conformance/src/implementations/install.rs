//! Running pip and conda.

use std::env;
use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::cache::{Cache, PATIENCE, POLL};

const PYTHON_OVERRIDE: &str = "BP5_CONFORMANCE_PYTHON";

pub(super) fn ensure_wheels_exist() -> Result<()> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "ADIOS2 has wheels only for x86-64 Linux; name your own build with --adios2"
    );
    Ok(())
}

/// Unpacks a wheel of ADIOS2 for the sake of its C library.
pub(super) fn wheel_library(cache: &Cache, version: &str) -> Result<PathBuf> {
    ensure_wheels_exist()?;
    cache.entry(&format!("adios2-{version}"), |folder| {
        // No Python code in the wheel runs, so any Python can fetch the one that all releases have.
        let options = ["--no-deps", "--no-compile", "--only-binary=:all:", "--python-version=3.11"];
        Python::of_user()?.pip(folder, options.into_iter().chain([&*format!("adios2=={version}")]))
    })
}

/// The user's Python 3.
pub(super) struct Python {
    pub(super) program: PathBuf,
    /// Tells apart the Pythons that cannot share compiled packages, as `cpython-311` does.
    pub(super) tag: String,
    /// Whether the user named it, instead of leaving it to `PATH`.
    pub(super) is_named: bool,
}

impl Python {
    pub(super) fn of_user() -> Result<Self> {
        if let Some(program) = env::var_os(PYTHON_OVERRIDE) {
            let python = Self::ask(&program).with_context(|| format!("bad {PYTHON_OVERRIDE}"))?;
            return Ok(Self { is_named: true, ..python });
        }
        let found = ["python3", "python"].iter().find_map(|name| Self::ask(name.as_ref()).ok());
        found.with_context(|| {
            format!("Python 3 is not on PATH; install it or set {PYTHON_OVERRIDE}")
        })
    }

    /// Finds the interpreter behind a name, which may be that of a slow wrapper script.
    fn ask(program: &OsStr) -> Result<Self> {
        let script = "import sys; print(sys.implementation.cache_tag, sys.executable)";
        let output = run(Command::new(program).args(["-X", "utf8", "-c", script]))?;
        let answer = output.lines().last().and_then(|line| line.split_once(' '));
        let (tag, program) = answer.context("it is not Python")?;
        Ok(Self { program: program.into(), tag: tag.to_owned(), is_named: false })
    }

    /// Runs `pip install` into a folder of its own.
    pub(super) fn pip(
        &self,
        target: &Path,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let mut pip = Command::new(&self.program);
        if run(Command::new(&self.program).args(["-c", "import pip"])).is_err() {
            run(Command::new(&self.program).args(["-m", "venv"]).arg(scratch.path()))
                .context("Python has no pip and cannot make one")?;
            let inside = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
            pip = Command::new(scratch.path().join(inside));
        }
        pip.args(["-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]);
        run(pip.arg("--target").arg(target).args(arguments)).context("pip failed")?;
        Ok(())
    }
}

/// Installs conda-forge's MPICH build of a release, without its Python package.
pub(super) fn conda_library(cache: &Cache, version: &str) -> Result<PathBuf> {
    cache.entry(&format!("libadios2-{version}-mpich"), |folder| {
        conda(folder, &[&format!("libadios2={version}=mpi_mpich*")])
    })
}

/// Makes an environment of packages from conda-forge.
pub(super) fn conda(prefix: &Path, packages: &[&str]) -> Result<()> {
    ensure!(cfg!(unix), "conda-forge has no MPICH for this system");
    let works = |name: &&str| run(Command::new(name).arg("--version")).is_ok();
    let program = ["micromamba", "mamba", "conda"].into_iter().find(works);
    let mut conda =
        Command::new(program.context("none of micromamba, mamba and conda is on PATH")?);
    conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    run(conda.arg("--prefix").arg(prefix).args(packages))?;
    Ok(())
}

/// Runs a program to its end and returns what it printed.
pub(super) fn run(command: &mut Command) -> Result<String> {
    run_within(command, PATIENCE)
}

fn run_within(command: &mut Command, limit: Duration) -> Result<String> {
    let program = command.get_program().display().to_string();
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > limit {
            child.kill()?;
            child.wait()?;
            bail!("{program} was stopped after {limit:?}");
        }
        sleep(POLL);
    };
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    let output = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = output.trim().lines().collect();
    let last_words = lines[lines.len().saturating_sub(4)..].join("\n");
    ensure!(status.success(), "{program} ended with {status}: {last_words}");
    Ok(output.trim().to_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_failing_installer_is_quoted() {
        let error = run(Command::new("sh").args(["-c", "echo no such version >&2; exit 3"]));
        assert_eq!(error.unwrap_err().to_string(), "sh ended with exit status: 3: no such version");
    }

    #[test]
    fn a_hanging_installer_is_stopped() {
        let error = run_within(Command::new("sleep").arg("600"), POLL).unwrap_err();
        assert_eq!(error.to_string(), "sleep was stopped after 50ms");
    }
}
