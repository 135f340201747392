//! The caller's memory: logical cells placed in a larger, or differently ordered, allocation.

use ndarray::{ArrayD, ArrayViewMutD, Slice};

use super::{Element, extents, pack};
use crate::protocol::{Buffer, Memory, Strides, Type, View};

/// A buffer whose view holds `cells`, and whose other cells hold the filler. The cells of a
/// broadcast view must already repeat along the first axis.
pub(crate) fn buffer(
    element: Type,
    cells: &ArrayD<Element>,
    memory: Memory,
    kind: Strides,
) -> Result<Buffer, String> {
    if kind == Strides::Contiguous || cells.ndim() == 0 || cells.is_empty() {
        return Ok(Buffer { memory, array: pack(element, cells), view: None });
    }
    let count: Vec<_> = allocation_shape(kind, cells.shape()).iter().map(|&n| n as u64).collect();
    let mut allocation = ArrayD::from_elem(extents(&count)?, Element::filler(element));
    let base = allocation.as_ptr().addr();
    let mut view = view_of(allocation.view_mut(), kind);
    let stored = cells.slice_each_axis(|axis| Slice::from(..view.len_of(axis.axis)));
    view.assign(&stored);

    let offset = (view.as_ptr().addr() - base) / size_of::<Element>();
    let mut strides = view.strides().to_vec();
    if kind == Strides::Broadcast {
        strides[0] = 0;
    }
    let view = View { kind, shape: cells.shape().to_vec(), offset, strides };
    Ok(Buffer { memory, array: pack(element, &allocation), view: Some(view) })
}

fn allocation_shape(kind: Strides, shape: &[usize]) -> Vec<usize> {
    match kind {
        Strides::Contiguous | Strides::Reversed => shape.to_vec(),
        Strides::Transposed => shape.iter().rev().copied().collect(),
        Strides::Sliced => shape.iter().map(|extent| 2 * extent).collect(),
        Strides::Broadcast => [&[1], &shape[1..]].concat(),
        Strides::Ghost => (1..).zip(shape).map(|(margin, extent)| margin + extent + 1).collect(),
    }
}

fn view_of(mut all: ArrayViewMutD<Element>, kind: Strides) -> ArrayViewMutD<Element> {
    match kind {
        Strides::Contiguous | Strides::Broadcast => {}
        Strides::Transposed => return all.reversed_axes(),
        Strides::Sliced => all.slice_each_axis_inplace(|_| Slice::new(0, None, 2)),
        Strides::Reversed => all.slice_each_axis_inplace(|_| Slice::new(0, None, -1)),
        // The margins differ by axis, so that mixing up two axes shows.
        Strides::Ghost => {
            all.slice_each_axis_inplace(|axis| Slice::from(1 + axis.axis.index()..axis.len - 1));
        }
    }
    all
}
