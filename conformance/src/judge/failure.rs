//! What went wrong in a case, in words and in fields.

use std::fmt;

use bp5::Rule;

use super::compare::Mismatch;
use super::wording;
use crate::protocol::Request;
use crate::report::{Aspect, CaseResult, Difference, Level, Observation, Site, Verdict};
use crate::scenario::Author;

/// Something that went wrong in a case. Stored known failures match the words that it displays.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub verdict: Verdict,
    /// The request, in words.
    pub question: String,
    /// The rest of the story.
    pub detail: String,
    pub site: Box<Site>,
    pub difference: Option<Box<Difference>>,
    /// Whose run failed, if the failure came while writing or lies in the files.
    pub author: Option<Author>,
    /// What else went wrong afterwards, since a case goes on while its adapter answers.
    pub later: Vec<Failure>,
}

impl Failure {
    pub(super) fn new(verdict: Verdict, request: &Request, detail: impl Into<String>) -> Self {
        let (question, detail) = (wording::question(request), detail.into());
        let site = Box::new(site_of(request));
        Self { verdict, question, detail, site, difference: None, author: None, later: Vec::new() }
    }

    /// Something that is wrong with the files themselves.
    pub(super) fn in_files(aspect: Aspect, detail: String) -> Self {
        let (request, rule) = (Site::INSPECTION.to_owned(), Rule::WrittenAsAsked.id().to_owned());
        let site = Site { request, aspect: Some(aspect), rule: Some(rule), ..Site::default() };
        Self {
            verdict: Verdict::WrongData,
            question: "inspecting the files".into(),
            detail,
            site: Box::new(site),
            difference: None,
            author: None,
            later: Vec::new(),
        }
    }

    /// The files are not stored as was asked.
    pub(super) fn stored(mismatch: Mismatch) -> Self {
        Self::in_files(mismatch.aspect, String::new()).showing(mismatch)
    }

    /// The first of these, with the others as its later ones.
    pub(super) fn first_of(failures: Vec<Self>) -> Option<Self> {
        let mut failures = failures.into_iter();
        failures.next().map(|first| Self { later: failures.collect(), ..first })
    }

    /// Says where the answer departs from the right one.
    pub(super) fn showing(mut self, mismatch: Mismatch) -> Self {
        let Mismatch { aspect, name, at, expected, actual } = mismatch;
        self.detail = format!("{at} is {actual}, not {expected}");
        let at = format!("{}, {at}", self.question);
        self.difference = Some(Box::new(Difference { at, expected, actual }));
        self.site.aspect = Some(aspect);
        self.site.variable = name.or(self.site.variable);
        self
    }

    pub(super) fn in_step(mut self, step: usize) -> Self {
        self.detail = format!("in step {step}, {}", self.detail);
        self.site.step = Some(step);
        self
    }

    pub(super) fn by(self, author: Author) -> Self {
        Self { author: Some(author), ..self }
    }

    pub(crate) fn observation(&self) -> Observation {
        let (site, message) = (Site::clone(&self.site), self.to_string());
        Observation { verdict: self.verdict, site, message }
    }

    /// Fills in a result.
    pub(crate) fn record(&self, result: CaseResult) -> CaseResult {
        CaseResult {
            verdict: self.verdict,
            message: Some(self.to_string()),
            level: self.level_in(&result),
            site: Some(Site::clone(&self.site)),
            difference: self.difference.as_deref().cloned(),
            other_failures: self.later.iter().map(Self::observation).collect(),
            ..result
        }
    }

    /// How firmly it binds. A mild rule leaves a case's answers free, but not the writer's files,
    /// and only a reader's limits excuse a crash.
    fn level_in(&self, case: &CaseResult) -> Level {
        let is_about_limits = case.rules.first().is_some_and(|id| id == Rule::Limits.id());
        if self.site.request == Site::INSPECTION {
            Level::Required
        } else if self.verdict == Verdict::Crash && !is_about_limits {
            case.level.min(Level::Recommended)
        } else {
            case.level
        }
    }

    /// The verdict and the sort of request, apart from names and numbers.
    pub(crate) fn kind(&self) -> (Verdict, String) {
        (self.verdict, self.question.split('"').next().unwrap_or_default().to_owned())
    }

    /// Whether the reader answered every question rightly, and only the inspection objects.
    pub(crate) fn is_only_in_files(&self) -> bool {
        [self].into_iter().chain(&self.later).all(|each| each.site.request == Site::INSPECTION)
    }

    /// Whether the reader refused a dataset that the inspection finds damaged too.
    pub(crate) fn is_refusal_of_unsound_files(&self) -> bool {
        self.verdict == Verdict::Refused
            && self.later.iter().any(|flaw| flaw.site.aspect == Some(Aspect::Soundness))
    }

    /// Whether the dataset is no longer what its writer left.
    pub(crate) fn has_changed_files(&self) -> bool {
        [self].into_iter().chain(&self.later).any(|f| f.site.aspect == Some(Aspect::ChangedFiles))
    }

    /// Whether the adapter gave no answer in time, which a busy machine may explain.
    pub(crate) fn is_timeout(&self) -> bool {
        self.verdict == Verdict::Timeout
    }

    /// What is left of this failure once a second try, in fresh processes, has passed.
    pub(crate) fn unrepeated(&self) -> Option<Self> {
        let Self { verdict, detail, .. } = self;
        let detail =
            format!("{detail}\nThis was {verdict}, and a fresh process did not repeat it.");
        let flaky = Self { verdict: Verdict::Flaky, detail, ..self.clone() };
        (verdict.is_failure() && !self.is_timeout()).then_some(flaky)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.question, self.detail)
    }
}

/// A site has the names and values that the request has in the protocol.
fn site_of(request: &Request) -> Site {
    let fields = serde_json::to_value(request).unwrap_or_default();
    let text = |key: &str| fields[key].as_str().map(str::to_owned);
    let number = |key: &str| fields[key].as_u64().and_then(|number| number.try_into().ok());
    Site {
        request: text("request").unwrap_or_default(),
        variable: text("variable"),
        step: number("step"),
        block: number("block"),
        ..Site::default()
    }
}
