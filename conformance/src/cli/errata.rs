//! The errata page: each known failure, with what its smallest case gives today.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::run::Run;
use crate::implementations::Implementation;
use crate::known::{Entry, Lists};
use crate::report::text::{code_block, code_span, line};
use crate::report::{CaseResult, Level, Verdict};
use crate::scenario::{self, Case};

const PREFACE: &str = "\
# Errata

These are the places where a release of ADIOS2 departs from [the unofficial specification](spec/README.md).
Each shows the smallest case that has it, and what that case gave when `bp5-conformance errata` wrote
this page from the [known failures](../conformance/known-failures). Only the
[pinned builds](adapters.md#the-implementations-that-the-suite-installs) were tried, and one that is
not named either passes or cannot express the case.

A hang that is known is cut off after a second. The cells of a buffer that nothing should touch are
filled with the byte `0x5a`, which reads as numbers such as 1515870810 and 1.78e127.
";

/// The entries that share an id.
struct Fault<'a> {
    id: &'a str,
    /// With their implementations, the oldest first.
    entries: Vec<(&'a str, &'a Entry)>,
    smallest: &'a Case,
}

/// Runs the smallest case of each fault, and gives the page.
pub(super) fn generate() -> Result<String> {
    let (lists, cases) = (Lists::built_in()?, scenario::written()?);
    let faults = faults(&lists, &cases)?;
    let names: BTreeSet<_> = lists.entries().map(|(name, _)| name).collect();
    let examples: BTreeMap<_, _> =
        faults.iter().map(|fault| (&fault.smallest.name, fault.smallest.clone())).collect();
    let runner = Run::of(&Vec::from_iter(names), &[]).runner()?;
    Ok(page(&faults, &runner.run(&Vec::from_iter(examples.into_values()))?))
}

fn faults<'a>(lists: &'a Lists, cases: &'a [Case]) -> Result<Vec<Fault<'a>>> {
    let catalogue = Implementation::catalogue();
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for (name, entry) in lists.entries() {
        by_id.entry(entry.id.as_str()).or_default().push((name, entry));
    }
    let mut faults = Vec::new();
    for (id, mut entries) in by_id {
        entries.sort_by_key(|(name, _)| catalogue.iter().position(|known| known.name() == *name));
        let listed = cases.iter().filter(|case| entries.iter().any(|(_, e)| e.names(&case.name)));
        let smallest = listed.min_by_key(|case| size(case));
        faults.push(Fault {
            id,
            smallest: smallest.with_context(|| format!("{id} has no case"))?,
            entries,
        });
    }
    faults.sort_by_key(|fault| fault.smallest.rules().first().copied());
    Ok(faults)
}

/// The length of what a scenario does, without its description.
fn size(case: &Case) -> usize {
    case.text.split_once("[[run]]").map_or(case.text.len(), |(_, rest)| rest.len())
}

fn page(faults: &[Fault], results: &[CaseResult]) -> String {
    let mut page = PREFACE.to_owned();
    let sections = [
        (Level::Required, "Valid use"),
        (Level::Recommended, "Mistakes, damage and edge cases"),
        (Level::Open, "Open questions"),
    ];
    for (level, title) in sections {
        let faults = faults.iter().filter(|fault| level == fault.smallest.level().into());
        let body: String = faults.map(|fault| fault.section(results)).collect();
        if !body.is_empty() {
            page += &format!("\n## {title}\n{body}");
        }
    }
    page
}

impl Fault<'_> {
    fn section(&self, results: &[CaseResult]) -> String {
        let mut reasons = Vec::<(&str, Vec<String>)>::new();
        for (name, entry) in &self.entries {
            match reasons.iter_mut().find(|(reason, _)| *reason == entry.reason) {
                Some((_, names)) => names.push(code_span(name)),
                None => reasons.push((&entry.reason, vec![code_span(name)])),
            }
        }
        let mut section = format!("\n### {}\n\n", line(self.id));
        for (reason, mut names) in reasons {
            names.dedup();
            section += &format!("{} Seen in {}.\n\n", line(reason), names.join(", "));
        }
        let Case { name, scenario_name, scenario, .. } = self.smallest;
        let rule = scenario.rules.first().map(|rule| format!(" ({rule})")).unwrap_or_default();
        let link = format!("[{}](../conformance/scenarios/{scenario_name}.toml)", code_span(name));
        section += &format!("Case {link}{rule}: {}\n\n", line(&scenario.about));
        section + &code_block("text", &self.observation(results))
    }

    /// The newest implementation's failure, with the reference as its partner where possible.
    fn observation(&self, results: &[CaseResult]) -> String {
        let shows = |&(name, entry): &(&str, &Entry)| {
            let known = results.iter().filter(|r| r.known && r.case == self.smallest.name);
            known
                .filter(|r| r.culprit() == Some(name) && r.reason.as_ref() == Some(&entry.reason))
                .min_by_key(|r| r.writer != "reference" && r.reader != "reference")
        };
        let Some(result) = self.entries.iter().rev().find_map(shows) else {
            return "The failure did not occur in this run.".to_owned();
        };
        let message = result.message.as_deref().unwrap_or_default();
        let (question, detail) = message.split_once(": ").unwrap_or(("", message));
        let (at, right, observed) = match &result.difference {
            Some(d) => (&d.at[..], &d.expected[..], d.actual.clone()),
            None => (
                question,
                right_outcome(result.verdict),
                format!("{}: {}", result.verdict, gist(detail)),
            ),
        };
        let (writer, reader) = (&result.writer, &result.reader);
        let replay = result.replay.as_deref().unwrap_or_default();
        format!(
            "$ {replay}\npair      {writer} to {reader}\nat        {at}\nright     {right}\nobserved  {observed}"
        )
    }
}

fn right_outcome(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::AcceptedDamage => "an error",
        Verdict::Refused => "no error",
        _ => "a prompt answer, as the case describes",
    }
}

/// A message's first line and ADIOS2's own words, without its logs or the folders of this run.
fn gist(message: &str) -> String {
    let (first, log) = message.split_once('\n').unwrap_or((message, ""));
    let cause = log.rsplit_once("> : ").and_then(|(_, cause)| cause.lines().next());
    let text = cause.map_or(first.to_owned(), |cause| format!("{first}: {cause}"));
    let plain = console::strip_ansi_codes(&text);
    let words = plain.split_whitespace().map(|word| match word.split_once("bp5-conformance-") {
        Some((_, path)) => path.splitn(3, ['/', '\\']).last().unwrap_or(path),
        None => word,
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Observations need ADIOS2, and some hold whatever happened to be in its memory.
    fn without_observations(page: &str) -> Vec<&str> {
        let mut inside = false;
        let outside = |line: &&str| {
            inside ^= line.starts_with("```");
            !inside
        };
        page.lines().filter(outside).collect()
    }

    #[test]
    fn the_committed_page_is_fresh() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/errata.md");
        let committed = std::fs::read_to_string(path).unwrap();
        let (lists, cases) = (Lists::built_in().unwrap(), scenario::written().unwrap());
        let fresh = page(&faults(&lists, &cases).unwrap(), &[]);
        assert!(
            without_observations(&committed) == without_observations(&fresh),
            "run: cargo run -p bp5-conformance errata > docs/errata.md"
        );
    }

    #[test]
    fn a_message_loses_its_logs_and_folders() {
        let message =
            "failed\n[date] <File> : \x1b[1mno /tmp/bp5-conformance-A/.tmpB/pair.bp\nmore";
        assert_eq!(gist(message), "failed: no pair.bp");
        assert_eq!(gist("ValueError\n/home/stream.py:405: a warning"), "ValueError");
    }
}
