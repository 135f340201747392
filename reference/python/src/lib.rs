//! The native part of the Python package: the library's calls, with the GIL released during I/O.
//!
//! The API that users see is in `../bp5/`, and `../bp5/_native.pyi` describes this one.

mod array;
mod cuda_interface;
mod device;
mod dlpack;
mod memory;
mod reader;
mod values;
mod writer;

use bp5::ErrorKind;
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    bp5,
    Error,
    PyRuntimeError,
    "A failure of the dataset, the file system, the GPU or another rank."
);

pyo3::create_exception!(bp5, Lagging, Error, "A committed step is not all in the files, so far.");

/// The caller's own mistakes become the exceptions that Python has for them.
fn raise(error: bp5::Error) -> PyErr {
    match error.kind() {
        ErrorKind::WrongType => PyTypeError::new_err(error.to_string()),
        ErrorKind::InvalidInput | ErrorKind::NotFound => PyValueError::new_err(error.to_string()),
        ErrorKind::TimedOut => Lagging::new_err(error.to_string()),
        _ => Error::new_err(error.to_string()),
    }
}

/// Runs a call to the library while other Python threads go on.
fn detached<T: Send>(py: Python<'_>, call: impl FnOnce() -> bp5::Result<T> + Send) -> PyResult<T> {
    py.detach(call).map_err(raise)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::array::Array;
    #[pymodule_export]
    use super::reader::{Reader, Step, Variable, listing};
    #[pymodule_export]
    use super::writer::{Coordinator, Writer};
    #[pymodule_export]
    use super::{Error, Lagging};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
