//! A view as the kernels see it: plain words at byte strides, over as few axes as possible.

use cudarc::driver::DeviceRepr;

use super::layout::{Axis, Layout};
use crate::ElementType;

/// Axes of one cell are dropped, and more than this many others would overflow the cell count.
const MOST_AXES: usize = 64;

/// Matches `Cells` in `kernels.cu`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Cells {
    address: u64,
    /// The bytes in a word: an element, or half of a complex one.
    width: u32,
    rank: u32,
    /// Innermost first.
    axes: [Axis; MOST_AXES],
}

// SAFETY: `Cells` is plain data, laid out as the kernels declare it.
unsafe impl DeviceRepr for Cells {}

impl Cells {
    /// `layout` is not empty, and a `u64` can count its bytes.
    pub fn new(base: u64, element_type: ElementType, layout: &Layout) -> Self {
        let (size, width) = (element_type.size() as i64, element_type.scalar_size() as i64);
        let mut cells = Self {
            address: base.wrapping_add(layout.offset.wrapping_mul(size as u64)),
            width: width as u32,
            rank: 0,
            axes: [Axis::default(); MOST_AXES],
        };
        cells.add_outer_axis(Axis { extent: (size / width) as u64, stride: width });
        for &Axis { extent, stride } in layout.axes.iter().rev() {
            cells.add_outer_axis(Axis { extent, stride: stride.wrapping_mul(size) });
        }
        cells
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn byte_length(&self) -> u64 {
        self.axes().iter().map(|axis| axis.extent).product::<u64>() * u64::from(self.width)
    }

    /// The address of the words if they are packed in order, so that a plain copy moves them.
    pub fn packed_address(&self) -> Option<u64> {
        let is_packed = self.rank <= 1 && self.axes().iter().all(|a| a.stride == self.width.into());
        is_packed.then_some(self.address)
    }

    fn axes(&self) -> &[Axis] {
        &self.axes[..self.rank as usize]
    }

    fn add_outer_axis(&mut self, axis: Axis) {
        match self.axes[..self.rank as usize].last_mut() {
            _ if axis.extent == 1 => {}
            Some(inner) if inner.stride.wrapping_mul(inner.extent as i64) == axis.stride => {
                inner.extent *= axis.extent;
            }
            _ => {
                self.axes[self.rank as usize] = axis;
                self.rank += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::layout::tests::{elements, layouts};
    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn merged_axes_visit_the_same_words(layout in layouts()) {
            prop_assume!(!layout.is_empty());
            let cells = Cells::new(1000, ElementType::C64, &layout);
            let outermost_first: Vec<_> = cells.axes().iter().rev().copied().collect();
            let halves = |element| [1000 + 8 * element, 1004 + 8 * element];
            let expected: Vec<_> =
                elements(layout.offset as i64, &layout.axes).into_iter().flat_map(halves).collect();
            prop_assert_eq!(&elements(cells.address as i64, &outermost_first), &expected);
            prop_assert_eq!(cells.packed_address().is_some(), expected.is_sorted_by(|a, b| a + 4 == *b));
        }
    }
}
