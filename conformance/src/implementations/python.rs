//! The implementations that the Python adapter drives.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::cache::Cache;
use super::install::{self, Python};
use super::{Launch, mpi};

static ADAPTER: Dir = include_dir!("$CARGO_MANIFEST_DIR/adapters/python");

/// The adapter in the user's own Python, with whatever that has installed.
pub(super) fn as_installed(cache: &Cache) -> Result<Launch> {
    adapter(cache, Launch::new(Python::of_user()?.program))
}

/// ADIOS2's wheel, apart from anything that the user has installed.
pub(super) fn adios2_wheel(cache: &Cache, version: &str) -> Result<Launch> {
    install::ensure_wheels_exist()?;
    let python = Python::of_user()?;
    let packages = cache.entry(&format!("adios2-{version}-{}", python.tag), |folder| {
        python.pip(folder, ["--only-binary=:all:", &format!("adios2=={version}")])
    })?;
    let launch = Launch::new(python.program).arg("-S").env("PYTHONPATH", packages);
    Ok(adapter(cache, launch)?.arg("--module=adios2"))
}

/// conda-forge's ADIOS2, whose ranks are real MPI processes.
pub(super) fn adios2_mpi(cache: &Cache, version: &str) -> Result<Launch> {
    // The package of 2.10.1 admits NumPy 2, with which its pybind11 repeats the first element.
    let (numpy, suffix) = if version == "2.10.1" { ("numpy<2", "-numpy-1") } else { ("numpy", "") };
    let prefix = cache.entry(&format!("adios2-{version}-mpich{suffix}"), |folder| {
        let adios2 = format!("adios2={version}=mpi_mpich*");
        install::conda(folder, &[&adios2, "mpi4py", "python>=3.11,<3.13", numpy])
    })?;
    let launch =
        Launch::new(prefix.join("bin/python")).env("PYTHONPATH", "").env("PYTHONNOUSERSITE", "1");
    let launch = mpi::SETTINGS.iter().fold(launch, |launch, (name, value)| launch.env(name, value));
    let mpiexec = prefix.join("bin/mpiexec");
    Ok(adapter(cache, launch)?.arg("--module=adios2").arg("--mpiexec").arg(mpiexec))
}

/// The package `bp5`. In a checkout it is built from source, so that a stale copy is never
/// judged, unless the user names a Python that has it.
pub(super) fn reference(cache: &Cache) -> Result<Launch> {
    let python = Python::of_user()?;
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("reference");
    let has_sources = sources.join("python/pyproject.toml").exists();
    let installed = install::run(Command::new(&python.program).args(["-c", "import bp5, numpy"]));
    let mut launch = Launch::new(&python.program);
    if has_sources && !(python.is_named && installed.is_ok()) {
        launch = launch.env("PYTHONPATH", build(cache, &python, &sources)?);
    } else {
        installed.context("Python lacks the package bp5 (pip install ./reference/python)")?;
    }
    Ok(adapter(cache, launch)?.arg("--module=bp5").arg("--device=cupy"))
}

fn build(cache: &Cache, python: &Python, sources: &Path) -> Result<OsString> {
    let mut hasher = DefaultHasher::new();
    hash_sources(sources, &mut hasher)?;
    let package = cache.entry(&format!("bp5-{:016x}", hasher.finish()), |folder| {
        // An unoptimized build is ready minutes sooner, and keeps its overflow checks.
        let options = ["--no-deps", "--config-settings=build-args=--profile=dev"].map(Path::new);
        python.pip(folder, options.into_iter().chain([&*sources.join("python")]))
    })?;
    let numpy = cache.entry(&format!("numpy-{}", python.tag), |f| python.pip(f, ["numpy"]))?;
    Ok(env::join_paths([package, numpy])?)
}

fn hash_sources(folder: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('.') || ["target", "tests", "cli", "__pycache__"].contains(&&*name) {
            continue;
        } else if path.is_dir() {
            hash_sources(&path, hasher)?;
        } else {
            (name, fs::read(&path)?).hash(hasher);
        }
    }
    Ok(())
}

/// Unpacks the adapter and has `python` run it.
fn adapter(cache: &Cache, python: Launch) -> Result<Launch> {
    Ok(python.arg(cache.unpacked("python-adapter", &ADAPTER)?).env("OPENBLAS_NUM_THREADS", "1"))
}
