//! Counting results by what they mean for the run.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::text::counted;
use super::{CaseResult, Level, Report, Verdict};

/// What a result means for the run, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Standing {
    New,
    Stale,
    /// It failed in the baseline.
    Fixed,
    Known,
    /// No list has this failure, but the baseline did not pass either.
    Old,
    Open,
    Pass,
    Unsupported,
    NotRun,
}

use Standing::{Fixed, Known, New, NotRun, Old, Open, Pass, Stale, Unsupported};

impl Standing {
    const ALL: [Self; 9] = [New, Stale, Fixed, Known, Old, Open, Pass, Unsupported, NotRun];

    pub(super) fn of(result: &CaseResult) -> Self {
        match result.verdict {
            verdict if verdict.is_failure() && result.fails_the_run() => New,
            _ if result.fails_the_run() => Stale,
            _ if result.is_fixed() => Fixed,
            Verdict::Pass => Pass,
            Verdict::Unsupported => Unsupported,
            Verdict::NotRun => NotRun,
            _ if result.level == Level::Open => Open,
            _ if result.known => Known,
            _ => Old,
        }
    }

    fn describe(self, count: usize) -> String {
        match self {
            New => counted(count, "new failure"),
            Stale => counted(count, "stale known failure"),
            Fixed => format!("{count} fixed"),
            Known => counted(count, "known failure"),
            Old => counted(count, "old failure"),
            Open => counted(count, "open difference"),
            Pass => format!("{count} passed"),
            Unsupported => format!("{count} unsupported"),
            NotRun => format!("{count} not run"),
        }
    }
}

/// How many results have each standing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally([usize; Standing::ALL.len()]);

impl Tally {
    fn add(&mut self, result: &CaseResult) {
        self.0[Standing::of(result) as usize] += 1;
    }

    fn count(&self, standing: Standing) -> usize {
        self.0[standing as usize]
    }

    pub(super) fn gravest(&self) -> Option<Standing> {
        Standing::ALL.into_iter().find(|&standing| self.count(standing) > 0)
    }

    /// The text of a cell of the matrix, which [`Grid::LEGEND`] explains.
    pub(super) fn cell(&self) -> String {
        let unexpected = self.count(New) + self.count(Stale);
        let passed = self.count(Pass) + self.count(Fixed);
        let ran = unexpected + self.count(Known) + self.count(Old) + self.count(Open) + passed;
        match self.gravest() {
            None => "-".to_owned(),
            Some(New | Stale) => format!("{passed}/{ran} !{unexpected}"),
            Some(Fixed | Known | Old | Open | Pass) => format!("{passed}/{ran}"),
            Some(_) if self.count(NotRun) > 0 => Verdict::NotRun.to_string(),
            Some(_) => Verdict::Unsupported.to_string(),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let others = Standing::ALL.into_iter().filter(|&s| s != Pass && self.count(s) > 0);
        let parts: Vec<_> =
            [Pass].into_iter().chain(others).map(|s| s.describe(self.count(s))).collect();
        f.write_str(&parts.join(", "))
    }
}

/// The results of each writer with each reader.
pub(super) struct Grid<'a> {
    pub(super) writers: Vec<&'a str>,
    pub(super) readers: Vec<&'a str>,
    pub(super) total: Tally,
    cells: HashMap<(&'a str, &'a str), Tally>,
}

impl<'a> Grid<'a> {
    pub(super) const LEGEND: &'static str =
        "Each cell is passed/ran; !N counts new failures and stale known failures.";

    pub(super) fn of(report: &'a Report) -> Self {
        let mut total = Tally::default();
        let mut cells = HashMap::<_, Tally>::new();
        for result in &report.results {
            total.add(result);
            cells.entry((result.writer.as_str(), result.reader.as_str())).or_default().add(result);
        }
        let in_order = |mut names: Vec<&'a str>| {
            // Stored files have a writer that took no part in the run. Such names come last.
            let place = |name| report.implementations.iter().position(|p| p.name == name);
            names.sort_by_key(|&name| (place(name).unwrap_or(usize::MAX), name));
            names.dedup();
            names
        };
        let (writers, readers) = cells.keys().copied().unzip();
        Self { writers: in_order(writers), readers: in_order(readers), total, cells }
    }

    pub(super) fn row(&self, writer: &'a str) -> impl Iterator<Item = Tally> {
        let cell = move |&reader| self.cells.get(&(writer, reader)).copied().unwrap_or_default();
        self.readers.iter().map(cell)
    }
}

/// The size of the run, such as `300 cases from 100 scenarios`.
pub(super) fn scope(report: &Report) -> String {
    let counts = report.counts;
    let mut scope =
        format!("{} from {}", counted(counts.cases, "case"), counted(counts.scenarios, "scenario"));
    if counts.generated > 0 {
        scope += &format!(", and {}", counted(counts.generated, "generated scenario"));
    }
    if let Some(shard) = report.shard {
        scope += &format!(" (shard {shard})");
    }
    let is_lost = |r: &&CaseResult| r.baseline == Some(Verdict::Pass) && !r.verdict.is_judged();
    if let lost @ 1.. = report.results.iter().filter(is_lost).count() {
        scope += &format!(", without {} that the baseline passed", counted(lost, "result"));
    }
    scope
}

/// The run in a word or two.
pub(super) fn headline(report: &Report) -> &'static str {
    match Grid::of(report).total.gravest() {
        _ if report.stopped => "Stopped",
        Some(New | Stale) => "Failed",
        Some(Fixed | Known | Old | Open | Pass) => "As expected",
        Some(Unsupported | NotRun) | None => "Nothing ran",
    }
}
