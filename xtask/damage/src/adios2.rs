//! Real ADIOS2, through `peer.py`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::files::{self, Files};

const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peer.py");

/// What ADIOS2 made of a dataset, or how it failed.
pub type Outcome<T> = Result<T, String>;

pub struct Adios2 {
    programs: PathBuf,
    peer: Child,
    replies: BufReader<ChildStdout>,
}

impl Adios2 {
    pub fn start(environment: &Path) -> Result<Self> {
        let programs = environment.join("bin");
        let mut python = Command::new(programs.join("python"));
        // The peer forks, which a pool of threads does not survive.
        python.arg(PEER).env("OPENBLAS_NUM_THREADS", "1");
        let peer = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut peer = peer.context("cannot start ADIOS2's Python")?;
        let replies = BufReader::new(peer.stdout.take().expect("it is piped"));
        Ok(Self { programs, peer, replies })
    }

    /// Where to keep what this version of the peer has written, since starting many ranks is slow.
    pub fn cache(&self) -> PathBuf {
        let version =
            BuildHasherDefault::<DefaultHasher>::new().hash_one(include_str!("../peer.py"));
        self.programs.with_file_name(format!("runs-{version:016x}"))
    }

    /// `runs` has the arguments of the peer's `write` for each.
    pub fn write(&self, ranks: usize, runs: Value) -> Result<()> {
        let mut mpi = Command::new(self.programs.join("mpiexec"));
        // There are more ranks than cores, so one that waits must sleep.
        mpi.envs([("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1"), ("OPENBLAS_NUM_THREADS", "1")]);
        mpi.env("MPIEXEC_TIMEOUT", "1800").args(["-n", &ranks.to_string()]);
        let status = mpi.arg(self.programs.join("python")).args([PEER, &runs.to_string()]).status();
        ensure!(status?.success(), "ADIOS2 could not write with {ranks} ranks");
        Ok(())
    }

    /// A digest of each step.
    pub fn read(&mut self, dataset: &Files) -> Result<Outcome<Vec<String>>> {
        Ok(self.ask("read", dataset)?.map(|(digests, _)| digests))
    }

    /// The dataset with one more step.
    pub fn append(&mut self, dataset: &Files) -> Result<Outcome<Files>> {
        Ok(self.ask("append", dataset)?.map(|(_, after)| after))
    }

    fn ask(&mut self, task: &str, dataset: &Files) -> Result<Outcome<(Vec<String>, Files)>> {
        let folder = tempfile::tempdir()?;
        let (path, mut reply) = (folder.path().join("run.bp"), String::new());
        files::save(dataset, &path)?;
        writeln!(self.peer.stdin.as_ref().expect("it is piped"), "{}", json!([task, path]))?;
        self.replies.read_line(&mut reply)?;
        let outcome: Outcome<_> = serde_json::from_str(&reply).context("the peer has stopped")?;
        let after = files::load(&path)?;
        Ok(outcome.map(|digests| (digests, after)))
    }
}
