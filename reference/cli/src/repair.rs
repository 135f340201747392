//! `bp5 repair`

use std::path::PathBuf;

use anyhow::Result;
use bp5::repair::{Change, Report};
use bp5::{FileName, Rule};

use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::words::{self, counted};
use crate::{Status, outcome};

#[derive(clap::Args)]
#[command(after_help = UNSEEN)]
pub struct Repair {
    /// The dataset
    path: PathBuf,
    /// Print the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Restore what the last repair replaced
    #[arg(long, conflicts_with_all = ["dry_run", "layouts_from", "data", "drop_lost", "column_major"])]
    undo: bool,
    /// Take lost layouts from another dataset of the same program
    #[arg(long, value_name = "PATH")]
    layouts_from: Option<PathBuf>,
    /// Also read every block, as `check --data` does
    #[arg(long)]
    data: bool,
    /// Give up every step that is not whole; one before a whole step stays, with no variables
    #[arg(long)]
    drop_lost: bool,
    #[command(flatten)]
    order: outcome::Order,
}

const UNSEEN: &str =
    "A running ADIOS2 takes no lock, so bp5 cannot see it. Make sure that the job has ended.";

impl Repair {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        if self.undo {
            let changes = bp5::repair::undo(&self.path)?;
            let files: Vec<_> = changes.iter().map(|change| change.file.to_string()).collect();
            out.line(format_args!("Restored {} as before the repair.", files.join(", ")));
            return Ok(Status::Fine);
        }
        let mut repair = bp5::repair::Repair::new()
            .dry_run(self.dry_run)
            .data(self.data)
            .drop_lost(self.drop_lost)
            .array_order(self.order.assumed())
            .progress(Progress::callback("repairing"));
        if let Some(sibling) = &self.layouts_from {
            repair = repair.layouts_from(sibling);
        }
        let report = repair.run(&self.path)?;
        if report.was_interrupted {
            out.line(match self.dry_run {
                true => "An interrupted repair would be finished first. After that:",
                false => "An interrupted repair was finished first. After that:",
            });
        }
        match &report.obstacle {
            Some(obstacle) => self.refusal(out, &report, obstacle),
            None if report.changes.is_empty() => {
                let steps = counted(report.steps.kept_steps(), "step");
                out.line(format_args!("Nothing to repair: {steps}, closed and sound."));
            }
            None => self.plan(out, &report),
        }
        Ok(Status::flawed_if(report.obstacle.is_some()))
    }

    fn refusal(&self, out: &mut Terminal, report: &Report, obstacle: &str) {
        outcome::losses(out, &report.steps);
        out.line(format_args!("Cannot be mended: {obstacle}. Nothing was changed."));
        self.advise(out, report);
        if report.steps.kept_steps() > 0 {
            let whole = words::steps(&report.steps.kept);
            out.line(format_args!(
                "--drop-lost keeps {whole} in place, and `bp5 salvage SRC DST` in a copy."
            ));
        } else if report.steps.has_intact_parts {
            out.line("`bp5 salvage --partial SRC DST` copies the parts that are intact.");
        }
    }

    fn plan(&self, out: &mut Terminal, report: &Report) {
        outcome::losses(out, &report.steps);
        if report.uncommitted_bytes > 0 {
            out.line(format_args!(
                "Uncommitted, and dropped: {} of md.0.",
                counted(report.uncommitted_bytes, "byte")
            ));
        }
        if report.was_unclosed {
            out.line("Its writer did not close it, and the repair does.");
        }
        outcome::consequences(out, &report.steps);
        self.advise(out, report);
        for &Change { file, before, after, .. } in &report.changes {
            let before = before.map_or("missing".into(), |length| counted(length, "byte"));
            out.line(format_args!("  {file}: {before} before, {} after", counted(after, "byte")));
        }
        let steps = words::steps(&report.steps.kept);
        match report.backup.as_ref().and_then(|backup| backup.file_name()) {
            None => out.line(format_args!("It would be sound, with {steps}. Nothing was changed.")),
            Some(backup) => {
                out.line(format_args!(
                    "Repaired: it is sound, with {steps}. No data file was changed."
                ));
                out.line(format_args!(
                    "What was replaced is in {}; --undo restores it.",
                    backup.display()
                ));
            }
        }
        out.line(UNSEEN);
    }

    fn advise(&self, out: &mut Terminal, report: &Report) {
        let lacks_layout = |(_, reason): &(_, bp5::Error)| {
            reason.file() == Some(FileName::Layouts)
                || (reason.rule() == Some(Rule::RecordHeader) && reason.message().contains("mmd.0"))
        };
        if report.steps.lost.iter().any(lacks_layout) {
            out.line(match self.layouts_from {
                None => {
                    "--layouts-from PATH takes lost layouts from another run of the same program."
                }
                Some(_) => {
                    "The other dataset lacks those layouts too: it must have the same variables."
                }
            });
        }
    }
}
