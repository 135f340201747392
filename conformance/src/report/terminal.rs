//! The text that ends a run.

use anstyle::{AnsiColor, Style};

use super::Report;
use super::finding::Finding;
use super::tally::{Grid, Standing, headline, scope};
use super::text::{counted, line, lines};

/// A matrix wider than this numbers its columns instead of naming them.
const WIDTH: usize = 100;
const GAP: &str = "  ";

pub(super) fn render(report: &Report, colour: bool) -> String {
    let paint = |text: &str, standing: Option<Standing>| {
        let style = standing.filter(|_| colour).map_or(Style::new(), style);
        format!("{style}{text}{style:#}")
    };
    // Whoever runs one scenario wants to see it fail, even in a way that is known.
    let alone = report.results.windows(2).all(|pair| pair[0].scenario == pair[1].scenario);
    let mut out = String::new();
    for finding in Finding::all(report, if alone { Standing::Open } else { Standing::Fixed }) {
        let label = paint(finding.label(), Some(finding.standing));
        out += &format!("{label} {}\n{}\n", finding.title(), finding.details());
    }
    for participant in &report.implementations {
        if let Some(why) = &participant.not_run {
            out += &format!("{} did not run: {}\n\n", line(&participant.name), lines(why, GAP));
        }
    }
    let late: Vec<_> = report.results.iter().filter(|result| result.late).collect();
    if let Some(first) = late.first() {
        out += &format!(
            "{} passed only in a fresh process, after a time-out; the first is {}.\n\
             Either the machine was busy, or a process hangs once it has been used.\n\n",
            counted(late.len(), "result"),
            line(&first.case)
        );
    }
    let grid = Grid::of(report);
    if !grid.writers.is_empty() {
        out += &format!("{}\n{}\n", matrix(&grid, paint), Grid::LEGEND);
    }
    let headline = paint(headline(report), grid.total.gravest().map(overall));
    out + &format!("{}.\n{headline}: {}.\n", scope(report), grid.total)
}

fn overall(gravest: Standing) -> Standing {
    if matches!(gravest, Standing::Known | Standing::Old | Standing::Open) {
        Standing::Pass
    } else {
        gravest
    }
}

fn style(standing: Standing) -> Style {
    match standing {
        Standing::New | Standing::Stale => AnsiColor::Red.on_default().bold(),
        Standing::Known | Standing::Old | Standing::Open => AnsiColor::Yellow.on_default(),
        Standing::Fixed | Standing::Pass => AnsiColor::Green.on_default(),
        Standing::Unsupported | Standing::NotRun => Style::new().dimmed(),
    }
}

type Row = Vec<(String, Option<Standing>)>;

fn matrix(grid: &Grid, paint: impl Fn(&str, Option<Standing>) -> String) -> String {
    let mut table = table(grid, |_, reader| line(reader));
    let mut key = String::new();
    if widths(&table).iter().map(|width| width + GAP.len()).sum::<usize>() > WIDTH {
        table = self::table(grid, |index, _| format!("({})", index + 1));
        for (index, reader) in grid.readers.iter().enumerate() {
            key += &format!("{GAP}({}) {}\n", index + 1, line(reader));
        }
    }
    let widths = widths(&table);
    let mut out = String::new();
    for row in &table {
        out += &format!("{:<1$}", row[0].0, widths[0]);
        for ((text, standing), width) in row.iter().zip(&widths).skip(1) {
            out += &paint(&format!("{GAP}{text:>width$}"), *standing);
        }
        out.push('\n');
    }
    out + &key
}

fn table(grid: &Grid, heading: impl Fn(usize, &str) -> String) -> Vec<Row> {
    let mut head = vec![(r"writer \ reader".to_owned(), None)];
    head.extend(grid.readers.iter().enumerate().map(|(i, reader)| (heading(i, reader), None)));
    let rows = grid.writers.iter().map(|writer| {
        let cells = grid.row(writer).map(|tally| (tally.cell(), tally.gravest()));
        [(line(writer), None)].into_iter().chain(cells).collect()
    });
    [head].into_iter().chain(rows).collect()
}

fn widths(table: &[Row]) -> Vec<usize> {
    let width = |column: usize| table.iter().map(|row| row[column].0.chars().count()).max();
    (0..table[0].len()).filter_map(width).collect()
}
