//! Making a case's dataset: its runs, and the accidents that follow them.

use std::io;
use std::path::Path;

use super::{Adapter, Cast, Failure, Outcome, Pass, order};
use crate::accident::{self, Accident};
use crate::plan::{Plan, Writing};
use crate::protocol::{OpenWriter, Request};
use crate::report::Verdict;
use crate::scenario::{Author, Refusal};

/// Carries out the runs, except one that a live reader is to follow.
pub(crate) fn write(plan: &Plan, cast: &mut Cast, path: &Path) -> Outcome {
    let finished = plan.writings.len() - usize::from(plan.is_live());
    for writing in &plan.writings[..finished] {
        let outcome = match writing.accident {
            Some(Accident::SecondWriter) => intrude(writing, cast, path),
            _ => run_into_accident(writing, cast, path),
        };
        let pass = outcome.map_err(|failure| Failure { author: Some(writing.by), ..failure })?;
        if pass.unwritten {
            return Ok(pass);
        }
    }
    Ok(Pass::default())
}

pub(super) fn opening(writing: &Writing, path: &Path) -> Request {
    Request::OpenWriter(OpenWriter { path: path.to_owned(), ..writing.open.clone() })
}

fn run_into_accident(writing: &Writing, cast: &mut Cast, path: &Path) -> Outcome {
    let pass = run(writing, &writing.steps, cast.author(writing.by), path)?;
    if let Some(accident) = writing.accident.filter(|_| !pass.unwritten) {
        let mut files = cast.storage.load(path).map_err(inaccessible(writing))?;
        accident::befall(accident, &mut files);
        cast.storage.save(path, &files).map_err(inaccessible(writing))?;
    }
    Ok(pass)
}

/// A sound writer would notice another, or lock it out. So the intruder works elsewhere, and the
/// bytes that its last step adds are laid over the dataset.
fn intrude(writing: &Writing, cast: &mut Cast, path: &Path) -> Outcome {
    let aside = path.with_extension("aside.bp");
    let mut files_after = |steps: usize| {
        run(writing, &writing.steps[..steps], cast.author(writing.by), &aside)?;
        let files = cast.storage.load(&aside).map_err(inaccessible(writing))?;
        cast.storage.remove(&aside).map(|()| files).map_err(inaccessible(writing))
    };
    let before = files_after(writing.steps.len().saturating_sub(1))?;
    let after = files_after(writing.steps.len())?;
    let mut files = cast.storage.load(path).map_err(inaccessible(writing))?;
    accident::overlay(&mut files, &before, &after);
    cast.storage.save(path, &files).map(|()| Pass::default()).map_err(inaccessible(writing))
}

/// Like [`write`], but a second writer really has the path open at the same time, in the
/// reader's adapter. It opens first, and holds back its last step until the other has closed.
pub(crate) fn collide(plan: &Plan, cast: &mut Cast, path: &Path) -> Outcome {
    let [owner, intruder @ Writing { accident: Some(Accident::SecondWriter), .. }] =
        &plan.writings[..]
    else {
        return write(plan, cast, path);
    };
    let mut send = |request| order(cast.reader, request)?.map_or(Ok(()), Err);
    let open = opening(intruder, path);
    let (early, last) = intruder.steps.split_at(intruder.steps.len().saturating_sub(1));
    [&open].into_iter().chain(early).try_for_each(&mut send)?;
    let pass = run(owner, &owner.steps, cast.writer, path)?;
    last.iter().chain([&intruder.close]).try_for_each(send).map(|()| pass)
}

fn run(writing: &Writing, steps: &[Request], adapter: &mut dyn Adapter, path: &Path) -> Outcome {
    let open = opening(writing, path);
    for request in [&open].into_iter().chain(steps).chain([&writing.close]) {
        let Some(refusal) = order(adapter, request)? else { continue };
        order(adapter, &Request::CloseWriter { attributes: Vec::new() })?;
        return match writing.refusal {
            Refusal::Forbidden => Err(refusal),
            _ => Ok(Pass { refusal: Some(refusal.to_string()), unwritten: true }),
        };
    }
    if writing.refusal == Refusal::Required {
        let detail = "the run calls for an error, and ended without one";
        return Err(Failure::new(Verdict::AcceptedDamage, &open, detail));
    }
    Ok(Pass::default())
}

fn inaccessible(writing: &Writing) -> impl Fn(io::Error) -> Failure {
    |error| {
        let detail = format!("the dataset's files are not there afterwards: {error}");
        Failure::new(Verdict::WrongData, &writing.close, detail)
    }
}

impl Cast<'_> {
    fn author(&mut self, author: Author) -> &mut dyn Adapter {
        match author {
            Author::Writer | Author::Stored => self.writer,
            Author::Reader => self.reader,
            Author::Reference => self.reference,
        }
    }
}
