//! One case, for every writer and reader.

use std::time::Duration;

use anyhow::Result;

use super::attempt::{Attempt, DatasetFolder, Leases};
use super::pool::Conditions;
use super::{Participant, Role, Runner, Stored};
use crate::judge::{self, Adapters, Failure, Outcome, Pass, Skip, Written};
use crate::known::{self, Entry};
use crate::plan::Plan;
use crate::report::Verdict;
use crate::scenario::{Author, Case};

/// A first try gets this fraction of the time-out. Hangs that are known cost no more.
const HASTE: u32 = 10;
/// Damage calls for a prompt answer, which means within this fraction of the time-out.
const PROMPTNESS: u32 = 4;
/// A long case gets so many times the time-out.
const LONG_FACTOR: u32 = 30;

/// Where a row's dataset comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Written(&'a Participant),
    Stored(&'a Stored),
}

/// One writer and one reader, and what came of them.
pub(super) struct Pair<'a> {
    pub origin: Origin<'a>,
    pub reader: &'a Participant,
    /// Or why it was left out.
    pub outcome: Result<Outcome, Skip>,
    /// The dataset on which it failed.
    pub dataset: Option<DatasetFolder>,
    pub late: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Try {
    /// In processes that have served other cases, and in haste.
    First,
    /// In fresh processes, with the whole time-out.
    Second,
}

pub(super) struct CaseRun<'a> {
    pub runner: &'a Runner,
    pub case: &'a Case,
    pub plan: &'a Plan,
}

impl<'a> Origin<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Written(writer) => &writer.name,
            Self::Stored(stored) => &stored.writer,
        }
    }

    pub fn writer(self) -> Option<&'a Participant> {
        if let Self::Written(writer) = self { Some(writer) } else { None }
    }
}

impl Pair<'_> {
    /// Whether the reader answered every question about a dataset rightly.
    pub fn was_read(&self) -> bool {
        let Ok(outcome) = &self.outcome else { return false };
        outcome.as_ref().map_or_else(Failure::is_only_in_files, |pass| !pass.unwritten)
    }

    /// Whether the writer is there only to supply datasets.
    pub fn is_supplied(&self) -> bool {
        self.origin.writer().is_some_and(|writer| writer.role == Role::Supplier)
    }
}

impl<'a> CaseRun<'a> {
    pub fn origins(&self) -> Vec<Origin<'a>> {
        let (runner, authors) = (self.runner, self.plan.writings.iter().map(|writing| writing.by));
        let authors: Vec<_> = authors.collect();
        let writers = match () {
            _ if authors.contains(&Author::Stored) => &[],
            _ if authors.contains(&Author::Writer) || self.is_solo() => &runner.participants[..],
            _ => &runner.participants[..1],
        };
        let stored = runner.stored.iter().filter(|stored| stored.supplies(self.case));
        let stored = stored.filter(|_| !self.plan.is_pairwise()).map(Origin::Stored);
        writers.iter().filter(|writer| writer.writes()).map(Origin::Written).chain(stored).collect()
    }

    /// Whether each reader writes all that it reads, so that only the diagonal has a meaning.
    fn is_solo(&self) -> bool {
        self.plan.writings.iter().all(|writing| writing.by == Author::Reader)
    }

    /// Has each reader read one origin's dataset, which is written once where the case allows.
    pub fn row(&self, origin: Origin<'a>) -> Result<Vec<Pair<'a>>> {
        let readers = self.runner.participants.iter().filter(|reader| reader.reads());
        let (mut shared, mut pairs, mut writer_is_sound) = (None, Vec::new(), false);
        for reader in readers.filter(|reader| !self.is_solo() || reader.name == origin.name()) {
            if let Some(skip) = self.skip(origin, reader) {
                pairs.push(Pair { origin, reader, outcome: Err(skip), dataset: None, late: false });
                continue;
            }
            let Attempt { result, dataset, leases, late } =
                self.judge(origin, reader, &mut shared)?;
            // A process serves on only if nothing went wrong in it, nor may have unnoticed.
            let may_crash = |entry: &&Entry| entry.verdicts.contains(&Verdict::Crash);
            if result.is_ok() && !self.listed(origin, reader).iter().any(may_crash) {
                writer_is_sound = true;
                leases.release();
            }
            let dataset = result.is_err().then_some(dataset);
            pairs.push(Pair { origin, reader, outcome: Ok(result), dataset, late });
        }
        let Some(Attempt { result: written, leases, late, .. }) = shared else { return Ok(pairs) };
        if writer_is_sound {
            leases.release();
        }
        // A writer that rightly refuses has passed, but no reader has.
        if let (Ok(Written::Refused(refusal)), Origin::Written(writer)) = (written, origin) {
            let pass = Pass { refusal: Some(refusal), unwritten: true };
            return Ok(vec![Pair {
                origin,
                reader: writer,
                outcome: Ok(Ok(pass)),
                dataset: None,
                late,
            }]);
        }
        Ok(pairs)
    }

    /// An outcome stands if the lists expect it. Anything else gets a second try, from the start.
    fn judge(
        &self,
        origin: Origin<'a>,
        reader: &'a Participant,
        shared: &mut Option<Attempt<'a, Written>>,
    ) -> Result<Attempt<'a, Pass>> {
        let first = if self.plan.is_pairwise() {
            self.write_and_read(origin, reader, Try::First)?
        } else {
            let written = shared.take().map_or_else(|| self.write_for_all(origin, reader), Ok)?;
            let written = shared.insert(written);
            let first = self.read(origin, reader, written, Try::First);
            if !matches!(written.result, Ok(Written::Dataset { .. })) {
                return Ok(first);
            }
            if first.result.as_ref().is_err_and(Failure::has_changed_files) {
                *shared = None;
            }
            first
        };
        if self.is_expected(origin, reader, first.result.as_ref().err()) {
            return Ok(first);
        }
        Ok(first.followed_by(self.write_and_read(origin, reader, Try::Second)?))
    }

    fn write_for_all(
        &self,
        origin: Origin<'a>,
        reader: &'a Participant,
    ) -> Result<Attempt<'a, Written>> {
        let first = self.write(origin, reader, Try::First)?;
        match &first.result {
            Err(failure) if !self.is_expected(origin, reader, Some(failure)) => {
                Ok(first.followed_by(self.write(origin, reader, Try::Second)?))
            }
            _ => Ok(first),
        }
    }

    /// The entries of the known-failure lists that speak of a pair.
    pub fn listed(&self, origin: Origin<'a>, reader: &Participant) -> Vec<&'a Entry> {
        self.runner.known.about(&self.case.name, origin.name(), &reader.name)
    }

    /// Whether the lists expect this failure or, with none, a pass.
    fn is_expected(
        &self,
        origin: Origin<'a>,
        reader: &Participant,
        failure: Option<&Failure>,
    ) -> bool {
        let listed = self.listed(origin, reader);
        let Some(failure) = failure else { return listed.iter().all(|entry| entry.may_pass()) };
        // A pinned release is known to hang. In a user's own program the hang may have been fixed.
        let mut parties = origin.writer().into_iter().chain([reader]);
        let may_be_slow =
            failure.is_timeout() && parties.any(|party| party.implementation.is_users_own());
        !may_be_slow && listed.iter().any(|entry| entry.matches(&failure.observation()))
    }

    fn skip(&self, origin: Origin, reader: &Participant) -> Option<Skip> {
        let author = |by| match (by, origin) {
            (_, Origin::Stored(_)) => None,
            (Author::Reader, _) => Some(reader),
            (Author::Reference, _) => Some(self.runner.reference()),
            (_, Origin::Written(writer)) => Some(writer),
        };
        let writings = self.plan.writings.iter();
        let skips = writings.filter_map(|writing| author(writing.by)?.skips_writing(writing));
        // `not-run` outweighs `unsupported`.
        skips.chain(reader.skips_reading(self.plan)).max_by_key(|skip| skip.verdict)
    }

    fn write(
        &self,
        origin: Origin<'a>,
        reader: &'a Participant,
        which: Try,
    ) -> Result<Attempt<'a, Written>> {
        let dataset = DatasetFolder::new(self.runner.scratch.path())?;
        let mut leases = self.leases(origin, reader, which);
        let result = match origin {
            Origin::Written(_) => judge::write(self.plan, &mut leases.adapters(), &dataset.path()),
            Origin::Stored(stored) => {
                stored.unpack(self.case, &dataset.path())?;
                Ok(Written::Dataset { flaws: Vec::new() })
            }
        };
        Ok(Attempt { result, dataset, leases, late: false })
    }

    fn read(
        &self,
        origin: Origin<'a>,
        reader: &'a Participant,
        written: &Attempt<Written>,
        which: Try,
    ) -> Attempt<'a, Pass> {
        let (mut leases, dataset) = (self.leases(origin, reader, which), written.dataset.clone());
        let result = self.ask(origin, reader, &written.result, &mut leases.adapters(), &dataset);
        Attempt { result, dataset, leases, late: written.late }
    }

    pub fn write_and_read(
        &self,
        origin: Origin<'a>,
        reader: &'a Participant,
        which: Try,
    ) -> Result<Attempt<'a, Pass>> {
        let Attempt { result: written, dataset, mut leases, late } =
            self.write(origin, reader, which)?;
        let result = self.ask(origin, reader, &written, &mut leases.adapters(), &dataset);
        Ok(Attempt { result, dataset, leases, late })
    }

    fn ask(
        &self,
        origin: Origin<'a>,
        reader: &Participant,
        written: &Result<Written, Failure>,
        adapters: &mut Adapters,
        dataset: &DatasetFolder,
    ) -> Outcome {
        let (path, features) = (dataset.path(), reader.reader_features());
        let read = |written| judge::read(self.plan, written, adapters, &path, &features);
        let outcome = written.as_ref().map_err(Failure::clone).and_then(read);
        outcome.map_err(|failure| known::news_first(failure, &self.listed(origin, reader)))
    }

    fn leases(&self, origin: Origin<'a>, reader: &'a Participant, which: Try) -> Leases<'a> {
        let (runner, scenario) = (self.runner, &self.case.scenario);
        let is_damaged = self.plan.damage.is_some();
        let divisor = match which {
            Try::First => HASTE,
            Try::Second if is_damaged => PROMPTNESS,
            Try::Second => 1,
        };
        let timeout = runner.limits.timeout * if scenario.long { LONG_FACTOR } else { 1 };
        let (fresh, patience) = (which == Try::Second, timeout / divisor);
        let writing = Conditions { fresh, patience, trace: runner.trace, ..Conditions::default() };
        let reading = Conditions {
            // ADIOS2's C library prints a message only once in the life of a process.
            fresh: fresh || scenario.quote_refusals,
            meets_damage: is_damaged,
            memory_mib: scenario.memory_limit,
            patience: scenario.time_limit.map_or(patience, |s| Duration::from_secs(s.get().into())),
            ..writing
        };
        Leases {
            writer: origin.writer().unwrap_or(runner.reference()).lease(writing),
            reader: reader.lease(reading),
            reference: runner.reference().lease(writing),
        }
    }
}
