//! Buffers in GPU memory, for the same calls that take host buffers. Needs the feature `cuda`.
//!
//! ```no_run
//! use bp5::cuda::{DeviceView, DeviceViewMut, Layout};
//! use bp5::{Placement, Reader, Selection, Writer};
//!
//! let stream = bp5::cuda::context(0)?.default_stream();
//! let mut grid = stream.alloc_zeros::<f32>(66 * 66)?;
//! let interior = Layout::row_major(&[66, 66]).region(&[1, 1], &[64, 64])?;
//!
//! let mut writer = Writer::create("run.bp")?;
//! writer.put_array("heat", &Placement::whole(), &DeviceView::new(&stream, &grid, &interior)?)?;
//! writer.close()?;
//!
//! let heat = Reader::open("run.bp")?.step(0)?.variable("heat")?;
//! heat.read_into(&Selection::all(), &mut DeviceViewMut::new(&stream, &mut grid, &interior)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A call first waits for the work queued on the view's stream, and is done with the GPU when it
//! returns. Only NVIDIA's driver is needed, and it is loaded when first used.
#![allow(unsafe_code, reason = "the driver takes raw addresses")]

mod cells;
mod kernels;
mod layout;
mod ring;
mod transfer;
mod view;

use std::sync::{Arc, LazyLock};

pub use cudarc;
use cudarc::driver::{CudaContext, DriverError, sys};

pub use layout::Layout;
pub use ring::{allocated_bytes, release_buffers};
pub use view::{DeviceView, DeviceViewMut};

use crate::{Error, ErrorKind, Result};

/// Whether NVIDIA's driver library is installed. Without it, any call to cudarc panics.
pub fn is_driver_present() -> bool {
    // SAFETY: this only loads the library, whose initializers have no preconditions.
    static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    *IS_PRESENT
}

/// The primary context of a GPU, which CUDA's runtime, CuPy and PyTorch also use.
///
/// Without a driver or such a GPU, this is [`ErrorKind::Device`].
pub fn context(ordinal: usize) -> Result<Arc<CudaContext>> {
    if !is_driver_present() {
        let message = "there is no GPU to use: NVIDIA's CUDA driver is not installed";
        return Err(Error::new(ErrorKind::Device, message));
    }
    CudaContext::new(ordinal)
        .map_err(|cause| failure(cause).within(format_args!("cannot use GPU {ordinal}")))
}

type DriverResult<T> = Result<T, DriverError>;

fn failure(cause: DriverError) -> Error {
    let text = cause.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
    Error::new(ErrorKind::Device, format!("the CUDA driver reports {:?}: {text}", cause.0))
}
