//! `bp5 salvage`

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use bp5::salvage::Report;

use crate::choice::Steps;
use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::{Status, outcome, words};

#[derive(clap::Args)]
pub struct Salvage {
    /// The damaged dataset, which is only read
    #[arg(value_name = "SRC")]
    source: PathBuf,
    /// Where to put the copy; nothing may be there yet
    #[arg(value_name = "DST")]
    destination: PathBuf,
    /// Also keep the intact variables and blocks of damaged steps
    #[arg(long)]
    partial: bool,
    /// Leave a lost step in place, with its attributes and no variables [default for openPMD]
    #[arg(long)]
    keep_numbers: bool,
    /// Number the kept steps from 0, even in openPMD
    #[arg(long, conflicts_with = "keep_numbers")]
    renumber: bool,
    /// Copy only these steps: N, FIRST-LAST or FIRST-
    #[arg(long, value_name = "RANGE", value_parser = Steps::from_the_start)]
    steps: Option<Range<usize>>,
    /// Say what would be kept and lost, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    order: outcome::Order,
}

impl Salvage {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let report = match self.salvage() {
            Err(damage) if damage.kind() == bp5::ErrorKind::Damaged => {
                out.line(format_args!("lost: {damage}"));
                Report::default()
            }
            report => report?,
        };
        outcome::losses(out, &report);
        let kept = report.kept_steps();
        if kept == 0 {
            out.line("No step is whole, so nothing was written.");
        } else {
            let verb = if self.dry_run { "Would save" } else { "Saved" };
            let (steps, destination) = (words::steps(&report.kept), self.destination.display());
            out.line(
                match report.keeps_numbers
                    || report.kept.last().is_some_and(|last| last.end == kept)
                {
                    true => format!("{verb} {steps} to {destination}."),
                    false => {
                        format!("{verb} {steps} to {destination}, where they are numbered from 0.")
                    }
                },
            );
            outcome::consequences(out, &report);
        }
        if report.has_intact_parts {
            out.line("Parts of the lost steps are intact, and --partial keeps them.");
        }
        Ok(Status::flawed_if(kept == 0))
    }

    fn salvage(&self) -> bp5::Result<Report> {
        let mut salvage = bp5::salvage::Salvage::new()
            .partial(self.partial)
            .steps(self.steps.clone().unwrap_or(0..usize::MAX))
            .array_order(self.order.assumed())
            .progress(Progress::callback("salvaging"));
        if self.keep_numbers || self.renumber {
            salvage = salvage.keep_numbers(self.keep_numbers);
        }
        match self.dry_run {
            true => salvage.dry_run(&self.source, &self.destination),
            false => salvage.run(&self.source, &self.destination),
        }
    }
}
