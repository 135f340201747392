//! Buffers in host memory. Contiguous ones meet the file directly; others go through a small
//! scratch buffer, a piece at a time.

use std::ops::Range;
use std::thread;

use ndarray::{
    ArrayBase, ArrayViewD, ArrayViewMutD, Axis, Data, DataMut, Dimension, Ix2, Ix3, IxDyn, Slice,
    aview_mut1, aview1,
};

use super::{Buffer, Drain, Elements, Extents, Fill, Patch, Sink, bands, join_all};
use crate::{ArrayOrder, Element, ElementType, Error, MinMax, Result};

/// The scratch buffer for reading stays in the cache.
const FILLED_AT_ONCE: usize = 512 << 10;
/// That for writing is larger, as each write may be a round trip to a server.
const DRAINED_AT_ONCE: usize = 4 << 20;
/// Elements scanned at a time, so that a second look for the sign of zero finds them in the cache.
const SCANNED_AT_ONCE: usize = 64 << 10;
/// So many contiguous bytes are worth a thread for their statistics.
const SCANNED_PER_THREAD: usize = 16 << 20;

impl<S: Data<Elem: Element>, D: Dimension> Buffer for ArrayBase<S, D> {
    fn buffer_type(&self) -> ElementType {
        S::Elem::TYPE
    }

    fn buffer_shape(&self) -> Extents {
        self.shape().iter().map(|&extent| extent as u64).collect()
    }
}

impl<S: Data<Elem: Element>, D: Dimension> Drain for ArrayBase<S, D> {
    fn drain_to(
        &self,
        sink: &mut Sink<'_>,
        order: ArrayOrder,
        statistics: bool,
    ) -> Result<Option<MinMax>> {
        if let (ArrayOrder::RowMajor, true, Some(large)) = (order, statistics, self.as_slice())
            && size_of_val(large) >= SCANNED_PER_THREAD
        {
            return drain_beside_statistics(large, sink);
        }
        let mut min_max = None;
        let mut emit = |chunk: &[S::Elem]| {
            if statistics {
                min_max = MinMax::merge(min_max.take(), statistics_of(chunk));
            }
            sink(bytemuck::cast_slice(chunk))
        };
        match (order, self.as_slice()) {
            (ArrayOrder::RowMajor, Some(contiguous)) => emit(contiguous),
            (ArrayOrder::RowMajor, None) => drain(self.view().into_dyn(), &mut vec![], &mut emit),
            (ArrayOrder::ColumnMajor, _) => drain(self.t().into_dyn(), &mut vec![], &mut emit),
        }?;
        Ok(min_max)
    }
}

impl<S: DataMut<Elem: Element>, D: Dimension> Fill for ArrayBase<S, D> {
    fn fill_box(&mut self, start: &[u64], count: &[u64], elements: &dyn Elements) -> Result<()> {
        if let Some(threads) = bands::threads_for::<S::Elem>(count.iter().product(), 1) {
            let patch = Patch { start: start.into(), count: count.into(), elements };
            return bands::fill_boxes(self.view_mut().into_dyn(), &[patch], threads);
        }
        // Small blocks are mostly whole rows, and finding those takes less than slicing.
        if let Some(cells) = consecutive(self.shape(), start, count)
            && let Some(all) = self.as_slice_mut()
        {
            return elements.read(0, bytemuck::cast_slice_mut(&mut all[cells]));
        }
        let view = self.slice_each_axis_mut(|each| {
            let (start, count) = (start[each.axis.index()], count[each.axis.index()]);
            Slice::from(start as usize..(start + count) as usize)
        });
        fill(view.into_dyn(), elements, 0, &mut Vec::new())
    }

    fn fill_boxes(&mut self, boxes: &[Patch<'_>]) -> Result<()> {
        let cells = boxes.iter().map(|it| it.count.iter().product()).fold(0, u64::saturating_add);
        match bands::threads_for::<S::Elem>(cells, boxes.len()) {
            Some(threads) => bands::fill_boxes(self.view_mut().into_dyn(), boxes, threads),
            None => {
                boxes.iter().try_for_each(|it| self.fill_box(&it.start, &it.count, it.elements))
            }
        }
    }
}

/// The row-major numbers of a box's cells, if no others lie between them.
fn consecutive(shape: &[usize], start: &[u64], count: &[u64]) -> Option<Range<usize>> {
    let (mut first, mut length) = (0, 1);
    for ((&extent, &start), &count) in shape.iter().zip(start).zip(count) {
        if length > 1 && count as usize != extent {
            return None;
        }
        (first, length) = (first * extent + start as usize, length * count as usize);
    }
    Some(first..first + length)
}

/// The system takes one write to a file at a time, so a second thread is best spent on statistics.
fn drain_beside_statistics<T: Element>(
    contiguous: &[T],
    sink: &mut Sink<'_>,
) -> Result<Option<MinMax>> {
    let mut min_max = None;
    thread::scope(|scope| {
        let scan = || {
            min_max = statistics_of(contiguous);
            Ok(())
        };
        let scanning = thread::Builder::new().spawn_scoped(scope, scan).map_err(no_thread)?;
        sink(bytemuck::cast_slice(contiguous))?;
        join_all(vec![scanning])
    })?;
    Ok(min_max)
}

fn no_thread(cause: std::io::Error) -> Error {
    Error::io("start a thread", cause)
}

fn statistics_of<T: Element>(elements: &[T]) -> Option<MinMax> {
    elements.chunks(SCANNED_AT_ONCE).map(MinMax::of).fold(None, MinMax::merge)
}

fn drain<T: Element>(
    view: ArrayViewD<'_, T>,
    scratch: &mut Vec<T>,
    emit: &mut dyn FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    if let Some(contiguous) = view.as_slice() {
        return emit(contiguous);
    }
    if let Some((axis, middle)) = split_point::<T>(view.shape(), DRAINED_AT_ONCE) {
        let (front, back) = view.split_at(axis, middle);
        drain(front, scratch, emit)?;
        return drain(back, scratch, emit);
    }
    scratch.resize(view.len(), T::zeroed());
    assign(shaped(scratch, view.shape()), view);
    emit(scratch)
}

/// Fills a view with the elements from the one numbered `first` on.
pub(super) fn fill<T: Element>(
    mut view: ArrayViewMutD<'_, T>,
    elements: &dyn Elements,
    first: u64,
    scratch: &mut Vec<T>,
) -> Result<()> {
    if let Some(contiguous) = view.as_slice_mut() {
        return elements.read(first, bytemuck::cast_slice_mut(contiguous));
    }
    if let Some((axis, middle)) = split_point::<T>(view.shape(), FILLED_AT_ONCE) {
        let (front, back) = view.split_at(axis, middle);
        let first_of_back = first + front.len() as u64;
        fill(front, elements, first, scratch)?;
        return fill(back, elements, first_of_back, scratch);
    }
    scratch.resize(view.len(), T::zeroed());
    elements.read(first, bytemuck::cast_slice_mut(scratch))?;
    let packed = shaped(scratch, view.shape());
    assign(view, packed.view());
    Ok(())
}

/// ndarray is several times faster with short rows if it knows how many axes there are.
fn assign<T: Element>(to: ArrayViewMutD<'_, T>, from: ArrayViewD<'_, T>) {
    match to.ndim() {
        2 => assign_as::<T, Ix2>(to, from),
        3 => assign_as::<T, Ix3>(to, from),
        _ => assign_as::<T, IxDyn>(to, from),
    }
}

fn assign_as<T: Element, D: Dimension>(to: ArrayViewMutD<'_, T>, from: ArrayViewD<'_, T>) {
    let (to, from) = (to.into_dimensionality::<D>().ok(), from.into_dimensionality::<D>().ok());
    let (mut to, from) = to.zip(from).expect("both have that many axes");
    to.assign(&from);
}

/// Where to halve a view that is too large for the scratch buffer. The halves are consecutive in
/// row-major order, since all earlier axes have one cell.
fn split_point<T>(shape: &[usize], scratch_bytes: usize) -> Option<(Axis, usize)> {
    let axis = shape.iter().position(|&extent| extent > 1)?;
    let fits = shape.iter().product::<usize>() <= scratch_bytes / size_of::<T>();
    (!fits).then_some((Axis(axis), shape[axis] / 2))
}

fn shaped<'a, T>(scratch: &'a mut [T], shape: &[usize]) -> ArrayViewMutD<'a, T> {
    ArrayViewMutD::from_shape(shape, scratch).expect("the scratch buffer was sized for this shape")
}

/// Vectors, fixed-size arrays and slices are one-dimensional buffers.
macro_rules! flat_buffers {
    ($([$($generics:tt)*] $type:ty $(, $fill:ident)?;)*) => {$(
        impl<T: Element, $($generics)*> Buffer for $type {
            fn buffer_type(&self) -> ElementType {
                T::TYPE
            }

            fn buffer_shape(&self) -> Extents {
                Extents::from_slice(&[self.len() as u64])
            }
        }

        impl<T: Element, $($generics)*> Drain for $type {
            fn drain_to(&self, sink: &mut Sink<'_>, order: ArrayOrder, statistics: bool) -> Result<Option<MinMax>> {
                aview1(&self[..]).drain_to(sink, order, statistics)
            }
        }

        flat_buffers!(@fill [$($generics)*] $type $(, $fill)?);
    )*};
    (@fill [$($generics:tt)*] $type:ty) => {};
    (@fill [$($generics:tt)*] $type:ty, mutable) => {
        impl<T: Element, $($generics)*> Fill for $type {
            fn fill_box(&mut self, start: &[u64], count: &[u64], elements: &dyn Elements) -> Result<()> {
                aview_mut1(&mut self[..]).fill_box(start, count, elements)
            }
        }
    };
}

flat_buffers! {
    [] &[T];
    [] &mut [T], mutable;
    [] Vec<T>, mutable;
    [const N: usize] [T; N], mutable;
}
