//! Small blocks tend to be read in the order of their file, and one read can serve many.

use std::sync::Mutex;

use super::runs::MERGED_GAP;
use crate::store::Files;
use crate::{FileName, Result, locked};

const WINDOW_BYTES: u64 = 2 * MERGED_GAP;

#[derive(Default)]
pub(crate) struct ReadAhead(Mutex<State>);

#[derive(Default)]
struct State {
    /// Where the last small read ended.
    last: Option<(FileName, u64)>,
    window: Option<Window>,
}

struct Window {
    file: FileName,
    start: u64,
    bytes: Vec<u8>,
}

impl ReadAhead {
    /// As [`Files::read_into`], but a small read that follows another also fetches what comes next.
    pub fn read_into(
        &self,
        files: &Files,
        file: FileName,
        offset: u64,
        out: &mut [u8],
    ) -> Result<()> {
        if out.len() as u64 <= MERGED_GAP && locked(&self.0).serve(files, file, offset, out) {
            return Ok(());
        }
        files.read_into(file, offset, out)
    }

    /// For each step taken up, since what was read ahead may be from before its commit.
    pub fn forget(&self) {
        locked(&self.0).window = None;
    }
}

impl State {
    /// Says whether it filled `out`. Errors are left for the plain read to report.
    fn serve(&mut self, files: &Files, file: FileName, offset: u64, out: &mut [u8]) -> bool {
        let last = self.last.replace((file, offset.saturating_add(out.len() as u64)));
        let follows = last.is_some_and(|(last_file, end)| {
            last_file == file && offset.checked_sub(end).is_some_and(|gap| gap <= MERGED_GAP)
        });
        if follows && self.held(file, offset, out.len()).is_none() {
            self.window = Window::read(files, file, offset).ok();
        }
        self.held(file, offset, out.len()).map(|bytes| out.copy_from_slice(bytes)).is_some()
    }

    fn held(&self, file: FileName, offset: u64, length: usize) -> Option<&[u8]> {
        let Window { start, bytes, .. } = self.window.as_ref().filter(|held| held.file == file)?;
        bytes.get(offset.checked_sub(*start)?.try_into().ok()?..)?.get(..length)
    }
}

impl Window {
    fn read(files: &Files, file: FileName, start: u64) -> Result<Self> {
        let end = start.saturating_add(WINDOW_BYTES);
        let what_is_left = |_| files.read(file, start..files.length(file)?.clamp(start, end));
        Ok(Self { file, start, bytes: files.read(file, start..end).or_else(what_is_left)? })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::store::Memory;

    #[test]
    fn the_end_of_a_file_is_read_once_until_it_is_forgotten() {
        let file = FileName::Data(0);
        let files = Files(Arc::new(Memory::from_iter([(file, vec![1; 40])])));
        let ahead = ReadAhead::default();
        let byte_at = |offset| {
            let mut byte = [0];
            ahead.read_into(&files, file, offset, &mut byte).map(|()| byte[0]).unwrap()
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
        fn reading_ahead_equals_plain_reading(
            reads in prop::collection::vec((0..8u64, -3000..6000i64, 0..9000usize), 1..30),
        ) {
            let content = |number| (0..60_000).map(|at| ((at + number) % 251) as u8).collect();
            let memory: Memory = (0..2).map(|number| (FileName::Data(number), content(number))).collect();
            let (files, ahead, mut offset) = (Files(Arc::new(memory)), ReadAhead::default(), 0u64);
            for (choice, skip, length) in reads {
                let file = FileName::Data(choice / 7);
                offset = offset.saturating_add_signed(skip);
                let (mut fast, mut plain) = (vec![0; length], vec![0; length]);
                let outcomes = [
                    ahead.read_into(&files, file, offset, &mut fast).map(|()| fast),
                    files.read_into(file, offset, &mut plain).map(|()| plain),
                ];
                let [fast, plain] = outcomes.map(|outcome| outcome.map_err(|error| error.to_string()));
                prop_assert!(fast == plain);
                offset += length as u64 / 2;
            }
        }
    }
}
