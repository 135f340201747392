//! Which elements of an allocation a view has, and in what arrangement.

use std::ops::RangeInclusive;

use crate::buffer::{Extents, is_inside, volume};
use crate::{Error, Result, Rule};

/// The shape of a view, and where its elements lie. Offsets and strides count elements.
///
/// ```
/// use bp5::cuda::Layout;
///
/// let interior = Layout::row_major(&[10, 8]).region(&[1, 1], &[8, 6])?;
/// assert_eq!(interior.transposed(), Layout::strided(9, &[6, 8], &[1, 8])?);
/// # Ok::<(), bp5::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(super) offset: u64,
    pub(super) axes: Vec<Axis>,
}

/// Matches `Axis` in `kernels.cu`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Axis {
    pub extent: u64,
    pub stride: i64,
}

impl Layout {
    /// Packed elements, the last axis varying fastest.
    pub fn row_major(shape: &[u64]) -> Self {
        let mut axes: Vec<_> = shape.iter().map(|&extent| Axis { extent, stride: 0 }).collect();
        let mut stride = 1i64;
        for axis in axes.iter_mut().rev() {
            axis.stride = stride;
            stride = stride.saturating_mul(axis.extent.try_into().unwrap_or(i64::MAX));
        }
        Self { offset: 0, axes }
    }

    /// The first element at `offset`, and a stride for each axis, which may be zero or negative.
    pub fn strided(offset: u64, shape: &[u64], strides: &[i64]) -> Result<Self> {
        if shape.len() != strides.len() {
            return Err(refusal(format!(
                "the shape {shape:?} cannot have the strides {strides:?}"
            )));
        }
        let axes = shape.iter().zip(strides).map(|(&extent, &stride)| Axis { extent, stride });
        Ok(Self { offset, axes: axes.collect() })
    }

    /// The box of `count` cells at `start`, such as the interior of a grid with ghost cells.
    pub fn region(&self, start: &[u64], count: &[u64]) -> Result<Self> {
        let shape = self.shape();
        if !is_inside(start, count, &shape) {
            let message =
                format!("the box of {count:?} at {start:?} does not lie inside {shape:?}");
            return Err(refusal(message));
        }
        let mut region = self.clone();
        for ((axis, &start), &count) in region.axes.iter_mut().zip(start).zip(count) {
            // A view of foreign memory may reach back from its address, so this wraps on purpose.
            region.offset = region.offset.wrapping_add(start.wrapping_mul(axis.stride as u64));
            axis.extent = count;
        }
        Ok(region)
    }

    /// The same elements with the axes in reverse order.
    pub fn transposed(&self) -> Self {
        Self { offset: self.offset, axes: self.axes.iter().rev().copied().collect() }
    }

    /// Fails if two cells may be the same element, which a destination must not allow. As in
    /// ndarray, each stride must step past all that the smaller strides reach.
    pub fn require_distinct_cells(&self) -> Result<()> {
        let mut axes: Vec<_> = self.axes.iter().filter(|axis| axis.extent > 1).collect();
        axes.sort_by_key(|axis| axis.stride.unsigned_abs());
        let reach = axes.iter().try_fold(0u64, |reach, axis| {
            let stride = axis.stride.unsigned_abs();
            (stride > reach).then(|| reach.saturating_add(stride.saturating_mul(axis.extent - 1)))
        });
        match reach.is_some() || self.is_empty() {
            true => Ok(()),
            false => Err(refusal(format!("a destination of {} overlaps itself", self.describe()))),
        }
    }

    pub(super) fn shape(&self) -> Extents {
        self.axes.iter().map(|axis| axis.extent).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.axes.iter().any(|axis| axis.extent == 0)
    }

    /// Fails unless every cell lies in an allocation of `length` elements.
    pub(super) fn require_within(&self, length: usize) -> Result<()> {
        let fits = |span: RangeInclusive<i128>| *span.start() >= 0 && *span.end() < length as i128;
        if self.is_empty() || self.span().is_some_and(fits) {
            return Ok(());
        }
        let (view, offset) = (self.describe(), self.offset);
        Err(refusal(format!("a view of {view} at {offset} reaches outside {length} elements")))
    }

    /// The lowest and the highest element of a layout that is not empty, unless its size overflows.
    fn span(&self) -> Option<RangeInclusive<i128>> {
        volume(&self.shape())?;
        let (mut lowest, mut highest) = (i128::from(self.offset), i128::from(self.offset));
        for axis in &self.axes {
            let reach = i128::from(axis.extent - 1) * i128::from(axis.stride);
            lowest = lowest.checked_add(reach.min(0))?;
            highest = highest.checked_add(reach.max(0))?;
        }
        Some(lowest..=highest)
    }

    fn describe(&self) -> String {
        let strides: Vec<_> = self.axes.iter().map(|axis| axis.stride).collect();
        format!("shape {:?} and strides {strides:?}", self.shape())
    }
}

pub(super) fn refusal(message: String) -> Error {
    Error::invalid(Rule::BufferMismatch, message)
}

#[cfg(test)]
pub(super) mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    pub fn layouts() -> impl Strategy<Value = Layout> {
        let axis = (0..4u64, -6..7i64).prop_map(|(extent, stride)| Axis { extent, stride });
        (0..30u64, proptest::collection::vec(axis, 0..4))
            .prop_map(|(offset, axes)| Layout { offset, axes })
    }

    /// The element of each cell, in row-major order.
    pub fn elements(offset: i64, axes: &[Axis]) -> Vec<i64> {
        let Some((axis, inner)) = axes.split_first() else { return vec![offset] };
        (0..axis.extent as i64).flat_map(|i| elements(offset + i * axis.stride, inner)).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn checks_agree_with_visiting_every_cell(layout in layouts(), length in 0..50usize) {
            let elements = elements(layout.offset as i64, &layout.axes);
            let is_within = elements.iter().all(|element| (0..length as i64).contains(element));
            prop_assert_eq!(layout.require_within(length).is_ok(), is_within);
            if layout.require_distinct_cells().is_ok() {
                prop_assert_eq!(elements.iter().collect::<HashSet<_>>().len(), elements.len());
            }
        }
    }

    #[test]
    fn sizes_that_overflow_are_refused() {
        assert!(Layout::row_major(&[u64::MAX, u64::MAX, 2]).require_within(usize::MAX).is_err());
        let broadcast = Layout::strided(0, &[1 << 40, 1 << 40], &[0, 0]).unwrap();
        assert!(broadcast.require_within(1).is_err());
    }
}
