//! The failures that each implementation is known to have. They still run, and must still fail
//! in the way listed.

mod update;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::judge::Failure;
use crate::report::{Blame, Verdict};
use crate::scenario::selects;
use crate::toml_file::{Mistake, TomlFile, Version, is_default};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/known-failures");

/// The lists, by the name of their implementation.
#[derive(Clone, Debug, Default)]
pub struct Lists(BTreeMap<String, List>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    version: Version,
    #[serde(default, rename = "failure", skip_serializing_if = "is_default")]
    entries: Vec<Entry>,
}

/// One fault, and the cases that show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// A name for the fault, the same in the list of each release that has it.
    pub id: String,
    /// What the implementation does, in a neutral sentence.
    pub reason: String,
    /// The side on which the implementation fails.
    pub role: Blame,
    /// Names or globs of cases. A scenario's name stands for all its cases.
    pub cases: Vec<String>,
    /// Several, where a fault depends on what happens to be in memory.
    pub verdicts: Vec<Verdict>,
    /// Text that the failure's message contains.
    #[serde(default, skip_serializing_if = "is_default")]
    pub symptom: String,
    /// Names or globs of the only partners with which it fails; empty for all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Vec<String>,
    /// Names or globs of partners with which it does not fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub without: Vec<String>,
    /// Whether the case may also pass, by luck.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intermittent: bool,
}

/// One case for one pair, who go by the names of their lists.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell<'a> {
    pub case: &'a str,
    pub writer: &'a str,
    pub reader: &'a str,
}

impl Lists {
    /// The lists that are built into the suite.
    pub fn built_in() -> Result<Self> {
        let mut lists = Self::default();
        BUILT_IN.files().try_for_each(|file| lists.add(file.path(), file.contents()))?;
        Ok(lists)
    }

    /// Reads each `NAME.toml` of a folder, in place of any list of that name.
    pub fn read_folder(&mut self, folder: &Path) -> Result<()> {
        let unreadable = |path: &Path| format!("cannot read {}", path.display());
        for entry in fs::read_dir(folder).with_context(|| unreadable(folder))? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "toml") {
                self.add(&path, &fs::read(&path).with_context(|| unreadable(&path))?)?;
            }
        }
        Ok(())
    }

    /// Every entry, with the name of its implementation.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.0
            .iter()
            .flat_map(|(name, list)| list.entries.iter().map(move |entry| (&name[..], entry)))
    }

    pub(crate) fn has(&self, implementation: &str) -> bool {
        self.0.contains_key(implementation)
    }

    pub(crate) fn mentions(&self, implementation: &str, case: &str) -> bool {
        self.entries().any(|(name, entry)| name == implementation && entry.names(case))
    }

    /// The entries that expect a cell to fail, the writer's first.
    pub(crate) fn about<'a>(&'a self, cell: Cell) -> impl Iterator<Item = &'a Entry> {
        [cell.writer, cell.reader].into_iter().zip([Blame::Writer, Blame::Reader]).flat_map(
            move |(name, role)| {
                let entries = self.0.get(name).into_iter().flat_map(|list| &list.entries);
                entries.filter(move |entry| entry.role == role && entry.covers(cell))
            },
        )
    }

    fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let label = path.display().to_string();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        ensure!(!is_ours(&name), "{label}: a fault of the reference is fixed, never listed");
        let file = TomlFile::new(&label, bytes)?;
        let list: List = file.parse()?;
        for (position, entry) in list.entries.iter().enumerate() {
            entry.check().map_err(|why| file.locate(&Mistake::within("failure", position)(why)))?;
        }
        self.0.insert(name, list);
        Ok(())
    }
}

impl Entry {
    /// Whether the entry lists this case.
    pub fn names(&self, case: &str) -> bool {
        self.cases.iter().any(|pattern| selects(pattern, case))
    }

    /// Whether a failure is the one that the entry describes.
    pub(crate) fn matches(&self, failure: &Failure) -> bool {
        self.verdicts.contains(&failure.verdict) && failure.to_string().contains(&self.symptom)
    }

    /// Whether the entry speaks of a cell in which its implementation has its role.
    fn covers(&self, cell: Cell) -> bool {
        let partner = cell.partner(self.role);
        let among =
            |globs: &[String]| globs.iter().any(|glob| WildMatch::new(glob).matches(partner));
        self.names(cell.case)
            && (self.with.is_empty() || among(&self.with))
            && !among(&self.without)
    }

    fn check(&self) -> Result<(), &'static str> {
        if self.reason.trim().is_empty() || self.cases.is_empty() || self.verdicts.is_empty() {
            return Err("a known failure has a reason, cases and verdicts");
        }
        let are_failures = self.verdicts.iter().all(|verdict| verdict.is_failure());
        are_failures.then_some(()).ok_or("`verdicts` holds only kinds of failure")
    }
}

impl<'a> Cell<'a> {
    fn party(self, role: Blame) -> &'a str {
        if role == Blame::Writer { self.writer } else { self.reader }
    }

    fn partner(self, role: Blame) -> &'a str {
        if role == Blame::Writer { self.reader } else { self.writer }
    }
}

fn is_ours(implementation: &str) -> bool {
    matches!(implementation, "reference" | "reference-python")
}
