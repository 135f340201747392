//! `bp5 explain`

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, bail};
use bp5::FileName;
use bp5::explain::{Note, explain};
use bp5::store::Directory;

use crate::terminal::Terminal;
use crate::words::{self, counted};
use crate::{Status, check};

const BYTES_PER_ROW: usize = 16;
const MOST_ROWS: usize = 4;

#[derive(clap::Args)]
pub struct Explain {
    /// The dataset
    path: PathBuf,
    /// Of md.0, show only this step
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// Show long runs of bytes in full
    #[arg(long)]
    full: bool,
}

impl Explain {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let report = explain(Directory::open(&self.path)?, self.step, &mut |note| {
            self.show(out, note);
            if out.is_open() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        out.line("");
        let is_shown =
            |file| matches!(file, FileName::Index | FileName::Layouts | FileName::Metadata);
        check::findings(
            out,
            report.findings.iter().filter(|f| !f.problem.file().is_some_and(is_shown)),
        );
        match self.step {
            _ if !report.is_sound() => {
                out.line(format_args!("Damaged. Whole: {}.", words::steps(&report.whole_steps)));
            }
            Some(step) if step >= report.steps => {
                bail!("there is no step {step} among the dataset's {}", report.steps)
            }
            _ => out.line("Sound."),
        }
        Ok(Status::flawed_if(!report.is_sound()))
    }

    fn show(&self, out: &mut Terminal, note: Note<'_>) {
        match note {
            Note::File(file, length) => {
                if file != FileName::Index {
                    out.line("");
                }
                let length = length.map_or("missing".into(), |length| counted(length, "byte"));
                out.line(format_args!("== {file}: {length} =="));
            }
            Note::Heading(text) => out.line(format_args!("-- {text}")),
            Note::Bytes(offset, bytes, meaning) => self.rows(out, offset, bytes, meaning),
            Note::Finding(finding) => {
                out.line(format_args!("{:>8}  {}: {}", "^^^", finding.severity, finding.problem));
            }
        }
    }

    fn rows(&self, out: &mut Terminal, offset: u64, bytes: &[u8], mut meaning: &str) {
        let shown =
            if self.full { bytes.len() } else { bytes.len().min(MOST_ROWS * BYTES_PER_ROW) };
        let offsets = (offset..).step_by(BYTES_PER_ROW);
        for (offset, row) in offsets.zip(bytes[..shown].chunks(BYTES_PER_ROW)) {
            let hex: String = row.iter().map(|byte| format!("{byte:02x} ")).collect();
            let (width, meaning) = (3 * BYTES_PER_ROW, std::mem::take(&mut meaning));
            out.line(format!("{offset:8}  {hex:width$} {meaning}").trim_end());
        }
        if shown < bytes.len() {
            out.line(format_args!("{:8}  and {} more", "", bytes.len() - shown));
        }
    }
}
