//! The bytes of a box within a block, as runs, and how to fetch them with few reads.

use smallvec::SmallVec;

use crate::Result;

/// Reading through a gap of this size costs about as much as one more call to the system.
pub(crate) const MERGED_GAP: u64 = 8 << 10;
/// The most bytes read at once for the sake of merging.
pub(crate) const MERGED_LENGTH: u64 = 256 << 10;

/// Equally long runs of bytes at regular strides, in ascending order.
#[derive(Debug)]
pub(crate) struct Runs {
    first: u64,
    length: u64,
    /// The count and the stride in bytes of each axis that the runs step along, innermost first.
    axes: SmallVec<[(u64, u64); 4]>,
}

/// The extent of a block along one axis, and the part of it that is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub extent: u64,
    pub start: u64,
    pub count: u64,
}

impl Runs {
    /// `spans` goes from the innermost axis outward, and the innermost counts bytes. None is empty.
    pub fn new(block_offset: u64, spans: impl Iterator<Item = Span>) -> Self {
        let mut runs = Self { first: block_offset, length: 1, axes: SmallVec::new() };
        let mut stride = 1;
        for Span { extent, start, count } in spans {
            runs.first += start * stride;
            if runs.length == stride {
                runs.length *= count;
            } else if count > 1 {
                runs.axes.push((count, stride));
            }
            stride *= extent;
        }
        runs
    }

    /// The offset and length of each stretch that holds `length` wanted bytes, from byte `from` on.
    fn stretches(&self, from: u64, mut length: u64) -> impl Iterator<Item = (u64, u64)> + Clone {
        let (mut run, mut skip) = (from / self.length, from % self.length);
        std::iter::from_fn(move || {
            let taken = length.min(self.length - skip);
            let stretch = (taken > 0).then(|| (self.offset_of(run) + skip, taken));
            (run, skip, length) = (run + 1, 0, length - taken);
            stretch
        })
    }

    fn offset_of(&self, mut run: u64) -> u64 {
        let mut offset = self.first;
        for &(count, stride) in &self.axes {
            offset += run % count * stride;
            run /= count;
        }
        offset
    }

    /// Fills `out` from wanted byte `from` on, with one call to `read` for each run.
    pub fn gather_each(
        &self,
        from: u64,
        mut out: &mut [u8],
        mut read: impl FnMut(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        for (offset, length) in self.stretches(from, out.len() as u64) {
            let (now, later) = out.split_at_mut(length as usize);
            read(offset, now)?;
            out = later;
        }
        Ok(())
    }

    /// As [`gather_each`](Self::gather_each), with one call for runs that lie close together.
    pub fn gather(
        &self,
        mut from: u64,
        mut out: &mut [u8],
        read: impl Fn(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let mut scratch = Vec::new();
        while !out.is_empty() {
            let mut stretches = self.stretches(from, out.len() as u64);
            let Some((start, first_length)) = stretches.next() else { break };
            let (mut end, mut wanted) = (start + first_length, first_length);
            for (offset, length) in stretches {
                if offset - end > MERGED_GAP || offset + length - start > MERGED_LENGTH {
                    break;
                }
                (end, wanted) = (offset + length, wanted + length);
            }
            let (now, later) = out.split_at_mut(wanted as usize);
            if wanted == first_length {
                read(start, now)?;
            } else {
                scratch.resize((end - start) as usize, 0);
                read(start, &mut scratch)?;
                self.gather_each(from, now, copy_from(&scratch, start))?;
            }
            (from, out) = (from + wanted, later);
        }
        Ok(())
    }
}

/// Reads from `bytes` as if they lay at `start` in a file.
pub(crate) fn copy_from(bytes: &[u8], start: u64) -> impl Fn(u64, &mut [u8]) -> Result<()> {
    move |offset, out| {
        out.copy_from_slice(&bytes[(offset - start) as usize..][..out.len()]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayD, Slice};
    use proptest::prelude::*;

    use super::*;

    fn span(longest: u64) -> impl Strategy<Value = Span> {
        (1..=longest).prop_flat_map(|extent| (Just(extent), 0..extent)).prop_flat_map(
            |(extent, start)| {
                (1..=extent - start).prop_map(move |count| Span { extent, start, count })
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn merged_reads_equal_plain_slicing(spans in (span(4), span(40), span(400), span(4)), cut: prop::sample::Index) {
            let spans = <[Span; 4]>::from(spans);
            let shape = spans.map(|span| span.extent as usize);
            let bytes: Vec<u8> = (0..shape.iter().product()).map(|at: usize| (at % 251) as u8).collect();
            let block = ArrayD::from_shape_vec(&shape[..], bytes.clone()).unwrap();
            let wanted = block.slice_each_axis(|each| {
                let Span { start, count, .. } = spans[each.axis.index()];
                Slice::from(start as usize..(start + count) as usize)
            });
            let from = cut.index(wanted.len());
            let expected: Vec<u8> = wanted.iter().copied().skip(from).collect();

            let runs = Runs::new(7, spans.into_iter().rev());
            let (mut merged, mut plain) = (vec![0; expected.len()], vec![0; expected.len()]);
            runs.gather(from as u64, &mut merged, copy_from(&bytes, 7)).unwrap();
            runs.gather_each(from as u64, &mut plain, copy_from(&bytes, 7)).unwrap();
            prop_assert!(merged == expected && plain == expected);
        }
    }
}
