//! Another package's array, on the host or a GPU, as a source or a destination.
#![allow(unsafe_code, reason = "the memory is foreign")]

use std::any::Any;

use bp5::cuda::{DeviceView, DeviceViewMut};
use bp5::ndarray::{ArrayView, ArrayViewMut};
use bp5::{ArrayOrder, Destination, Source, with_element};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::memory::{Memory, Place};
use crate::values::{NATIVE_ORDER, number_type};
use crate::{cuda_interface, device, dlpack, raise};

#[pyclass(frozen, module = "bp5._native")]
pub struct Array {
    memory: Memory,
    /// The buffer, capsule or array that keeps the memory alive.
    _owner: Box<dyn Any + Send + Sync>,
}

#[pymethods]
impl Array {
    #[staticmethod]
    pub fn from_buffer(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(object)?;
        let format = buffer.format().to_string_lossy();
        let kind = match format.trim_start_matches(['@', '=', NATIVE_ORDER]) {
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
        let strides = Some(buffer.strides().iter().map(|&stride| stride as i64).collect());
        let (address, is_writable) = (buffer.buf_ptr().expose_provenance(), !buffer.readonly());
        let memory = Memory::new(address, element_type, shape, strides, Place::Host, is_writable)?;
        Ok(Self { memory, _owner: Box::new(buffer) })
    }

    #[staticmethod]
    fn from_dlpack(capsule: Bound<'_, PyCapsule>) -> PyResult<Self> {
        Ok(Self { memory: dlpack::memory(&capsule)?, _owner: Box::new(capsule.unbind()) })
    }

    #[staticmethod]
    fn from_cuda_interface(owner: Py<PyAny>, interface: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { memory: cuda_interface::memory(interface)?, _owner: Box::new(owner) })
    }

    #[getter]
    pub fn element_type(&self) -> String {
        self.memory.element_type.to_string()
    }

    #[getter]
    fn shape(&self) -> Vec<u64> {
        self.memory.shape.clone()
    }

    /// The elements, packed and row-major.
    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut sink = |chunk: &[u8]| {
            bytes.extend_from_slice(chunk);
            Ok(())
        };
        let drain =
            |source: &dyn Source| source.drain_to(&mut sink, ArrayOrder::RowMajor, false).map(drop);
        py.detach(|| self.as_source(&self.memory.shape, drain))?;
        Ok(bytes)
    }
}

/// These wait for files and GPUs, so their callers let go of the GIL.
impl Array {
    /// Calls `put` with the array as a source of `shape`, if it can be seen as that.
    pub fn as_source(
        &self,
        shape: &[u64],
        put: impl FnOnce(&dyn Source) -> bp5::Result<()>,
    ) -> PyResult<()> {
        let memory = self.memory.leading(shape);
        with_element!(memory.element_type,
            T => match (memory.empty::<T>(), memory.place) {
                (Some(empty), _) => put(&empty).map_err(raise),
                (None, Place::Host) => {
                    let (shape, lowest) = memory.unsigned::<T>();
                    // SAFETY: the cells are aligned, and the exporter keeps them alive. As with
                    // NumPy's own calls, other threads must not change them meanwhile.
                    let view = unsafe { ArrayView::from_shape_ptr(shape, lowest) };
                    put(&memory.signed(view)).map_err(raise)
                }
                (None, Place::Device { stream }) => device::with_stream(memory.span(), stream, |stream| {
                    let (base, layout) = (memory.address as u64, memory.layout()?);
                    // SAFETY: the exporter keeps the cells alive, and its work comes before `stream`.
                    put(&unsafe { DeviceView::from_raw(stream, base, memory.element_type, &layout) }?)
                }),
            },
            _ => unreachable!("an array holds numbers"),
        )
    }

    /// Calls `read` with the array as a destination of `shape`, if it can be seen as that.
    pub fn as_destination(
        &self,
        shape: &[u64],
        read: impl FnOnce(&mut dyn Destination) -> bp5::Result<()>,
    ) -> PyResult<()> {
        let memory = self.memory.unfolded(shape);
        if !memory.is_writable {
            return Err(PyValueError::new_err("the buffer is read-only"));
        }
        let layout = memory.layout().map_err(raise)?;
        layout.require_distinct_cells().map_err(raise)?;
        with_element!(memory.element_type,
            T => match (memory.empty::<T>(), memory.place) {
                (Some(mut empty), _) => read(&mut empty).map_err(raise),
                (None, Place::Host) => {
                    let (shape, lowest) = memory.unsigned::<T>();
                    // SAFETY: as for a source; the exporter lets us write, and no cells overlap.
                    let view = unsafe { ArrayViewMut::from_shape_ptr(shape, lowest) };
                    read(&mut memory.signed(view)).map_err(raise)
                }
                (None, Place::Device { stream }) => device::with_stream(memory.span(), stream, |stream| {
                    let (base, element_type) = (memory.address as u64, memory.element_type);
                    // SAFETY: as for a source, and the exporter lets us write.
                    read(&mut unsafe { DeviceViewMut::from_raw(stream, base, element_type, &layout) }?)
                }),
            },
            _ => unreachable!("an array holds numbers"),
        )
    }
}
