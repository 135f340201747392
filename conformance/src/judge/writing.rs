//! Making a case's dataset: its runs, the inspection of each, and the accidents that follow them.

use std::io;
use std::path::Path;

use super::snapshot::{self, Snapshot};
use super::{Adapter, Adapters, Failure, command, inspection};
use crate::accident::{self, Accident};
use crate::plan::{Plan, Writing};
use crate::protocol::{OpenWriter, Request};
use crate::report::{Aspect, Verdict};
use crate::scenario::{Author, Refusal};
use crate::storage::Storage;

/// What a case's runs left, when each of them came to its end.
#[derive(Clone, Debug)]
pub(crate) enum Written {
    /// A dataset to read, whatever the inspection found wrong with its files.
    Dataset { flaws: Vec<Failure> },
    /// A writer refused in these words, as the case allows.
    Refused(String),
}

/// Carries out the runs, except one that a live reader is to follow.
pub(crate) fn write(plan: &Plan, adapters: &mut Adapters, path: &Path) -> Result<Written, Failure> {
    let finished = plan.writings.len() - usize::from(plan.is_live());
    let run = if adapters.is_on_disk() { run_and_inspect } else { run };
    let (mut flaws, mut is_damaged) = (Vec::new(), false);
    for writing in &plan.writings[..finished] {
        let by_author = |failure: Failure| failure.by(writing.by);
        if writing.accident == Some(Accident::SecondWriter) {
            overlay_second_writer(writing, adapters, path).map_err(by_author)?;
        } else {
            match run(writing, adapters.author(writing.by), path).map_err(by_author)? {
                // A writer does not answer for the damage that it finds.
                Written::Dataset { .. } if is_damaged => {}
                Written::Dataset { flaws: found } => flaws.extend(found.into_iter().map(by_author)),
                refused => return Ok(refused),
            }
            inflict_accident(writing, &adapters.storage, path).map_err(by_author)?;
        }
        is_damaged |= writing.accident.is_some_and(|accident| !accident.leaves_it_sound());
    }
    Ok(Written::Dataset { flaws })
}

pub(super) fn opening(writing: &Writing, path: &Path) -> Request {
    Request::OpenWriter(OpenWriter { path: path.to_owned(), ..writing.open.clone() })
}

fn run(writing: &Writing, adapter: &mut dyn Adapter, path: &Path) -> Result<Written, Failure> {
    run_steps(writing, &writing.steps, adapter, path)
}

fn run_steps(
    writing: &Writing,
    steps: &[Request],
    adapter: &mut dyn Adapter,
    path: &Path,
) -> Result<Written, Failure> {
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
    Ok(Written::Dataset { flaws: Vec::new() })
}

fn run_and_inspect(
    writing: &Writing,
    adapter: &mut dyn Adapter,
    path: &Path,
) -> Result<Written, Failure> {
    let (open, before) = (&writing.open, Snapshot::of(path));
    let at_stake = match open.append && writing.refusal != Refusal::Forbidden {
        true => snapshot::intact_steps(path).min(open.keep_steps.unwrap_or(usize::MAX)),
        false => 0,
    };
    if let refused @ Written::Refused(_) = run(writing, adapter, path)? {
        return snapshot::lost_by_refusal(at_stake, path).map_or(Ok(refused), Err);
    }
    let mut flaws = inspection::flaws(writing, path);
    if (!open.append || open.keep_steps == Some(0)) && !before.is_empty() {
        let new_path = path.with_extension("new.bp");
        run(writing, adapter, &new_path)?;
        flaws.extend(before.left_over(&Snapshot::of(path), &Snapshot::of(&new_path)));
    }
    Ok(Written::Dataset { flaws })
}

fn inflict_accident(writing: &Writing, storage: &Storage, path: &Path) -> Result<(), Failure> {
    let Some(accident) = writing.accident else { return Ok(()) };
    let mut files = storage.load(path).map_err(inaccessible(writing))?;
    accident::befall(accident, &mut files);
    storage.save(path, &files).map_err(inaccessible(writing))
}

/// A sound writer would notice another, or lock it out. So the second one works elsewhere, and the
/// bytes that its last step adds are laid over the dataset.
fn overlay_second_writer(
    writing: &Writing,
    adapters: &mut Adapters,
    path: &Path,
) -> Result<(), Failure> {
    let aside = path.with_extension("aside.bp");
    let mut files_after = |steps: usize| {
        run_steps(writing, &writing.steps[..steps], adapters.author(writing.by), &aside)?;
        let files = adapters.storage.load(&aside).map_err(inaccessible(writing))?;
        adapters.storage.remove(&aside).map(|()| files).map_err(inaccessible(writing))
    };
    let before = files_after(writing.steps.len().saturating_sub(1))?;
    let after = files_after(writing.steps.len())?;
    let mut files = adapters.storage.load(path).map_err(inaccessible(writing))?;
    accident::overlay(&mut files, &before, &after);
    adapters.storage.save(path, &files).map_err(inaccessible(writing))
}

/// Like [`write`], but a second writer really has the path open at the same time, in the
/// reader's adapter. It opens first, and holds back its last step until the other has closed.
pub(crate) fn write_concurrently(
    plan: &Plan,
    adapters: &mut Adapters,
    path: &Path,
) -> Result<Written, Failure> {
    let [first, second @ Writing { accident: Some(Accident::SecondWriter), .. }] =
        &plan.writings[..]
    else {
        return write(plan, adapters, path);
    };
    let mut send = |request| command(adapters.reader, request)?.map_or(Ok(()), Err);
    let open = opening(second, path);
    let (early, last) = second.steps.split_at(second.steps.len().saturating_sub(1));
    [&open].into_iter().chain(early).try_for_each(&mut send)?;
    let written = run(first, adapters.writer, path)?;
    last.iter().chain([&second.close]).try_for_each(send).map(|()| written)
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

    /// Only then are there files to inspect.
    pub(super) fn is_on_disk(&self) -> bool {
        matches!(self.storage, Storage::Disk)
    }
}
