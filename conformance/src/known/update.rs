//! Brings the lists in line with what a run found.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Cell, Entry, List, Lists, is_ours};
use crate::report::{Blame, CaseResult};
use crate::scenario::{Case, selects};

type Found<'a> = (Cell<'a>, &'a CaseResult);

impl Entry {
    /// The reason of a new entry, for a person to replace.
    pub const UNEXPLAINED: &str = "Not explained yet.";
}

impl Lists {
    /// Drops what no longer fails as listed and adds what is new, then writes the lists that
    /// changed into `folder` and gives their paths. `cases` are all that exist, run or not.
    pub(crate) fn update(
        &self,
        found: &[Found],
        cases: &[Case],
        folder: &Path,
    ) -> Result<Vec<PathBuf>> {
        let parties = found.iter().flat_map(|(cell, _)| [cell.writer, cell.reader]);
        let mut written = Vec::new();
        for name in parties.filter(|name| !is_ours(name)).collect::<BTreeSet<_>>() {
            let old = self.0.get(name).cloned().unwrap_or_default();
            let mut entries: Vec<_> = old
                .entries
                .iter()
                .filter_map(|entry| narrowed(entry, name, found, cases))
                .collect();
            entries.extend(new_entries(name, found, cases));
            if entries != old.entries {
                written.push(save(&List { entries, ..old }, name, folder)?);
            }
        }
        Ok(written)
    }
}

/// The entry without the cases and partners for which it proved wrong; none if nothing is left.
fn narrowed(entry: &Entry, name: &str, found: &[Found], cases: &[Case]) -> Option<Entry> {
    let covered =
        found.iter().filter(|(cell, _)| cell.party(entry.role) == name && entry.covers(*cell));
    let (held, wrong): (Vec<&Found>, Vec<&Found>) = covered
        .filter(|(_, result)| result.known || result.fails_the_run())
        .partition(|(_, result)| result.known);
    let mut entry = entry.clone();
    let mut cured = BTreeSet::new();
    for (cell, _) in wrong {
        let partner = cell.partner(entry.role).to_owned();
        if !held.iter().any(|(other, _)| other.case == cell.case) {
            cured.insert(cell.case);
        } else if !entry.without.contains(&partner) {
            entry.without.push(partner);
        }
    }
    if !cured.is_empty() {
        let left = cases
            .iter()
            .map(|case| &case.name[..])
            .filter(|case| entry.names(case) && !cured.contains(case));
        entry.cases = abridged(&left.collect(), cases);
    }
    (!entry.cases.is_empty()).then_some(entry)
}

/// One entry for each scenario, role and verdict among the new failures blamed on `name`.
fn new_entries(name: &str, found: &[Found], cases: &[Case]) -> Vec<Entry> {
    let mut groups = BTreeMap::<_, Vec<&Found>>::new();
    for item @ (cell, result) in
        found.iter().filter(|(_, result)| result.fails_the_run() && !result.stale)
    {
        if let Some(role) = result.blame.filter(|&role| cell.party(role) == name) {
            groups.entry((&result.scenario, role, result.verdict)).or_default().push(item);
        }
    }
    let entry = |((scenario, role, verdict), failed): ((&String, Blame, _), Vec<&Found>)| {
        let names: BTreeSet<_> = failed.iter().map(|(cell, _)| cell.case).collect();
        let partners: BTreeSet<_> =
            failed.iter().map(|(cell, _)| cell.partner(role).to_owned()).collect();
        let passes_elsewhere = found.iter().any(|(cell, result)| {
            cell.party(role) == name
                && names.contains(cell.case)
                && result.verdict == crate::report::Verdict::Pass
        });
        let questions =
            failed.iter().map(|(_, result)| result.message.as_deref().unwrap_or_default());
        Entry {
            id: scenario.replace('/', "-"),
            reason: Entry::UNEXPLAINED.into(),
            role,
            cases: abridged(&names, cases),
            verdicts: vec![verdict],
            symptom: shared_question(questions),
            with: partners.into_iter().filter(|_| passes_elsewhere).collect(),
            without: Vec::new(),
            intermittent: false,
        }
    };
    groups.into_iter().map(entry).collect()
}

/// The question with which all these messages begin, as far as they agree.
fn shared_question<'a>(messages: impl Iterator<Item = &'a str>) -> String {
    let questions =
        messages.map(|message| message.split(": ").next().unwrap_or_default().to_owned());
    let common = |a: String, b: String| {
        a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
    };
    questions.reduce(common).unwrap_or_default()
}

/// Names a scenario in place of its cases where all of them are meant.
fn abridged(names: &BTreeSet<&str>, cases: &[Case]) -> Vec<String> {
    let is_whole = |scenario: &str| {
        cases
            .iter()
            .filter(|case| selects(scenario, &case.name))
            .all(|case| names.contains(&case.name[..]))
    };
    let meant = cases.iter().filter(|case| names.contains(&case.name[..]));
    let mut abridged: Vec<_> = meant
        .map(|case| if is_whole(&case.scenario_name) { &case.scenario_name } else { &case.name })
        .cloned()
        .collect();
    abridged.dedup();
    abridged
}

fn save(list: &List, name: &str, folder: &Path) -> Result<PathBuf> {
    // The name of an `--adapter` comes from its greeting.
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_.+# ".contains(letter));
    ensure!(is_plain, "{name:?} cannot be the name of a known-failure list");
    let (path, text) = (folder.join(format!("{name}.toml")), toml::to_string(list)?);
    let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
    saved.with_context(|| format!("cannot write {}", path.display())).map(|()| path)
}
