//! The bytes of a box within a block, as few and as long runs as they make.

use std::ops::Range;

use smallvec::SmallVec;

/// Equally long runs of bytes at regular strides, in ascending order.
#[derive(Debug)]
pub(crate) struct Runs {
    first: u64,
    length: u64,
    /// The count and the stride in bytes of each axis that the runs step along, innermost first.
    axes: SmallVec<[(u64, u64); 4]>,
}

/// The extent of a block along one axis, and the part of it that is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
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

    pub fn one(bytes: Range<u64>) -> Self {
        Self { first: bytes.start, length: (bytes.end - bytes.start).max(1), axes: SmallVec::new() }
    }

    /// The stretches that hold `length` of the runs' bytes, from the one numbered `from` on.
    pub fn stretches(
        &self,
        from: u64,
        mut length: u64,
    ) -> impl Iterator<Item = Range<u64>> + Clone {
        let (mut run, mut skip) = (from / self.length, from % self.length);
        std::iter::from_fn(move || {
            let taken = length.min(self.length - skip);
            let start = (taken > 0).then(|| self.offset_of(run) + skip)?;
            (run, skip, length) = (run + 1, 0, length - taken);
            Some(start..start + taken)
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

    /// Fills `out` with the runs' bytes of `block`, from the one numbered `from` on.
    pub fn copy(&self, block: &[u8], from: u64, mut out: &mut [u8]) {
        for Range { start, end } in self.stretches(from, out.len() as u64) {
            let now;
            (now, out) = out.split_at_mut((end - start) as usize);
            now.copy_from_slice(&block[start as usize..end as usize]);
        }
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
        fn runs_equal_plain_slicing(spans in (span(4), span(40), span(400), span(4)), cut: prop::sample::Index) {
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

            let mut found = vec![0; expected.len()];
            Runs::new(0, spans.into_iter().rev()).copy(&bytes, from as u64, &mut found);
            prop_assert!(found == expected);
        }
    }
}
