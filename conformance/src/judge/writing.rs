//! Making a case's dataset: its runs, and the accidents that follow them.

use std::io;
use std::path::Path;

use super::{Adapter, Adapters, Failure, command};
use crate::accident::{self, Accident};
use crate::plan::{Plan, Writing};
use crate::protocol::{OpenWriter, Request};
use crate::report::{Aspect, Verdict};
use crate::scenario::{Author, Refusal};

/// What a case's runs left, when none of them failed.
#[derive(Clone, Debug)]
pub(crate) enum Written {
    Dataset,
    /// A writer refused in these words, as the case allows.
    Refused(String),
}

type Outcome = Result<Written, Failure>;

/// Carries out the runs, except one that a live reader is to follow.
pub(crate) fn write(plan: &Plan, adapters: &mut Adapters, path: &Path) -> Outcome {
    let finished = plan.writings.len() - usize::from(plan.is_live());
    for writing in &plan.writings[..finished] {
        let outcome = match writing.accident {
            Some(Accident::SecondWriter) => overlay_second_writer(writing, adapters, path),
            _ => run_into_accident(writing, adapters, path),
        };
        if let refused @ Written::Refused(_) = outcome.map_err(|failure| failure.by(writing.by))? {
            return Ok(refused);
        }
    }
    Ok(Written::Dataset)
}

pub(super) fn opening(writing: &Writing, path: &Path) -> Request {
    Request::OpenWriter(OpenWriter { path: path.to_owned(), ..writing.open.clone() })
}

fn run_into_accident(writing: &Writing, adapters: &mut Adapters, path: &Path) -> Outcome {
    let written = run(writing, &writing.steps, adapters.author(writing.by), path)?;
    if let Some(accident) = writing.accident.filter(|_| matches!(written, Written::Dataset)) {
        let mut files = adapters.storage.load(path).map_err(inaccessible(writing))?;
        accident::befall(accident, &mut files);
        adapters.storage.save(path, &files).map_err(inaccessible(writing))?;
    }
    Ok(written)
}

/// A sound writer would notice another, or lock it out. So the second one works elsewhere, and the
/// bytes that its last step adds are laid over the dataset.
fn overlay_second_writer(writing: &Writing, adapters: &mut Adapters, path: &Path) -> Outcome {
    let aside = path.with_extension("aside.bp");
    let mut files_after = |steps: usize| {
        run(writing, &writing.steps[..steps], adapters.author(writing.by), &aside)?;
        let files = adapters.storage.load(&aside).map_err(inaccessible(writing))?;
        adapters.storage.remove(&aside).map(|()| files).map_err(inaccessible(writing))
    };
    let before = files_after(writing.steps.len().saturating_sub(1))?;
    let after = files_after(writing.steps.len())?;
    let mut files = adapters.storage.load(path).map_err(inaccessible(writing))?;
    accident::overlay(&mut files, &before, &after);
    adapters.storage.save(path, &files).map(|()| Written::Dataset).map_err(inaccessible(writing))
}

/// Like [`write`], but a second writer really has the path open at the same time, in the
/// reader's adapter. It opens first, and holds back its last step until the other has closed.
pub(crate) fn write_concurrently(plan: &Plan, adapters: &mut Adapters, path: &Path) -> Outcome {
    let [first, second @ Writing { accident: Some(Accident::SecondWriter), .. }] =
        &plan.writings[..]
    else {
        return write(plan, adapters, path);
    };
    let mut send = |request| command(adapters.reader, request)?.map_or(Ok(()), Err);
    let open = opening(second, path);
    let (early, last) = second.steps.split_at(second.steps.len().saturating_sub(1));
    [&open].into_iter().chain(early).try_for_each(&mut send)?;
    let written = run(first, &first.steps, adapters.writer, path)?;
    last.iter().chain([&second.close]).try_for_each(send).map(|()| written)
}

fn run(writing: &Writing, steps: &[Request], adapter: &mut dyn Adapter, path: &Path) -> Outcome {
    let open = opening(writing, path);
    for request in [&open].into_iter().chain(steps).chain([&writing.close]) {
        let Some(refusal) = command(adapter, request)? else { continue };
        command(adapter, &Request::CloseWriter { attributes: Vec::new() })?;
        return match writing.refusal {
            Refusal::Forbidden => Err(refusal),
            _ => Ok(Written::Refused(refusal.to_string())),
        };
    }
    if writing.refusal == Refusal::Required {
        let detail = "the run calls for an error, and ended without one";
        let mut failure = Failure::new(Verdict::AcceptedDamage, &open, detail);
        failure.site.aspect = Some(Aspect::NoError);
        return Err(failure);
    }
    Ok(Written::Dataset)
}

fn inaccessible(writing: &Writing) -> impl Fn(io::Error) -> Failure {
    |error| {
        let detail = format!("the dataset's files are not there afterwards: {error}");
        Failure::new(Verdict::WrongData, &writing.close, detail)
    }
}

impl Adapters<'_> {
    fn author(&mut self, author: Author) -> &mut dyn Adapter {
        match author {
            Author::Writer | Author::Stored => self.writer,
            Author::Reader => self.reader,
            Author::Reference => self.reference,
        }
    }
}
