//! Running pip and conda.

use std::env;
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::cache::{Cache, PATIENCE, POLL};

const PYTHON_OVERRIDE: &str = "BP5_CONFORMANCE_PYTHON";

/// Unpacks a wheel of ADIOS2 for the sake of its C library.
pub(super) fn wheel_library(cache: &Cache, version: &str) -> Result<PathBuf> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "ADIOS2 has wheels only for x86-64 Linux; name your own build with --adios2"
    );
    cache.entry(&format!("adios2-{version}"), |folder| {
        // No Python code in the wheel runs, so any Python can fetch the one that all releases have.
        let options = ["--no-deps", "--no-compile", "--only-binary=:all:", "--python-version=3.11"];
        pip(&python()?, folder, |pip| pip.args(options).arg(format!("adios2=={version}")))
    })
}

/// The user's Python 3.
pub(super) fn python() -> Result<OsString> {
    let works = |name: &&str| run(Command::new(name).args(["-c", "import pathlib"])).is_ok();
    env::var_os(PYTHON_OVERRIDE)
        .or_else(|| ["python3", "python"].into_iter().find(works).map(OsString::from))
        .with_context(|| format!("Python 3 is not on PATH; install it or set {PYTHON_OVERRIDE}"))
}

/// Runs `pip install` into a folder of its own.
pub(super) fn pip(
    python: &OsString,
    target: &Path,
    arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut command = Command::new(python);
    if run(Command::new(python).args(["-c", "import pip"])).is_err() {
        run(Command::new(python).args(["-m", "venv"]).arg(scratch.path()))
            .context("Python has no pip and cannot make one")?;
        let inside = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
        command = Command::new(scratch.path().join(inside));
    }
    command.args(["-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]);
    run(arguments(command.arg("--target").arg(target))).context("pip could not install it")?;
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
