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

    /// The location at which each flushed segment ends.
    pub fn ends(self) -> impl Iterator<Item = u64> + 'a {
        self.0.iter().skip(1).step_by(2).scan(0u64, |end, &length| {
            *end = end.saturating_add(length);
            Some(*end)
        })
    }

    /// The segments from this one on. Their locations count from its start.
    pub fn skip(self, segments: usize) -> Self {
        Self(&self.0[2 * segments..])
    }

    /// The number of the segment that holds a location, and how far into it that is.
    ///
    /// `location` counts through the segments as if they were joined end to end.
    pub fn find(self, mut location: u64) -> Option<(usize, u64)> {
        for number in 0..self.0.len().div_ceil(2) {
            match location.checked_sub(self.length(number)) {
                Some(further) => location = further,
                None => return Some((number, location)),
            }
        }
        None
    }

    /// The bytes of the data file that hold a block, unless it would overrun its segment.
    pub fn locate(self, location: u64, length: u64) -> Option<Range<u64>> {
        let (number, offset) = self.find(location)?;
        let start = self.0[2 * number].checked_add(offset)?;
        (length <= self.length(number) - offset).then_some(start..start.checked_add(length)?)
    }

    /// The last segment is as long as it needs to be.
    fn length(self, number: usize) -> u64 {
        self.0.get(2 * number + 1).copied().unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_counts_through_the_segments() {
        let segments = Segments(&[4096, 32, 8192, 0, 12288]);
        assert_eq!(segments.locate(16, 16), Some(4112..4128));
        assert_eq!(segments.locate(32, 8), Some(12288..12296));
        assert_eq!(segments.locate(40, 1 << 40), Some(12296..12296 + (1 << 40)));
        assert_eq!(segments.locate(16, 17), None, "a block lies within one segment");
        assert_eq!(segments.locate(u64::MAX - 1, 1), None);
        assert_eq!(segments.ends().collect::<Vec<_>>(), [32, 32]);
    }
}
