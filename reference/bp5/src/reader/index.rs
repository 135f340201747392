//! The steps that `md.idx` commits, read as far as they make sense.

use std::collections::HashMap;
use std::sync::Arc;

use super::indexed_step::{IndexedStep, Overwritten, Trusted};
use crate::format::bytes::Cursor;
use crate::format::index::{HEADER_LENGTH, Header};
use crate::store::Files;
use crate::{Error, FileName, Result, Rule, damage};

pub(crate) struct Index {
    pub header: Header,
    pub steps: Vec<Arc<IndexedStep>>,
    /// Why there are no more steps, if that is not simply because none were written.
    pub damage: Option<Error>,
    pub overwritten: Arc<Overwritten>,
    /// For each data file, (step, position) pairs ascending in both: no step from that one on
    /// starts before that position.
    data_starts: HashMap<u64, Vec<(usize, u64)>>,
}

impl Index {
    pub fn read(files: &Files) -> Result<Self> {
        let mut index = Self {
            header: read_header(files)?,
            steps: Vec::new(),
            damage: None,
            overwritten: Arc::default(),
            data_starts: HashMap::new(),
        };
        index.refresh(files)?;
        Ok(index)
    }

    /// Where the record of the last step ends in `md.idx`.
    pub fn end(&self) -> u64 {
        self.steps.last().map_or(HEADER_LENGTH, |step| step.extent.end)
    }

    /// Where the last step ends in `md.0`.
    pub fn metadata_end(&self) -> u64 {
        self.steps.last().map_or(0, |step| step.record.metadata.end)
    }

    /// Where in a data file the steps from `step` on begin, and so where earlier data must end.
    pub fn data_start(&self, file: u64, step: usize) -> Option<u64> {
        let starts = self.data_starts.get(&file)?;
        starts
            .get(starts.partition_point(|&(later, _)| later < step))
            .map(|&(_, position)| position)
    }

    fn push(&mut self, step: IndexedStep) {
        self.steps.push(Arc::new(step));
        self.note_data_starts(self.steps.len() - 1);
    }

    pub fn set_steps(&mut self, steps: Vec<Arc<IndexedStep>>) {
        self.steps = steps;
        self.data_starts.clear();
        (0..self.steps.len()).for_each(|step| self.note_data_starts(step));
    }

    /// Reads the records added since the last call.
    pub fn refresh(&mut self, files: &Files) -> Result<()> {
        // A writer extends md.0, then md.idx, and clears the flag last. Looking in the opposite
        // order never finds a sound dataset at odds with itself.
        let metadata_length_before = files.length(FileName::Metadata)?;
        self.header = read_header(files)?;
        let length = files.length(FileName::Index)?;
        let start = self.end();
        let bytes = files.read(FileName::Index, start..length.max(start))?;

        let Trusted { steps, damage, overwritten } =
            damage::examine_index(self.cursor(&bytes, start), files, &self.steps)?;
        self.overwritten = overwritten.into();
        steps.into_iter().for_each(|step| self.push(step));

        self.damage = match damage {
            // The writer may be in the middle of a commit, or was killed there.
            Some(torn) if self.header.active && torn.rule() == Some(Rule::PartialIndexRecord) => {
                None
            }
            damage => damage.or_else(|| self.lost_records(metadata_length_before)),
        };
        Ok(())
    }

    /// An index that was cut between two records looks whole, but for what `md.0` still holds.
    fn lost_records(&self, metadata_length: u64) -> Option<Error> {
        let surplus = metadata_length.saturating_sub(self.metadata_end());
        (surplus > 0 && !self.header.active).then(|| {
            let message = format!(
                "the index ends here, but md.0 goes on for {surplus} bytes although the dataset \
                 was closed: records have been lost"
            );
            Error::damaged(Rule::StepExtent, message).at(FileName::Index, self.end())
        })
    }

    fn note_data_starts(&mut self, number: usize) {
        let step = &self.steps[number];
        for (rank, &file) in step.map.file_of_rank.iter().enumerate() {
            let position = step.record.segments(rank).positions().min().unwrap_or(u64::MAX);
            let starts = self.data_starts.entry(file).or_default();
            starts.truncate(starts.partition_point(|&(_, earlier)| earlier < position));
            if starts.last().is_none_or(|&(step, _)| step != number) {
                starts.push((number, position));
            }
        }
    }

    pub fn cursor<'a>(&self, bytes: &'a [u8], offset: u64) -> Cursor<'a> {
        Cursor::new(bytes, FileName::Index, offset, self.header.byte_order, Rule::StepRecord)
    }
}

pub(super) fn read_header(files: &Files) -> Result<Header> {
    let length = files.length(FileName::Index)?;
    Header::decode(&files.read(FileName::Index, 0..length.min(HEADER_LENGTH))?)
}
