//! A fault of ADIOS2, stated once for all the builds that have it.

use anyhow::Result;
use semver::{Version, VersionReq};
use serde::Deserialize;

use super::build::{Api, Build};
use super::entry::{self, Entry};
use crate::generate::Traits;
use crate::protocol::Access;
use crate::report::{Aspect, Blame, Level, Verdict};
use crate::toml_file::{Mistake, TomlFile};

/// The file `known-failures/adios2/ID.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fault {
    #[serde(skip)]
    pub id: String,
    pub reason: String,
    /// What ADIOS2's documentation, source or other engines have to say about it.
    #[serde(default)]
    pub note: String,
    role: Blame,
    #[serde(default)]
    releases: VersionReq,
    #[serde(default)]
    apis: Vec<Api>,
    /// A build has the fault only if it has all of these.
    #[serde(default)]
    pub features: Vec<String>,
    level: Option<Level>,
    /// What a run against the development branch showed, if there was one.
    pub development: Option<Development>,
    #[serde(default)]
    trigger: Traits,
    /// The first case of the first is the erratum's example.
    #[serde(rename = "failure")]
    failures: Vec<Manifestation>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Development {
    Present,
    Fixed,
}

/// The fields of an [`Entry`] that differ between the ways in which one fault shows.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Manifestation {
    releases: VersionReq,
    apis: Vec<Api>,
    features: Vec<String>,
    level: Option<Level>,
    cases: Vec<String>,
    verdicts: Vec<Verdict>,
    questions: Vec<String>,
    aspects: Vec<Aspect>,
    variables: Vec<String>,
    access: Option<Access>,
    symptom: String,
    with: Vec<String>,
    without: Vec<String>,
    intermittent: bool,
    /// Whether what happens depends on memory that is not the program's to read or write.
    stray_memory: bool,
}

impl Manifestation {
    /// After that, any request of the same side may fail in any way, or none.
    fn widen_for_stray_memory(&mut self, role: Blame) {
        self.verdicts = Verdict::ALL.iter().copied().filter(|it| it.is_failure()).collect();
        self.questions = entry::questions_to(role);
        self.intermittent = true;
    }
}

impl Fault {
    pub(super) fn parse(id: String, file: &TomlFile) -> Result<Self> {
        let mut fault = Self { id, ..file.parse()? };
        for failure in fault.failures.iter_mut().filter(|failure| failure.stray_memory) {
            failure.widen_for_stray_memory(fault.role);
        }
        if fault.failures.is_empty() {
            return Err(file.locate(&"a fault has at least one `[[failure]]`".into()));
        }
        for (position, entry) in fault.entries().enumerate() {
            let checked = match () {
                _ if entry.questions.is_empty() => Err("a failure names its `questions`".into()),
                _ if entry.level.is_some() && fault.note.is_empty() => {
                    Err("a milder `level` needs a `note` that gives its ground".into())
                }
                _ => entry.check(),
            };
            checked.map_err(|why| file.locate(&Mistake::within("failure", position)(why)))?;
        }
        Ok(fault)
    }

    /// Its entries for any build.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.failures.iter().map(|failure| self.entry(failure))
    }

    pub(super) fn entries_for(&self, build: &Build) -> impl Iterator<Item = Entry> {
        let shows = |failure: &&Manifestation| {
            self.shows(failure, &build.release, build.api)
                && self.features.iter().chain(&failure.features).all(|f| build.features.contains(f))
        };
        self.failures.iter().filter(shows).map(|failure| self.entry(failure))
    }

    /// Whether some build of this release has it through this API.
    pub fn affects(&self, release: &Version, api: Api) -> bool {
        self.failures.iter().any(|failure| self.shows(failure, release, api))
    }

    fn shows(&self, failure: &Manifestation, release: &Version, api: Api) -> bool {
        [&self.releases, &failure.releases].iter().all(|releases| releases.matches(release))
            && [&self.apis, &failure.apis].iter().all(|apis| apis.is_empty() || apis.contains(&api))
    }

    fn entry(&self, failure: &Manifestation) -> Entry {
        let failure = failure.clone();
        Entry {
            id: self.id.clone(),
            reason: self.reason.clone(),
            role: self.role,
            cases: failure.cases,
            verdicts: failure.verdicts,
            questions: failure.questions,
            aspects: failure.aspects,
            variables: failure.variables,
            access: failure.access,
            symptom: failure.symptom,
            with: failure.with,
            without: failure.without,
            intermittent: failure.intermittent,
            level: failure.level.or(self.level),
            trigger: self.trigger.clone(),
        }
    }
}
