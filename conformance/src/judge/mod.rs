//! Carries out a plan and decides what the replies amount to. Only this module gives verdicts.

mod compare;
mod reading;
pub(crate) mod wording;
mod writing;

use std::fmt;
use std::path::Path;

use crate::plan::Plan;
use crate::protocol::{Features, Reply, Request};
use crate::report::{Difference, Verdict};
use crate::scenario::Author;
use crate::storage::Storage;

pub(crate) use reading::read;
pub(crate) use writing::{collide, write};

/// Something that answers requests.
pub(crate) trait Adapter {
    /// The reply; or, if none came, a crash or a time-out and what is known about it.
    fn ask(&mut self, request: &Request) -> Result<Reply, (Verdict, String)>;
}

/// The first thing that went wrong in a case.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub verdict: Verdict,
    /// The request, in words.
    pub question: String,
    /// The rest of the story.
    pub detail: String,
    pub difference: Option<Box<Difference>>,
    /// Whose run failed, if the failure came while writing.
    pub author: Option<Author>,
}

impl Failure {
    fn new(verdict: Verdict, request: &Request, detail: impl Into<String>) -> Self {
        let question = wording::question(request);
        Self { verdict, question, detail: detail.into(), difference: None, author: None }
    }

    /// The verdict and the sort of request, apart from names and numbers.
    pub(crate) fn kind(&self) -> (Verdict, String) {
        (self.verdict, self.question.split('"').next().unwrap_or_default().to_owned())
    }

    fn in_step(self, step: usize) -> Self {
        Self { detail: format!("in step {step}, {}", self.detail), ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.question, self.detail)
    }
}

/// A case in which nothing went wrong.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pass {
    /// The first refusal, which the case allowed or called for.
    pub refusal: Option<String>,
    /// Whether that came from a writer, so that there was nothing to read.
    pub unwritten: bool,
}

/// How a case, or a part of one, ended.
pub type Outcome = Result<Pass, Failure>;

/// Everyone who may have a part in a case.
pub(crate) struct Cast<'a> {
    pub writer: &'a mut dyn Adapter,
    pub reader: &'a mut dyn Adapter,
    pub reference: &'a mut dyn Adapter,
    pub storage: Storage,
}

/// Writes a case's dataset and reads it, as a reader with these features.
pub(crate) fn write_and_read(
    plan: &Plan,
    cast: &mut Cast,
    path: &Path,
    features: &Features,
) -> Outcome {
    let written = write(plan, cast, path)?;
    if written.unwritten {
        return Ok(written);
    }
    if plan.is_live() {
        reading::follow(plan, cast, path, features)?;
    }
    read(plan, cast.reader, path, features)
}

/// The implementation's answer, or the words in which it refused.
fn ask(adapter: &mut dyn Adapter, request: &Request) -> Result<Result<Reply, String>, Failure> {
    let failure = |verdict, detail: String| Failure::new(verdict, request, detail);
    match adapter.ask(request).map_err(|(verdict, detail)| failure(verdict, detail))? {
        Reply::Refused { message } => Ok(Err(message)),
        Reply::Broken { message } => Err(failure(Verdict::Crash, message)),
        // What an adapter lacks, it has to say in its greeting.
        Reply::Unsupported { message } => Err(failure(
            Verdict::Refused,
            format!(
                "the adapter declared all that this needs, then called it unsupported: {message}"
            ),
        )),
        reply => Ok(Ok(reply)),
    }
}

/// Sends a request whose reply is `done`, and gives the refusal if there is one.
fn order(adapter: &mut dyn Adapter, request: &Request) -> Result<Option<Failure>, Failure> {
    match ask(adapter, request)? {
        Ok(Reply::Done) => Ok(None),
        Ok(_) => Err(wrong_kind(request)),
        Err(message) => Ok(Some(Failure::new(Verdict::Refused, request, message))),
    }
}

fn wrong_kind(request: &Request) -> Failure {
    Failure::new(Verdict::Crash, request, "the adapter's reply is for another kind of request")
}
