//! Reads `__cuda_array_interface__`, versions 2 and 3, which is all that Numba and PyCUDA offer.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;

use crate::memory::{Memory, Place};
use crate::values::{NATIVE_ORDER, number_type};

pub fn memory<'py>(interface: &Bound<'py, PyAny>) -> PyResult<Memory> {
    let py = interface.py();
    let optional = |key: &Bound<'py, PyString>| match interface.contains(key)? {
        true => interface.get_item(key),
        false => Ok(py.None().into_bound(py)),
    };
    let version: i64 = interface.get_item(intern!(py, "version"))?.extract()?;
    if !(2..=3).contains(&version) {
        let message = format!("version {version} of the CUDA array interface is not supported");
        return Err(PyTypeError::new_err(message));
    }
    if !optional(intern!(py, "mask"))?.is_none() {
        return Err(PyValueError::new_err("BP5 has no masked arrays"));
    }
    let stream = optional(intern!(py, "stream"))?.extract()?;
    if stream == Some(0) {
        return Err(PyValueError::new_err("the CUDA array interface forbids the stream 0"));
    }

    let text: PyBackedStr = interface.get_item(intern!(py, "typestr"))?.extract()?;
    let parse = |text: &str| {
        let bytes: u8 = text.get(1..)?.parse().ok()?;
        number_type(text.chars().next()?, 8 * usize::from(bytes))
    };
    let element_type = text.strip_prefix(['|', '=', NATIVE_ORDER]).and_then(parse);
    let element_type = element_type
        .ok_or_else(|| PyTypeError::new_err(format!("BP5 has no type for {text} on a GPU")))?;

    let (address, read_only): (usize, Bound<'_, PyAny>) =
        interface.get_item(intern!(py, "data"))?.extract()?;
    let shape = interface.get_item(intern!(py, "shape"))?.extract()?;
    let strides = optional(intern!(py, "strides"))?.extract()?;
    Memory::new(
        address,
        element_type,
        shape,
        strides,
        Place::Device { stream },
        !read_only.is_truthy()?,
    )
}
