//! `cargo xtask mutants`: how many small faults in the codecs and the plain reference the
//! conformance suite catches (`docs/mutants.md`).

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use wildmatch::WildMatch;
use xshell::{Cmd, Shell, cmd};

use crate::provision;

const CARGO_MUTANTS_VERSION: &str = "27.1.0";
/// The least share of a sample that must be caught, in percent.
const FLOOR: usize = 95;

/// Judge a sample of mutants by the conformance suite alone. Exits with 1 if it catches under 95%.
#[derive(clap::Args)]
pub struct Mutants {
    /// Which sample to draw
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How many mutants to judge, of those that compile and are not listed as equivalent
    #[arg(long, value_name = "N", default_value_t = 150, value_parser = clap::value_parser!(u16).range(1..))]
    sample: u16,
    /// Only part I of N of the sample
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: (usize, usize),
    /// Draw only mutants whose description matches; * is any text
    #[arg(long, value_name = "GLOB")]
    filter: Vec<String>,
}

fn shard(text: &str) -> Result<(usize, usize)> {
    let (part, parts) = text.split_once('/').context("a shard looks like 1/4")?;
    let (part, parts) = (part.parse()?, parts.parse()?);
    ensure!((1..=parts).contains(&part), "the parts are numbered from 1 to N");
    Ok((part, parts))
}

struct Mutant {
    /// As cargo-mutants names it, by line and column.
    name: String,
    /// Its file, its change and the text of its line, which edits elsewhere leave alone.
    description: String,
}

impl Mutant {
    fn is_among(&self, globs: &[String]) -> bool {
        globs.iter().any(|glob| WildMatch::new(glob).matches(&self.description))
    }
}

/// The file `mutants/equivalent.toml`.
#[derive(Deserialize)]
struct Equivalents {
    equivalent: Vec<Equivalent>,
}

#[derive(Deserialize)]
struct Equivalent {
    reason: String,
    mutants: Vec<String>,
}

impl Mutants {
    pub fn run(self, sh: &Shell) -> Result<()> {
        let lab = Lab::new(sh)?;
        let mut mutants = lab.mutants()?;
        println!("There are {} mutants.", mutants.len());
        set_aside_equivalents(&mut mutants)?;
        mutants.retain(|mutant| self.filter.is_empty() || mutant.is_among(&self.filter));
        mutants
            .sort_by_cached_key(|it| Sha256::digest(format!("{} {}", self.seed, it.description)));

        let (part, parts) = self.shard;
        let wanted = (part - 1..usize::from(self.sample)).step_by(parts).len();
        let mut drawn = mutants.iter().skip(part - 1).step_by(parts);
        let (mut caught, mut missed) = (0, Vec::new());
        // Each round replaces the mutants of the one before that did not compile.
        loop {
            let round: Vec<_> = drawn.by_ref().take(wanted - caught - missed.len()).collect();
            if round.is_empty() {
                break;
            }
            lab.judge(&round)?;
            caught += lab.outcome("caught")?.len() + lab.outcome("timeout")?.len();
            let names = lab.outcome("missed")?;
            missed.extend(round.into_iter().filter(|mutant| names.contains(&mutant.name)));
        }

        missed.iter().for_each(|mutant| println!("MISSED  {}", mutant.description));
        let judged = caught + missed.len();
        ensure!(judged > 0, "no mutant was judged");
        println!("The suite caught {caught} of {judged}. The floor is {FLOOR}%.");
        ensure!(100 * caught >= FLOOR * judged, "the share is below its floor");
        Ok(())
    }
}

fn set_aside_equivalents(mutants: &mut Vec<Mutant>) -> Result<()> {
    let list: Equivalents = toml::from_str(include_str!("mutants/equivalent.toml"))?;
    for Equivalent { reason, mutants: globs } in list.equivalent {
        let names_some = |glob: &&String| {
            mutants.iter().any(|mutant| mutant.is_among(std::slice::from_ref(glob)))
        };
        let stale: Vec<_> = globs.iter().filter(|glob| !names_some(glob)).collect();
        ensure!(stale.is_empty(), "equivalent.toml names what is no mutant: {stale:#?}");
        let count = mutants.extract_if(.., |mutant| mutant.is_among(&globs)).count();
        println!("{count:5} are equivalent: {reason}");
    }
    Ok(())
}

/// A copy of the project in which to mutate, and a suite that was built with no mutation.
struct Lab {
    /// Its working directory is the copy.
    shell: Shell,
    program: PathBuf,
    judge: PathBuf,
}

impl Lab {
    fn new(sh: &Shell) -> Result<Self> {
        let program = provision::cargo(sh, "cargo-mutants", CARGO_MUTANTS_VERSION)?;
        let copy = sh.create_dir("target/mutants/copy")?;
        let files = cmd!(sh, "git ls-files -z --cached --others --exclude-standard").read()?;
        for file in files.split_terminator('\0').filter(|file| sh.path_exists(file)) {
            let (bytes, copied) = (sh.read_binary_file(file)?, copy.join(file));
            // A file that is left alone is not compiled again.
            if fs::read(&copied).ok().as_ref() != Some(&bytes) {
                sh.write_file(copied, bytes)?;
            }
        }

        let shell = Shell::new()?;
        shell.change_dir(&copy);
        shell.set_var("CARGO_TARGET_DIR", copy.join("target"));
        shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
        cmd!(shell, "cargo test --no-run --package bp5-conformance --test mutant").run()?;
        let name = Path::new("bp5-conformance").with_extension(std::env::consts::EXE_EXTENSION);
        let judge = copy.with_file_name(&name);
        shell.copy_file(Path::new("target/debug").join(name), &judge)?;
        Ok(Self { shell, program, judge })
    }

    fn cargo_mutants(&self) -> Cmd<'_> {
        let program = &self.program;
        cmd!(self.shell, "{program} mutants --package bp5-format --package bp5-plain").quiet()
    }

    fn mutants(&self) -> Result<Vec<Mutant>> {
        let describe = |name: &str| {
            let [file, line, _column, change] = name.splitn(4, ':').collect::<Vec<_>>()[..] else {
                return None;
            };
            let source = self.shell.read_file(file).ok()?;
            let text = source.lines().nth(line.parse::<usize>().ok()? - 1)?.trim();
            let file = file.trim_start_matches("reference/").replace("/src/", "/");
            Some(Mutant { name: name.to_owned(), description: format!("{file}:{change} @ {text}") })
        };
        let names = self.cargo_mutants().arg("--list").read()?;
        let mutant = |name| describe(name).with_context(|| format!("{name:?} names no mutant"));
        names.lines().map(mutant).collect()
    }

    /// Leaves the outcomes in `mutants.out`.
    fn judge(&self, mutants: &[&Mutant]) -> Result<()> {
        let exactly = |mutant: &&Mutant| format!("--re=^{}$", regex_syntax::escape(&mutant.name));
        let run = self.cargo_mutants().args(mutants.iter().map(exactly));
        let run = run.args(["--in-place", "--caught", "--timeout=600", "--cap-lints=false"]);
        let run = run.args(["--test-package=bp5-conformance", "--cargo-arg=--test=mutant"]);
        let status = std::process::Command::from(run.env("BP5_JUDGE", &self.judge)).status()?;
        // It exits with 2 or 3 if a mutant was missed or timed out.
        ensure!(matches!(status.code(), Some(0 | 2 | 3)), "cargo-mutants failed");
        Ok(())
    }

    fn outcome(&self, list: &str) -> Result<Vec<String>> {
        let names = self.shell.read_file(format!("mutants.out/{list}.txt"))?;
        Ok(names.lines().map(str::to_owned).collect())
    }
}
