//! The recovery plan: which steps a dataset has, and where their data lies, by all that is left.
//!
//! `check` reports it, `repair` writes it over the metadata, and `salvage` copies by it.

mod evidence;
mod files;
mod flushes;
mod habit;
mod positions;
mod rebuild;
mod records;
mod resume;
mod stranded;

use std::ops::Range;

pub(crate) use files::contents;
use records::{Count, Found, Trust};

use super::add_to_runs;
use super::inspection::{Depth, Inspection, Meter, Visit, outline};
use super::scan::Witness;
use super::view::{Edit, View};
use crate::format::index::{ACTIVE_FLAG_OFFSET, HEADER_LENGTH, Header};
use crate::store::Files;
use crate::{ArrayOrder, Error, ErrorKind, FileName, Reader, Result, Rule};

/// What the user knows that the dataset may have lost.
#[derive(Clone, Default)]
pub(crate) struct Hints {
    pub array_order: ArrayOrder,
    /// The `mmd.0` of another run of the same program.
    pub layouts: Vec<u8>,
}

pub(crate) struct Plan {
    pub view: View,
    /// The dataset as its index has it, or the damage that keeps it from opening.
    pub as_indexed: Result<Reader>,
    /// The dataset with every step that was found.
    pub reader: Reader,
    /// The header that it has, or would have had.
    pub header: [u8; HEADER_LENGTH as usize],
    pub is_header_assumed: bool,
    /// What is left of its own `mmd.0`, if that is damaged.
    pub mended_layouts: Option<Vec<u8>>,
    found: Vec<Found>,
    /// Why steps lack their records.
    cause: Error,
    /// Why there may have been later steps, which cannot even be counted.
    pub uncounted: Option<Error>,
    /// That `md.0` does hold later steps, beyond a hole.
    pub stranded: Option<Error>,
}

impl Plan {
    pub fn new(files: &Files, hints: &Hints) -> Result<Self> {
        let view = View::new(files);
        let plan = Self::make(view.clone(), hints);
        view.require_read().and(plan)
    }

    fn make(view: View, hints: &Hints) -> Result<Self> {
        let files = view.files();
        let as_indexed = match Reader::from_files(files.clone()) {
            Err(trouble) if trouble.kind() != ErrorKind::Damaged => return Err(trouble),
            opened => opened,
        };
        let mut index = contents(&files, FileName::Index)?;
        let is_header_assumed = files::mend_header(&mut index, &files, hints.array_order)?;
        let header = *index.first_chunk().expect("it has been given a header");
        let mut edits = vec![Edit::whole(FileName::Index, index)];
        if files.length_if_present(FileName::Metadata)?.is_none() {
            edits.push(Edit::whole(FileName::Metadata, Vec::new()));
        }
        let mut mended_layouts = None;
        if !hints.layouts.is_empty() || !as_indexed.as_ref().is_ok_and(has_sound_layouts) {
            let (own, order) =
                (contents(&files, FileName::Layouts)?, Header::decode(&header)?.byte_order);
            let (own, borrowed) = files::mend_layouts(&own, &hints.layouts, order);
            edits.push(Edit::whole(FileName::Layouts, [&own[..], &borrowed].concat()));
            mended_layouts = Some(own);
        }

        let mut reader = Reader::from_files(view.edited(edits))?;
        let damage = as_indexed.as_ref().err().or(reader.damage()).cloned();
        let witness = Witness::of(&reader.dataset.files, reader.byte_order())?;
        let Count { steps: mut found, is_complete } = records::count(&reader.index, witness)?;
        let end = found.last().map_or(0, |last| last.step.record.metadata.end);
        let is_spent = end == witness.length;
        // What follows a second writer's record is that writer's, or mixed with it.
        let may_go_on = end < witness.length && reader.index.overwritten.0.is_empty();
        let stranded = if may_go_on { stranded::find(&reader, end)? } else { None };

        // A writer that is killed in a commit leaves one step without a record. It never happened.
        let was_killed = !reader.is_closed() && damage.is_none() && stranded.is_none();
        let is_uncommitted = |found: &[Found]| matches!(found, [.., before, last] if before.trust != Trust::Unplaced && last.trust == Trust::Unplaced);
        let committed = reader.index.steps.len();
        if was_killed && found.len() == committed + 1 && is_uncommitted(&found) {
            found.pop();
        }
        if found.iter().any(|found| found.trust != Trust::Recorded) {
            set_steps(&mut reader, &found);
            positions::settle(&reader, &mut found)?;
        }
        if was_killed && found.len() > committed && is_uncommitted(&found) {
            found.pop();
        }
        set_steps(&mut reader, &found);

        let lagging = || {
            let problem =
                Error::damaged(Rule::StepExtent, "the index has no sound record of this step");
            problem.at(FileName::Index, as_indexed.as_ref().map_or(0, |reader| reader.index.end()))
        };
        let uncounted = damage.clone().filter(|_| !is_complete || (is_header_assumed && !is_spent));
        let uncounted = stranded.clone().or(uncounted);
        let cause = damage.unwrap_or_else(lagging);
        Ok(Self {
            view,
            as_indexed,
            reader,
            header,
            is_header_assumed,
            mended_layouts,
            found,
            cause,
            uncounted,
            stranded,
        })
    }

    /// How many steps can be counted, whatever state they are in.
    pub fn steps(&self) -> usize {
        self.found.len()
    }

    /// How many steps the index commits, as far as it reads.
    pub fn indexed_steps(&self) -> usize {
        self.as_indexed.as_ref().map_or(0, |reader| reader.index.steps.len())
    }

    /// Whether the plan has anything that the files as they are do not show.
    pub fn adds_anything(&self) -> bool {
        self.steps() > self.indexed_steps()
            || self.mended_layouts.is_some()
            || self.found.iter().any(|found| found.trust != Trust::Recorded)
    }

    /// Why the record that the index has for a step is wrong, if it is.
    pub fn overruled(&self, number: usize) -> Option<Error> {
        let indexed = self.as_indexed.as_ref().ok()?.index.steps.get(number)?;
        let is_kept = |found: &Found| found.is_placed() && found.step.record == indexed.record;
        (!self.found.get(number).is_some_and(is_kept)).then(|| {
            let message = format!("step {number}: its record puts its data where that cannot be");
            Error::damaged(Rule::DataOrder, message).at(FileName::Index, indexed.extent.start)
        })
    }

    /// The steps whose positions were worked out.
    pub fn rebuilt(&self) -> Vec<Range<usize>> {
        let mut runs = Vec::new();
        for number in (0..self.steps()).filter(|&number| self.found[number].trust == Trust::Rebuilt)
        {
            add_to_runs(&mut runs, number);
        }
        runs
    }

    /// Shows `visit` every step, with all that is wrong with it. Returns those that are whole.
    pub fn inspect(
        &self,
        depth: Depth<'_>,
        meter: &mut Meter<'_>,
        visit: &mut Visit<'_>,
    ) -> Result<Vec<Range<usize>>> {
        let lost = |number: usize| match self.found[number].trust {
            Trust::Recorded | Trust::Rebuilt => None,
            Trust::Gone => Some(self.cause.clone()),
            _ => Some(self.cause.clone().and("where the step's data lies is not certain")),
        };
        let mut whole = Vec::new();
        Inspection::new(&self.reader, &self.view, depth).run(
            self.steps(),
            &lost,
            meter,
            &mut |examined, meter| {
                if examined.whole().is_ok() {
                    add_to_runs(&mut whole, examined.number);
                }
                visit(examined, meter)
            },
        )?;
        Ok(whole)
    }

    /// Why a repair that keeps the `whole` steps would do more than drop a damaged tail.
    pub fn obstacle(&self, whole: &[Range<usize>]) -> Option<String> {
        let leading = whole.first().filter(|run| run.start == 0).map_or(0, |run| run.end);
        let unplaced =
            (leading..self.steps()).find(|&number| self.found[number].trust == Trust::Unplaced);
        match (whole.last(), unplaced) {
            (_, Some(step)) => {
                Some(format!("step {step} may be intact, but where its data lies is not certain"))
            }
            _ if self.stranded.is_some() => self.stranded.as_ref().map(Error::to_string),
            (None, _) => Some("no step is whole".into()),
            (Some(last), _) if last.start > 0 => {
                Some(format!("step {leading} is damaged, and whole steps follow it"))
            }
            _ => None,
        }
    }

    /// Whether neither the index nor `md.0` has a step, in whatever state.
    pub fn is_stepless(&self) -> bool {
        self.steps() == 0 && self.stranded.is_none()
    }

    /// Whether no byte of a step is there, so that starting anew destroys nothing. What a writer
    /// leaves that is killed in its first step looks just like a dataset that has lost its metadata.
    pub fn is_unbegun(&self) -> Result<bool> {
        let files = self.view.files();
        let length = |file| files.length_if_present(file);
        let has_empty_index = match (length(FileName::Index)?, length(FileName::Metadata)?) {
            (Some(index), Some(_)) => {
                index < HEADER_LENGTH
                    || self.as_indexed.as_ref().is_ok_and(|reader| reader.damage().is_none())
            }
            // A writer creates these two before it writes to any file.
            _ => false,
        };
        let holds_nothing = |file| {
            (has_empty_index && matches!(file, FileName::Index | FileName::Layouts))
                || files.length(file).is_ok_and(|length| length == 0)
        };
        let is_unbegun = self.is_stepless() && files.list()?.into_iter().all(holds_nothing);
        self.view.require_read().map(|()| is_unbegun)
    }

    /// How many bytes of `md.0` belong to no step, lost or not.
    pub fn uncommitted_bytes(&self) -> Result<u64> {
        if self.uncounted.is_some()
            || self.found.iter().any(|found| found.step.record.metadata.is_empty())
        {
            return Ok(0);
        }
        let steps = self.found.iter().map(|found| &found.step.record.metadata);
        let length = self.reader.dataset.files.length(FileName::Metadata)?;
        Ok(length.saturating_sub(steps.map(|step| step.end - step.start).sum()))
    }

    pub fn closed_header(&self) -> [u8; HEADER_LENGTH as usize] {
        let mut header = self.header;
        header[ACTIVE_FLAG_OFFSET as usize] = 0;
        header
    }
}

fn set_steps(reader: &mut Reader, found: &[Found]) {
    reader.index.set_steps(found.iter().map(Found::certain).collect());
}

fn has_sound_layouts(reader: &Reader) -> bool {
    let layouts = &reader.dataset.layouts;
    let is_sound = |id| matches!(outline::changed_layout(reader, id), Ok(None));
    layouts.refresh().is_ok_and(|(_, torn)| torn.is_none())
        && layouts.ids().into_iter().all(is_sound)
}
