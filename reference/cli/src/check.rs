//! `bp5 check`

use std::path::PathBuf;

use anyhow::Result;
use bp5::check::{Finding, Report, Severity};
use serde::Serialize;

use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::words::{self, Folded, counted};
use crate::{Status, json};

#[derive(clap::Args)]
pub struct Check {
    /// The dataset
    path: PathBuf,
    /// Also read every block: payloads must decode, and statistics match
    #[arg(long)]
    data: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Print JSON, with every finding
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let check = bp5::check::Check::new().data(self.data);
        let report = check.progress(Progress::callback("checking")).run(&self.path)?;
        if self.json {
            json::print(out, &Document::of(&report, self.data))?;
        } else {
            findings(out, &report.findings);
            self.verdict(out, &report);
        }
        Ok(Status::flawed_if(!report.is_sound() || (self.strict && !report.findings.is_empty())))
    }

    fn verdict(&self, out: &mut Terminal, report: &Report) {
        let whole = words::steps(&report.whole_steps);
        out.line(match report.is_sound() {
            true => format!("Sound: {}, none damaged.", counted(report.steps, "step")),
            false if report.whole_steps.is_empty() => "Damaged. No step is whole.".into(),
            false => format!("Damaged. Whole: {whole}."),
        });
        out.line(match (report.safe_to_append, report.closed) {
            (true, true) => "Appending is safe.",
            (true, false) => "Appending is safe once no writer is running.",
            (false, _) => "Appending is not safe.",
        });
        if report.steps > 0 && report.is_sound() && !report.closed {
            out.line("If its writer is gone, ADIOS2 may wait for ever at the last step.");
            out.line("`bp5 salvage SRC DST` makes a closed copy.");
        } else if !report.is_sound() {
            out.line(
                "`bp5 salvage SRC DST` copies what can be saved; `bp5 explain` shows the bytes.",
            );
        }
        out.line(match self.data {
            true => "BP5 has no checksums: a changed value shows only if it breaks its block's statistics or payload.",
            false => "BP5 has no checksums, and array data was not read; --data verifies what can be.",
        });
    }
}

/// Folded, and followed by an empty line if there are any.
pub fn findings<'a>(out: &mut Terminal, findings: impl IntoIterator<Item = &'a Finding>) {
    let mut folded = Folded::new();
    for Finding { severity, problem, step, .. } in findings {
        let key = (*severity == Severity::Error, words::likeness(problem));
        folded.add(key, *step, format_args!("{severity}: {problem}"));
    }
    let has_lines = !folded.is_empty();
    folded.lines().chain(has_lines.then(String::new)).for_each(|line| out.line(line));
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    sound: bool,
    steps: usize,
    intact_steps: usize,
    whole_steps: Vec<[usize; 2]>,
    closed: bool,
    safe_to_append: bool,
    data_checked: bool,
    findings: Vec<Entry<'a>>,
}

#[derive(Serialize)]
pub struct Entry<'a> {
    rule: Option<&'static str>,
    severity: String,
    file: Option<String>,
    offset: Option<u64>,
    step: Option<usize>,
    message: &'a str,
}

impl<'a> Document<'a> {
    fn of(report: &'a Report, data_checked: bool) -> Self {
        Self {
            version: json::VERSION,
            sound: report.is_sound(),
            steps: report.steps,
            intact_steps: report.intact_steps(),
            whole_steps: json::runs(&report.whole_steps),
            closed: report.closed,
            safe_to_append: report.safe_to_append,
            data_checked,
            findings: report.findings.iter().map(Entry::of).collect(),
        }
    }
}

impl<'a> Entry<'a> {
    pub fn of(Finding { severity, problem, step, .. }: &'a Finding) -> Self {
        Self {
            rule: problem.rule().map(|rule| rule.id()),
            severity: severity.to_string(),
            file: problem.file().map(|file| file.to_string()),
            offset: problem.offset(),
            step: *step,
            message: problem.message(),
        }
    }
}
