//! `cargo xtask mutants`: how many small faults in the codecs and the plain reference the
//! conformance suite catches (`docs/mutants.md`).

mod lab;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use xshell::Shell;

use lab::{Lab, Mutant, Outcome};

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
    /// Judge again only what earlier runs did not catch, as after adding cases
    #[arg(long)]
    iterate: bool,
    /// A build of bp5-conformance to judge with; an optimized one saves time
    #[arg(long, value_name = "PROGRAM")]
    judge: Option<PathBuf>,
}

fn shard(text: &str) -> Result<(usize, usize)> {
    let (part, parts) = text.split_once('/').context("a shard looks like 1/4")?;
    let (part, parts) = (part.parse()?, parts.parse()?);
    ensure!((1..=parts).contains(&part), "the parts are numbered from 1 to N");
    Ok((part, parts))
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
        let lab = Lab::new(sh, self.judge.as_deref())?;
        let mut mutants = lab.mutants()?;
        println!("There are {} mutants.", mutants.len());
        set_aside_equivalents(&mut mutants)?;
        mutants.retain(|mutant| self.filter.is_empty() || mutant.is_among(&self.filter));
        let mut record = Record::load(sh, self.iterate)?;
        mutants
            .sort_by_cached_key(|it| Sha256::digest(format!("{} {}", self.seed, it.description)));

        let (part, parts) = self.shard;
        let wanted = (part - 1..usize::from(self.sample)).step_by(parts).len();
        let (mut caught, mut missed) = (0, Vec::new());
        for mutant in mutants.iter().skip(part - 1).step_by(parts) {
            if caught + missed.len() == wanted {
                break;
            }
            match record.outcome(sh, &lab, mutant)? {
                Outcome::Caught => caught += 1,
                Outcome::Missed => missed.push(mutant),
                Outcome::DoesNotCompile => {}
            }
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

/// The outcomes so far, by description.
struct Record(BTreeMap<String, Outcome>);

impl Record {
    const FILE: &str = "target/mutants/outcomes.json";

    fn load(sh: &Shell, keeps_earlier: bool) -> Result<Self> {
        let mut outcomes = BTreeMap::new();
        if keeps_earlier && sh.path_exists(Self::FILE) {
            outcomes = serde_json::from_str(&sh.read_file(Self::FILE)?)?;
            outcomes.retain(|_, outcome| *outcome != Outcome::Missed);
        }
        Ok(Self(outcomes))
    }

    fn outcome(&mut self, sh: &Shell, lab: &Lab, mutant: &Mutant) -> Result<Outcome> {
        if let Some(&known) = self.0.get(&mutant.description) {
            return Ok(known);
        }
        let outcome = lab.judge(mutant)?;
        eprintln!("{outcome:?}: {}", mutant.description);
        self.0.insert(mutant.description.clone(), outcome);
        sh.write_file(Self::FILE, serde_json::to_string_pretty(&self.0)?)?;
        Ok(outcome)
    }
}
