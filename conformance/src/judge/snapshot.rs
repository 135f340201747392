//! What a dataset's files were before someone touched them, and what became of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use bp5::FileName;
use bp5::check::Check;

use super::Failure;
use super::compare::{Mismatch, values};
use crate::report::Aspect;

/// The length and the time of each file that belongs to the format.
pub(super) struct Snapshot(BTreeMap<FileName, (u64, Option<SystemTime>)>);

impl Snapshot {
    pub fn of(path: &Path) -> Self {
        let describe = |entry: fs::DirEntry| {
            let (name, file) =
                (FileName::parse(entry.file_name().to_str()?)?, entry.metadata().ok()?);
            Some((name, (file.len(), file.modified().ok())))
        };
        Self(fs::read_dir(path).into_iter().flatten().flatten().filter_map(describe).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A reader leaves every file as it was.
    pub fn changed_by_reader(&self, after: &Self) -> Option<Failure> {
        let mut files = self.0.keys().chain(after.0.keys());
        let changed = files.find(|file| self.0.get(file) != after.0.get(file))?;
        let mut failure =
            Failure::in_files(Aspect::ChangedFiles, format!("the reader changed {changed}"));
        failure.site.rule = None;
        Some(failure)
    }

    /// A run that replaces this dataset leaves no more than the same run does at a new path.
    pub fn left_over(&self, after: &Self, at_a_new_path: &Self) -> Option<Failure> {
        self.0.iter().find_map(|(file, &(old, _))| {
            let [now, due] =
                [after, at_a_new_path].map(|files| files.0.get(file).map_or(0, |f| f.0));
            let at = format!("after replacing a dataset, the length of {file}");
            // Lengths can vary by chance, but what was never cut is at least as long as it was.
            (now >= old && now > due)
                .then(|| Failure::stored(Mismatch::new(Aspect::Leftovers, at, due, now)))
        })
    }
}

/// How many leading steps are whole.
pub(super) fn intact_steps(path: &Path) -> usize {
    Check::new().run(path).map_or(0, |report| report.intact_steps())
}

/// A writer that refuses to append leaves the steps that it was to keep.
pub(super) fn lost_by_refusal(kept: usize, path: &Path) -> Option<Failure> {
    let (at, left) = ("after the refusal, the number of whole steps", intact_steps(path));
    values(Aspect::ChangedFiles, at, kept, left).filter(|_| left < kept).map(Failure::stored)
}
