//! Regenerates and verifies the golden datasets.

mod checksums;
mod provenance;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::provision;
use checksums::Checksums;
use provenance::{Dataset, Writer};

const DATASETS: &str = "golden/datasets";

/// Writes anew the golden datasets that this machine can, and keeps the rest.
#[derive(clap::Args)]
pub struct Golden {
    /// Only the datasets whose names hold this text.
    #[arg(conflicts_with = "check")]
    name: Option<String>,
    /// Change nothing: verify the checksums, the values and the reference's bytes.
    #[arg(long)]
    check: bool,
}

impl Golden {
    pub fn run(&self, sh: &Shell) -> Result<()> {
        if self.check {
            checksums::verify(&sh.current_dir().join(DATASETS), &provenance::load(sh)?)?;
            return Suite::build(sh, None)?.verify_reference();
        }
        regenerate(sh, self.name.as_deref().unwrap_or_default())
    }
}

fn regenerate(sh: &Shell, wanted: &str) -> Result<()> {
    let root = sh.current_dir().join(DATASETS);
    let mut datasets = provenance::load(sh)?;
    datasets.retain(|dataset| dataset.name.contains(wanted));
    ensure!(!datasets.is_empty(), "no dataset has {wanted:?} in its name");
    let suite = Suite::build(sh, None)?;
    let mut checksums = Checksums::recorded(&root)?;
    for dataset in datasets {
        let (scratch, kept) = (sh.create_temp_dir()?, dataset.path_in(&root));
        match suite.write(&dataset, scratch.path()) {
            Ok(written) => {
                sh.remove_path(&kept)?;
                sh.create_dir(&kept)?;
                sh.read_dir(written)?.iter().try_for_each(|file| sh.copy_file(file, &kept))?;
                checksums.forget(&dataset);
                println!("written  {}", dataset.name);
            }
            // The reference runs everywhere, so its failure is no mere lack of this machine's.
            Err(error) if dataset.is_by_reference() || !kept.exists() => return Err(error),
            Err(why) => println!("kept     {}: {why:#}", dataset.name),
        }
        // Recording a kept dataset's checksums again would bless any damage to it.
        checksums.record_if_new(&root, &dataset)?;
        checksums.save(&root)?;
    }
    Ok(())
}

/// The program `bp5-conformance`, with the reference inside it.
pub struct Suite<'a> {
    sh: &'a Shell,
    /// The words that start the runner.
    runner: Vec<PathBuf>,
    /// The flags that select the reference.
    reference: [String; 2],
}

impl<'a> Suite<'a> {
    /// Builds it for this machine, or for another target.
    pub fn build(sh: &'a Shell, triple: Option<&str>) -> Result<Self> {
        let target = triple.map(|triple| format!("--target={triple}"));
        cmd!(sh, "cargo build --quiet --package bp5-conformance {target...}").run()?;
        let folder = env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
        let mut program = sh.current_dir().join(folder);
        program.extend(triple.into_iter().chain(["debug", "bp5-conformance"]));
        if triple.map_or(cfg!(windows), |triple| triple.contains("windows")) {
            program.set_extension("exe");
        }
        Ok(Self { sh, runner: vec![program], reference: ["--impl".into(), "reference".into()] })
    }

    /// Starts the runner, and so its adapter, under an emulator.
    pub fn under(mut self, emulator: &str) -> Self {
        self.runner.splice(..0, emulator.split(' ').map(PathBuf::from));
        self
    }

    /// Keeps this runner, and judges the reference inside another build.
    pub fn judging(self, other: &Suite) -> Result<Self> {
        let words = other.runner.iter().map(|word| word.to_str().context("a path is not UTF-8"));
        let adapter = shlex::try_join(words.collect::<Result<Vec<_>>>()?)? + " adapter reference";
        Ok(Self { reference: ["--adapter".into(), adapter], ..self })
    }

    /// Checks that the reference writes its stored bytes, and reads every dataset as the model does.
    pub fn verify_reference(&self) -> Result<()> {
        let root = self.sh.current_dir().join(DATASETS);
        let scratch = self.sh.create_temp_dir()?;
        for dataset in provenance::load(self.sh)?.iter().filter(|one| one.is_by_reference()) {
            let written = checksums::of_folder(&self.write(dataset, scratch.path())?)?;
            let stored = checksums::of_folder(&dataset.path_in(&root))?;
            let name = &dataset.name;
            ensure!(
                written == stored,
                "the reference no longer writes the bytes of {name}; \
                 if that is meant, run `cargo xtask golden reference`"
            );
            println!("same bytes: {name}");
        }
        self.judge("golden/*")
    }

    /// Runs the reference against itself, and the golden datasets, on these cases.
    pub fn judge(&self, filter: &str) -> Result<()> {
        let out = self.sh.create_temp_dir()?;
        let run = self.command().args(&self.reference).args(["--filter", filter, "--out"]);
        Ok(run.arg(out.path()).run()?)
    }

    fn write(&self, dataset: &Dataset, folder: &Path) -> Result<PathBuf> {
        let is_here = dataset.platform == format!("{}-{}", env::consts::ARCH, env::consts::OS);
        ensure!(is_here || dataset.is_by_reference(), "it comes from another platform");
        let flags = match dataset.writer.as_ref().context("no adapter can write it")? {
            Writer::Impl(_) if dataset.is_by_reference() => self.reference.clone(),
            Writer::Impl(name) => ["--impl".into(), name.clone()],
            Writer::Conda(package) => {
                let name = format!("{}-{}", dataset.producer, dataset.version);
                let prefix = provision::conda(self.sh, &name, &[package])?;
                ["--adios2".into(), prefix.display().to_string()]
            }
        };
        let path = dataset.path_in(folder);
        let case = dataset.cases.first().context("it names no case")?;
        self.command().args(["write", case]).arg(&path).args(flags).quiet().run()?;
        // ADIOS2's timings differ on every run and are no part of the format.
        fs::remove_file(path.join("profiling.json")).ok();
        Ok(path)
    }

    fn command(&self) -> Cmd<'_> {
        self.sh.cmd(&self.runner[0]).args(&self.runner[1..]).env("RUST_BACKTRACE", "0")
    }
}
