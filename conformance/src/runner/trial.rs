//! One case, for every writer and reader.

use std::path::{Path, PathBuf};

use super::player::{Player, Terms};
use super::process::Fault;
use super::{Runner, Stored};
use crate::judge::{self, Cast, Failure, Outcome};
use crate::known::{Cell, Entry};
use crate::plan::Plan;
use crate::report::Verdict;
use crate::scenario::{Author, Case};
use crate::storage::Storage;

/// A first attempt gets this fraction of the time-out. Hangs that are known cost no more.
const HASTE: u32 = 10;
/// Damage calls for a prompt answer, which means within this fraction of the time-out.
const PROMPTNESS: u32 = 4;

/// Where a row's dataset comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Written(&'a Player),
    Stored(&'a Stored),
}

/// What came of one pair.
pub(super) struct Hearing<'a> {
    pub origin: Origin<'a>,
    pub reader: &'a Player,
    /// Or why it was left out.
    pub outcome: Result<Outcome, Fault>,
}

pub(super) struct Trial<'a> {
    pub runner: &'a Runner,
    pub case: &'a Case,
    pub plan: &'a Plan,
    /// For this case alone.
    pub folder: &'a Path,
}

impl<'a> Origin<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Written(player) => &player.name,
            Self::Stored(stored) => &stored.writer,
        }
    }
}

impl<'a> Trial<'a> {
    pub fn origins(&self) -> Vec<Origin<'a>> {
        let (runner, authors) = (self.runner, self.plan.writings.iter().map(|writing| writing.by));
        let authors: Vec<_> = authors.collect();
        let writers = match () {
            _ if authors.contains(&Author::Stored) => &[],
            _ if authors.contains(&Author::Writer) || self.is_solo() => &runner.players[..],
            _ => &runner.players[..1],
        };
        let stored = runner.stored.iter().filter(|stored| stored.case == self.case.name);
        let stored = stored.filter(|_| !self.plan.is_pairwise()).map(Origin::Stored);
        writers.iter().filter(|player| player.writes()).map(Origin::Written).chain(stored).collect()
    }

    /// Whether each reader writes all that it reads, so that only the diagonal has a meaning.
    fn is_solo(&self) -> bool {
        self.plan.writings.iter().all(|writing| writing.by == Author::Reader)
    }

    /// Has each reader read one origin's dataset, which is written once where the case allows.
    pub fn row(&self, origin: Origin<'a>, readers: &[&'a Player]) -> Vec<Hearing<'a>> {
        let mut written = None;
        let mut hearings = Vec::new();
        for &reader in
            readers.iter().filter(|reader| !self.is_solo() || reader.name == origin.name())
        {
            let outcome = match self.excuse(origin, reader) {
                Some(excuse) => Err(excuse),
                None => Ok(self.hear(origin, reader, &mut written)),
            };
            hearings.push(Hearing { origin, reader, outcome });
        }
        // A writer that rightly refuses has passed, but no reader has.
        if let (Some(Ok(pass)), Origin::Written(writer)) = (written, origin)
            && pass.unwritten
        {
            return vec![Hearing { origin, reader: writer, outcome: Ok(Ok(pass)) }];
        }
        hearings
    }

    fn hear(&self, origin: Origin<'a>, reader: &Player, written: &mut Option<Outcome>) -> Outcome {
        if self.plan.is_pairwise() {
            return self.confirmed(
                origin,
                reader,
                self.write_and_read(origin, reader, self.hasty()),
            );
        }
        match written.get_or_insert_with(|| self.write_for_all(origin, reader)) {
            Ok(pass) if !pass.unwritten => {
                self.confirmed(origin, reader, self.read(reader, &self.shared_path(), self.hasty()))
            }
            nothing_to_read => nothing_to_read.clone(),
        }
    }

    /// The entries of the known-failure lists that speak of a pair.
    pub fn forecasts(&self, origin: Origin<'a>, reader: &Player) -> Vec<&'a Entry> {
        let (writer, reader) =
            (self.runner.list_name(origin.name()), self.runner.list_name(&reader.name));
        self.runner.known.about(Cell { case: &self.case.name, writer, reader }).collect()
    }

    fn excuse(&self, origin: Origin, reader: &Player) -> Option<Fault> {
        let author = |by| match (by, origin) {
            (_, Origin::Stored(_)) => None,
            (Author::Reader, _) => Some(reader),
            (Author::Reference, _) => Some(self.runner.reference()),
            (_, Origin::Written(writer)) => Some(writer),
        };
        let writings = self.plan.writings.iter();
        let excuses =
            writings.filter_map(|writing| author(writing.by)?.excuse_from_writing(writing));
        // `not-run` outweighs `unsupported`.
        excuses.chain(reader.excuse_from_reading(self.plan)).max_by_key(|(verdict, _)| *verdict)
    }

    /// An outcome stands if it was foreseen. Anything else is tried again from the start, in fresh
    /// processes and with the whole time-out.
    fn confirmed(&self, origin: Origin<'a>, reader: &Player, first: Outcome) -> Outcome {
        // A pinned release is known to hang. In a user's own program the hang may have been fixed.
        let may_be_slow = reader.implementation.is_users_own()
            && first.as_ref().is_err_and(|failure| failure.verdict == Verdict::Timeout);
        if self.is_foreseen(origin, reader, &first) && !may_be_slow {
            return first;
        }
        self.write_and_read(origin, reader, self.thorough())
    }

    fn is_foreseen(&self, origin: Origin<'a>, reader: &Player, outcome: &Outcome) -> bool {
        let forecasts = self.forecasts(origin, reader);
        match outcome {
            Ok(_) => forecasts.iter().all(|entry| entry.intermittent),
            Err(failure) => forecasts.iter().any(|entry| entry.foretells(failure)),
        }
    }

    fn write_for_all(&self, origin: Origin<'a>, reader: &Player) -> Outcome {
        let path = self.shared_path();
        let write = |terms| {
            self.with_cast(origin, reader, &path, terms, |cast| {
                judge::write(self.plan, cast, &path)
            })
        };
        match origin {
            Origin::Stored(stored) => unpack(stored, &path),
            Origin::Written(_) => match write(self.hasty()) {
                failed @ Err(_) if !self.is_foreseen(origin, reader, &failed) => {
                    write(self.thorough())
                }
                outcome => outcome,
            },
        }
    }

    fn read(&self, reader: &Player, path: &Path, terms: Terms) -> Outcome {
        let mut adapter = reader.lease(self.runner.limits, self.for_reader(terms));
        judge::read(self.plan, &mut adapter, path, &reader.reader_features())
    }

    pub fn write_and_read(&self, origin: Origin, reader: &Player, terms: Terms) -> Outcome {
        let path = self.folder.join("pair.bp");
        if let Origin::Stored(stored) = origin {
            return unpack(stored, &path).and_then(|_| self.read(reader, &path, terms));
        }
        let features = reader.reader_features();
        self.with_cast(origin, reader, &path, terms, |cast| {
            judge::write_and_read(self.plan, cast, &path, &features)
        })
    }

    fn with_cast(
        &self,
        origin: Origin,
        reader: &Player,
        path: &Path,
        terms: Terms,
        act: impl FnOnce(&mut Cast) -> Outcome,
    ) -> Outcome {
        Storage::Disk.remove(path).map_err(no_room)?;
        let (limits, reference) = (self.runner.limits, self.runner.reference());
        let writer = if let Origin::Written(writer) = origin { writer } else { reference };
        act(&mut Cast {
            writer: &mut writer.lease(limits, terms),
            reader: &mut reader.lease(limits, self.for_reader(terms)),
            reference: &mut reference.lease(limits, terms),
            storage: Storage::Disk,
        })
    }

    fn shared_path(&self) -> PathBuf {
        self.folder.join("shared.bp")
    }

    pub fn hasty(&self) -> Terms {
        Terms { fresh: false, patience: self.runner.limits.timeout / HASTE, memory_mib: None }
    }

    fn thorough(&self) -> Terms {
        let divisor = if self.plan.damage.is_some() { PROMPTNESS } else { 1 };
        Terms { fresh: true, patience: self.runner.limits.timeout / divisor, memory_mib: None }
    }

    fn for_reader(&self, terms: Terms) -> Terms {
        // ADIOS2's C library prints a message only once in the life of a process.
        let fresh = terms.fresh || self.case.scenario.quote_refusals;
        Terms { fresh, memory_mib: self.case.scenario.memory_limit, ..terms }
    }
}

fn unpack(stored: &Stored, path: &Path) -> Outcome {
    Storage::Disk.save(path, &stored.files).map(|()| judge::Pass::default()).map_err(no_room)
}

fn no_room(error: std::io::Error) -> Failure {
    let (question, detail) = ("preparing the dataset's folder".into(), error.to_string());
    Failure { verdict: Verdict::NotRun, question, detail, difference: None, author: None }
}
