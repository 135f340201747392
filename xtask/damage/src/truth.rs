//! A sound dataset, with what each step holds and which bytes it owns.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use bp5::format::bytes::Cursor;
use bp5::format::index::{ACTIVE_FLAG_OFFSET, HEADER_LENGTH, Record};
use bp5::{Attribute, ByteOrder, FileName, Reader, Rule};

use crate::adios2::Adios2;
use crate::content::Content;
use crate::files::{Files, store};

pub struct Truth {
    pub name: String,
    pub files: Files,
    pub steps: Vec<Step>,
    /// Whether `md.0` alone fixes where the data lies. It does not show a flush within a step, and
    /// only statistics can rule one out where ranks share a file.
    is_regular: bool,
}

pub struct Step {
    pub content: Content,
    pub attributes: BTreeMap<String, Attribute>,
    /// What ADIOS2 reads.
    pub digest: String,
    /// Its writer map in `md.idx`.
    map: Range<usize>,
    /// Its bytes in each file but `mmd.0`, with the padding that follows them.
    bytes: BTreeMap<FileName, Range<usize>>,
}

impl Truth {
    pub fn of(name: String, files: Files, adios2: &mut Adios2) -> Result<Self> {
        let reader = Reader::from_store(store(&files))?;
        let digests = adios2.read(&files)?.map_err(|why| anyhow!("ADIOS2 on {name}: {why}"))?;
        ensure!(digests.len() == reader.step_count(), "ADIOS2 finds other steps in {name}");

        let index = &files[&FileName::Index];
        let index = Cursor::new(index, FileName::Index, 0, ByteOrder::Little, Rule::StepRecord);
        let mut rest = index.skip(HEADER_LENGTH, "the header")?;
        let (mut steps, mut is_regular) = (Vec::<Step>::new(), true);
        let (mut map, mut file_of_rank) = (0..0, Vec::new());
        while !rest.is_empty() {
            let start = rest.offset() as usize;
            let record = Record::decode(&mut rest, Some(file_of_rank.len() as u64))?;
            let extent = start..rest.offset() as usize;
            let record = match record {
                Record::Step(record) => record,
                Record::WriterMap(new) => {
                    (map, file_of_rank) = (extent, new.file_of_rank);
                    continue;
                }
            };
            let metadata = record.metadata.start as usize..record.metadata.end as usize;
            let mut bytes =
                BTreeMap::from([(FileName::Index, extent), (FileName::Metadata, metadata)]);
            for (rank, file) in file_of_rank.iter().map(|&file| FileName::Data(file)).enumerate() {
                let length = files[&file].len();
                let data = bytes.entry(file).or_insert(length..length);
                data.start =
                    record.segments(rank).positions().fold(data.start, |a, b| a.min(b as _));
                if let Some(before) = steps.last_mut().and_then(|it| it.bytes.get_mut(&file)) {
                    before.end = data.start;
                }
            }
            let (number, is_shared) = (steps.len(), bytes.len() - 2 < file_of_rank.len());
            let content = Content::of(&reader, number)?;
            is_regular &= record.flushes == 0 && (content.has_statistics() || !is_shared);
            let (attributes, digest) = (reader.attributes_at(number)?, digests[number].clone());
            steps.push(Step { content, attributes, digest, map: map.clone(), bytes });
        }
        Ok(Self { name, files, steps, is_regular })
    }

    /// The files as they were once so many steps were committed, but with all layouts.
    pub fn after(&self, steps: usize) -> Files {
        let mut files = self.files.clone();
        files.get_mut(&FileName::Index).expect("it is sound")[ACTIVE_FLAG_OFFSET as usize] = 1;
        for (file, bytes) in files.iter_mut().filter(|(file, _)| **file != FileName::Layouts) {
            let last = self.steps[..steps].iter().rev().find_map(|step| step.bytes.get(file));
            bytes.truncate(last.map_or(0, |last| last.end));
        }
        files
    }

    /// Whether a step's metadata and data are all still there.
    pub fn is_untouched(&self, step: usize, damaged: &Files) -> bool {
        let mut own = self.steps[step].bytes.iter().filter(|(file, _)| **file != FileName::Index);
        own.all(|(file, bytes)| self.is_same(*file, bytes, damaged))
    }

    /// Whether what is left says where an untouched step's data lies.
    pub fn can_be_placed(&self, step: usize, damaged: &Files) -> bool {
        let Step { map, bytes, .. } = &self.steps[step];
        let records = [map, &bytes[&FileName::Index]];
        self.is_regular || records.iter().all(|it| self.is_same(FileName::Index, it, damaged))
    }

    fn is_same(&self, file: FileName, bytes: &Range<usize>, damaged: &Files) -> bool {
        let now = damaged.get(&file).and_then(|now| now.get(bytes.clone()));
        bytes.is_empty() || now == Some(&self.files[&file][bytes.clone()])
    }
}
