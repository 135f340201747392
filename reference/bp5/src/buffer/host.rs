//! Buffers in host memory. Contiguous ones meet the file directly; others go through a small
//! scratch buffer, a piece at a time.

use std::num::NonZero;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};
use std::{iter, thread};

use ndarray::{
    ArrayBase, ArrayViewD, ArrayViewMutD, Axis, Data, DataMut, Dimension, Slice, aview_mut1, aview1,
};

use super::{Buffer, Drain, Elements, Extents, Fill, Sink, join_all};
use crate::{ArrayOrder, Element, ElementType, Error, MinMax, Result, locked};

/// The scratch buffer for reading stays in the cache.
const FILLED_AT_ONCE: usize = 512 << 10;
/// That for writing is larger, as each write may be a round trip to a server.
const DRAINED_AT_ONCE: usize = 4 << 20;
/// Elements scanned at a time, so that a second look for the sign of zero finds them in the cache.
const SCANNED_AT_ONCE: usize = 64 << 10;
/// So many contiguous bytes are worth a thread, for their statistics or for reading them.
const SCANNED_PER_THREAD: usize = 16 << 20;
const READ_PER_THREAD: usize = 2 << 20;
/// The most that one read gets. Asking the system takes as long as a small read.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(8));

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
        // Small blocks are mostly whole rows, and finding those takes less than slicing.
        if let Some(cells) = consecutive(self.shape(), start, count)
            && let Some(all) = self.as_slice_mut()
        {
            return fill_contiguous(&mut all[cells], elements, 0);
        }
        let view = self.slice_each_axis_mut(|each| {
            let (start, count) = (start[each.axis.index()], count[each.axis.index()]);
            Slice::from(start as usize..(start + count) as usize)
        });
        fill(view.into_dyn(), elements, 0, &mut Vec::new())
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
    shaped(scratch, view.shape()).assign(&view);
    emit(scratch)
}

fn fill<T: Element>(
    mut view: ArrayViewMutD<'_, T>,
    elements: &dyn Elements,
    first: u64,
    scratch: &mut Vec<T>,
) -> Result<()> {
    if let Some(contiguous) = view.as_slice_mut() {
        return fill_contiguous(contiguous, elements, first);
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
    view.assign(&packed);
    Ok(())
}

fn fill_contiguous<T: Element>(cells: &mut [T], elements: &dyn Elements, first: u64) -> Result<()> {
    let read = |first, cells: &mut [T]| elements.read(first, bytemuck::cast_slice_mut(cells));
    let wanted = size_of_val(cells) / READ_PER_THREAD;
    if wanted < 2 {
        return read(first, cells);
    }
    let threads = wanted.min(*THREADS);
    let share = cells.len().div_ceil(threads);
    let shares = Mutex::new((first..).step_by(share).zip(cells.chunks_mut(share)));
    let work =
        || iter::from_fn(|| locked(&shares).next()).try_for_each(|(at, cells)| read(at, cells));
    thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let helpers = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work));
        let helpers = helpers.collect();
        work().and(join_all(helpers))
    })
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
