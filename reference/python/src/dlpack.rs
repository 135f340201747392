//! Looks into DLPack capsules. It takes nothing out, so a capsule still frees its own tensor.
#![allow(unsafe_code, reason = "a capsule holds a pointer to C structs")]

use std::ffi::c_void;
use std::slice;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::memory::{Memory, Place};
use crate::values::number_type;

const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;
const LEGACY_DEFAULT_STREAM: usize = 1;

/// `DLTensor`, with which the unversioned `DLManagedTensor` begins.
#[repr(C)]
struct Tensor {
    data: *mut u8,
    device_type: i32,
    /// Always 0 for managed memory, so the driver is asked instead.
    device_id: i32,
    ndim: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Tensor,
}

/// A tensor on a GPU must have been exported for the legacy default stream.
pub fn memory(capsule: &Bound<'_, PyCapsule>) -> PyResult<Memory> {
    let Ok(versioned) = capsule.pointer_checked(Some(c"dltensor_versioned")) else {
        let tensor = capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>();
        // SAFETY: a capsule of this name holds a live `DLManagedTensor`.
        return unsafe { tensor.as_ref() }.memory(true);
    };
    // SAFETY: in every version, the struct begins with its major version.
    let major = unsafe { versioned.cast::<u32>().read() };
    if major != 1 {
        return Err(PyTypeError::new_err(format!("DLPack {major} is not supported")));
    }
    // SAFETY: a capsule of this name and version holds a live `DLManagedTensorVersioned`.
    let Versioned { flags, tensor, .. } = unsafe { versioned.cast::<Versioned>().as_ref() };
    tensor.memory(flags & (READ_ONLY | IS_COPIED) == 0)
}

impl Tensor {
    fn memory(&self, is_writable: bool) -> PyResult<Memory> {
        let &Self { type_code, bits, lanes, device_type, .. } = self;
        let kind = match (type_code, lanes) {
            (0, 1) => 'i',
            (1, 1) => 'u',
            (2, 1) => 'f',
            (5, 1) => 'c',
            _ => '?',
        };
        let element_type = number_type(kind, bits.into()).ok_or_else(|| {
            PyTypeError::new_err(format!(
                "BP5 has no type for DLPack's type {type_code} of {bits} bits"
            ))
        })?;
        let place = match device_type {
            1 | 3 => Place::Host,
            2 | 13 => Place::Device { stream: Some(LEGACY_DEFAULT_STREAM) },
            _ => {
                let message = format!("DLPack's device type {device_type} is not the CPU or CUDA");
                return Err(PyValueError::new_err(message));
            }
        };

        let size = element_type.size() as i64;
        let shape: Vec<_> = self.per_axis(self.shape).iter().map(|&extent| extent as u64).collect();
        // Some releases of CuPy divide a negative stride as unsigned. Wrapping undoes that.
        let in_bytes = |stride: &i64| stride.wrapping_mul(size);
        let strides = (!self.strides.is_null())
            .then(|| self.per_axis(self.strides).iter().map(in_bytes).collect());
        let address = self.data.expose_provenance() + self.byte_offset as usize;
        Memory::new(address, element_type, shape, strides, place, is_writable)
    }

    fn per_axis(&self, numbers: *const i64) -> &[i64] {
        match self.ndim {
            // SAFETY: the tensor's shape and strides have a number for each axis.
            1.. => unsafe { slice::from_raw_parts(numbers, self.ndim as usize) },
            _ => &[],
        }
    }
}
