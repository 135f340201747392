//! One way in which one implementation is known to fail.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::generate::Traits;
use crate::protocol::{Access, Request};
use crate::report::{Aspect, Blame, Level, Observation, Site, Verdict};
use crate::scenario::selects;
use crate::toml_file::is_default;

/// The names of the protocol's requests, and of the inspection of a writer's files.
static QUESTIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let schema = schemars::schema_for!(Request).to_value();
    let requests = schema["oneOf"].as_array().into_iter().flatten();
    let names = requests.filter_map(|request| request["properties"]["request"]["const"].as_str());
    names.chain([Site::INSPECTION]).map(str::to_owned).collect()
});

/// Those at which a fault of this side can show. A writer's shows in what is read, too.
pub(super) fn questions_to(role: Blame) -> Vec<String> {
    let is_about_writing = |name: &str| name.contains("write") || name == Site::INSPECTION;
    let can_show = |name: &&String| role == Blame::Writer || !is_about_writing(name);
    QUESTIONS.iter().filter(can_show).cloned().collect()
}

/// A `[[failure]]` of a list. An optional field that is left out matches anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The name of the fault. Entries that show one fault share it.
    pub id: String,
    /// What the implementation does, in a neutral sentence.
    pub reason: String,
    /// The side on which the implementation fails.
    pub role: Blame,
    /// Names or globs of cases. A scenario's name stands for all its cases.
    pub cases: Vec<String>,
    /// Several, where a fault depends on what happens to be in memory.
    pub verdicts: Vec<Verdict>,
    /// The requests that fail. An entry without them excuses all that follows its failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub questions: Vec<String>,
    /// What is wrong with their answers, where they have any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aspects: Vec<Aspect>,
    /// Names or globs of the variables about which they fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variables: Vec<String>,
    /// The only access in which they fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: Option<Access>,
    /// Text that the failure's message contains.
    #[serde(default, skip_serializing_if = "is_default")]
    pub symptom: String,
    /// Names or globs of the only partners with which it fails.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Vec<String>,
    /// Names or globs of partners with which it does not fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub without: Vec<String>,
    /// Whether the case may also pass, by luck.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intermittent: bool,
    /// A milder level than the case's, where the implementation's documentation gives cause.
    #[serde(default, skip_serializing_if = "is_default")]
    pub level: Option<Level>,
    /// Traits of a scenario that the generator must not combine.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trigger: Traits,
}

impl Entry {
    /// The reason of a new entry, for a person to replace.
    pub const UNEXPLAINED: &str = "Not explained yet.";

    /// Whether the entry lists this case.
    pub fn names(&self, case: &str) -> bool {
        self.cases.iter().any(|pattern| selects(pattern, case))
    }

    /// Whether it speaks of a pairing with this partner.
    pub(crate) fn allows(&self, partner: &str) -> bool {
        (self.with.is_empty() || among(&self.with, partner)) && !among(&self.without, partner)
    }

    /// Whether a failure is the one that it describes.
    pub(crate) fn matches(&self, failure: &Observation) -> bool {
        let site = &failure.site;
        let is_named = |variable: &String| among(&self.variables, variable);
        self.verdicts.contains(&failure.verdict)
            && (self.questions.is_empty() || self.questions.contains(&site.request))
            && (self.variables.is_empty() || site.variable.as_ref().is_some_and(is_named))
            && (self.access.is_none() || self.access == site.access)
            && site.aspect.is_none_or(|a| self.aspects.is_empty() || self.aspects.contains(&a))
            && failure.message.contains(&self.symptom)
    }

    /// Whether a pass leaves it standing.
    pub(crate) fn may_pass(&self) -> bool {
        self.intermittent || self.level == Some(Level::Open)
    }

    /// How firmly a case of this level binds where it fails as listed.
    pub(crate) fn level_within(&self, case: Level) -> Level {
        self.level.map_or(case, |level| level.max(case))
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.reason.trim().is_empty() || self.cases.is_empty() || self.verdicts.is_empty() {
            return Err("a known failure has a reason, cases and verdicts".into());
        }
        if !self.verdicts.iter().all(|verdict| verdict.is_failure()) {
            return Err("`verdicts` holds only kinds of failure".into());
        }
        match self.questions.iter().find(|question| !QUESTIONS.contains(question)) {
            Some(other) => Err(format!("{other:?} is none of {}", QUESTIONS.join(", "))),
            None => Ok(()),
        }
    }
}

fn among(globs: &[String], name: &str) -> bool {
    globs.iter().any(|glob| WildMatch::new(glob).matches(name))
}
