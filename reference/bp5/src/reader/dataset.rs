//! What every step of an open dataset shares, and the way by which their bytes are read.

use std::ops::Range;
use std::sync::Arc;

use super::same_run::SameRun;
use crate::fast::cache::Cache;
use crate::fast::layouts::Layouts;
use crate::fast::read_ahead::ReadAhead;
use crate::fast::runs::Runs;
use crate::format::bytes::Cursor;
use crate::format::index::Header;
use crate::store::Files;
use crate::{FileName, Result, Rule, limits};

/// The most bytes of decoded blocks that are kept, besides the last.
const CACHED_BLOCK_BYTES: usize = 64 << 20;

pub(crate) struct Dataset {
    pub files: Files,
    /// As it was when the dataset was opened.
    pub header: Header,
    pub layouts: Layouts,
    /// Blocks with an operator, by their part's offset, their index in it, and their length.
    pub(super) decoded: Cache<(u64, usize, u64), Arc<Vec<u8>>>,
    pub(super) read_ahead: ReadAhead,
    pub(super) same_run: SameRun,
}

impl Dataset {
    pub(super) fn new(files: Files, header: Header, same_run: SameRun) -> Self {
        let layouts = Layouts::new(files.clone(), header.byte_order);
        let (decoded, read_ahead) = (Cache::new(CACHED_BLOCK_BYTES), ReadAhead::default());
        Self { files, header, layouts, decoded, read_ahead, same_run }
    }

    /// Fills `out` with the bytes of `runs`, from the one numbered `from` on. They must be
    /// [`confirmed`](Self::confirmed) before a caller gets them.
    pub(super) fn read(
        &self,
        file: FileName,
        runs: &Runs,
        from: u64,
        out: &mut [u8],
    ) -> Result<()> {
        self.read_ahead.with(file, |window| {
            if window.gather(&self.files, runs, from, out)?
                && let Some(Range { start, end }) = runs.stretches(from, out.len() as u64).next()
            {
                self.same_run.note(file, start, &out[..(end - start) as usize]);
            }
            Ok(())
        })
    }

    /// As [`read`](Self::read), of bytes that the caller knows the file to hold.
    pub(super) fn read_new(&self, file: FileName, bytes: Range<u64>) -> Result<Vec<u8>> {
        let out = limits::zeros(bytes.end - bytes.start, "reading it");
        let mut out = out.map_err(|error| error.at(file, bytes.start))?;
        self.read(file, &Runs::one(bytes), 0, &mut out).map(|()| out)
    }

    /// Fails as reading `bytes` would, without reading them.
    pub(super) fn require(&self, file: FileName, bytes: Range<u64>) -> Result<()> {
        self.read_ahead.with(file, |window| window.require(&self.files, bytes))
    }

    /// The outcome of some reading, unless the files have become those of another run.
    pub(super) fn confirmed<T>(&self, outcome: Result<T>) -> Result<T> {
        self.same_run.confirm(&self.files, outcome.is_err()).and(outcome)
    }

    pub fn metadata_cursor<'a>(&self, bytes: &'a [u8], offset: u64) -> Cursor<'a> {
        Cursor::new(bytes, FileName::Metadata, offset, self.header.byte_order, Rule::StepTable)
    }
}
