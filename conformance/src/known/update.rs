//! Brings the lists in line with what a run found.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Entry, List, Lists, Record, is_ours};
use crate::report::{Blame, CaseResult, Observation, Verdict};
use crate::scenario::{Case, selects};

/// The update of one list.
struct Update<'a> {
    lists: &'a Lists,
    name: &'a str,
    results: &'a [CaseResult],
    /// All that exist, run or not.
    cases: &'a [Case],
}

impl Lists {
    /// Drops what no longer fails as listed and adds what is new, then writes the lists that
    /// changed into `folder` and gives their paths.
    pub(crate) fn update(
        &self,
        results: &[CaseResult],
        cases: &[Case],
        folder: &Path,
    ) -> Result<Vec<PathBuf>> {
        let records = self.participants.values().filter(|record| !is_ours(&record.list));
        let records: BTreeMap<_, _> = records.map(|record| (&record.list[..], record)).collect();
        let mut written = Vec::new();
        for (name, record) in records {
            let update = Update { lists: self, name, results, cases };
            let kept = record.entries.iter().filter_map(|entry| update.narrowed(entry));
            let entries: Vec<_> = kept.chain(update.new_entries()).collect();
            if entries != record.entries {
                let has_faults = !record.built_in.is_empty();
                let inherits = self.by_name.get(name).map_or(has_faults, |list| list.inherits);
                written.push(save(&list_of(entries, record, inherits), name, folder)?);
            }
        }
        Ok(written)
    }
}

impl<'a> Update<'a> {
    /// The results in which the list's implementation has this role, each with its partner.
    fn results(&self, role: Blame) -> impl Iterator<Item = (&'a CaseResult, &'a str)> {
        self.results.iter().filter_map(move |result| {
            let [writer, reader] =
                [&result.writer, &result.reader].map(|n| self.lists.list_name(n));
            let (party, partner) =
                if role == Blame::Writer { (writer, reader) } else { (reader, writer) };
            (party == self.name).then_some((result, partner))
        })
    }

    /// The entry without the cases and partners for which it proved wrong; none if nothing is left.
    fn narrowed(&self, entry: &Entry) -> Option<Entry> {
        let shows = |result: &CaseResult| result.failures().any(|failure| entry.matches(&failure));
        let (held, other): (Vec<_>, Vec<_>) = self
            .results(entry.role)
            .filter(|(result, partner)| entry.names(&result.case) && entry.allows(partner))
            .partition(|(result, _)| shows(result));
        let wrong = other.into_iter().filter(|(r, _)| r.fails_the_run() && !entry.may_pass());
        let (mut entry, mut cured) = (entry.clone(), BTreeSet::new());
        for (result, partner) in wrong {
            if !held.iter().any(|(other, _)| other.case == result.case) {
                cured.insert(&result.case[..]);
            } else if entry.allows(partner) {
                entry.without.push(partner.to_owned());
            }
        }
        if !cured.is_empty() {
            let names = self.cases.iter().map(|case| &case.name[..]);
            let left = names.filter(|case| entry.names(case) && !cured.contains(case));
            entry.cases = self.abridged(&left.collect());
        }
        (!entry.cases.is_empty()).then_some(entry)
    }

    /// One entry for each scenario, role, verdict and question among the unlisted failures.
    fn new_entries(&self) -> Vec<Entry> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for role in [Blame::Writer, Blame::Reader] {
            let is_new = |r: &CaseResult| r.fails_the_run() && !r.stale && r.blame == Some(role);
            for (result, partner) in self.results(role).filter(|(result, _)| is_new(result)) {
                let listed = self.lists.about(&result.case, &result.writer, &result.reader);
                for failure in result.failures().filter(|f| !listed.iter().any(|e| e.matches(f))) {
                    let key =
                        (&result.scenario, role, failure.verdict, failure.site.request.clone());
                    groups.entry(key).or_default().push((&result.case[..], partner, failure));
                }
            }
        }
        let entry = |((scenario, role, ..), failed): ((&String, _, _, _), Vec<_>)| {
            self.new_entry(scenario, role, &failed)
        };
        groups.into_iter().map(entry).collect()
    }

    /// `failed` has each failure with its case and partner, and all have one verdict and question.
    fn new_entry(
        &self,
        scenario: &str,
        role: Blame,
        failed: &[(&str, &str, Observation)],
    ) -> Entry {
        let cases: BTreeSet<_> = failed.iter().map(|(case, ..)| *case).collect();
        let passes_elsewhere = self
            .results(role)
            .any(|(result, _)| cases.contains(&result.case[..]) && result.verdict == Verdict::Pass);
        let partners = failed.iter().map(|(_, partner, _)| (*partner).to_owned());
        let (first, sites) = (&failed[0].2, || failed.iter().map(|(.., failure)| &failure.site));
        let variables: Option<Vec<_>> = sites().map(|site| site.variable.clone()).collect();
        Entry {
            id: scenario.replace('/', "-"),
            reason: Entry::UNEXPLAINED.into(),
            role,
            cases: self.abridged(&cases),
            verdicts: vec![first.verdict],
            questions: vec![first.site.request.clone()],
            aspects: distinct(sites().filter_map(|site| site.aspect)),
            variables: distinct(variables.unwrap_or_default()),
            access: first.site.access.filter(|_| sites().all(|s| s.access == first.site.access)),
            symptom: String::new(),
            with: distinct(partners.filter(|_| passes_elsewhere)),
            without: Vec::new(),
            intermittent: first.verdict == Verdict::Flaky,
            level: None,
            trigger: Default::default(),
        }
    }

    /// Names a scenario in place of its cases where all of them are meant.
    fn abridged(&self, names: &BTreeSet<&str>) -> Vec<String> {
        let is_meant = |case: &Case| names.contains(&case.name[..]);
        let is_whole = |scenario: &str| {
            self.cases.iter().filter(|case| selects(scenario, &case.name)).all(is_meant)
        };
        let shortest = |case: &'a Case| match &case.scenario_name {
            scenario if is_whole(scenario) => scenario,
            _ => &case.name,
        };
        distinct(self.cases.iter().filter(|case| is_meant(case)).map(shortest).cloned())
    }
}

fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}

/// A list that inherits holds only what differs from the built-in faults.
fn list_of(mut entries: Vec<Entry>, record: &Record, inherits: bool) -> List {
    let built_in = if inherits { &record.built_in[..] } else { &[] };
    let changed = built_in.iter().filter(|entry| !entries.contains(entry));
    let overridden = distinct(changed.map(|entry| entry.id.clone()));
    entries.retain(|entry| !built_in.contains(entry) || overridden.contains(&entry.id));
    List { inherits, overridden, entries, ..List::default() }
}

fn save(list: &List, name: &str, folder: &Path) -> Result<PathBuf> {
    // The name of an `--adapter` comes from its greeting.
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_.+# ".contains(letter));
    ensure!(is_plain, "{name:?} cannot be the name of a known-failure list");
    let (path, text) = (folder.join(format!("{name}.toml")), toml::to_string(list)?);
    let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
    saved.with_context(|| format!("cannot write {}", path.display())).map(|()| path)
}
