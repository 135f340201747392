//! The failures that each implementation is known to have. They still run, and must still fail
//! in the way listed.

mod build;
mod entry;
mod fault;
#[cfg(test)]
mod tests;
mod update;

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, iter, mem};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

pub(crate) use build::Api;
pub use entry::Entry;
pub(crate) use fault::{Development, Fault};

use crate::judge::Failure;
use crate::protocol::Greeting;
use crate::report::Blame;
use crate::toml_file::{Mistake, TomlFile, Version, is_default};
use build::Build;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/known-failures");

/// ADIOS2's faults, the lists that name an implementation, and what each participant has of them.
#[derive(Clone, Debug, Default)]
pub struct Lists {
    faults: Vec<Fault>,
    by_name: BTreeMap<String, List>,
    participants: BTreeMap<String, Record>,
}

/// The file `NAME.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct List {
    version: Version,
    /// Whether the build's built-in faults hold too, except those that are `overridden`.
    #[serde(default, skip_serializing_if = "is_default")]
    inherits: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    overridden: Vec<String>,
    #[serde(default, rename = "failure", skip_serializing_if = "is_default")]
    entries: Vec<Entry>,
}

/// What is known of one participant.
#[derive(Clone, Debug)]
struct Record {
    /// The name of its list, by which other lists speak of it too.
    list: String,
    /// Those of the built-in faults that a list may inherit.
    built_in: Vec<Entry>,
    /// Those in force.
    entries: Vec<Entry>,
}

impl Lists {
    /// What is built into the suite.
    pub fn built_in() -> Result<Self> {
        let mut lists = Self::default();
        for file in BUILT_IN.dirs().flat_map(Dir::files).filter(|file| is_list(file.path())) {
            let label = file.path().display().to_string();
            let text = TomlFile::new(&label, file.contents())?;
            lists.faults.push(Fault::parse(stem(file.path()), &text)?);
        }
        for file in BUILT_IN.files().filter(|file| is_list(file.path())) {
            lists.add(file.path(), file.contents())?;
        }
        Ok(lists)
    }

    /// Reads each `NAME.toml` of a folder, in place of what is built in for that name.
    pub fn read_folder(&mut self, folder: &Path) -> Result<()> {
        let unreadable = |path: &Path| format!("cannot read {}", path.display());
        for entry in fs::read_dir(folder).with_context(|| unreadable(folder))? {
            let path = entry?.path();
            if is_list(&path) {
                self.add(&path, &fs::read(&path).with_context(|| unreadable(&path))?)?;
            }
        }
        Ok(())
    }

    /// Works out what a participant is known to get wrong. A `local` build of ADIOS2 has no name of
    /// its own to go by, so it may also use the list of its release.
    pub(crate) fn enrol(&mut self, participant: &str, greeting: &Greeting, local: bool) {
        let build = Build::of(greeting);
        let mut names = vec![participant.to_owned()];
        if local {
            names.push(greeting.name.clone());
            names.extend(build.as_ref().map(Build::series));
        }
        let listed = names.iter().find(|name| self.by_name.contains_key(*name));
        let list = listed.unwrap_or(&names[usize::from(local)]).clone();

        let of_build = |build| self.faults.iter().flat_map(move |fault| fault.entries_for(build));
        let built_in: Vec<_> = build.iter().flat_map(of_build).collect();
        let entries = self.by_name.get(&list).map_or(built_in.clone(), |own| own.over(&built_in));
        self.participants.insert(participant.to_owned(), Record { list, built_in, entries });
    }

    /// The entries in force for a participant.
    pub fn of(&self, participant: &str) -> &[Entry] {
        self.participants.get(participant).map_or(&[], |record| &record.entries)
    }

    /// The entries that speak of a case for a pair, the writer's first.
    pub(crate) fn about(&self, case: &str, writer: &str, reader: &str) -> Vec<&Entry> {
        let sides = [(Blame::Writer, writer, reader), (Blame::Reader, reader, writer)];
        let entries = sides.into_iter().flat_map(|(role, party, partner)| {
            let partner = self.list_name(partner);
            let speaks = move |e: &&Entry| e.role == role && e.names(case) && e.allows(partner);
            self.of(party).iter().filter(speaks)
        });
        entries.collect()
    }

    /// Every entry of every fault and list, with the name of its file.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Entry)> {
        let faults = self.faults.iter().flat_map(|f| f.entries().map(|entry| (&f.id[..], entry)));
        faults.chain(self.by_name.iter().flat_map(|(name, list)| {
            list.entries.iter().map(move |entry| (&name[..], entry.clone()))
        }))
    }

    pub(crate) fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The name under which lists speak of a participant, or of a stored dataset.
    fn list_name<'a>(&'a self, participant: &'a str) -> &'a str {
        self.participants.get(participant).map_or(participant, |record| &record.list)
    }

    /// Reads the list with this path and content.
    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let (label, name) = (path.display().to_string(), stem(path));
        ensure!(!is_ours(&name), "{label}: a fault of the reference is fixed, never listed");
        let file = TomlFile::new(&label, bytes)?;
        let list: List = file.parse()?;
        for (position, entry) in list.entries.iter().enumerate() {
            entry.check().map_err(|why| file.locate(&Mistake::within("failure", position)(why)))?;
        }
        self.by_name.insert(name, list);
        Ok(())
    }
}

impl List {
    /// Its own entries, after those that it inherits.
    fn over(&self, built_in: &[Entry]) -> Vec<Entry> {
        let is_inherited = |entry: &&Entry| self.inherits && !self.overridden.contains(&entry.id);
        built_in.iter().filter(is_inherited).chain(&self.entries).cloned().collect()
    }
}

/// Leads with the first of a case's failures that no entry describes or excuses, if there is one.
pub(crate) fn news_first(mut first: Failure, listed: &[&Entry]) -> Failure {
    let later = mem::take(&mut first.later);
    let mut all: Vec<_> = iter::once(first).chain(later).collect();
    let entries = all
        .iter()
        .map(Failure::observation)
        .map(|failure| listed.iter().find(|entry| entry.matches(&failure)));
    let news = entries
        .take_while(|entry| entry.is_none_or(|entry| !entry.questions.is_empty()))
        .position(|entry| entry.is_none());
    let leading = all.remove(news.unwrap_or(0));
    Failure { later: all, ..leading }
}

/// Hidden files are an editor's or macOS's.
fn is_list(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml") && !stem(path).starts_with('.')
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_ours(implementation: &str) -> bool {
    matches!(implementation, "reference" | "reference-python" | "plain")
}
