//! The files of the copy. Its header is written last, so until then it is no dataset.

use std::collections::BTreeMap;

use crate::damage::inspection::Meter;
use crate::damage::rewrite::{Destination, HeaderBytes};
use crate::format::index::HEADER_LENGTH;
use crate::reader::stored_step::StoredStep;
use crate::store::Files;
use crate::{Block, FileName, Result};

const CHUNK_BYTES: u64 = 1 << 20;

/// Takes everything, and keeps nothing.
pub(super) struct Nowhere;

impl Destination for Nowhere {
    fn append(&mut self, _: FileName, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

pub(super) struct Copy<'a> {
    files: &'a Files,
    lengths: BTreeMap<FileName, u64>,
}

impl<'a> Copy<'a> {
    pub fn new(files: &'a Files) -> Result<Self> {
        let mut copy = Self { files, lengths: BTreeMap::new() };
        copy.append(FileName::Layouts, &[])?;
        copy.append(FileName::Index, &[0; HEADER_LENGTH as usize])?;
        Ok(copy)
    }

    pub fn finish(self, header: &HeaderBytes) -> Result<()> {
        // Whoever has a copy may well delete the original.
        self.lengths.keys().try_for_each(|&file| self.files.sync(file))?;
        self.files.write_at(FileName::Index, 0, header)?;
        self.files.sync(FileName::Index)?;
        self.files.close_all()
    }

    /// Creates the file if need be.
    fn length(&mut self, file: FileName) -> Result<u64> {
        if !self.lengths.contains_key(&file) {
            self.files.set_length(file, 0)?;
        }
        Ok(*self.lengths.entry(file).or_default())
    }
}

impl Destination for Copy<'_> {
    fn append(&mut self, file: FileName, bytes: &[u8]) -> Result<()> {
        let start = self.length(file)?;
        if !bytes.is_empty() {
            self.files.write_at(file, start, bytes)?;
        }
        self.lengths.insert(file, start + bytes.len() as u64);
        Ok(())
    }

    /// Copies each segment up to the end of its last block. Locations count from a segment's start,
    /// so the records need no change.
    fn place(
        &mut self,
        step: &StoredStep,
        blocks: &mut dyn Iterator<Item = Block<'_>>,
        meter: &mut Meter<'_>,
    ) -> Result<Vec<u64>> {
        let (record, source) = (&step.indexed.record, &step.dataset.files);
        let (mut segments, words_per_rank) =
            (record.segments.clone(), 2 * record.flushes as usize + 1);
        // A segment that holds nothing lies where the step begins.
        for (rank, words) in segments.chunks_mut(words_per_rank).enumerate() {
            let start = self.length(step.data_file(rank))?;
            words.iter_mut().step_by(2).for_each(|position| *position = start);
        }

        let mut used = BTreeMap::new();
        for block in blocks.filter(Block::takes_space) {
            let (file, bytes) = match block.extent() {
                extent if block.has_data() => extent?,
                // An empty block may still have a payload, which ADIOS2 looks at.
                Ok((file, bytes)) if source.require(file, bytes.clone()).is_ok() => (file, bytes),
                _ => continue,
            };
            let (segment, offset) = step.segment_of(block.rank(), block.location());
            let end = used.entry((file, bytes.start - offset, block.rank(), segment)).or_insert(0);
            *end = bytes.end.max(*end);
        }
        // The segments of ranks that share a file may overlap. What they share is copied once.
        let mut copied: Option<(FileName, u64)> = None;
        for ((file, start, rank, segment), end) in used {
            let done = copied.filter(|&(last, _)| last == file).map_or(0, |(_, end)| end);
            let from = start.max(done);
            segments[rank * words_per_rank + 2 * segment] = self.lengths[&file] - (from - start);
            for chunk in (from..end).step_by(CHUNK_BYTES as usize) {
                let chunk = source.read(file, chunk..end.min(chunk + CHUNK_BYTES))?;
                self.append(file, &chunk)?;
                meter.advance(0, chunk.len() as u64);
            }
            copied = Some((file, end.max(done)));
        }
        Ok(segments)
    }
}
