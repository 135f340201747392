//! Blocks that follow each other in their file and along the first axis are read as one.

use std::ops::Range;

use smallvec::SmallVec;

use super::runs::Span;
use crate::FileName;

/// For each axis, the part of a block that a box holds, and where in the box that starts.
pub(crate) type Share = SmallVec<[(Span, u64); 4]>;

/// One or more blocks, as the single block that they amount to.
pub(crate) struct Stack {
    pub file: FileName,
    pub bytes: Range<u64>,
    pub share: Share,
}

impl Stack {
    /// Takes in `next` if it carries on where this ends, and says whether it does.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let ([(rows, at), others @ ..], [(next_rows, next_at), next_others @ ..]) =
            (&mut self.share[..], &next.share[..])
        else {
            return false;
        };
        let carries_on = (self.file, self.bytes.end) == (next.file, next.bytes.start)
            && (rows.start + rows.count, next_rows.start) == (rows.extent, 0)
            && *at + rows.count == *next_at
            && others == next_others;
        if carries_on {
            rows.extent += next_rows.extent;
            rows.count += next_rows.count;
            self.bytes.end = next.bytes.end;
        }
        carries_on
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Some of the four rows of a block of 8 bytes at `offset`, which go to row `at` and column `column`.
    fn block(offset: u64, rows: Range<u64>, at: u64, column: u64) -> Stack {
        let rows = Span { extent: 4, start: rows.start, count: rows.end - rows.start };
        let share = [(rows, at), (Span { extent: 2, start: 0, count: 2 }, column)];
        Stack { file: FileName::Data(0), bytes: offset..offset + 8, share: share[..].into() }
    }

    #[test]
    fn only_a_block_that_carries_on_in_the_file_and_in_the_box_is_absorbed() {
        let mut stack = block(0, 1..4, 0, 0);
        for apart in
            [block(9, 0..4, 3, 0), block(8, 1..4, 3, 0), block(8, 0..4, 4, 0), block(8, 0..4, 3, 2)]
        {
            assert!(!stack.absorb(&apart));
        }
        assert!(stack.absorb(&block(8, 0..2, 3, 0)));
        assert_eq!(
            (&stack.bytes, stack.share[0].0),
            (&(0..16), Span { extent: 8, start: 1, count: 5 })
        );
        assert!(!stack.absorb(&block(16, 0..4, 5, 0)));
    }
}
