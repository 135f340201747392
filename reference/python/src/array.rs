//! Another package's array, on the host or a GPU, as a source or a destination.
#![allow(unsafe_code, reason = "the memory is foreign")]

use std::any::Any;
use std::ptr;

use bp5::cuda::cudarc::driver::{CudaStream, result::ctx};
use bp5::cuda::{DeviceView, DeviceViewMut, Layout};
use bp5::ndarray::{
    ArrayBase, ArrayD, ArrayView, ArrayViewMut, Axis, IxDyn, RawData, ShapeBuilder, StrideShape,
};
use bp5::{Destination, ElementType, Source, with_element};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::values::number_type;
use crate::{detached, dlpack, raise};

#[pyclass(frozen, module = "bp5._native")]
pub struct Array {
    memory: Memory,
    /// The buffer or capsule that keeps the memory alive.
    _owner: Box<dyn Any + Send + Sync>,
}

/// Aligned numbers in the host's byte order. Strides count elements.
#[derive(Clone)]
pub struct Memory {
    address: usize,
    element_type: ElementType,
    shape: Vec<u64>,
    strides: Vec<i64>,
    gpu: Option<usize>,
    is_writable: bool,
}

#[pymethods]
impl Array {
    #[staticmethod]
    fn from_buffer(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(object)?;
        let format = buffer.format().to_string_lossy();
        let native = if cfg!(target_endian = "little") { '<' } else { '>' };
        let kind = match format.trim_start_matches(['@', '=', native]) {
            _ if buffer.suboffsets().is_some() => '?',
            "b" | "h" | "i" | "l" | "q" => 'i',
            "B" | "H" | "I" | "L" | "Q" => 'u',
            "f" | "d" => 'f',
            "Zf" | "Zd" | "F" | "D" => 'c',
            _ => '?',
        };
        let element_type = number_type(kind, 8 * buffer.item_size()).ok_or_else(|| {
            PyTypeError::new_err(format!("BP5 has no type for the format {format:?}"))
        })?;
        let shape = buffer.shape().iter().map(|&extent| extent as u64).collect();
        let strides: Vec<_> = buffer.strides().iter().map(|&stride| stride as i64).collect();
        let address = buffer.buf_ptr().expose_provenance();
        let memory = Memory::new(address, element_type, shape, &strides, None, !buffer.readonly())?;
        Ok(Self { memory, _owner: Box::new(buffer) })
    }

    /// A tensor on a GPU must have been exported for the legacy default stream.
    #[staticmethod]
    fn from_dlpack(capsule: Bound<'_, PyCapsule>) -> PyResult<Self> {
        Ok(Self { memory: dlpack::memory(&capsule)?, _owner: Box::new(capsule.unbind()) })
    }

    #[getter]
    fn element_type(&self) -> String {
        self.memory.element_type.to_string()
    }

    #[getter]
    fn shape(&self) -> Vec<u64> {
        self.memory.shape.clone()
    }
}

impl Array {
    /// Calls `put` with the array as a source of `shape`, if it can be seen as that.
    pub fn as_source(
        &self,
        py: Python<'_>,
        shape: &[u64],
        put: impl FnOnce(&dyn Source) -> bp5::Result<()> + Send,
    ) -> PyResult<()> {
        let memory = self.memory.unfolded(shape);
        detached(py, || match memory.gpu {
            Some(gpu) => on_gpu(gpu, |stream| {
                let (base, layout) = (memory.address as u64, memory.layout()?);
                // SAFETY: the exporter keeps the cells alive, and ordered its work before `stream`.
                put(&unsafe { DeviceView::from_raw(stream, base, memory.element_type, &layout) }?)
            }),
            None => with_element!(memory.element_type,
                T => match memory.empty::<T>() {
                    Some(empty) => put(&empty),
                    None => {
                        let (shape, lowest) = memory.unsigned::<T>();
                        // SAFETY: the cells are aligned, and the exporter keeps them alive. As with
                        // NumPy's own calls, other threads must not change them meanwhile.
                        put(&memory.signed(unsafe { ArrayView::from_shape_ptr(shape, lowest) }))
                    }
                },
                _ => unreachable!("an array holds numbers"),
            ),
        })
    }

    /// Calls `read` with the array as a destination of `shape`, if it can be seen as that.
    pub fn as_destination(
        &self,
        py: Python<'_>,
        shape: &[u64],
        read: impl FnOnce(&mut dyn Destination) -> bp5::Result<()> + Send,
    ) -> PyResult<()> {
        let memory = self.memory.unfolded(shape);
        if !memory.is_writable {
            return Err(PyValueError::new_err("the buffer is read-only"));
        }
        let layout = memory.layout().map_err(raise)?;
        layout.require_distinct_cells().map_err(raise)?;
        detached(py, || match memory.gpu {
            Some(gpu) => on_gpu(gpu, |stream| {
                let (base, element_type) = (memory.address as u64, memory.element_type);
                // SAFETY: as for a source, and the exporter lets us write.
                read(&mut unsafe { DeviceViewMut::from_raw(stream, base, element_type, &layout) }?)
            }),
            None => with_element!(memory.element_type,
                T => match memory.empty::<T>() {
                    Some(mut empty) => read(&mut empty),
                    None => {
                        let (shape, lowest) = memory.unsigned::<T>();
                        // SAFETY: as for a source; the exporter lets us write, and no cells overlap.
                        read(&mut memory.signed(unsafe { ArrayViewMut::from_shape_ptr(shape, lowest) }))
                    }
                },
                _ => unreachable!("an array holds numbers"),
            ),
        })
    }
}

impl Memory {
    pub fn new(
        address: usize,
        element_type: ElementType,
        shape: Vec<u64>,
        byte_strides: &[i64],
        gpu: Option<usize>,
        is_writable: bool,
    ) -> PyResult<Self> {
        let size = element_type.size() as i64;
        let alignment = with_element!(element_type, T => align_of::<T>(), _ => 1);
        let used = |(&extent, &stride)| if extent > 1 { stride } else { 0 };
        let strides: Vec<i64> = shape.iter().zip(byte_strides).map(used).collect();
        let is_aligned =
            address.is_multiple_of(alignment) && strides.iter().all(|stride| stride % size == 0);
        if !is_aligned && !shape.contains(&0) {
            return Err(PyValueError::new_err("the buffer's elements are not aligned"));
        }
        let strides = strides.iter().map(|stride| stride / size).collect();
        Ok(Self { address, element_type, shape, strides, gpu, is_writable })
    }

    /// ADIOS2's scripts fold leading axes into one: steps into the first, or all into a flat array.
    /// They also leave out axes of one cell. Any other difference is left for the library to refuse.
    fn unfolded(&self, shape: &[u64]) -> Self {
        let own = || self.shape.iter().zip(&self.strides).filter(|&(&extent, _)| extent != 1);
        if own().map(|(extent, _)| extent).eq(shape.iter().filter(|&&extent| extent != 1)) {
            let mut strides = own().map(|(_, &stride)| stride);
            let stride = |&extent| if extent == 1 { 0 } else { strides.next().unwrap_or(0) };
            let strides = shape.iter().map(stride).collect();
            return Self { shape: shape.to_vec(), strides, ..*self };
        }
        let first = self.shape.first().zip(self.strides.first());
        let ((&extent, &stride), inner) = (first.unwrap_or((&1, &0)), self.shape.len().min(1)..);
        let multiply = |cells: u64, &extent: &u64| cells.saturating_mul(extent);
        match shape.strip_suffix(&self.shape[inner.clone()]) {
            Some(leading) if leading.iter().fold(1, multiply) == extent => {
                let strides = [&packed_strides(leading, stride), &self.strides[inner]].concat();
                Self { shape: shape.to_vec(), strides, ..*self }
            }
            _ => self.clone(),
        }
    }

    fn layout(&self) -> bp5::Result<Layout> {
        Layout::strided(0, &self.shape, &self.strides)
    }

    fn extents(&self) -> Vec<usize> {
        self.shape.iter().map(|&extent| extent as usize).collect()
    }

    /// An array without cells may have any address, which a view must not.
    fn empty<T>(&self) -> Option<ArrayD<T>> {
        let extents = self.shape.contains(&0).then(|| self.extents())?;
        ArrayD::from_shape_vec(extents, Vec::new()).ok()
    }

    /// What ndarray makes a view from: strides without signs, and the lowest address.
    fn unsigned<T>(&self) -> (StrideShape<IxDyn>, *mut T) {
        let reach = |(&extent, &stride): (&u64, &i64)| (extent as i64 - 1) * stride.min(0);
        let back: i64 = self.shape.iter().zip(&self.strides).map(reach).sum();
        let strides: Vec<_> = self.strides.iter().map(|s| s.unsigned_abs() as usize).collect();
        let first = ptr::with_exposed_provenance_mut::<T>(self.address);
        (IxDyn(&self.extents()).strides(IxDyn(&strides)), first.wrapping_offset(back as isize))
    }

    /// Gives the strides of such a view their signs back.
    fn signed<S: RawData>(&self, mut view: ArrayBase<S, IxDyn>) -> ArrayBase<S, IxDyn> {
        let reversed = (0..self.shape.len()).filter(|&axis| self.strides[axis] < 0);
        reversed.for_each(|axis| view.invert_axis(Axis(axis)));
        view
    }
}

/// Row-major strides, the last of which is `innermost`.
pub fn packed_strides(shape: &[u64], innermost: i64) -> Vec<i64> {
    let stride = |axis: usize| {
        shape[axis + 1..]
            .iter()
            .fold(innermost, |stride, &extent| stride.wrapping_mul(extent as i64))
    };
    (0..shape.len()).map(stride).collect()
}

/// Runs `work` with a GPU's legacy default stream, and leaves the thread's current GPU as it was.
fn on_gpu(gpu: usize, work: impl FnOnce(&CudaStream) -> bp5::Result<()>) -> bp5::Result<()> {
    let before =
        bp5::cuda::is_driver_present().then(ctx::get_current).and_then(Result::ok).flatten();
    let done = bp5::cuda::context(gpu).and_then(|context| work(&context.default_stream()));
    if let Some(before) = before {
        // SAFETY: this context was current a moment ago, and its owner still has it.
        let _only_if_the_driver_has_failed = unsafe { ctx::set_current(before) };
    }
    done
}
