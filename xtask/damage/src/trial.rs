//! Checks, salvages, repairs and appends to one damaged dataset, and holds each result to the truth.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use bp5::check::{self, Check};
use bp5::repair::Repair;
use bp5::salvage::{self, Salvage};
use bp5::store::Memory;
use bp5::{FileName, Mode, Placement, Reader, WriterOptions};
use fastrand::Rng;

use crate::accident::{Accident, Kind};
use crate::adios2::Adios2;
use crate::content::{Content, Difference};
use crate::files::{self, Files, store};
use crate::tally::{Counts, Fault};
use crate::truth::Truth;

/// The one variable of an appended step.
const APPENDED: &str = "appended";

type Steps = BTreeSet<usize>;

/// For each step of a dataset, the digest that ADIOS2 must find, if it is known.
type Digests = Vec<Option<String>>;

pub struct Trial<'a> {
    pub truth: &'a Truth,
    pub accident: &'a Accident,
    pub adios2: &'a mut Adios2,
    /// The digest of an appended step.
    pub appended: &'a str,
    pub rng: Rng,
    pub counts: Counts,
    pub faults: Vec<(Fault, String)>,
}

impl Trial<'_> {
    pub fn run(&mut self) -> Result<()> {
        let Accident { files, file, committed, .. } = self.accident;
        let report = check(files)?;
        let digests = self.verdict(&report);
        let salvaged = self.salvage()?;
        let repaired = self.repair(&salvaged)?;
        self.append(&report, digests, &salvaged)?;

        self.counts.trials = 1;
        for step in (0..*committed).filter(|&step| self.truth.is_untouched(step, files)) {
            // Only a repair can take layouts from another run.
            let is_back = repaired.contains(&step)
                && (salvaged.contains(&step) || *file == FileName::Layouts);
            let is_placeable = self.truth.can_be_placed(step, files);
            self.counts.untouched += 1;
            self.counts.recovered += usize::from(is_back);
            self.counts.placeable += usize::from(is_placeable);
            self.counts.placeable_recovered += usize::from(is_placeable && is_back);
        }
        Ok(())
    }

    fn require(&mut self, holds: bool, fault: Fault, what: impl ToString) {
        self.faults.extend((!holds).then(|| (fault, what.to_string())));
    }

    /// Judges what the check says, and returns what it promises of each step.
    fn verdict(&mut self, report: &check::Report) -> Digests {
        let Accident { kind, file, files, committed, .. } = self.accident;
        let is_harmless = (*kind == Kind::Kill && *committed > 0) || *files == self.truth.files;
        let first = report.findings.last().map_or(String::new(), |it| it.problem.to_string());
        self.require(report.is_sound() || !is_harmless, Fault::FalseAlarm, &first);
        let whole = numbers(&report.whole_steps);
        if matches!(file, FileName::Data(_)) {
            let mut spared = (0..*committed).filter(|&step| self.truth.is_untouched(step, files));
            self.require(spared.all(|step| whole.contains(&step)), Fault::FalseAlarm, &first);
        }
        let hides_steps = report.safe_to_append && report.steps < *committed;
        self.require(!hides_steps, Fault::FalseSafe, "committed steps are out of the index");

        let mut digests = vec![None; report.steps];
        if let Ok(reader) = Reader::from_store(store(files)) {
            for step in whole {
                digests[step] = self.compare("check", &reader, step, step, Content::against);
            }
        }
        digests
    }

    /// Holds a step to the one that it `was`. Returns its digest if they are the same.
    fn compare(
        &mut self,
        tool: &str,
        reader: &Reader,
        step: usize,
        was: usize,
        difference: fn(&Content, &Content) -> Difference,
    ) -> Option<String> {
        let (content, truth) = (Content::of(reader, step), self.truth.steps.get(was));
        let found = content.ok().zip(truth).map(|(now, truth)| difference(&now, &truth.content));
        // Where a step's own bytes are as they were, nothing excuses a difference.
        let is_touched = truth.is_some() && !self.truth.is_untouched(was, &self.accident.files);
        match found {
            Some(Difference::None) => return truth.map(|truth| truth.digest.clone()),
            Some(Difference::Cells) if is_touched => self.counts.unseen_cells = 1,
            Some(Difference::Metadata) if is_touched => self.counts.unseen_metadata = 1,
            _ => self.require(false, Fault::Missed, format_args!("{tool} passes step {was}")),
        }
        None
    }

    /// Judges what a salvage or a repair has left. Returns the steps that are as they were.
    fn result(
        &mut self,
        tool: &str,
        files: &Files,
        report: &salvage::Report,
    ) -> Result<(Steps, Digests)> {
        let found = check(files)?;
        let is_fit = found.is_sound() && found.closed && found.safe_to_append;
        self.require(is_fit, Fault::BadResult, format_args!("{tool} leaves {:?}", found.findings));

        let reader = Reader::from_store(store(files))?;
        let (mut same, mut digests) = (Steps::new(), vec![Some(String::new()); found.steps]);
        for (place, was) in numbers(&report.kept).into_iter().enumerate() {
            let step = if report.keeps_numbers { was } else { place };
            if report.missing.iter().any(|missing| missing.step == was) {
                self.compare(tool, &reader, step, was, Content::within);
                digests[step] = None;
                continue;
            }
            digests[step] = self.compare(tool, &reader, step, was, Content::against);
            same.extend(digests[step].as_ref().map(|_| was));

            let now = reader.attributes_at(step)?;
            let truth = self.truth.steps.get(was).into_iter().flat_map(|it| &it.attributes);
            // These hold step numbers, and change with them.
            let mut truth =
                truth.filter(|(name, _)| step == was || !name.starts_with("__openPMD_groups/"));
            if !report.may_lack_attributes && !truth.all(|(name, it)| now.get(name) == Some(it)) {
                let is_hit = self.accident.file == FileName::Metadata;
                self.counts.unseen_metadata |= usize::from(is_hit);
                self.require(is_hit, Fault::Missed, format_args!("{tool}: attributes of {was}"));
            }
        }
        self.adios2_reads(files, &digests, Fault::BadResult, tool)?;
        Ok((same, digests))
    }

    fn salvage(&mut self) -> Result<Steps> {
        let (source, copy) = (store(&self.accident.files), Memory::default());
        let salvage = Salvage::new().keep_numbers(self.rng.bool()).partial(self.rng.bool());
        let report = salvage.run_store(source.clone(), copy.clone());
        let is_unchanged = source.files() == self.accident.files;
        self.require(is_unchanged, Fault::Destroyed, "salvage changed its source");
        match report {
            Ok(report) if report.kept_steps() > 0 => {
                Ok(self.result("salvage", &copy.files(), &report)?.0)
            }
            _ => Ok(Steps::new()),
        }
    }

    /// Repairs as a user would first, and then with all that can be asked for.
    fn repair(&mut self, salvaged: &Steps) -> Result<Steps> {
        if let Some((_, report)) = self.repaired(Repair::new())? {
            let keeps_all = salvaged.is_subset(&numbers(&report.kept));
            self.require(keeps_all, Fault::Destroyed, "repair drops a step that salvage saves");
        }

        let (mut repair, sibling) =
            (Repair::new().data(true).drop_lost(true), tempfile::tempdir()?);
        if self.accident.file == FileName::Layouts {
            files::save(&self.truth.files, sibling.path())?;
            repair = repair.layouts_from(sibling.path());
        }
        let Some((files, report)) = self.repaired(repair)? else { return Ok(Steps::new()) };
        let (same, digests) = self.result("repair", &files, &report)?;
        self.go_on_from(&files, digests, "after a repair")?;
        Ok(same)
    }

    fn repaired(&mut self, repair: Repair<'_>) -> Result<Option<(Files, salvage::Report)>> {
        let (before, dataset) = (&self.accident.files, store(&self.accident.files));
        let (report, undo) = repair.run_store(dataset.clone())?;
        let after = dataset.files();
        let may_change = |file| report.obstacle.is_none() && !matches!(file, &FileName::Data(_));
        let mut all = before.keys().chain(after.keys());
        let spares = all.all(|file| may_change(file) || before.get(file) == after.get(file));
        self.require(spares, Fault::Destroyed, "repair changed a file that it must not");
        undo()?;
        self.require(dataset.files() == *before, Fault::Destroyed, "undo left a difference");
        Ok(report.obstacle.is_none().then_some((after, report.steps)))
    }

    /// Appends to the damaged dataset, as a restarted job would.
    fn append(&mut self, report: &check::Report, digests: Digests, saved: &Steps) -> Result<()> {
        let Accident { kind, files, .. } = self.accident;
        if report.safe_to_append {
            return self.go_on_from(files, digests, "as it is");
        }
        // What this library accepts must lose nothing. ADIOS2 accepts whatever a kill leaves.
        let (ours, is_accepted) = append(files);
        self.require(is_accepted || ours == *files, Fault::Destroyed, "a refusal changed files");
        let theirs = if *kind == Kind::Kill { self.adios2.append(files)?.ok() } else { None };
        for (writer, after) in [("the library", is_accepted.then_some(ours)), ("ADIOS2", theirs)] {
            let Some(after) = after else { continue };
            let copy = Memory::default();
            let _judged_by_the_copy = Salvage::new().run_store(store(&after), copy.clone());
            let copy = Reader::from_store(copy).ok();
            let all = copy.iter().flat_map(|it| (0..it.step_count()).map(|at| Content::of(it, at)));
            let all: Vec<_> = all.collect::<bp5::Result<_>>()?;
            let is_there = |&step: &usize| {
                all.iter().any(|it| it.against(&self.truth.steps[step].content) == Difference::None)
            };
            let is_complete = saved.range(..self.accident.committed).all(is_there)
                && all.last().is_some_and(|last| last.has(APPENDED));
            let what = format_args!("steps are lost once {writer} has appended");
            self.require(is_complete, Fault::Destroyed, what);
        }
        Ok(())
    }

    /// Both writers append to a dataset that is said to be safe, and ADIOS2 reads the results.
    fn go_on_from(&mut self, files: &Files, mut digests: Digests, state: &str) -> Result<()> {
        digests.push(Some(self.appended.into()));
        let (ours, is_accepted) = append(files);
        let ours = if is_accepted { Ok(ours) } else { Err("it refuses".into()) };
        for (writer, after) in [("the library", ours), ("ADIOS2", self.adios2.append(files)?)] {
            let what = format!("{writer} appends {state}");
            match after {
                Ok(after) => self.adios2_reads(&after, &digests, Fault::FalseSafe, &what)?,
                Err(why) => self.require(false, Fault::FalseSafe, format_args!("{what}: {why}")),
            }
        }
        Ok(())
    }

    fn adios2_reads(&mut self, of: &Files, digests: &Digests, or: Fault, what: &str) -> Result<()> {
        let problem = match self.adios2.read(of)? {
            Ok(found) if found.len() != digests.len() => {
                Some(format!("finds {} steps, not {}", found.len(), digests.len()))
            }
            Ok(found) => (found.iter().zip(digests))
                .position(|(found, digest)| digest.as_ref().is_some_and(|it| it != found))
                .map(|step| format!("misreads step {step}")),
            Err(why) => Some(format!("fails: {why:?}")),
        };
        self.faults.extend(problem.map(|problem| (or, format!("{what}, and ADIOS2 {problem}"))));
        Ok(())
    }
}

fn check(files: &Files) -> bp5::Result<check::Report> {
    Check::new().data(true).run_store(store(files))
}

/// The files after the library has tried to append a step, and whether it did.
fn append(files: &Files) -> (Files, bool) {
    let dataset = store(files);
    let writer = WriterOptions::new().mode(Mode::Append).open_store(dataset.clone());
    let appended = writer.and_then(|mut writer| {
        writer.put_array(APPENDED, &Placement::whole(), &[1.0, 2.0, 3.0])?;
        writer.close()
    });
    (dataset.files(), appended.is_ok())
}

fn numbers(runs: &[Range<usize>]) -> Steps {
    runs.iter().cloned().flatten().collect()
}
