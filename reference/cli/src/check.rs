//! `bp5 check`

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bp5::check::{Finding, Report, Severity};
use bp5::{FileName, Rule};
use serde::Serialize;
use serde_json::json;

use crate::choice::Steps;
use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::words::{self, Folded, counted};
use crate::{Status, json};

#[derive(clap::Args)]
pub struct Check {
    /// The datasets
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Also read every block: payloads must decode, and statistics match
    #[arg(long)]
    data: bool,
    /// Read the data of these steps only: N, FIRST-LAST or FIRST-
    #[arg(long, value_name = "RANGE", requires = "data", value_parser = Steps::from_the_start)]
    steps: Option<Range<usize>>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Print JSON, with every finding
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let [path] = &self.paths[..] else { return self.run_many(out) };
        let report = self.check(path)?;
        if self.json {
            json::print(out, &Document::of(&report, self.data))?;
        } else {
            self.verdict(out, &report);
            self.caveat(out);
        }
        Ok(self.status(&report))
    }

    fn run_many(&self, out: &mut Terminal) -> Result<Status> {
        let (mut worst, mut documents) = (Status::Fine, Vec::new());
        let [mut sound, mut damaged, mut unchecked, mut unsafe_to_append] =
            [const { Vec::new() }; 4];
        for path in &self.paths {
            let (name, checked) = (path.display().to_string(), self.check(path));
            worst =
                worst.max(checked.as_ref().map_or(Status::Trouble, |report| self.status(report)));
            match (&checked, self.json) {
                (Ok(report), true) => {
                    documents.push(serde_json::to_value(Document::of(report, self.data))?);
                    documents.last_mut().expect("just added")["path"] = json!(name);
                }
                (Ok(report), false) => {
                    out.line(format_args!("== {name}"));
                    self.verdict(out, report);
                    out.line("");
                }
                (Err(trouble), _) => {
                    documents.push(json!({ "path": name, "error": trouble.to_string() }));
                    out.complain(format_args!("{name}: {trouble}"));
                }
            }
            match checked {
                Ok(report) if report.is_sound() => {
                    unsafe_to_append.extend((!report.safe_to_append).then(|| name.clone()));
                    sound.push(name);
                }
                Ok(_) => damaged.push(name),
                Err(_) => unchecked.push(name),
            }
        }
        let [sound_count, damaged_count, unchecked_count] =
            [&sound, &damaged, &unchecked].map(Vec::len);
        if self.json {
            let summary = json!({ "sound": sound_count, "damaged": damaged_count, "not_checked": unchecked_count });
            json::print(
                out,
                &json!({ "version": json::VERSION, "datasets": documents, "summary": summary }),
            )?;
            return Ok(worst);
        }
        self.caveat(out);
        for (title, names) in [
            ("not safe to append to", unsafe_to_append),
            ("damaged", damaged),
            ("not checked", unchecked),
        ] {
            names.iter().for_each(|name| out.line(format_args!("{title}: {name}")));
        }
        out.line(format_args!(
            "{} datasets: {sound_count} sound, {damaged_count} damaged, {unchecked_count} not checked.",
            self.paths.len()
        ));
        Ok(worst)
    }

    fn check(&self, path: &Path) -> bp5::Result<Report> {
        let check = bp5::check::Check::new()
            .data(self.data)
            .steps(self.steps.clone().unwrap_or(0..usize::MAX));
        check.progress(Progress::callback("checking")).run(path)
    }

    fn status(&self, report: &Report) -> Status {
        Status::flawed_if(!report.is_sound() || (self.strict && !report.findings.is_empty()))
    }

    fn verdict(&self, out: &mut Terminal, report: &Report) {
        findings(out, &report.findings);
        if report.repair_interrupted {
            out.line("Half repaired, so it may have more steps than it shows.");
            out.line("Appending is not safe until it is repaired.");
            return out.line("`bp5 repair PATH` finishes the repair, and `bp5 repair --undo PATH` takes it back.");
        }
        let (steps, whole) = (counted(report.steps, "step"), words::steps(&report.whole_steps));
        out.line(match report.is_sound() {
            true if !report.safe_to_append => format!("Sound, with warnings: {steps}."),
            true if report.verified_blocks < report.blocks => {
                format!("Sound as far as can be told: {steps}.")
            }
            true => format!("Sound: {steps}, none damaged."),
            false if report.whole_steps.is_empty() => "Damaged. No step is whole.".into(),
            false => format!("Damaged. Whole: {whole}."),
        });
        if self.data && report.blocks > 0 {
            let (blocks, verified) = (counted(report.blocks, "block"), report.verified_blocks);
            out.line(match verified {
                0 => format!("No block could be verified, of {blocks}."),
                _ => format!("Verified {verified} of {blocks}."),
            });
        }
        out.line(match (report.safe_to_append, report.closed) {
            (true, true) => "Appending is safe.",
            (true, false) => "Appending is safe once no writer is running.",
            (false, _) if report.repairable => "Appending is not safe until it is repaired.",
            (false, _) => "Appending is not safe.",
        });
        if report.stepless && !report.safe_to_append {
            out.line(
                "If the job was killed in its first step, remove the dataset or write it anew.",
            );
        }
        if report.steps > 0 && report.is_sound() && !report.closed {
            out.line("If its writer is gone, ADIOS2 may wait for ever at the last step.");
        }
        let is_unclosed = |found: &Finding| found.problem.rule() == Some(Rule::UnclosedDataset);
        if !report.is_sound() && report.findings.iter().any(is_unclosed) {
            out.line("If its writer is still running, a file that ends early may only lag behind.");
        }
        if report.findings.iter().any(|found| found.problem.file() == Some(FileName::Layouts)) {
            out.line("`bp5 repair --layouts-from OTHER PATH` takes layouts from another run of the same program.");
        }
        let recoverable = words::steps(&report.recoverable_steps);
        let data = if self.data && !report.is_sound() { " --data" } else { "" };
        match (report.is_sound() && report.safe_to_append && report.closed, report.repairable) {
            (true, _) => {}
            (false, true) => out.line(format_args!(
                "`bp5 repair{data} PATH` keeps {recoverable} in place, and `bp5 salvage SRC DST` in a copy."
            )),
            (false, false) if report.recoverable_steps.is_empty() => {
                out.line("`bp5 salvage --partial SRC DST` copies any intact parts; `bp5 explain` shows the bytes.");
            }
            (false, false) => out.line(format_args!(
                "`bp5 salvage SRC DST` copies {recoverable}, and `bp5 repair{data} --drop-lost PATH` keeps them in place."
            )),
        }
    }

    fn caveat(&self, out: &mut Terminal) {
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
    blocks: u64,
    verified_blocks: u64,
    recoverable_steps: Vec<[usize; 2]>,
    repairable: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    repair_interrupted: bool,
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
            blocks: report.blocks,
            verified_blocks: report.verified_blocks,
            recoverable_steps: json::runs(&report.recoverable_steps),
            repairable: report.repairable,
            repair_interrupted: report.repair_interrupted,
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
