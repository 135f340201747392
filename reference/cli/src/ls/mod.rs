//! `bp5 ls`

mod blocks;
mod listing;
mod row;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bp5::check::{Check, Finding, Report, Severity};
use bp5::{ErrorKind, Reader};
use serde::Serialize;
use serde_json::{Value as Json, json};

use blocks::Blocks;
use listing::Listing;

use crate::choice::{Names, Pattern, Steps};
use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::words::{self, counted};
use crate::{Status, check, json};

#[derive(clap::Args)]
pub struct Ls {
    /// The dataset
    path: PathBuf,
    /// Only the variables and attributes that match; * is any text, and ? one character
    #[arg(value_name = "GLOB")]
    patterns: Vec<Pattern>,
    /// Only these steps: N, FIRST-LAST or FIRST-, where -1 is the last
    #[arg(long, alias = "step", value_name = "RANGE", allow_hyphen_values = true)]
    steps: Option<Steps>,
    /// Also list each block of each step
    #[arg(long)]
    blocks: bool,
    /// Leave the attributes out
    #[arg(long)]
    no_attributes: bool,
    /// List each value that an attribute has had, with the step that set it
    #[arg(long, conflicts_with = "no_attributes")]
    attributes_by_step: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    listing: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocks: Option<Blocks<'a>>,
}

impl Ls {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let reader = match Reader::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::Io => return Err(error.into()),
            // If it does not open, the survey says why.
            opened => opened.ok(),
        };
        let (reader, names) = (reader.as_ref(), Names { only: &self.patterns, ignored: &[] });
        let count = reader.map_or(0, Reader::step_count);
        let steps = self.steps.unwrap_or(Steps::ALL).among(count)?;
        let is_flattened = reader.is_some_and(Reader::is_flattened);

        let mut listing = Listing::new(self, names, steps.clone());
        let check = Check::new().progress(Progress::callback("listing"));
        let mut report = check.survey(&self.path, |step| {
            listing.add(if is_flattened { 0 } else { step.number }, step)
        })?;
        if let Some(reader) = reader.filter(|_| is_flattened) {
            report.steps = report.steps.min(1);
            report.whole_steps = Vec::from_iter((report.is_sound() && count == 1).then_some(0..1));
            reader.step(0).into_iter().try_for_each(|step| listing.show_as_one(&step))?;
        }
        let has_steps = self.steps.is_none() || steps.start < count || !report.is_sound();
        ensure!(has_steps, "there is no step {} among the dataset's {count}", steps.start);

        let blocks = reader.filter(|_| self.blocks).map(|reader| Blocks { reader, names, steps });
        if self.json {
            json::print(out, &Document { listing: document(&listing, reader, &report), blocks })?;
        } else {
            out.line(reader.map_or("damaged, no step whole".into(), |it| headline(it, &report)));
            listing.print(out);
            blocks.map_or(Ok(()), |blocks| blocks.print(out))?;
        }
        match first_error(&report) {
            Some(first) => {
                out.complain(&first.problem);
                out.complain("the dataset is damaged, and what is listed may not all read");
                out.complain(words::ASK_CHECK);
            }
            None => ensure!(self.patterns.is_empty() || !listing.is_empty(), "no name matches"),
        }
        Ok(Status::flawed_if(!report.is_sound()))
    }
}

fn first_error(report: &Report) -> Option<&Finding> {
    report.findings.iter().find(|finding| finding.severity == Severity::Error)
}

fn headline(reader: &Reader, report: &Report) -> String {
    let steps = match report.is_sound() {
        true => counted(report.steps, "step"),
        false => format!("damaged, {} whole", words::steps(&report.whole_steps)),
    };
    let flattened = if reader.is_flattened() { ", flattened" } else { "" };
    let closed = if report.closed { "closed" } else { "not closed" };
    format!("{steps}{flattened}, {closed}, {}, {}", reader.byte_order(), reader.array_order())
}

fn document(listing: &Listing<'_>, reader: Option<&Reader>, report: &Report) -> Json {
    json!({
        "version": json::VERSION,
        "sound": report.is_sound(),
        "damage": first_error(report).map(check::Entry::of),
        "steps": report.steps,
        "whole_steps": json::runs(&report.whole_steps),
        "closed": report.closed,
        "flattened": reader.map(Reader::is_flattened),
        "byte_order": reader.map(|reader| reader.byte_order().to_string()),
        "array_order": reader.map(|reader| reader.array_order().to_string()),
        "variables": listing.variables_json(),
        "unreadable": listing.unreadable_json(),
        "attributes": listing.attributes_json(),
    })
}
