//! The destination's files. Its header is written last, so until then it is no dataset.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Report;
use super::attributes::{self, Attributes, Orphans};
use crate::format::attributes::{GENERIC_LAYOUT, encode_as};
use crate::format::bytes::Encode;
use crate::format::index::{
    ACTIVE_FLAG_OFFSET, FLATTEN_FLAG_OFFSET, HEADER_LENGTH, StepRecord, WriterMap,
};
use crate::format::layout::Entry;
use crate::format::layout_id::LayoutId;
use crate::format::step::StepTable;
use crate::reader::stored_step::StoredStep;
use crate::store::{Files, gather};
use crate::{ByteOrder, FileName, Reader, Result, Step};

const CHUNK_BYTES: u64 = 1 << 20;

pub(super) struct Output<'a> {
    source: &'a Reader,
    files: &'a Files,
    lengths: BTreeMap<FileName, u64>,
    layouts: HashSet<LayoutId>,
    moved_layout: Option<(LayoutId, ByteOrder)>,
    map: Option<Arc<WriterMap>>,
    orphans: Orphans,
    /// The last step copied. Its metadata waits, in case no later step can adopt the orphans.
    held: Option<Held>,
}

struct Held {
    step: Arc<StoredStep>,
    /// Where each segment now lies.
    segments: Vec<u64>,
    own: Attributes,
    adopted: Attributes,
}

impl<'a> Output<'a> {
    pub fn new(source: &'a Reader, files: &'a Files) -> Result<Self> {
        let (lengths, layouts, moved_layout, map, orphans, held) = Default::default();
        let mut output = Self { source, files, lengths, layouts, moved_layout, map, orphans, held };
        output.append(FileName::Layouts, &[])?;
        output.append(FileName::Index, &[0; HEADER_LENGTH as usize])?;
        Ok(output)
    }

    pub fn skip(&mut self, number: usize) {
        self.orphans.rescue(self.source, number);
    }

    pub fn copy(&mut self, step: &Step, progress: &mut dyn FnMut(u64)) -> Result<()> {
        self.write_held()?;
        let segments = self.copy_data(step, progress)?;
        let step = step.stored[0].clone();
        let own = step.attributes()?.into_iter().collect();
        self.held = Some(Held { adopted: self.orphans.adopt(&own), own, step, segments });
        Ok(())
    }

    pub fn finish(mut self, report: &mut Report) -> Result<()> {
        let Some(last) = &mut self.held else { return Ok(()) };
        let (new, stale) = self.orphans.finish();
        last.adopted.extend(new);
        self.write_held()?;
        report.stale_attributes = stale;
        report.may_lack_attributes = self.orphans.is_incomplete;
        report.moved_attributes = self.orphans.moved.into_iter().collect();

        let mut header = self.source.dataset.files.read(FileName::Index, 0..HEADER_LENGTH)?;
        header[ACTIVE_FLAG_OFFSET as usize] = 0;
        if report.unflattened {
            header[FLATTEN_FLAG_OFFSET as usize] = 0;
        }
        // Whoever has a copy may well delete the original.
        self.lengths.keys().try_for_each(|&file| self.files.sync(file))?;
        self.files.write_at(FileName::Index, 0, &header)?;
        self.files.sync(FileName::Index)
    }

    /// Copies the used part of each segment, and returns the step's segments in their new places.
    /// Locations count from a segment's start, so the records need no change.
    fn copy_data(&mut self, step: &Step, progress: &mut dyn FnMut(u64)) -> Result<Vec<u64>> {
        let indexed = &step.stored[0].indexed;
        let (mut segments, words_per_rank) =
            (indexed.record.segments.clone(), 2 * indexed.record.flushes as usize + 1);
        // A segment that holds nothing lies where the step begins.
        for (words, &file) in segments.chunks_mut(words_per_rank).zip(&indexed.map.file_of_rank) {
            let start = self.append(FileName::Data(file), &[])?;
            words.iter_mut().step_by(2).for_each(|position| *position = start);
        }
        // The segments of ranks that share a file may overlap. What they share is copied once.
        let mut copied: Option<(FileName, u64)> = None;
        for Used { file, bytes: used, rank, segment } in used_segments(step)? {
            let done = copied.filter(|&(last, _)| last == file).map_or(0, |(_, end)| end);
            let from = used.start.max(done);
            let position = self.lengths[&file] - (from - used.start);
            segments[rank * words_per_rank + 2 * segment] = position;
            for start in (from..used.end).step_by(CHUNK_BYTES as usize) {
                let chunk = start..used.end.min(start + CHUNK_BYTES);
                self.append(file, &self.source.dataset.files.read(file, chunk.clone())?)?;
                progress(chunk.end - chunk.start);
            }
            copied = Some((file, used.end.max(done)));
        }
        Ok(segments)
    }

    fn write_held(&mut self) -> Result<()> {
        let Some(held) = self.held.take() else { return Ok(()) };
        let records = self.records(&held)?;
        let mut table = StepTable::encode(&records);
        self.reorder(&mut table);
        let start = self.append(FileName::Metadata, &[])?;
        gather(table, &records, |bytes| self.append(FileName::Metadata, bytes).map(drop))?;

        let indexed = &held.step.indexed;
        if self.map.replace(indexed.map.clone()).as_ref() != Some(&indexed.map) {
            self.append_to_index(|out| indexed.map.encode(out))?;
        }
        let metadata = start..self.lengths[&FileName::Metadata];
        let record =
            StepRecord { metadata, flushes: indexed.record.flushes, segments: held.segments };
        self.append_to_index(|out| record.encode(out))
    }

    /// The step's records, padded, having copied the layouts that they need.
    fn records<'h>(&mut self, held: &'h Held) -> Result<Vec<Cow<'h, [u8]>>> {
        let Held { step, own, adopted, .. } = held;
        let (bytes, mut records) = (step.cursor(), Vec::<Cow<'_, [u8]>>::new());
        for rank in 0..step.ranks() {
            let record = step.table.variable_record(bytes, rank)?;
            if !record.is_empty() && self.copy_layout(LayoutId::decode(&mut { record })?)? {
                let layout = self.source.dataset.layouts.of_variables(record)?;
                for id in layout.fields.iter().filter_map(|field| field.declaration.struct_layout) {
                    // That of a variable which is absent here may be lost, at no cost to the step.
                    if self.source.dataset.layouts.with(id, |_| Ok(())).is_ok() {
                        self.copy_layout(id)?;
                    }
                }
            }
            records.push(record.rest().into());
        }
        if adopted.is_empty() {
            for slot in 0..step.ranks() {
                let record = step.table.attribute_record(bytes, slot)?;
                if !record.is_empty() {
                    self.copy_layout(LayoutId::decode(&mut { record })?)?;
                }
                records.push(record.rest().into());
            }
        } else {
            // There may be no free slot, so one record sets them all.
            let (id, order) =
                *self.moved_layout.get_or_insert_with(|| attributes::layout_for(self.source));
            self.copy_layout(id)?;
            records.push(encode_as(id, order, adopted.iter().chain(own)).into());
            records.resize(2 * step.ranks(), Cow::default());
        }
        let unpadded = records.iter_mut().filter(|record| record.len() % 8 != 0);
        unpadded.for_each(|record| record.to_mut().pad_to(8));
        Ok(records)
    }

    /// Says whether the layout is new to the destination.
    fn copy_layout(&mut self, id: LayoutId) -> Result<bool> {
        if !self.layouts.insert(id) {
            return Ok(false);
        }
        let mut entry = Vec::new();
        match self.source.dataset.layouts.description(id) {
            _ if id == GENERIC_LAYOUT.0 => Entry::encode(id, &GENERIC_LAYOUT.1, &mut entry),
            description => Entry::encode(id, &description?.1, &mut entry),
        }
        self.reorder(&mut entry[..16]);
        self.append(FileName::Layouts, &entry).map(|_| true)
    }

    fn append_to_index(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut record = Vec::new();
        encode(&mut record);
        self.reorder(&mut record[1..]);
        self.append(FileName::Index, &record).map(drop)
    }

    /// Turns words from the encoders' byte order into the dataset's.
    fn reorder(&self, words: &mut [u8]) {
        if self.source.byte_order() == ByteOrder::Big {
            words.chunks_exact_mut(8).for_each(<[u8]>::reverse);
        }
    }

    /// Creates the file if need be, and returns where the bytes went.
    fn append(&mut self, file: FileName, bytes: &[u8]) -> Result<u64> {
        let start = match self.lengths.get(&file) {
            Some(&length) => length,
            None => self.files.set_length(file, 0).map(|()| 0)?,
        };
        if !bytes.is_empty() {
            self.files.write_at(file, start, bytes)?;
        }
        self.lengths.insert(file, start + bytes.len() as u64);
        Ok(start)
    }
}

/// A segment, from its start to the end of its last block.
struct Used {
    file: FileName,
    bytes: Range<u64>,
    rank: usize,
    segment: usize,
}

/// In the order of the files and of their bytes.
fn used_segments(step: &Step) -> Result<Vec<Used>> {
    let (stored, mut ends) = (&step.stored[0], HashMap::default());
    for (_, variable) in step.variables()? {
        let variable = variable?;
        for block in variable.blocks().filter(|block| block.has_data() || block.has_operator()) {
            let (file, bytes) = match block.extent() {
                Ok(extent) if block.has_data() => extent,
                // An empty block may still have a payload, which ADIOS2 looks at.
                Ok((file, bytes)) if stored.dataset.files.require(file, bytes.clone()).is_ok() => {
                    (file, bytes)
                }
                Err(error) if block.has_data() => return Err(error),
                _ => continue,
            };
            let (segment, offset) = stored.segment_of(block.rank(), block.location());
            let end = ends.entry((file, bytes.start - offset, block.rank(), segment)).or_insert(0);
            *end = bytes.end.max(*end);
        }
    }
    let used =
        |((file, start, rank, segment), end)| Used { file, bytes: start..end, rank, segment };
    let mut used: Vec<_> = ends.into_iter().map(used).collect();
    used.sort_by_key(|used| (used.file, used.bytes.start));
    Ok(used)
}
