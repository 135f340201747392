//! Making mutants with cargo-mutants, and having the suite judge them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;
use xshell::{Cmd, Shell, cmd};

use crate::provision;

const CARGO_MUTANTS_VERSION: &str = "27.1.0";
/// Unoptimized, the plain reader takes a minute over the largest cases.
const OPTIMIZED: &str = "
[profile.dev.package]
bp5-format = { opt-level = 1, debug-assertions = false }
bp5-plain = { opt-level = 1, debug-assertions = false }
";
/// The lists in which cargo-mutants leaves the outcomes.
const LISTS: [(&str, Outcome); 4] = [
    ("caught", Outcome::Caught),
    ("timeout", Outcome::Caught),
    ("missed", Outcome::Missed),
    ("unviable", Outcome::DoesNotCompile),
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Caught,
    Missed,
    DoesNotCompile,
}

pub struct Mutant {
    /// As cargo-mutants names it, by line and column.
    name: String,
    /// The shard of all mutants that has only this one.
    shard: String,
    /// Its file, its change, the text of its line and its column there, which edits elsewhere leave alone.
    pub description: String,
}

impl Mutant {
    pub fn is_among(&self, globs: &[String]) -> bool {
        globs.iter().any(|glob| WildMatch::new(glob).matches(&self.description))
    }
}

/// A copy of the project in which to mutate, judged by a suite that was built with no mutation.
pub struct Lab {
    /// Its working directory is the copy.
    shell: Shell,
    program: PathBuf,
}

impl Lab {
    pub fn new(sh: &Shell, judge: Option<&Path>) -> Result<Self> {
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

        let mut settings = sh.read_file(".cargo/config.toml")?;
        settings += OPTIMIZED;
        sh.write_file(copy.join(".cargo/config.toml"), settings)?;

        let shell = Shell::new()?;
        shell.change_dir(&copy);
        shell.set_var("CARGO_TARGET_DIR", copy.join("target"));
        shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
        shell.set_var("CARGO_INCREMENTAL", "1");
        cmd!(shell, "cargo test --no-run --package bp5-conformance --test mutant").run()?;
        let name = Path::new("bp5-conformance").with_extension(std::env::consts::EXE_EXTENSION);
        let (built, kept) = (copy.join("target/debug").join(&name), copy.with_file_name(name));
        sh.copy_file(judge.unwrap_or(&built), &kept)?;
        shell.set_var("BP5_JUDGE", kept);
        let unmutated = cmd!(shell, "cargo test --quiet --package bp5-conformance --test mutant");
        unmutated.ignore_stdout().run().context("the plain reference fails with no mutation")?;
        Ok(Self { shell, program })
    }

    fn cargo_mutants(&self) -> Cmd<'_> {
        let program = &self.program;
        cmd!(self.shell, "{program} mutants --package bp5-format --package bp5-plain").quiet()
    }

    pub fn mutants(&self) -> Result<Vec<Mutant>> {
        let describe = |name: &str| {
            let [file, line, column, change] = name.splitn(4, ':').collect::<Vec<_>>()[..] else {
                return None;
            };
            let source = self.shell.read_file(file).ok()?;
            let text = source.lines().nth(line.parse::<usize>().ok()? - 1)?.trim();
            let file = file.trim_start_matches("reference/").replace("/src/", "/");
            // A glob could not tell an asterisk from any other operator.
            let change = change.replace('*', "×");
            Some(format!("{file}:{change} @ {text} #{column}"))
        };
        let names = self.cargo_mutants().arg("--list").read()?;
        let all = names.lines().count();
        let mutant = |(number, name): (usize, &str)| {
            let description =
                describe(name).with_context(|| format!("{name:?} names no mutant"))?;
            Ok(Mutant { name: name.into(), shard: format!("{number}/{all}"), description })
        };
        names.lines().enumerate().map(mutant).collect()
    }

    pub fn judge(&self, mutant: &Mutant) -> Result<Outcome> {
        // A filter by name would let through every mutant that deletes a field.
        let run = self.cargo_mutants().args(["--sharding=round-robin", "--shard", &mutant.shard]);
        let run = run.args(["--in-place", "--timeout=180", "--cap-lints=false"]);
        // Its own baseline would look for the test among the mutated packages.
        let run = run.arg("--baseline=skip");
        let run = run.args(["--test-package=bp5-conformance", "--cargo-arg=--test=mutant"]);
        let said = run.ignore_status().output()?.stderr;
        let lists_it = |(list, _): &(&str, Outcome)| {
            let names = self.shell.read_file(format!("mutants.out/{list}.txt"));
            names.is_ok_and(|names| names.trim_end() == mutant.name)
        };
        let listed = LISTS.into_iter().find(lists_it).map(|(_, outcome)| outcome);
        listed.with_context(|| format!("cargo-mutants failed: {}", String::from_utf8_lossy(&said)))
    }
}
