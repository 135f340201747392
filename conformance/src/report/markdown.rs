//! A summary for the front page of a CI job.

use super::Report;
use super::finding::Finding;
use super::tally::{Grid, Standing, headline, scope};
use super::text::{code_block, code_span, counted};

/// CI services cut a summary off at about a megabyte.
const FINDINGS_SHOWN: usize = 30;

pub(super) fn render(report: &Report) -> String {
    let grid = Grid::of(report);
    let mut out = format!("## BP5 conformance: {}\n\n", headline(report).to_lowercase());
    out += &format!("{}: {}.\n\n", scope(report), grid.total);
    if !grid.writers.is_empty() {
        out += &format!("{}\n{}\n\n", matrix(&grid), Grid::LEGEND);
    }
    out += "| Implementation | Version |\n| --- | --- |\n";
    for participant in &report.implementations {
        let version = match &participant.not_run {
            Some(why) => format!("not run: {}", code_span(why)),
            None => participant.version.as_deref().map(code_span).unwrap_or_default(),
        };
        out += &format!("| {} | {version} |\n", code_span(&participant.name));
    }
    out + &findings(&Finding::all(report, Standing::Fixed))
}

fn matrix(grid: &Grid) -> String {
    let readers: String =
        grid.readers.iter().map(|name| format!(" {} |", code_span(name))).collect();
    let mut out = format!("| writer ↓ reader → |{readers}\n");
    out += &format!("| --- |{}\n", " ---: |".repeat(grid.readers.len()));
    for writer in &grid.writers {
        out += &format!("| {} |", code_span(writer));
        for tally in grid.row(writer) {
            let grave = matches!(tally.gravest(), Some(Standing::New | Standing::Stale));
            let emphasis = if grave { "**" } else { "" };
            out += &format!(" {emphasis}{}{emphasis} |", tally.cell());
        }
        out.push('\n');
    }
    out
}

fn findings(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let mut out = format!("\n### {}\n", counted(findings.len(), "finding"));
    for finding in findings.iter().take(FINDINGS_SHOWN) {
        let text = format!("{} {}\n{}", finding.label(), finding.title(), finding.details());
        out += &format!("\n{}", code_block("text", &text));
    }
    if findings.len() > FINDINGS_SHOWN {
        out += &format!("\n`report.html` has the other {}.\n", findings.len() - FINDINGS_SHOWN);
    }
    out
}
