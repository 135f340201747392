//! The one way in which reads are merged: a small read also fetches what is likely to come next.
//!
//! That is the further runs of the same box, where they lie close, and what follows in the file,
//! if the reads before came in its order. The rows of a box, the small blocks of an array, the
//! arrays of a step and the steps of `md.0` all gain by it. In a program that goes back, as for one
//! time series after another, or that goes through many files, a tiny read fetches and keeps its page.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::cache::Cache;
use super::runs::Runs;
use crate::store::{Files, cut_short};
use crate::{FileName, Result, locked};

/// Reading through a gap of this size costs about as much as one more call to the system.
const MERGED_GAP: u64 = 4 << 10;
/// A longer read gains too little from reading ahead to pay for the second copy.
const SMALL_READ: u64 = 8 << 10;
/// The most bytes read at once for the sake of merging.
const MERGED_LENGTH: u64 = 256 << 10;
/// So many data files can be read in turns.
const DATA_WINDOWS: usize = 16;
const TINY_READ: u64 = 512;
const PAGE: u64 = 4 << 10;
/// The most bytes of pages that are kept.
const KEPT_PAGES: usize = 64 << 20;

pub(crate) struct ReadAhead {
    /// One for `md.0`, and some that the data files share.
    windows: [Mutex<Option<Window>>; 1 + DATA_WINDOWS],
    pages: Mutex<Arc<Pages>>,
}

/// By file and offset. The last page of a file is short.
type Pages = Cache<(FileName, u64), Arc<[u8]>>;

/// Some bytes of a file, and how the file has been read lately.
pub(crate) struct Window {
    file: FileName,
    length: KnownLength,
    /// What the start of `buffer` holds.
    held: Range<u64>,
    buffer: Vec<u8>,
    /// Where the last read ended.
    position: Option<u64>,
    /// How much was last fetched beyond need. It doubles while reads keep following each other.
    ahead: u64,
    /// Whether a read has ever gone back, or another file had this window before.
    is_roaming: bool,
    pages: Arc<Pages>,
}

fn no_pages() -> Arc<Pages> {
    Arc::new(Cache::eager(KEPT_PAGES))
}

impl Default for ReadAhead {
    fn default() -> Self {
        Self { windows: Default::default(), pages: Mutex::new(no_pages()) }
    }
}

impl ReadAhead {
    /// Lends `work` a file's window, or a new one if another thread has that.
    pub fn with<T>(&self, file: FileName, work: impl FnOnce(&mut Window) -> T) -> T {
        let slot = match file {
            FileName::Data(number) => 1 + number as usize % DATA_WINDOWS,
            _ => 0,
        };
        let new = |is_roaming| Window::new(file, is_roaming, locked(&self.pages).clone());
        match self.windows[slot].try_lock().as_deref_mut() {
            Ok(Some(window)) if window.file == file => work(window),
            Ok(slot) => work(slot.insert(new(slot.is_some()))),
            Err(_) => work(&mut new(false)),
        }
    }

    /// For when there are new steps, since what was read ahead may be from before their commit.
    pub fn forget(&self) {
        // A read that is under way adds its page to the old ones.
        *locked(&self.pages) = no_pages();
        self.windows.iter().for_each(|window| *locked(window) = None);
    }
}

impl Window {
    fn new(file: FileName, is_roaming: bool, pages: Arc<Pages>) -> Self {
        let (length, held, buffer, position, ahead) = Default::default();
        Self { file, length, held, buffer, position, ahead, is_roaming, pages }
    }

    /// Fails unless the file holds `bytes`. Asks for its length only if the last answer will not do.
    pub fn require(&mut self, files: &Files, bytes: Range<u64>) -> Result<()> {
        match self.length.clamp(files, self.file, bytes.end)? {
            length if length < bytes.end => Err(cut_short(self.file, length, bytes)),
            _ => Ok(()),
        }
    }

    /// Fills `out` with the bytes of `runs`, from the one numbered `from` on. Says whether that
    /// took any reading.
    pub fn gather(
        &mut self,
        files: &Files,
        runs: &Runs,
        from: u64,
        mut out: &mut [u8],
    ) -> Result<bool> {
        let (mut stretches, mut has_read) = (runs.stretches(from, out.len() as u64), false);
        while let Some(stretch) = stretches.next() {
            let now;
            (now, out) = out.split_at_mut((stretch.end - stretch.start) as usize);
            if self.get(&stretch).is_none() {
                let end = self.worth_fetching(&stretch, stretches.clone());
                if end > stretch.end {
                    has_read = true;
                    // If the failure concerns the bytes that are needed, the plain read meets it too.
                    self.fetch(files, stretch.start..end).ok();
                }
            }
            match self.get(&stretch) {
                Some(held) => now.copy_from_slice(held),
                None => has_read |= self.read_alone(files, stretch.start, now)?,
            }
            self.position = Some(stretch.end);
        }
        Ok(has_read)
    }

    fn read_alone(&mut self, files: &Files, offset: u64, out: &mut [u8]) -> Result<bool> {
        let mut has_read = false;
        if self.is_roaming && out.len() as u64 <= TINY_READ {
            let (front, back) = out.split_at_mut(out.len().min((PAGE - offset % PAGE) as usize));
            let mut copy = |offset, out: &mut [u8]| {
                out.is_empty() || self.copy_from_page(files, offset, out, &mut has_read).is_some()
            };
            if copy(offset, front) && copy(offset + front.len() as u64, back) {
                return Ok(has_read);
            }
        }
        files.read_into(self.file, offset, out).map(|()| true)
    }

    fn copy_from_page(
        &mut self,
        files: &Files,
        offset: u64,
        out: &mut [u8],
        has_read: &mut bool,
    ) -> Option<()> {
        let (start, within) = (offset - offset % PAGE, (offset % PAGE) as usize);
        let read = || {
            *has_read = true;
            let end = self.length.clamp(files, self.file, start.saturating_add(PAGE))?;
            Ok((files.read(self.file, start..end.max(start))?.into(), PAGE as usize))
        };
        let page = self.pages.get_or_make(&(self.file, start), read).ok()?;
        page.get(within..within + out.len()).map(|held| out.copy_from_slice(held))
    }

    fn get(&self, bytes: &Range<u64>) -> Option<&[u8]> {
        let index = |offset: u64| (offset - self.held.start) as usize;
        let is_held = self.held.start <= bytes.start && bytes.end <= self.held.end;
        is_held.then(|| &self.buffer[index(bytes.start)..index(bytes.end)])
    }

    /// Where a read that begins with `needed` had best end.
    fn worth_fetching(
        &mut self,
        needed: &Range<u64>,
        next: impl Iterator<Item = Range<u64>>,
    ) -> u64 {
        let is_near =
            |end: u64, start: u64| start.checked_sub(end).is_some_and(|gap| gap <= MERGED_GAP);
        let mut end = needed.end;
        for stretch in next {
            if !is_near(end, stretch.start) || stretch.end - needed.start > MERGED_LENGTH {
                break;
            }
            end = stretch.end;
        }
        let gap = self.position.map(|position| needed.start.checked_sub(position));
        self.is_roaming |= gap == Some(None);
        // A program that goes over the file again and again is better served by kept pages.
        let is_tiny = self.is_roaming && end - needed.start <= TINY_READ;
        let follows =
            gap.flatten().is_some_and(|gap| gap <= if is_tiny { TINY_READ } else { MERGED_GAP });
        self.ahead = match follows && end - needed.start <= SMALL_READ {
            true => (2 * self.ahead).clamp(2 * SMALL_READ, MERGED_LENGTH),
            false => 0,
        };
        end.max(needed.start.saturating_add(self.ahead))
    }

    fn fetch(&mut self, files: &Files, bytes: Range<u64>) -> Result<()> {
        let length =
            self.length.clamp(files, self.file, bytes.end)?.saturating_sub(bytes.start) as usize;
        self.held = 0..0;
        self.buffer.resize(self.buffer.len().max(length), 0);
        files.read_into(self.file, bytes.start, &mut self.buffer[..length])?;
        self.held = bytes.start..bytes.start + length as u64;
        Ok(())
    }
}

/// A file is at least this long.
#[derive(Default)]
struct KnownLength(u64);

impl KnownLength {
    /// The lesser of `end` and the end of the file.
    fn clamp(&mut self, files: &Files, file: FileName, end: u64) -> Result<u64> {
        if self.0 < end {
            self.0 = files.length(file)?;
        }
        Ok(self.0.min(end))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::fast::runs::Span;
    use crate::store::Memory;

    #[test]
    fn the_end_of_a_file_is_read_once_until_it_is_forgotten() {
        let file = FileName::Data(0);
        let files = Files(Arc::new(Memory::from_iter([(file, vec![1; 40])])));
        let ahead = ReadAhead::default();
        let byte_at = |offset| {
            let (mut byte, run) = ([0], Runs::one(offset..offset + 1));
            ahead.with(file, |window| window.gather(&files, &run, 0, &mut byte)).unwrap();
            byte[0]
        };
        assert_eq!([0, 10].map(byte_at), [1, 1]);
        files.write_at(file, 0, &[2; 40]).unwrap();
        assert_eq!([20, 39].map(byte_at), [1, 1]);
        ahead.forget();
        assert_eq!(byte_at(39), 2);
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn merged_reads_equal_plain_reads(
            reads in prop::collection::vec((0..20u64, -3000..6000i64, 1..9000u64, 0..9000u64, 1..5u64), 1..30),
        ) {
            let numbers = [0, 1, DATA_WINDOWS as u64];
            let content = |number| (0..60_000).map(|at| ((at + number) % 251) as u8).collect();
            let memory: Memory = numbers.map(|number| (FileName::Data(number), content(number))).into_iter().collect();
            let (files, ahead, mut offset) = (Files(Arc::new(memory)), ReadAhead::default(), 0u64);
            for (choice, skip, length, gap, rows) in reads {
                let file = FileName::Data(*numbers.get(choice as usize).unwrap_or(&0));
                offset = offset.saturating_add_signed(skip);
                let span = |extent, count| Span { extent, start: 0, count };
                let runs = Runs::new(offset, [span(length + gap, length), span(rows, rows)].into_iter());
                let plain: Result<Vec<_>> = runs.stretches(0, length * rows).map(|run| files.read(file, run)).collect();
                let mut fast = vec![0; (length * rows) as usize];
                let fast = ahead.with(file, |window| window.gather(&files, &runs, 0, &mut fast)).map(|_| fast);
                let [fast, plain] = [fast, plain.map(|runs| runs.concat())].map(|read| read.map_err(|error| error.to_string()));
                prop_assert!(fast == plain);
                offset += length / 2;
            }
        }
    }
}
