//! The implementations that the suite can judge, and how each one's adapter is started.

mod cache;
mod cpp;
mod install;
pub(crate) mod mpi;
mod prefix;
mod python;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::report::text::lines;
use cache::Cache;
pub(crate) use cpp::Toolchain;

const LATEST_WHEEL: &str = "2.12.1.1001";

const CATALOGUE: &[(&str, Source)] = &[
    ("reference", Source::Reference),
    ("plain", Source::Plain),
    ("reference-python", Source::ReferencePython),
    ("adios2-2.9", Source::WheelLibrary("2.9.0")),
    ("adios2-2.10", Source::WheelLibrary("2.10.1")),
    ("adios2-2.11", Source::WheelLibrary("2.11.0.1014")),
    ("adios2-2.12", Source::WheelLibrary(LATEST_WHEEL)),
    ("adios2-2.12-python", Source::WheelPython(LATEST_WHEEL)),
    ("adios2-2.12-mpi", Source::CondaMpi("2.12.1")),
];

/// conda-forge's builds of ADIOS2's releases. There are too many to pair them all with each other.
const RELEASES: &[(&str, Source)] = &[
    ("adios2-2.9.1", Source::CondaCpp("2.9.1")),
    ("adios2-2.9.2", Source::CondaCpp("2.9.2")),
    ("adios2-2.10.0", Source::CondaCpp("2.10.0")),
    ("adios2-2.10.1", Source::CondaCpp("2.10.1")),
    ("adios2-2.10.2", Source::CondaCpp("2.10.2")),
    ("adios2-2.11.0", Source::CondaCpp("2.11.0")),
    ("adios2-2.12.1", Source::CondaCpp("2.12.1")),
    ("adios2-2.10.1-python", Source::CondaMpi("2.10.1")),
    ("adios2-2.10.2-python", Source::CondaMpi("2.10.2")),
    ("adios2-2.11.0-python", Source::CondaMpi("2.11.0")),
    ("adios2-2.12.1-python", Source::CondaMpi("2.12.1")),
];

/// A reader or writer of BP5, which need not be installed yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Implementation {
    name: String,
    source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Source {
    Reference,
    Plain,
    ReferencePython,
    /// The C library inside this version of ADIOS2's wheel.
    WheelLibrary(&'static str),
    /// The Python API of this version of ADIOS2's wheel.
    WheelPython(&'static str),
    /// The Python API of this version of conda-forge's MPICH build.
    CondaMpi(&'static str),
    /// The C++ API of this version of conda-forge's MPICH build.
    CondaCpp(&'static str),
    Prefix(PathBuf),
    Command(Launch),
}

impl Implementation {
    /// The implementations that `--all` judges, the reference first.
    pub fn catalogue() -> Vec<Self> {
        Self::listed(CATALOGUE).collect()
    }

    /// conda-forge's releases of ADIOS2, which the suite installs when they are named: through
    /// C++, the oldest first, and then through Python.
    pub fn releases() -> Vec<Self> {
        Self::listed(RELEASES).collect()
    }

    fn listed(list: &[(&str, Source)]) -> impl Iterator<Item = Self> {
        list.iter().map(|(name, source)| Self { name: (*name).to_owned(), source: source.clone() })
    }

    /// The entry of the catalogue, or the release, with this name.
    pub fn named(name: &str) -> Result<Self> {
        let all = || Self::listed(CATALOGUE).chain(Self::listed(RELEASES));
        all().find(|entry| entry.name == name).with_context(|| {
            let names: Vec<_> = all().map(|entry| entry.name).collect();
            format!("no implementation is named {name:?}; choose from {}", names.join(", "))
        })
    }

    /// The user's own ADIOS2, named `adios2-local`: an install prefix, a build directory,
    /// or the C library itself.
    pub fn from_prefix(prefix: impl Into<PathBuf>) -> Self {
        Self { name: "adios2-local".to_owned(), source: Source::Prefix(prefix.into()) }
    }

    /// Any program that speaks the protocol. The line is split into words as a shell would, but
    /// no shell runs. It stands as the name until the adapter's greeting gives a better one.
    pub fn from_command(line: &str) -> Result<Self> {
        // A backslash separates folders on Windows and escapes nothing there.
        let escaped = if cfg!(windows) { line.replace('\\', r"\\") } else { line.to_owned() };
        let words = shlex::split(&escaped)
            .with_context(|| format!("the adapter command {line:?} has an unclosed quote"))?;
        let Some((program, args)) = words.split_first() else {
            bail!("the adapter command is empty");
        };
        let launch = args.iter().fold(Launch::new(program), Launch::arg);
        Ok(Self { name: line.to_owned(), source: Source::Command(launch) })
    }

    /// The name that `--impl`, reports and known-failure lists use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this came from [`Implementation::from_command`].
    pub fn is_command(&self) -> bool {
        matches!(self.source, Source::Command(_))
    }

    /// Whether it is a build or a program of the user's, not one that the suite installs.
    pub fn is_users_own(&self) -> bool {
        self.flags()[0] != "--impl"
    }

    /// The flag and value that select this implementation on the command line.
    pub fn flags(&self) -> [String; 2] {
        match &self.source {
            Source::Prefix(prefix) => ["--adios2".to_owned(), prefix.display().to_string()],
            Source::Command(_) => ["--adapter".to_owned(), self.name.clone()],
            _ => ["--impl".to_owned(), self.name.clone()],
        }
    }

    /// Installs the implementation if need be, and says how to start its adapter, or why it
    /// cannot run. `suite` is the `bp5-conformance` program, which holds the Rust adapters.
    pub fn prepare(&self, suite: &Path) -> Result<Launch> {
        let adapter = || Launch::new(suite).arg("adapter");
        let c_api = |prefix: &Path| -> Result<Launch> {
            let library = prefix::c_library(prefix)?;
            Ok(adapter().arg("adios2").arg("--library").arg(library))
        };
        match &self.source {
            Source::Plain => Ok(adapter().arg("plain")),
            Source::Reference => Ok(adapter().arg("reference")),
            Source::WheelLibrary(version) => {
                c_api(&install::wheel_library(&Cache::of_user()?, version)?)
            }
            Source::CondaCpp(_) => {
                Toolchain::of(&self.prefix()?)?.adapter(&Cache::of_user()?, adapter())
            }
            Source::Prefix(library) if library.is_file() => c_api(library),
            // Headers that do not compile are the build's fault, and no reason to judge less of it.
            Source::Prefix(prefix) => match (Toolchain::of(prefix), c_api(prefix)) {
                (Ok(toolchain), _) => toolchain.adapter(&Cache::of_user()?, adapter()),
                (Err(why), Ok(launch)) => Ok(launch.remark(&format!("C API only: {why:#}"))),
                (Err(_), Err(error)) if !prefix.exists() => Err(error),
                (Err(why), Err(error)) => bail!("{error:#}, and for C++ {why:#}"),
            },
            Source::Command(launch) => Ok(launch.clone()),
            Source::ReferencePython => python::reference(&Cache::of_user()?),
            Source::WheelPython(version) => python::adios2_wheel(&Cache::of_user()?, version),
            Source::CondaMpi(version) => python::adios2_mpi(&Cache::of_user()?, version),
        }
    }

    /// Installs the implementation if need be, and gives the folder of its C++ API.
    pub(crate) fn prefix(&self) -> Result<PathBuf> {
        Ok(match &self.source {
            Source::WheelLibrary(version) | Source::WheelPython(version) => {
                install::wheel_library(&Cache::of_user()?, version)?
            }
            Source::CondaCpp(version) | Source::CondaMpi(version) => {
                install::conda_library(&Cache::of_user()?, version)?
            }
            Source::Prefix(prefix) => prefix.clone(),
            _ => bail!("{} is no build of ADIOS2", self.name),
        })
    }
}

/// The command line and environment of an adapter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    program: OsString,
    args: Vec<OsString>,
    env: Vec<(&'static str, OsString)>,
}

impl Launch {
    fn new(program: impl Into<OsString>) -> Self {
        Self { program: program.into(), args: Vec::new(), env: Vec::new() }
    }

    fn arg(mut self, arg: impl Into<OsString>) -> Self {
        self.args.push(arg.into());
        self
    }

    fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Has one of the suite's adapters say why it does less than it could.
    fn remark(self, remark: &str) -> Self {
        eprintln!("warning: {}", lines(remark, "  "));
        self.arg(format!("--remark={}", remark.lines().next().unwrap_or_default()))
    }

    /// The Python adapter in the user's own Python. It still needs its arguments.
    pub fn python_adapter() -> Result<Self> {
        python::as_installed(&Cache::of_user()?)
    }

    /// A command that starts the adapter.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).envs(self.env.iter().cloned());
        command
    }
}
