//! A seeded campaign of accidents to datasets whose content is known (`docs/damage.md`).

mod accident;
mod adios2;
mod content;
mod files;
mod runs;
mod tally;
mod trial;
mod truth;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use fastrand::Rng;

use accident::{Accident, KINDS};
use adios2::Adios2;
use files::Files;
use tally::{Counts, Tally};
use trial::Trial;
use truth::Truth;

/// Damage datasets, and hold check, repair, salvage and append to the truth
#[derive(Parser)]
#[command(bin_name = "cargo xtask damage")]
struct Campaign {
    /// A conda environment with ADIOS2 and MPICH
    #[arg(long, hide = true)]
    environment: PathBuf,
    /// Which accidents to draw
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many accidents of each of the six kinds befall each dataset
    #[arg(long, default_value_t = 10)]
    rounds: usize,
    /// A sample for CI: two accidents to each dataset, and ADIOS2 with up to 4 ranks
    #[arg(long, conflicts_with = "rounds")]
    quick: bool,
    /// Take only the datasets whose name contains this
    #[arg(long, default_value = "")]
    filter: String,
    /// Keep each damaged dataset that shows a fault or loses a step in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

impl Campaign {
    fn run(&self) -> Result<Tally> {
        let mut adios2 = Adios2::start(&self.environment)?;
        let alone = adios2.append(&Files::new())?.map_err(|why| anyhow!(why))?;
        let appended = adios2.read(&alone)?.map_err(|why| anyhow!(why))?.concat();
        let datasets = runs::all(&self.filter, if self.quick { 4 } else { 64 }, &adios2)?;
        ensure!(!datasets.is_empty(), "no dataset's name contains {:?}", self.filter);

        let mut tally = Tally::default();
        for (place, (name, files)) in datasets.into_iter().enumerate() {
            let truth = &Truth::of(name, files, &mut adios2)?;
            let numbers =
                if self.quick { 2 * place..2 * place + 2 } else { 0..self.rounds * KINDS.len() };
            for number in numbers {
                let mut rng = self.rng(&truth.name, number);
                let accident = &Accident::befall(truth, KINDS[number % KINDS.len()], &mut rng);
                let (adios2, appended) = (&mut adios2, &appended[..]);
                let (counts, faults) = Default::default();
                let mut trial = Trial { truth, accident, adios2, appended, rng, counts, faults };
                let title = format!("{}/{number}", truth.name);
                trial.run().with_context(|| format!("{title}: {}", accident.description))?;
                self.show(&title, &trial)?;
                tally.add(accident.kind, &trial.counts, trial.faults.iter().map(|found| found.0));
            }
        }
        Ok(tally)
    }

    /// A trial is the same whichever others are run.
    fn rng(&self, dataset: &str, number: usize) -> Rng {
        let words = dataset.bytes().map(u64::from).chain([number as u64]);
        words.fold(Rng::with_seed(self.seed), |mut rng, word| Rng::with_seed(rng.u64(..) ^ word))
    }

    fn show(&self, title: &str, trial: &Trial<'_>) -> Result<()> {
        let Counts { placeable, placeable_recovered, .. } = trial.counts;
        if trial.faults.is_empty() && placeable_recovered == placeable {
            return Ok(());
        }
        let accident = &trial.accident.description;
        println!("{title}: {accident}: {placeable_recovered} of {placeable} steps recovered");
        trial.faults.iter().take(3).for_each(|(fault, what)| println!("    {fault:?}: {what}"));
        self.keep.iter().try_for_each(|keep| files::save(&trial.accident.files, &keep.join(title)))
    }
}

fn main() -> Result<ExitCode> {
    let tally = Campaign::parse().run()?;
    println!("{tally}");
    Ok(if tally.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
