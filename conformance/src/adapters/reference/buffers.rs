//! The protocol's buffers as sources and destinations of the library.

use bp5::{Destination, Element, Source, with_element};
use ndarray::{ArrayView, ArrayViewMut, IxDyn, ShapeBuilder, StrideShape};

use super::values::{array_of_numbers, library_type, numbers};
use super::{Result, device, unsupported};
use crate::protocol::{Array, Buffer, Memory, Order, View};

/// Hands `put` the buffer's view, indexed as a writer of this order has it.
pub(super) fn with_source(
    buffer: &Buffer,
    order: Order,
    put: impl FnOnce(&dyn Source) -> bp5::Result<()>,
) -> Result<()> {
    let view = view_of(buffer, order);
    if buffer.memory == Memory::Cuda {
        return device::with_source(&buffer.array, &view, put);
    }
    with_element!(library_type(buffer.array.element),
        T => {
            let (cells, (shape, lowest)) = (numbers::<T>(&buffer.array), layout(&view));
            let source = ArrayView::from_shape(shape, cells.get(lowest..).unwrap_or_default());
            Ok(put(&source.map_err(unsupported)?)?)
        },
        _ => Err(unsupported("an array of strings")),
    )
}

/// Has `read` fill the buffer's view, indexed row-major, and gives the whole allocation.
pub(super) fn with_destination(
    buffer: &Buffer,
    order: Order,
    read: impl FnOnce(&mut dyn Destination) -> bp5::Result<()>,
) -> Result<Array> {
    let mut view = view_of(buffer, order);
    if order == Order::ColumnMajor {
        view.shape.reverse();
        view.strides.reverse();
    }
    if buffer.memory == Memory::Cuda {
        return device::with_destination(&buffer.array, &view, read);
    }
    with_element!(library_type(buffer.array.element),
        T => fill::<T>(&buffer.array, &view, read),
        _ => Err(unsupported("a buffer of strings")),
    )
}

fn fill<T: Element>(
    allocation: &Array,
    view: &View,
    read: impl FnOnce(&mut dyn Destination) -> bp5::Result<()>,
) -> Result<Array> {
    let (mut cells, (shape, lowest)) = (numbers::<T>(allocation), layout(view));
    let destination = ArrayViewMut::from_shape(shape, cells.get_mut(lowest..).unwrap_or_default());
    read(&mut destination.map_err(unsupported)?)?;
    Ok(array_of_numbers(allocation.element, &allocation.shape, &cells))
}

/// The buffer's view, spelled out even if it is all of the allocation.
pub(super) fn view_of(buffer: &Buffer, order: Order) -> View {
    buffer.view.clone().unwrap_or_else(|| {
        let shape = buffer.array.shape.clone();
        let faster = |axis: usize| match order {
            Order::RowMajor => &shape[axis + 1..],
            Order::ColumnMajor => &shape[..axis],
        };
        let step =
            |axis| if shape.contains(&0) { 0 } else { faster(axis).iter().product::<usize>() };
        let strides = (0..shape.len()).map(|axis| step(axis) as isize).collect();
        View { kind: Default::default(), shape, offset: 0, strides }
    })
}

/// ndarray places a view by its lowest address, and takes negative strides as they wrap.
pub(super) fn layout(view: &View) -> (StrideShape<IxDyn>, usize) {
    let reach = |(&extent, &stride): (&usize, &isize)| {
        extent.saturating_sub(1) * stride.min(0).unsigned_abs()
    };
    let backwards: usize = view.shape.iter().zip(&view.strides).map(reach).sum();
    let strides: Vec<_> = view.strides.iter().map(|&stride| stride as usize).collect();
    (IxDyn(&view.shape).strides(IxDyn(&strides)), view.offset.wrapping_sub(backwards))
}
