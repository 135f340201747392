//! Shares the filling of a host buffer among threads, each of which takes a band of it.
//!
//! A thread goes through the boxes in their order, so a later one still wins over an earlier.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex};
use std::{iter, thread};

use ndarray::{ArrayViewMutD, Axis, Slice};

use super::host::fill;
use super::{Patch, join_all};
use crate::{Element, Result, locked};

/// So many bytes are worth a thread.
const BYTES_PER_THREAD: u64 = 2 << 20;
/// Smaller boxes are better read in their order, many in one call.
const LEAST_BOX_BYTES: u64 = 8 << 10;
/// The most that one read gets. Asking the system takes as long as a small read.
static THREADS: LazyLock<u64> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(8) as u64);

/// How many threads it is worth to fill so many `cells` in so many `boxes`, if several.
pub(super) fn threads_for<T>(cells: u64, boxes: usize) -> Option<usize> {
    let bytes = cells.saturating_mul(size_of::<T>() as u64);
    let is_worth_it = bytes >= 2 * BYTES_PER_THREAD && bytes / boxes as u64 > LEAST_BOX_BYTES;
    is_worth_it.then(|| (bytes / BYTES_PER_THREAD).min(*THREADS) as usize)
}

pub(super) fn fill_boxes<T: Element>(
    mut buffer: ArrayViewMutD<'_, T>,
    boxes: &[Patch<'_>],
    threads: usize,
) -> Result<()> {
    let reach = |axis: usize| {
        let spans = boxes.iter().map(|it| (it.start[axis], it.start[axis] + it.count[axis]));
        let (from, to) = spans.fold((u64::MAX, 0), |all, it| (all.0.min(it.0), all.1.max(it.1)));
        from as usize..to as usize
    };
    // The boxes have one cell along each earlier axis, so a band holds consecutive ones of each.
    let axis = (0..buffer.ndim()).find(|&axis| reach(axis).len() > 1).unwrap_or(0);
    let reach = reach(axis);
    buffer.slice_axis_inplace(Axis(axis), reach.clone().into());
    let width = reach.len().div_ceil(threads);
    let bands =
        Mutex::new(reach.step_by(width).zip(buffer.axis_chunks_iter_mut(Axis(axis), width)));

    let work = || {
        let mut bands = iter::from_fn(|| locked(&bands).next());
        bands.try_for_each(|(offset, band)| fill_band(band, axis, offset, boxes))
    };
    thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let helpers = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work));
        let helpers = helpers.collect();
        work().and(join_all(helpers))
    })
}

/// The band begins at `offset` along `axis`.
fn fill_band<T: Element>(
    mut band: ArrayViewMutD<'_, T>,
    axis: usize,
    offset: usize,
    boxes: &[Patch<'_>],
) -> Result<()> {
    let mut scratch = Vec::new();
    for Patch { start, count, elements } in boxes {
        let span = |axis: usize| start[axis] as usize..(start[axis] + count[axis]) as usize;
        let (from, to) =
            (span(axis).start.max(offset), span(axis).end.min(offset + band.shape()[axis]));
        if from < to {
            let cells = band.slice_each_axis_mut(|each| match each.axis.index() {
                other if other != axis => Slice::from(span(other)),
                _ => Slice::from(from - offset..to - offset),
            });
            let skipped = (from as u64 - start[axis]) * count[axis + 1..].iter().product::<u64>();
            fill(cells, *elements, skipped, &mut scratch)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ndarray::ArrayD;
    use proptest::prelude::*;

    use super::*;
    use crate::buffer::{Elements, Fill};

    /// Counts up from its number.
    struct Counting(u32);

    impl Elements for Counting {
        fn read(&self, first: u64, out: &mut [u8]) -> Result<()> {
            let cells: &mut [u32] = bytemuck::cast_slice_mut(out);
            cells.iter_mut().zip(self.0 + first as u32..).for_each(|(cell, next)| *cell = next);
            Ok(())
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn bands_fill_as_one_thread_does(
            spans in prop::collection::vec([(0..2u64, 1..3u64), (0..5u64, 1..5u64), (0..3u64, 1..4u64)], 1..5),
            threads in 1..5usize,
        ) {
            let sources: Vec<_> = (1..=spans.len() as u32).map(|n| Counting(1000 * n)).collect();
            let boxes = spans.iter().zip(&sources).map(|(spans, elements)| {
                let (start, count) = spans.iter().copied().unzip();
                Patch { start, count, elements }
            });
            let boxes: Vec<_> = boxes.collect();
            let [mut shared, mut alone] = [(); 2].map(|()| ArrayD::<u32>::zeros(vec![3, 8, 5]));
            fill_boxes(shared.view_mut(), &boxes, threads)?;
            boxes.iter().try_for_each(|it| alone.fill_box(&it.start, &it.count, it.elements))?;
            prop_assert_eq!(shared, alone);
        }
    }
}
