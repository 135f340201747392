//! Commits steps in the order that keeps a dataset readable at every moment (`COM-1`).

use std::any::Any;
use std::collections::HashSet;
use std::ops::Range;

use super::definitions::Definitions;
use super::growing_file::GrowingFile;
use super::part::Part;
use super::prepare::{self, Existing};
use crate::format::attributes::GENERIC_LAYOUT;
use crate::format::index::{ACTIVE_FLAG_OFFSET, HEADER_LENGTH, Header, StepRecord, WriterMap};
use crate::format::layout::Entry;
use crate::format::layout_id::LayoutId;
use crate::format::step::StepTable;
use crate::store::{Files, gather};
use crate::{Error, FileName, Result, WriterOptions};

/// The three metadata files, and the lock that makes them this writer's alone.
pub(super) struct Committer {
    files: Files,
    index: GrowingFile,
    layouts: GrowingFile,
    metadata: GrowingFile,
    header: [u8; HEADER_LENGTH as usize],
    pub map: WriterMap,
    is_map_written: bool,
    known_layouts: HashSet<LayoutId>,
    durable: bool,
    failure: Option<Error>,
    _lock: Box<dyn Any + Send + Sync>,
}

impl Committer {
    /// Also returns the variables that the dataset already has.
    pub fn open(files: &Files, options: &WriterOptions) -> Result<(Self, Definitions)> {
        let file_count = options.file_count()? as u64;
        let ranks = options.ranks as u64;
        let file_of_rank = (0..ranks).map(|rank| rank * file_count / ranks).collect();
        let map = WriterMap { aggregators: file_count, data_files: file_count, file_of_rank };

        let (Existing { header, map: last_map, layouts, definitions }, lock) =
            prepare::files(files, options)?;
        let committer = Self {
            files: files.clone(),
            layouts: GrowingFile::open(files, FileName::Layouts)?,
            metadata: GrowingFile::open(files, FileName::Metadata)?,
            index: GrowingFile::open(files, FileName::Index)?,
            header: header
                .unwrap_or_else(|| Header::encode(options.array_order, options.flatten_steps)),
            is_map_written: last_map.as_ref() == Some(&map),
            map,
            known_layouts: layouts,
            durable: options.durable,
            failure: None,
            _lock: lock,
        };
        Ok((committer, definitions))
    }

    pub fn has_steps(&self) -> bool {
        self.index.length() > HEADER_LENGTH
    }

    /// Runs `work`, unless earlier work failed. A step may then be half written, so all stops.
    pub fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone().within("this writer has stopped"));
        }
        work(self).inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// `parts` has one part per rank, in order, and their data is in the data files.
    pub fn commit(&mut self, parts: &[Part]) -> Result<()> {
        let layouts = self.new_layouts(parts);
        let (records, start) = (records_of(parts), self.metadata.length());

        self.require_unchanged()?;
        self.layouts.append(&layouts)?;
        if self.durable {
            self.layouts.sync()?;
        }
        gather(StepTable::encode(&records), &records, |bytes| self.metadata.append(bytes))?;
        if self.durable {
            self.metadata.sync()?;
        }
        let commit = self.index_records(parts, start..self.metadata.length());
        self.index.append(&commit)?;
        if self.durable { self.index.sync() } else { Ok(()) }
    }

    /// Without a step the index stays empty: ADIOS2 crashes when it appends to a bare header.
    pub fn close(&mut self) -> Result<()> {
        self.require_unchanged()?;
        if self.index.length() == 0 {
            return self.discard_data();
        }
        // A dataset whose bytes may not all have been stored is not marked closed.
        let data_files = (0..self.map.data_files).map(FileName::Data);
        for file in data_files.chain([FileName::Layouts, FileName::Metadata]) {
            self.files.close(file)?;
        }
        self.files.write_at(FileName::Index, ACTIVE_FLAG_OFFSET, &[0])?;
        if self.durable {
            self.files.sync(FileName::Index)?;
        }
        self.files.close(FileName::Index)
    }

    /// Data beside an empty index would pass for a dataset that has lost its metadata.
    fn discard_data(&self) -> Result<()> {
        for file in (0..self.map.data_files).map(FileName::Data) {
            if self.files.length_if_present(file)? > Some(0) {
                self.files.set_length(file, 0)?;
            }
        }
        Ok(())
    }

    /// A program that takes no lock, such as ADIOS2, may have opened the same path.
    pub fn require_unchanged(&self) -> Result<()> {
        for file in [&self.index, &self.layouts, &self.metadata] {
            file.require_unchanged()?;
        }
        let mut header = self.header;
        if self.index.length() > 0 {
            self.files.read_into(FileName::Index, 0, &mut header)?;
        }
        if header == self.header {
            Ok(())
        } else {
            Err(self.index.changed("its header is another"))
        }
    }

    fn new_layouts(&mut self, parts: &[Part]) -> Vec<u8> {
        let mut entries = Vec::new();
        for part in parts {
            let of_attributes =
                (!part.attributes.is_empty()).then(|| (GENERIC_LAYOUT.0, &GENERIC_LAYOUT.1[..]));
            for (id, description) in
                [(part.layout_id, &part.layout[..])].into_iter().chain(of_attributes)
            {
                if self.known_layouts.insert(id) {
                    Entry::encode(id, description, &mut entries);
                }
            }
        }
        entries
    }

    /// Everything that `md.idx` gains with a step, to be added in one write.
    fn index_records(&mut self, parts: &[Part], metadata: Range<u64>) -> Vec<u8> {
        let mut records = Vec::new();
        if self.index.length() == 0 {
            records.extend_from_slice(&self.header);
        }
        if !std::mem::replace(&mut self.is_map_written, true) {
            self.map.encode(&mut records);
        }
        // The flush count is one for all ranks. Those that flushed less get empty segments.
        let flushes = parts.iter().map(|part| part.segments.len() / 2).max().unwrap_or(0);
        let mut segments = Vec::with_capacity(parts.len() * (2 * flushes + 1));
        for part in parts {
            let (flushed, last) = part.segments.split_at(part.segments.len() - 1);
            segments.extend_from_slice(flushed);
            (flushed.len() / 2..flushes).for_each(|_| segments.extend([last[0], 0]));
            segments.push(last[0]);
        }
        StepRecord { metadata, flushes: flushes as u64, segments }.encode(&mut records);
        records
    }
}

fn records_of(parts: &[Part]) -> Vec<&[u8]> {
    let variables = parts.iter().map(|part| &part.variables[..]);
    // Ranks often all set the same attributes, and one copy is enough.
    let attributes = parts.iter().enumerate().map(|(rank, part)| match rank {
        1.. if parts[rank - 1].attributes == part.attributes => &[],
        _ => &part.attributes[..],
    });
    variables.chain(attributes).collect()
}
