//! Datasets that no writer would make: sound ones in a rare `form`, and those that an `edit` has
//! made break one rule (`docs/corpus.md`).
//!
//! The assembler follows the tables of the specification, one file for each page, and gives every
//! field a name by which a scenario can edit it. It shares no encoder with the reference, so a
//! mistake that the reference makes in both directions shows here.

mod attributes;
mod data;
mod elements;
mod form;
mod index;
mod layouts;
mod metadata;
mod operators;
mod part;
#[cfg(test)]
mod tests;
mod variables;

use anyhow::{Context, Result, bail, ensure};

use self::data::DataFiles;
use self::form::{Form, Sequence};
use self::layouts::Layout;
use self::metadata::Value;
use self::part::{Editor, Part};
use self::variables::{Setting, Variables};
use crate::plan::Writing;
use crate::protocol::{OpenWriter, Put, Request, SetAttribute};
use crate::scenario::Case;
use crate::storage::Piece;

/// The files of a case's dataset.
pub(crate) fn assemble(case: &Case) -> Result<Vec<Piece>> {
    let writings = case.plan()?.writings;
    let assemble = || {
        let form = case.scenario.form.clone().try_into().context("in `form`")?;
        let editor = Editor::new(case.scenario.edit.clone().try_into().context("in `edit`")?);
        let mut dataset = Dataset::new(&form, &editor);
        writings.iter().try_for_each(|writing| dataset.run(writing))?;
        let pieces = dataset.finish()?;
        editor.check_all_applied().map(|()| pieces)
    };
    assemble().with_context(|| format!("cannot assemble {}", case.name))
}

struct Dataset<'a> {
    form: &'a Form,
    editor: &'a Editor,
    index: Vec<u8>,
    entries: Vec<Vec<u8>>,
    metadata: Vec<u8>,
    data: DataFiles,
    steps: usize,
    maps: usize,
}

/// What a writer knows from opening to closing. One that appends starts afresh, and so stores its
/// writer map and layouts again.
struct Writer<'a> {
    open: &'a OpenWriter,
    map: Vec<u64>,
    ids: Vec<(Layout, Vec<u8>)>,
    ranks: Vec<Variables>,
}

impl<'a> Dataset<'a> {
    fn new(form: &'a Form, editor: &'a Editor) -> Self {
        let (index, entries, metadata, data) = Default::default();
        Self { form, editor, index, entries, metadata, data, steps: 0, maps: 0 }
    }

    fn part(&self, path: &str) -> Part<'a> {
        self.editor.file(path, self.form.big_endian)
    }

    fn run(&mut self, Writing { open, steps, close, accident, .. }: &Writing) -> Result<()> {
        let is_plain = (open.append || self.index.is_empty())
            && open.keep_steps.is_none()
            && open.parameters.is_empty()
            && accident.is_none()
            && *close == Request::CloseWriter { attributes: Vec::new() };
        ensure!(is_plain, "the assembler's runs only add steps");
        let is_bare = !open.statistics && self.form.null_operator.is_empty();
        ensure!(is_bare || !self.form.flat_arrays, "flat arrays have no statistics or operator");
        if self.index.is_empty() {
            self.index = index::header(&self.part("md.idx/header"), self.form, open);
        }
        let ranks = vec![Variables::default(); open.ranks];
        let mut writer = Writer { open, map: Vec::new(), ids: Vec::new(), ranks };
        steps.iter().try_for_each(|request| match request {
            Request::WriteStep { attributes, puts } => self.step(&mut writer, attributes, puts),
            _ => bail!("the assembler's steps have only attributes and plain puts"),
        })
    }

    /// In the order of `docs/spec/commit.md`: data, layouts, metadata, index.
    fn step(&mut self, writer: &mut Writer, set: &[SetAttribute], puts: &[Put]) -> Result<()> {
        let (form, map) = (self.form, self.map(writer.open)?);
        let [in_data, in_metadata, in_index] = ["data", "md.0", "md.idx"]
            .map(|file| self.part(&format!("{file}/step {}", self.steps)));
        let (blocks, segments) = self.data.store(&in_data, form, &map, puts)?;

        let mut records = Vec::new();
        let mut describe = |put: &Put| {
            let layout = variables::element_layout(form, put)?;
            Some((put.variable.clone(), self.id_of(writer, layout)))
        };
        let struct_ids = puts.iter().filter_map(&mut describe).collect();
        let statistics = writer.open.statistics;
        let setting = Setting { form, statistics, struct_ids, part: &in_metadata };
        for rank in 0..map.len() {
            let own: Vec<_> = blocks.iter().filter(|block| block.put.rank == rank).collect();
            let content = writer.ranks[rank].record(&setting, &own);
            let part = in_metadata.at(format_args!("rank {rank}"));
            records.push((part.clone(), self.record(writer, &part, content)));
        }
        for slot in 0..map.len() {
            let own = set.iter().filter(|set| set.rank == slot);
            let own: Vec<_> = own.map(|set| &set.attribute).collect();
            let part = in_metadata.at(format_args!("slot {slot}"));
            let content = (!own.is_empty()).then(|| attributes::record(&part, form, &own));
            let record = content.map(|content| self.record(writer, &part, content));
            records.push((part, record.unwrap_or_default()));
        }
        let start = self.metadata.len() as u64;
        self.metadata.extend(metadata::step(&in_metadata, &records));
        let place = start..self.metadata.len() as u64;
        self.metadata.extend(in_metadata.bytes("gap", []));

        if writer.map != map {
            let part = self.part(&format!("md.idx/map {}", self.maps));
            self.index.extend(index::writer_map(&part, &map));
            (writer.map, self.maps) = (map, self.maps + 1);
        }
        self.index.extend(index::step(&in_index, place, &segments));
        self.steps += 1;
        Ok(())
    }

    fn map(&self, open: &OpenWriter) -> Result<Vec<u64>> {
        let files = open.data_files.unwrap_or(1);
        let even = || (0..open.ranks).map(|rank| (rank * files / open.ranks) as u64).collect();
        let map = self.form.maps.get(self.steps).or(self.form.maps.last()).cloned();
        let map: Vec<_> = map.unwrap_or_else(even);
        ensure!(map.len() == open.ranks, "the map {map:?} is not one of {} ranks", open.ranks);
        Ok(map)
    }

    fn record(&mut self, writer: &mut Writer, part: &Part, content: (Layout, Value)) -> Vec<u8> {
        let (layout, top) = content;
        metadata::record(part, self.form, &self.id_of(writer, layout), &top)
    }

    /// Stores a layout if it is new to the writer.
    fn id_of(&mut self, writer: &mut Writer, layout: Layout) -> Vec<u8> {
        let known = writer.ids.iter().position(|(known, _)| *known == layout);
        let number = known.unwrap_or_else(|| {
            let entry = self.part(&format!("mmd.0/entry {}", self.entries.len()));
            let (id, entry) = layouts::entry(&entry, self.form, &layout);
            self.entries.push(entry);
            writer.ids.push((layout, id));
            writer.ids.len() - 1
        });
        writer.ids[number].1.clone()
    }

    fn finish(self) -> Result<Vec<Piece>> {
        let layouts = self.form.arrange(Sequence::Layouts, &self.entries).into_iter().flatten();
        let layouts = layouts.copied().collect();
        let mut files =
            vec![("md.idx", &self.index), ("mmd.0", &layouts), ("md.0", &self.metadata)];
        let stray = b"This file is no part of the dataset.\n".to_vec();
        for name in &self.form.other_files {
            ensure!(!name.contains(['/', '\\', ':']), "{name:?} is not the name of a file");
            files.push((name, &stray));
        }
        let whole = |(name, bytes)| Piece::whole(name, self.part(name).of([bytes]));
        let whole: Vec<_> = files.into_iter().map(whole).collect();
        Ok(self.data.pieces.into_iter().chain(whole).collect())
    }
}
