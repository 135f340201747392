//! From the files to a step's variables and attributes: steps 1 to 6 of `reading.md`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use bp5_format::attributes::AttributeLayout;
use bp5_format::bytes::Cursor;
use bp5_format::index::{HEADER_LENGTH, Header, Record, StepRecord, WriterMap};
use bp5_format::layout::{Entry, Layout};
use bp5_format::layout_id::LayoutId;
use bp5_format::step::StepTable;
use bp5_format::variables::{VariableLayout, VariableRecord};
use bp5_format::{Attribute, Error, FileName, Result, Rule};

use crate::Decode;
use crate::files::Files;
use crate::variable::{Part, Variable};

/// A dataset as it was when it was opened. To follow a writer, open it again.
#[derive(Debug)]
pub struct Reader {
    /// The writer's byte order and array order, and whether it has closed the dataset.
    pub header: Header,
    pub(crate) files: Files,
    pub(crate) steps: Vec<StoredStep>,
    pub(crate) decode: Decode,
    /// All of `mmd.0`.
    layouts: Vec<u8>,
}

/// A step as the index commits it.
#[derive(Debug)]
pub(crate) struct StoredStep {
    pub record: StepRecord,
    pub file_of_rank: Vec<u64>,
    /// Where the record lies in `md.idx`.
    pub extent: Range<u64>,
}

impl Reader {
    /// Step 1 (`index.md`, "Header"). The index is read first, since it commits the other files.
    pub fn open(path: impl AsRef<Path>, decode: Decode) -> Result<Self> {
        let files = Files(path.as_ref().to_owned());
        let index = files.read_all(FileName::Index)?;
        let header = Header::decode(&index)?;
        let steps = walk_index(&files, &index, &header)?;
        let layouts = files.read_all(FileName::Layouts)?;
        Ok(Self { header, files, steps, decode, layouts })
    }

    /// How many steps there are to read (`variables.md`, "Flattened steps").
    pub fn step_count(&self) -> usize {
        if self.header.flatten_steps { self.steps.len().min(1) } else { self.steps.len() }
    }

    /// The stored steps that a step is made of: one, or all of a flattened dataset.
    fn stored_steps(&self, step: usize) -> Result<Range<usize>> {
        if step >= self.step_count() {
            let message = format!("there is no step {step} among {}", self.step_count());
            return Err(Error::invalid(Rule::SelectionBounds, message));
        }
        Ok(if self.header.flatten_steps { 0..self.steps.len() } else { step..step + 1 })
    }

    /// Step 3 (`layouts.md`, "Entries"). Each entry's ID and description, up to the first error.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Result<(LayoutId, Cursor<'_>)>> {
        let order = self.header.byte_order;
        let mut rest = Cursor::new(&self.layouts, FileName::Layouts, 0, order, Rule::LayoutEntry);
        let mut next = move || {
            if rest.is_empty() {
                return Ok(None);
            }
            let Entry { id, description } = Entry::decode(&mut rest, self.layouts.len() as u64)?;
            Ok(Some((id, rest.take(description.end - description.start, "a description")?)))
        };
        std::iter::from_fn(move || next().transpose())
    }

    /// Of entries with one ID, the first counts.
    pub(crate) fn layout(&self, id: LayoutId) -> Result<Layout<'_>> {
        for entry in self.entries() {
            let (found, description) = entry?;
            if found == id {
                return Layout::decode(description);
            }
        }
        Err(Error::damaged(Rule::RecordHeader, format!("the layout {id} is not in mmd.0")))
    }

    /// Step 4 (`metadata.md`, "Step"). Visits each record of one kind, with its rank and layout.
    fn for_each_record(
        &self,
        step: usize,
        find: for<'a> fn(&StepTable, Cursor<'a>, usize) -> Result<Cursor<'a>>,
        mut visit: impl FnMut(usize, Cursor<'_>, &Layout<'_>) -> Result<()>,
    ) -> Result<()> {
        let StepRecord { metadata, .. } = &self.steps[step].record;
        let (ranks, order) = (self.steps[step].file_of_rank.len(), self.header.byte_order);
        let bytes = self.files.read(FileName::Metadata, metadata.clone())?;
        let bytes = Cursor::new(&bytes, FileName::Metadata, metadata.start, order, Rule::StepTable);
        let table = StepTable::decode(bytes, bytes.len(), ranks)?;
        for rank in 0..ranks {
            let record = find(&table, bytes, rank)?;
            if !record.is_empty() {
                let id = LayoutId::decode(&mut { record })?;
                visit(rank, record, &self.layout(id).map_err(|error| record.place(error))?)?;
            }
        }
        Ok(())
    }

    /// Step 5 (`variables.md`). The variables that any rank wrote in a step, matched by name.
    pub fn variables(&self, step: usize) -> Result<BTreeMap<String, Variable>> {
        let mut parts = BTreeMap::<String, Vec<Part>>::new();
        let mut most_ranks = 0;
        for step in self.stored_steps(step)? {
            most_ranks = most_ranks.max(self.steps[step].file_of_rank.len());
            self.for_each_record(step, StepTable::variable_record, |rank, record, layout| {
                let layout = VariableLayout::decode(layout)?;
                let record = VariableRecord::decode(record, &layout)?;
                for field in record.present(None) {
                    let (content, offset) = record.content(field)?;
                    let declaration = field.declaration.clone();
                    let of_name = parts.entry(declaration.name.clone()).or_default();
                    of_name.push(Part { step, rank, offset, declaration, content });
                }
                Ok(())
            })?;
        }
        let assemble = |(name, parts): (String, Vec<Part>)| {
            let variable = Variable::assemble(&parts, most_ranks, &self.header);
            Ok((name.clone(), variable.map_err(|error| error.within(format_args!("{name:?}")))?))
        };
        parts.into_iter().map(assemble).collect()
    }

    /// Step 6 (`attributes.md`). The attributes that hold in a step: each replaces any before it.
    pub fn attributes(&self, step: usize) -> Result<BTreeMap<String, Attribute>> {
        let mut attributes = BTreeMap::new();
        for step in 0..self.stored_steps(step)?.end {
            self.for_each_record(step, StepTable::attribute_record, |_, record, layout| {
                attributes.extend(AttributeLayout::decode(layout)?.decode_record(record)?);
                Ok(())
            })?;
        }
        Ok(attributes)
    }
}

/// Step 2 (`index.md`, "Records"). Each step has the writer map that came last before it.
fn walk_index(files: &Files, index: &[u8], header: &Header) -> Result<Vec<StoredStep>> {
    let index = Cursor::new(index, FileName::Index, 0, header.byte_order, Rule::IndexHeader);
    let mut rest = index.skip(HEADER_LENGTH, "the first record")?;
    let (mut steps, mut map, mut metadata_end) = (Vec::new(), None::<WriterMap>, 0);
    files.length(FileName::Metadata)?;

    while !rest.is_empty() {
        let start = rest;
        match Record::decode(&mut rest, map.as_ref().map(WriterMap::ranks)) {
            Ok(Record::WriterMap(new)) => map = Some(new),
            Ok(Record::Step(record)) => {
                if record.metadata.start < metadata_end {
                    let message = "this step starts in md.0 before the last one ends";
                    return Err(start.citing(Rule::StepExtent).error(message));
                }
                files.require(FileName::Metadata, &record.metadata, Rule::StepExtent)?;
                metadata_end = record.metadata.end;
                let file_of_rank = map.iter().flat_map(|map| map.file_of_rank.clone()).collect();
                steps.push(StoredStep {
                    record,
                    file_of_rank,
                    extent: start.offset()..rest.offset(),
                });
            }
            // An incomplete record commits nothing, but a flattened step is not whole without it.
            Err(cut) if cut.rule() == Some(Rule::PartialIndexRecord) => {
                return if header.flatten_steps && !header.active { Err(cut) } else { Ok(steps) };
            }
            Err(error) => return Err(error),
        }
    }
    Ok(steps)
}
