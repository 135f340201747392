//! Finds the CUDA context that owns another package's memory, and works in it.
#![allow(unsafe_code, reason = "the driver takes raw handles")]

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use bp5::cuda::cudarc::driver::result::{ctx, device};
use bp5::cuda::cudarc::driver::sys::{self, CUpointer_attribute::*};
use bp5::cuda::cudarc::driver::{CudaContext, CudaStream, DriverError};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::{Error, raise};

/// A GPU and the driver's id, since a new context may get the handle of a destroyed one.
type ContextName = (i32, Option<u64>);

/// None is ever dropped: cudarc would destroy it under its owner.
static CONTEXTS: Mutex<BTreeMap<ContextName, Arc<CudaContext>>> = Mutex::new(BTreeMap::new());

/// Runs `work` on a stream that comes after all that is queued for `bytes`, in their own context.
/// The thread's current context stays as it was.
pub fn with_stream(
    bytes: Range<i128>,
    stream: Option<usize>,
    work: impl FnOnce(&CudaStream) -> bp5::Result<()>,
) -> PyResult<()> {
    if !bp5::cuda::is_driver_present() {
        return Err(Error::new_err("the array is on a GPU, but NVIDIA's driver is not installed"));
    }
    let allocation = Allocation::at(bytes.start as u64).map_err(failure)?;
    allocation.require(&bytes)?;
    let before = ctx::get_current().map_err(failure)?.unwrap_or(ptr::null_mut());
    let done = allocation.context().and_then(|context| {
        // PyCUDA and Numba name no stream, and yet have work queued.
        if stream.is_none() {
            context.synchronize().map_err(failure)?;
        }
        let stream = ptr::with_exposed_provenance_mut(stream.unwrap_or(0));
        // SAFETY: both protocols have the exporter keep its stream alive with the array.
        work(&*unsafe { context.wrap_borrowed_stream(stream) }).map_err(raise)
    });
    // SAFETY: this context was current a moment ago, and its owner still has it.
    done.and(unsafe { ctx::set_current(before) }.map_err(failure))
}

/// What the driver knows of an address. All is zero if it knows nothing.
struct Allocation {
    /// Null for memory from a pool or a mapping, which belongs to a GPU and to no context.
    context: sys::CUcontext,
    gpu: i32,
    start: u64,
    size: usize,
}

impl Allocation {
    fn at(address: u64) -> Result<Self, DriverError> {
        let mut found = Self { context: ptr::null_mut(), gpu: 0, start: 0, size: 0 };
        let mut questions = [
            CU_POINTER_ATTRIBUTE_CONTEXT,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut answers: [*mut c_void; 4] = [
            (&raw mut found.context).cast(),
            (&raw mut found.gpu).cast(),
            (&raw mut found.start).cast(),
            (&raw mut found.size).cast(),
        ];
        // SAFETY: each answer has the type that the driver documents for its question.
        unsafe {
            sys::cuPointerGetAttributes(4, questions.as_mut_ptr(), answers.as_mut_ptr(), address)
        }
        .result()?;
        Ok(found)
    }

    /// A kernel that left its allocation would spoil the context for its owner too.
    fn require(&self, bytes: &Range<i128>) -> PyResult<()> {
        let start = i128::from(self.start);
        match start <= bytes.start && bytes.end <= start + self.size as i128 {
            true => Ok(()),
            false => Err(PyValueError::new_err(format!(
                "the array from {:#x} to {:#x} lies in no allocation of the CUDA driver",
                bytes.start, bytes.end
            ))),
        }
    }

    fn context(&self) -> PyResult<Arc<CudaContext>> {
        let mut id = None;
        if !self.context.is_null() {
            // SAFETY: the context owns a live allocation.
            unsafe { sys::cuCtxGetId(self.context, id.insert(0)) }.result().map_err(failure)?;
        }
        let mut contexts = CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = contexts.get(&(self.gpu, id)) {
            return Ok(known.clone());
        }
        let context = match id {
            None => bp5::cuda::context(self.gpu as usize).map_err(raise)?,
            Some(_) => device::get(self.gpu)
                // SAFETY: the context is that GPU's, and the result is kept for ever.
                .and_then(|gpu| unsafe {
                    CudaContext::from_raw_context(self.gpu as usize, gpu, self.context)
                })
                .map_err(failure)?,
        };
        Ok(contexts.entry((self.gpu, id)).or_insert(context).clone())
    }
}

fn failure(cause: DriverError) -> PyErr {
    Error::new_err(format!("the CUDA driver reports {:?} for the array", cause.0))
}
