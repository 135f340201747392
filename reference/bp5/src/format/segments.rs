//! Where a rank's data for one step lies in its `data.N` (`docs/spec/data.md`).

use std::ops::Range;

/// The location of a block for which no data was stored.
pub const NO_DATA: u64 = u64::MAX;

/// A position and a length for each flush, then the position of the last segment.
#[derive(Clone, Copy, Debug)]
pub struct Segments<'a>(pub &'a [u64]);

impl<'a> Segments<'a> {
    /// The position of each segment.
    pub fn positions(self) -> impl Iterator<Item = u64> + 'a {
        self.0.iter().copied().step_by(2)
    }

    /// The bytes of the data file that hold a block, unless it would overrun its segment.
    ///
    /// `location` counts through the segments as if they were joined end to end.
    pub fn locate(self, mut location: u64, length: u64) -> Option<Range<u64>> {
        for segment in self.0.chunks(2) {
            let room = segment.get(1).copied().unwrap_or(u64::MAX);
            if location < room {
                let start = segment[0].checked_add(location)?;
                return (length <= room - location).then_some(start..start.checked_add(length)?);
            }
            location -= room;
        }
        None
    }
}
