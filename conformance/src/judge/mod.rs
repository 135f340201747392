//! Carries out a plan and decides what came of it. Only this module gives verdicts.

mod blame;
mod compare;
mod failure;
mod inspection;
mod reading;
mod skip;
mod snapshot;
pub(crate) mod wording;
mod writing;

use std::path::Path;

use crate::plan::Plan;
use crate::protocol::{Features, Reply, Request};
use crate::report::{CaseResult, Verdict};
use crate::scenario::Author;
use crate::storage::Storage;

pub(crate) use blame::{Evidence, blame};
pub use failure::Failure;
pub(crate) use inspection::data_files_due;
use reading::Questioning;
pub(crate) use skip::Skip;
use snapshot::Snapshot;
pub(crate) use writing::{Written, write, write_concurrently};

/// Something that answers requests.
pub(crate) trait Adapter {
    fn ask(&mut self, request: &Request) -> Result<Reply, NoReply>;
}

/// Why a request got no reply, with what is known about it.
pub(crate) enum NoReply {
    /// The time ran out.
    Late(String),
    /// The adapter ended, or printed something other than a reply.
    Broken(String),
    /// The request never reached the adapter.
    NotSent(String),
}

impl NoReply {
    pub fn message(&mut self) -> &mut String {
        let (Self::Late(message) | Self::Broken(message) | Self::NotSent(message)) = self;
        message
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

impl Pass {
    /// Fills in a result.
    pub(crate) fn record(&self, result: CaseResult) -> CaseResult {
        CaseResult { verdict: Verdict::Pass, message: self.refusal.clone(), ..result }
    }
}

/// How a case ended for one writer and one reader.
pub type Outcome = Result<Pass, Failure>;

/// The adapters that may have a part in a case, and where they keep its dataset.
pub(crate) struct Adapters<'a> {
    pub writer: &'a mut dyn Adapter,
    pub reader: &'a mut dyn Adapter,
    pub reference: &'a mut dyn Adapter,
    pub storage: Storage,
}

/// Writes a case's dataset and reads it, as a reader with these features.
pub(crate) fn write_and_read(
    plan: &Plan,
    adapters: &mut Adapters,
    path: &Path,
    features: &Features,
) -> Outcome {
    let written = write(plan, adapters, path)?;
    read(plan, &written, adapters, path, features)
}

/// Puts a case's questions to the reader, if its writers left a dataset. What the reader gets wrong
/// comes before what the inspection found, which says less to a user of the data.
pub(crate) fn read(
    plan: &Plan,
    written: &Written,
    adapters: &mut Adapters,
    path: &Path,
    features: &Features,
) -> Outcome {
    let mut flaws = match written {
        Written::Dataset { flaws } => flaws.clone(),
        Written::Refused(why) => return Ok(Pass { refusal: Some(why.clone()), unwritten: true }),
    };
    let mut questioning = Questioning::new(plan, features);
    let followed = if plan.is_live() { questioning.follow_writer(adapters, path) } else { Ok(()) };
    if let Err(failure) = followed {
        questioning.failures.push(failure);
    } else {
        if let Some(last) = plan.writings.last().filter(|_| plan.is_live() && adapters.is_on_disk())
        {
            flaws.extend(inspection::flaws(last, path).into_iter().map(|f| f.by(Author::Writer)));
        }
        let before = Snapshot::of(path);
        questioning.read_finished(adapters.reader, path);
        let changed = before.changed_by_reader(&Snapshot::of(path));
        questioning.failures.extend(changed.map(|failure| failure.by(Author::Reader)));
    }
    let pass = Pass { refusal: questioning.refusal, unwritten: false };
    Failure::first_of([questioning.failures, flaws].concat()).map_or(Ok(pass), Err)
}

/// The implementation's answer, or the words in which it refused.
fn ask(adapter: &mut dyn Adapter, request: &Request) -> Result<Result<Reply, String>, Failure> {
    let (verdict, detail) = match adapter.ask(request) {
        Ok(Reply::Refused { message }) => return Ok(Err(message)),
        Ok(Reply::Broken { message }) | Err(NoReply::Broken(message)) => (Verdict::Crash, message),
        // What an adapter lacks, it has to say in its greeting.
        Ok(Reply::Unsupported { message }) => (
            Verdict::Refused,
            format!(
                "the adapter declared all that this needs, then called it unsupported: {message}"
            ),
        ),
        Ok(reply) => return Ok(Ok(reply)),
        Err(NoReply::Late(message)) => (Verdict::Timeout, message),
        Err(NoReply::NotSent(message)) => (Verdict::NotRun, message),
    };
    Err(Failure::new(verdict, request, detail))
}

/// Sends a request whose reply is `done`, and gives the refusal if there is one.
fn command(adapter: &mut dyn Adapter, request: &Request) -> Result<Option<Failure>, Failure> {
    match ask(adapter, request)? {
        Ok(Reply::Done) => Ok(None),
        Ok(_) => Err(wrong_kind(request)),
        Err(message) => Ok(Some(Failure::new(Verdict::Refused, request, message))),
    }
}

fn wrong_kind(request: &Request) -> Failure {
    Failure::new(Verdict::Crash, request, "the adapter's reply is for another kind of request")
}
