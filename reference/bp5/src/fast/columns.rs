//! Where small arrays lie in every step, for a program that reads one time series after another.
//!
//! Going through thousands of steps for each array finds nothing in the processor's caches. So once
//! a program has done that twice, one pass looks up the arrays that it is likely to ask for next.

use std::sync::Arc;

use foldhash::HashMap;

use crate::format::array_entry::StoredEntry;
use crate::format::field_name::Declaration;
use crate::format::segments::NO_DATA;
use crate::format::variables::Content;
use crate::reader::stored_step::StoredStep;
use crate::{FileName, Reader, Variable};

/// The most places that are kept, of 24 bytes each.
const MOST_PLACES: usize = 2 << 20;
/// A pass takes in this many arrays for each whole series that has been read.
const GROWTH: usize = 16;

/// For each step, where the array's one plain block starts, if it is there as in its first step.
pub(crate) type Column = Arc<[Option<(FileName, u64)>]>;

#[derive(Default)]
pub(crate) struct Columns {
    rows_read: usize,
    by_name: HashMap<String, Column>,
}

impl Columns {
    /// Is told that `rows` steps of a variable are about to be read.
    pub fn of(&mut self, reader: &Reader, variable: &Variable, rows: usize) -> Option<Column> {
        let steps = reader.step_count();
        let room = (MOST_PLACES / steps).saturating_sub(self.by_name.len());
        let series_read = self.rows_read / steps;
        self.rows_read = self.rows_read.saturating_add(rows);
        // The blocks of a dataset that ADIOS2 has appended to need a closer look.
        let suits = variable.block_count() == 1
            && !reader.is_flattened()
            && !reader.dataset.layouts.has_repeats();
        if suits && series_read >= 2 && room > 0 && !self.by_name.contains_key(variable.name()) {
            let part = &variable.parts[0];
            let fields = part.step.layout(part.rank)?.fields.iter();
            let names = fields.map(|field| field.declaration.name.as_str());
            let next = names.skip_while(|&name| name != variable.name());
            let new = next.filter(|&name| !self.by_name.contains_key(name));
            let drafts =
                new.take(room.min(GROWTH * series_read)).map(|name| (name, Draft::new(steps)));
            let found = gather(reader, drafts.collect());
            self.by_name
                .extend(found.into_iter().map(|(name, it)| (name.into(), it.places.into())));
        }
        self.by_name.get(variable.name()).cloned()
    }
}

/// A step or a record that does not decode has no places, and is left to the usual way of reading.
fn gather<'a>(reader: &Reader, mut drafts: HashMap<&'a str, Draft>) -> HashMap<&'a str, Draft> {
    for step in (0..reader.step_count()).flat_map(|number| reader.step_in_passing(number)) {
        let stored = &step.stored[0];
        let Ok(records) = stored.variable_records().collect::<Result<Vec<_>, _>>() else {
            continue;
        };
        for (rank, record) in records {
            for field in record.present(None) {
                let Some(draft) = drafts.get_mut(field.declaration.name.as_str()) else { continue };
                let is_only_entry = draft.last_step.replace(step.number) != Some(step.number);
                draft.places[step.number] = match record.stored_content(field) {
                    Ok((Content::Array(entry), _)) if is_only_entry => {
                        draft.place(stored, rank, &field.declaration, entry)
                    }
                    _ => None,
                };
            }
        }
    }
    drafts
}

struct Draft {
    places: Vec<Option<(FileName, u64)>>,
    last_step: Option<usize>,
    /// The array as it first appears: its declaration, and its shape, count and start as stored.
    model: Option<(Declaration, [Vec<u8>; 3])>,
}

impl Draft {
    fn new(steps: usize) -> Self {
        Self { places: vec![None; steps], last_step: None, model: None }
    }

    fn place(
        &mut self,
        step: &StoredStep,
        rank: usize,
        declaration: &Declaration,
        entry: StoredEntry<'_>,
    ) -> Option<(FileName, u64)> {
        let tuples = [entry.shape, entry.counts, entry.starts].map(|tuple| tuple.rest());
        let model = self.model.get_or_insert_with(|| (declaration.clone(), tuples.map(Vec::from)));
        let is_plain = entry.locations.len() == 8
            && entry.payload_sizes.is_empty()
            && entry.counts.order() == step.dataset.header.byte_order;
        let location = entry.locations.words().next().filter(|&location| location != NO_DATA)?;
        let size = declaration.element_type.size() as u64;
        let length = entry.counts.words().try_fold(size, u64::checked_mul)?;
        (is_plain && model.0 == *declaration && model.1 == tuples).then_some(())?;
        step.locate(rank, location, length).ok().map(|(file, bytes)| (file, bytes.start))
    }
}
