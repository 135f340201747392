//! The project's own datasets, from which the seeds are cut.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use bp5::FileName;
use bp5::format::index::{Header, Record, StepRecord, WriterMap};

use crate::index;

const FOLDERS: [&str; 2] = ["../golden", "../reference/bp5/tests/data"];

pub struct Sample {
    pub header: Header,
    pub files: BTreeMap<FileName, Vec<u8>>,
}

/// A step's index records and its bytes in `md.0`.
pub struct SampleStep<'a> {
    pub map: WriterMap,
    pub record: StepRecord,
    pub metadata: &'a [u8],
    /// Where the step's record ends in `md.idx`.
    pub index_end: u64,
}

impl Sample {
    /// The inputs that `seeds` cuts from each sample.
    pub fn cut(seeds: fn(&Self) -> Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let mut samples = Vec::new();
        for folder in FOLDERS {
            Self::find(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &mut samples);
        }
        samples.iter().flat_map(seeds).collect()
    }

    fn find(folder: &Path, samples: &mut Vec<Self>) {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_name().to_str().and_then(FileName::parse) {
                Some(name) => {
                    drop(files.insert(name, fs::read(entry.path()).expect("a sample's file")))
                }
                None => Self::find(&entry.path(), samples),
            }
        }
        if let Some(Ok(header)) = files.get(&FileName::Index).map(|index| Header::decode(index)) {
            samples.push(Self { header, files });
        }
    }

    pub fn file(&self, name: FileName) -> &[u8] {
        self.files.get(&name).map_or(&[], Vec::as_slice)
    }

    /// The files as they were after the first `count` steps, if there were more.
    pub fn beginning(&self, count: usize) -> Option<BTreeMap<FileName, Vec<u8>>> {
        let (steps, mut files) = (self.steps(), self.files.clone());
        let (last, next) = (steps.get(count - 1)?, steps.get(count)?);
        let mut cut = |name, end: u64| files.get_mut(&name).map(|file| file.truncate(end as usize));
        cut(FileName::Index, last.index_end);
        cut(FileName::Metadata, last.record.metadata.end);
        for (rank, &file) in next.map.file_of_rank.iter().enumerate() {
            cut(FileName::Data(file), next.record.segments(rank).positions().min()?);
        }
        Some(files)
    }

    pub fn steps(&self) -> Vec<SampleStep<'_>> {
        let (mut steps, mut latest) = (Vec::new(), None);
        for (record, bytes) in index::records(self.file(FileName::Index), self.header.byte_order) {
            match record {
                Record::WriterMap(map) => latest = Some(map),
                Record::Step(record) => {
                    let extent = record.metadata.start as usize..record.metadata.end as usize;
                    let found = latest.clone().zip(self.file(FileName::Metadata).get(extent));
                    let index_end = bytes.offset() + bytes.len();
                    steps.extend(found.map(|(map, metadata)| SampleStep {
                        map,
                        record,
                        metadata,
                        index_end,
                    }));
                }
            }
        }
        steps
    }
}
