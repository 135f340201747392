//! One self-contained page. Its script builds the view from embedded data, as text nodes only.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::tally::{Grid, Standing, headline, scope};
use super::{Report, Verdict};

pub(super) fn render(report: &Report) -> String {
    // Without `<`, nothing in the data can end its script element.
    let data = data(report).to_string().replace('<', r"\u003c");
    include_str!("page/page.html")
        .replacen("/* page.css */", include_str!("page/page.css"), 1)
        .replacen("/* page.js */", include_str!("page/page.js"), 1)
        .replacen("/* data */", &data, 1)
}

fn data(report: &Report) -> Value {
    let grid = Grid::of(report);
    let mut pool = Pool::default();
    let results: Vec<_> = (report.results.iter())
        .map(|r| {
            let parts = [
                json!({ "name": r.case, "scenario": r.scenario, "rules": r.rules }),
                json!({ "writer": r.writer, "reader": r.reader }),
                json!({
                    "verdict": r.verdict, "standing": Standing::of(r), "blame": r.blame,
                    "message": r.message, "reason": r.reason, "difference": r.difference,
                    "baseline": r.baseline, "rule": r.site.as_ref().map(|site| &site.rule),
                }),
                json!({ "replay": r.replay, "kept": r.kept }),
            ];
            parts.map(|part| pool.index(part))
        })
        .collect();
    let mut rules = bp5::Rule::ALL.to_vec();
    rules.sort_by_key(|rule| rule.id().split('-').next());
    let rules: Vec<_> = (rules.iter())
        .map(|r| json!({ "id": r.id(), "level": r.level().to_string(), "summary": r.summary() }))
        .collect();
    json!({
        "headline": headline(report),
        "scope": scope(report),
        "suiteVersion": report.suite_version,
        "implementations": report.implementations,
        "writers": grid.writers,
        "readers": grid.readers,
        "verdicts": Verdict::ALL,
        "rules": rules,
        "scenarios": report.scenarios.iter().collect::<Vec<_>>(),
        "parts": pool.parts,
        "results": results,
    })
}

/// Most results repeat the parts of others, so the page stores each part once.
#[derive(Default)]
struct Pool {
    parts: Vec<Value>,
    indices: HashMap<Value, usize>,
}

impl Pool {
    fn index(&mut self, part: Value) -> usize {
        *self.indices.entry(part).or_insert_with_key(|part| {
            self.parts.push(part.clone());
            self.parts.len() - 1
        })
    }
}
