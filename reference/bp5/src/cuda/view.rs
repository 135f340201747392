//! Views of device memory, and how they meet the buffer contract.

use std::fmt;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice};

use super::cells::Cells;
use super::layout::{Axis, Layout, refusal};
use super::ring::Ring;
use super::{failure, transfer};
use crate::buffer::{Buffer, Drain, Elements, Extents, Fill, Sink, volume};
use crate::{ArrayOrder, Element, ElementType, MinMax, Result};

/// Elements in GPU memory to write from, with any strides. It is a [`Source`](crate::Source).
#[derive(Clone, Debug)]
pub struct DeviceView<'a> {
    stream: &'a CudaStream,
    base: u64,
    element_type: ElementType,
    layout: Layout,
}

/// Elements in GPU memory to read into. It is a [`Destination`](crate::Destination), and the
/// memory between its cells is left alone.
pub struct DeviceViewMut<'a> {
    view: DeviceView<'a>,
    /// Held from the first box of a read to the last.
    ring: Option<Ring>,
}

impl<'a> DeviceView<'a> {
    /// A view of a cudarc slice, to be used after the work queued on `stream`. A layout that
    /// reaches outside the slice is refused.
    pub fn new<T: Element>(
        stream: &'a CudaStream,
        memory: &'a impl DevicePtr<T>,
        layout: &Layout,
    ) -> Result<Self> {
        require_usable(stream, memory, layout)?;
        // SAFETY: the layout lies in the slice, which stays borrowed. `device_ptr` makes the
        // stream wait for what other streams are writing there.
        unsafe { Self::from_raw(stream, memory.device_ptr(stream).0, T::TYPE, layout) }
    }

    /// A view of memory that another library owns, with the layout's offset counted from `base`.
    /// For its stream, see [`wrap_borrowed_stream`](cudarc::driver::CudaContext::wrap_borrowed_stream).
    ///
    /// # Safety
    /// For `'a`, every cell must be memory that the stream's context can read. Only work queued on
    /// `stream` before a call may write it.
    pub unsafe fn from_raw(
        stream: &'a CudaStream,
        base: u64,
        element_type: ElementType,
        layout: &Layout,
    ) -> Result<Self> {
        let shape = layout.shape();
        let problem = if !element_type.is_number() {
            "does not hold numbers"
        } else if !base.is_multiple_of(element_type.scalar_size() as u64) {
            "is not aligned"
        } else if volume(&shape).is_none_or(|cells| cells > u64::MAX / 16) {
            "is too large"
        } else {
            let element_type = element_type.read_as();
            return Ok(Self { stream, base, element_type, layout: layout.clone() });
        };
        Err(refusal(format!("a device buffer of {element_type} and shape {shape:?} {problem}")))
    }

    /// Sees floats as complex numbers, which cudarc cannot allocate. The last axis must be of two
    /// adjacent floats, the real part first, and the offset and all other strides must be even.
    pub fn complex(mut self) -> Result<Self> {
        let has_pairs = self.layout.axes.pop() == Some(Axis { extent: 2, stride: 1 })
            && self.layout.offset.is_multiple_of(2)
            && self.layout.axes.iter().all(|axis| axis.stride % 2 == 0);
        self.element_type = match self.element_type {
            ElementType::F32 if has_pairs => ElementType::C64,
            ElementType::F64 if has_pairs => ElementType::C128,
            other => return Err(refusal(format!("this view of {other} is not pairs of floats"))),
        };
        self.layout.offset /= 2;
        self.layout.axes.iter_mut().for_each(|axis| axis.stride /= 2);
        Ok(self)
    }

    fn cells(&self, layout: &Layout) -> Cells {
        Cells::new(self.base, self.element_type, layout)
    }
}

impl<'a> DeviceViewMut<'a> {
    /// As [`DeviceView::new`]. A layout whose cells overlap is refused too.
    pub fn new<T: Element>(
        stream: &'a CudaStream,
        memory: &'a mut impl DevicePtrMut<T>,
        layout: &Layout,
    ) -> Result<Self> {
        require_usable(stream, memory, layout)?;
        // SAFETY: the layout lies in the slice, which stays borrowed exclusively. `device_ptr_mut`
        // makes the stream wait for other streams that use it.
        unsafe { Self::from_raw(stream, memory.device_ptr_mut(stream).0, T::TYPE, layout) }
    }

    /// As [`DeviceView::from_raw`]. A layout whose cells overlap is refused.
    ///
    /// # Safety
    /// For `'a`, every cell must be memory that the stream's context can write. Only work queued
    /// on `stream` before a call may use it during that call.
    pub unsafe fn from_raw(
        stream: &'a CudaStream,
        base: u64,
        element_type: ElementType,
        layout: &Layout,
    ) -> Result<Self> {
        layout.require_distinct_cells()?;
        // SAFETY: the caller promises more than that.
        let view = unsafe { DeviceView::from_raw(stream, base, element_type, layout) }?;
        Ok(Self { view, ring: None })
    }

    /// As [`DeviceView::complex`].
    pub fn complex(self) -> Result<Self> {
        Ok(Self { view: self.view.complex()?, ..self })
    }
}

fn require_usable<T>(
    stream: &CudaStream,
    memory: &impl DeviceSlice<T>,
    layout: &Layout,
) -> Result<()> {
    if memory.stream().context() != stream.context() {
        return Err(refusal("the memory and the stream belong to different contexts".into()));
    }
    layout.require_within(memory.len())
}

impl Buffer for DeviceView<'_> {
    fn buffer_type(&self) -> ElementType {
        self.element_type
    }

    fn buffer_shape(&self) -> Extents {
        self.layout.shape()
    }
}

impl Drain for DeviceView<'_> {
    fn drain_to(
        &self,
        sink: &mut Sink<'_>,
        order: ArrayOrder,
        statistics: bool,
    ) -> Result<Option<MinMax>> {
        if self.layout.is_empty() {
            return Ok(None);
        }
        let cells = match order {
            ArrayOrder::RowMajor => self.cells(&self.layout),
            ArrayOrder::ColumnMajor => self.cells(&self.layout.transposed()),
        };
        let compare = Some(self.element_type).filter(|found| statistics && found.is_ordered());
        let mut ring = Ring::after(self.stream).map_err(failure)?;
        // SAFETY: the cells are this view's, and the ring is finished before the view can end.
        let min_max = unsafe { transfer::download(&mut ring, &cells, compare, sink) };
        ring.finish().map_err(failure).and(min_max)
    }
}

impl Buffer for DeviceViewMut<'_> {
    fn buffer_type(&self) -> ElementType {
        self.view.element_type
    }

    fn buffer_shape(&self) -> Extents {
        self.view.layout.shape()
    }
}

impl Fill for DeviceViewMut<'_> {
    fn fill_box(&mut self, start: &[u64], count: &[u64], elements: &dyn Elements) -> Result<()> {
        let cells = self.view.cells(&self.view.layout.region(start, count)?);
        let ring = match &mut self.ring {
            Some(ring) => ring,
            none => none.insert(Ring::after(self.view.stream).map_err(failure)?),
        };
        // SAFETY: the cells are this view's, and every read ends by finishing the ring.
        unsafe { transfer::upload(ring, &cells, elements, self.view.element_type.size()) }
    }

    fn finish_filling(&mut self) -> Result<()> {
        self.ring.take().map_or(Ok(()), Ring::finish).map_err(failure)
    }
}

impl fmt::Debug for DeviceViewMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DeviceViewMut").field(&self.view).finish()
    }
}
