//! A step's small blocks tend to be read in the order of their file, and one read can serve many.

use std::sync::Mutex;

use super::runs::MERGED_GAP;
use crate::store::Files;
use crate::{FileName, Result, locked};

const WINDOW_BYTES: u64 = 2 * MERGED_GAP;

#[derive(Default)]
pub(super) struct ReadAhead(Mutex<State>);

#[derive(Default)]
struct State {
    /// Where the last small read ended.
    last: Option<(FileName, u64)>,
    /// Some bytes of a file, and where they start.
    window: Option<(FileName, u64, Vec<u8>)>,
}

impl ReadAhead {
    /// As [`Files::read_into`], but when reads follow each other, it goes on toward `limit`.
    pub fn read_into(
        &self,
        files: &Files,
        file: FileName,
        (offset, limit): (u64, u64),
        out: &mut [u8],
    ) -> Result<()> {
        if out.len() as u64 > MERGED_GAP {
            return files.read_into(file, offset, out);
        }
        let mut state = locked(&self.0);
        let follows = state.last.replace((file, offset.saturating_add(out.len() as u64)));
        let follows = follows.is_some_and(|(last_file, end)| {
            last_file == file && offset.checked_sub(end).is_some_and(|gap| gap <= MERGED_GAP)
        });
        if follows && state.held(file, offset, out.len()).is_none() {
            let ahead = offset..offset.saturating_add(WINDOW_BYTES).min(limit).max(offset);
            // The file may end sooner. Only the plain read can tell whether that matters.
            state.window = files.read(file, ahead).ok().map(|bytes| (file, offset, bytes));
        }
        match state.held(file, offset, out.len()) {
            Some(bytes) => out.copy_from_slice(bytes),
            None => {
                drop(state);
                files.read_into(file, offset, out)?;
            }
        }
        Ok(())
    }
}

impl State {
    fn held(&self, file: FileName, offset: u64, length: usize) -> Option<&[u8]> {
        let (_, start, bytes) = self.window.as_ref().filter(|window| window.0 == file)?;
        bytes.get(offset.checked_sub(*start)?.try_into().ok()?..)?.get(..length)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::store::Memory;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn reading_ahead_equals_plain_reading(
            reads in prop::collection::vec((0..8u64, -3000..6000i64, 0..9000usize), 1..30),
            limit in 0..90_000u64,
        ) {
            let content = |number| (0..60_000).map(|at| ((at + number) % 251) as u8).collect();
            let memory: Memory = (0..2).map(|number| (FileName::Data(number), content(number))).collect();
            let (files, ahead, mut offset) = (Files(Arc::new(memory)), ReadAhead::default(), 0u64);
            for (choice, skip, length) in reads {
                let file = FileName::Data(choice / 7);
                offset = offset.saturating_add_signed(skip);
                let (mut fast, mut plain) = (vec![0; length], vec![0; length]);
                let outcomes = [
                    ahead.read_into(&files, file, (offset, limit), &mut fast).map(|()| fast),
                    files.read_into(file, offset, &mut plain).map(|()| plain),
                ];
                let [fast, plain] = outcomes.map(|outcome| outcome.map_err(|error| error.to_string()));
                prop_assert!(fast == plain);
                offset += length as u64 / 2;
            }
        }
    }
}
