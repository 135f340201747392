//! Folding the results that one fault explains into one finding.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::tally::Standing;
use super::text::{line, lines};
use super::{Blame, CaseResult, Report, Verdict};

/// The results of one case that have the same culprit and verdict.
pub(super) struct Finding<'a> {
    pub(super) standing: Standing,
    results: Vec<&'a CaseResult>,
}

impl<'a> Finding<'a> {
    /// The findings that are at least as grave as `mildest` or are news, the gravest first.
    pub(super) fn all(report: &'a Report, mildest: Standing) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let is_shown =
            |result: &&CaseResult| Standing::of(result) <= mildest || is_newly_open(result);
        for result in report.results.iter().filter(is_shown) {
            let writer = (result.blame != Some(Blame::Reader)).then_some(&result.writer);
            let reader = (result.blame != Some(Blame::Writer)).then_some(&result.reader);
            let key = (Standing::of(result), &result.case, writer, reader, result.verdict);
            groups.entry(key).or_default().push(result);
        }
        groups.into_iter().map(|((standing, ..), results)| Self { standing, results }).collect()
    }

    pub(super) fn of(result: &'a CaseResult) -> Self {
        Self { standing: Standing::of(result), results: vec![result] }
    }

    pub(super) fn label(&self) -> &'static str {
        match self.standing {
            Standing::Stale => "STALE",
            Standing::Fixed => "FIXED",
            Standing::Known => "KNOWN",
            Standing::Old => "OLD",
            Standing::Open => "OPEN",
            _ => "FAIL",
        }
    }

    pub(super) fn title(&self) -> String {
        let CaseResult { case, verdict, baseline, .. } = self.results[0];
        let remark = match (self.standing, baseline) {
            (Standing::Stale, _) => ", but listed as a known failure".to_owned(),
            (Standing::New | Standing::Fixed | Standing::Open, Some(before)) => {
                format!(", and {before} in the baseline")
            }
            _ => String::new(),
        };
        format!("{}: {verdict}{remark}", line(case))
    }

    /// The indented lines below the title.
    pub(super) fn details(&self) -> String {
        let first = self.results[0];
        let mut details = String::new();
        let mut field = |name: &str, value: &str| {
            let _ = writeln!(details, "  {name:<9}{}", lines(value, &" ".repeat(11)));
        };
        field("writer", &self.side(Blame::Writer, |result| &result.writer));
        field("reader", &self.side(Blame::Reader, |result| &result.reader));
        if self.standing == Standing::Fixed {
            return details;
        }
        if let Some(id) = first.site.iter().flat_map(|site| &site.rule).chain(&first.rules).next() {
            match bp5::Rule::from_id(id) {
                Some(rule) => field("rule", &format!("{id}, {}: {}", rule.level(), rule.summary())),
                None => field("rule", id),
            }
        }
        if let Some(difference) = &first.difference {
            field("at", &difference.at);
            field("expected", &difference.expected);
            field("actual", &difference.actual);
        }
        let notes = [
            ("message", &first.message),
            ("listed", &first.reason),
            ("dataset", &first.kept),
            ("replay", &first.replay),
        ];
        for (name, note) in notes {
            note.iter().for_each(|note| field(name, note));
        }
        details
    }

    fn side(&self, side: Blame, name: impl Fn(&CaseResult) -> &String) -> String {
        let mut names: Vec<_> = self.results.iter().map(|result| line(name(result))).collect();
        names.dedup();
        let is_at_fault = self.results[0].blame == Some(side) && self.standing != Standing::Fixed;
        let remark = if is_at_fault { " (at fault)" } else { "" };
        names.join(", ") + remark
    }
}

/// That fails no run, but whoever gives a baseline wants to hear of it.
fn is_newly_open(result: &CaseResult) -> bool {
    Standing::of(result) == Standing::Open
        && result.baseline == Some(Verdict::Pass)
        && !result.intermittent
}
