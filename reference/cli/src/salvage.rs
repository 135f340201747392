//! `bp5 salvage`

use std::path::PathBuf;

use anyhow::Result;
use bp5::salvage::Report;

use crate::Status;
use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::words::{self, Folded, counted};

#[derive(clap::Args)]
pub struct Salvage {
    /// The damaged dataset, which is only read
    #[arg(value_name = "SRC")]
    source: PathBuf,
    /// Where to put the copy; nothing may be there yet
    #[arg(value_name = "DST")]
    destination: PathBuf,
}

impl Salvage {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let salvage = bp5::salvage::Salvage::new().progress(Progress::callback("salvaging"));
        let report = match salvage.run(&self.source, &self.destination) {
            Err(damage) if damage.kind() == bp5::ErrorKind::Damaged => {
                out.line(format_args!("lost: {damage}"));
                Report::default()
            }
            report => report?,
        };
        losses(out, &report);
        let kept = report.kept_steps();
        if kept == 0 {
            out.line("No step is whole, so nothing was written.");
            return Ok(Status::Flawed);
        }
        let (steps, destination) = (words::steps(&report.kept), self.destination.display());
        out.line(match report.kept.last().is_some_and(|last| last.end == kept) {
            true => format!("Saved {steps} to {destination}."),
            false => format!("Saved {steps} to {destination}, where they are numbered from 0."),
        });
        attributes(
            out,
            "Attributes of lost steps, now set in a kept one",
            &report.moved_attributes,
        );
        attributes(out, "Attributes whose last change is lost", &report.stale_attributes);
        if report.may_lack_attributes {
            out.line(
                "Any attribute that an unreadable step set is missing, or has its older value.",
            );
        }
        if report.unflattened {
            out.line(
                "The source showed its steps as one. The copy does not, as that would have holes.",
            );
        }
        Ok(Status::Fine)
    }
}

fn losses(out: &mut Terminal, report: &Report) {
    let (mut folded, mut lost) = (Folded::new(), Vec::new());
    for (step, reason) in &report.lost {
        folded.add(
            words::likeness(reason),
            Some(*step),
            format_args!("lost step {step}: {reason}"),
        );
        words::add_step(&mut lost, *step);
    }
    folded.lines().for_each(|line| out.line(line));
    if let Some(reason) = &report.uncounted {
        out.line(format_args!("lost any later steps: {reason}"));
    }
    match (lost.is_empty(), &report.uncounted) {
        (false, _) => {
            out.line("");
            out.line(format_args!(
                "Lost {}: {}.",
                counted(report.lost.len(), "step"),
                words::runs(&lost)
            ));
        }
        (true, Some(_)) => out.line(""),
        (true, None) if report.kept_steps() > 0 => out.line("No committed step was lost."),
        (true, None) => {}
    }
}

fn attributes(out: &mut Terminal, title: &str, names: &[String]) {
    const SHOWN: usize = 20;
    if !names.is_empty() {
        let more = if names.len() > SHOWN {
            format!(" and {} more", names.len() - SHOWN)
        } else {
            String::new()
        };
        out.line(format_args!("{title}: {}{more}.", names[..names.len().min(SHOWN)].join(", ")));
    }
}
