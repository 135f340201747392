//! Where arrays of one block lie in every step, for a program that reads one time series after another.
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
/// A pass takes in this many arrays, and more the more are known, so that there are few passes.
const LEAST_AT_ONCE: usize = 32;

/// For each step, where the array's one plain block starts, if it is there as in its first step.
pub(crate) type Column = Arc<[Option<(FileName, u64)>]>;

#[derive(Default)]
pub(crate) struct Columns {
    /// How many reads took in at least half of the steps.
    series_read: usize,
    by_name: HashMap<String, Column>,
}

impl Columns {
    /// Is told that `rows` steps of a variable are about to be read.
    pub fn of(&mut self, reader: &Reader, variable: &Variable, rows: usize) -> Option<Column> {
        let steps = reader.step_count();
        // The blocks of a dataset that ADIOS2 has appended to need a closer look.
        let is_plain = !reader.is_flattened() && !reader.dataset.layouts.has_repeats();
        let is_series = is_plain && variable.block_count() == 1 && 2 * rows >= steps;
        self.series_read += usize::from(is_series);
        if is_series && self.series_read > 2 && !self.by_name.contains_key(variable.name()) {
            let (part, known) = (&variable.parts[0], self.by_name.len());
            let fields = &part.step.layout(part.rank)?.fields;
            let mut names: Vec<_> = fields.iter().map(|it| it.declaration.name.as_str()).collect();
            let own = names.iter().position(|&name| name == variable.name())?;
            names.rotate_left(own);
            names.retain(|&name| !self.by_name.contains_key(name));
            names.truncate(
                (LEAST_AT_ONCE + 4 * known).min((MOST_PLACES / steps).saturating_sub(known)),
            );
            let found =
                gather(reader, names.into_iter().map(|name| (name, Draft::new(steps))).collect());
            self.by_name
                .extend(found.into_iter().map(|(name, it)| (name.into(), it.places.into())));
        }
        self.by_name.get(variable.name()).cloned()
    }
}

/// A step or a record that does not decode has no places, and is left to the usual way of reading.
fn gather<'a>(reader: &Reader, mut drafts: HashMap<&'a str, Draft>) -> HashMap<&'a str, Draft> {
    let steps = if drafts.is_empty() { 0 } else { reader.step_count() };
    for step in (0..steps).flat_map(|number| reader.step_in_passing(number)) {
        let stored = &step.stored()[0];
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

#[cfg(test)]
mod tests {
    use ndarray::Axis;
    use proptest::prelude::*;

    use crate::store::Memory;
    use crate::{Placement, Reader, Selection, WriterOptions};

    /// For each step and array, the rank and the start of each block of two cells.
    fn puts() -> impl Strategy<Value = Vec<Vec<Vec<(usize, u64)>>>> {
        let odd = prop::collection::vec((0..2usize, 0..3u64), 0..3);
        let blocks = prop_oneof![3 => Just(vec![(0, 1)]), 1 => odd];
        prop::collection::vec(prop::collection::vec(blocks, 6), 1..6)
    }

    proptest! {
        #![proptest_config(crate::seeded(50))]

        #[test]
        fn one_series_after_another_equals_their_single_steps(puts in puts()) {
            let (memory, mut cell) = (Memory::default(), 0);
            let mut writer = WriterOptions::new().ranks(2).open_store(memory.clone())?;
            for step in &puts {
                for (array, blocks) in step.iter().enumerate() {
                    for &(rank, start) in blocks {
                        cell += 2;
                        let (name, start) = (array.to_string(), [start]);
                        writer.rank(rank)?.put_array(&name, &Placement::global(&[4], &start), &[cell, cell + 1])?;
                    }
                }
                writer.end_step()?;
            }
            writer.close()?;
            let (reader, all) = (Reader::from_store(memory)?, Selection::all());
            for (name, variable) in reader.variables()?.iter().rev() {
                let series = reader.read_steps::<i32>(name, 0..variable.steps.len(), &all)?;
                for (row, &step) in series.axis_iter(Axis(0)).zip(&variable.steps) {
                    prop_assert_eq!(row, reader.step(step)?.variable(name)?.read::<i32>(&all)?);
                }
            }
        }
    }
}
