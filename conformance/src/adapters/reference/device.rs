//! The protocol's buffers on a CUDA device.

use std::sync::{Arc, LazyLock};

use bp5::cuda::cudarc::driver::{CudaStream, DeviceRepr};
use bp5::cuda::{DeviceView, DeviceViewMut, Layout};
use bp5::{Destination, Element, Source};

use super::values::{array_of_numbers, numbers};
use super::{Result, unsupported};
use crate::protocol::{Array, Type, View};

static STREAM: LazyLock<Option<Arc<CudaStream>>> =
    LazyLock::new(|| bp5::cuda::context(0).ok()?.new_stream().ok());

pub(super) fn is_present() -> bool {
    STREAM.is_some()
}

/// Calls a function that is generic over an element's type, or that of a complex number's parts.
macro_rules! by_scalar {
    ($element:expr, $function:ident $arguments:tt) => {
        match $element {
            Type::I8 => $function::<i8> $arguments,
            Type::I16 => $function::<i16> $arguments,
            Type::I32 => $function::<i32> $arguments,
            Type::I64 => $function::<i64> $arguments,
            Type::U8 => $function::<u8> $arguments,
            Type::U16 => $function::<u16> $arguments,
            Type::U32 => $function::<u32> $arguments,
            Type::U64 => $function::<u64> $arguments,
            Type::F32 | Type::C64 => $function::<f32> $arguments,
            Type::F64 | Type::C128 => $function::<f64> $arguments,
            _ => Err(unsupported("a device buffer that does not hold numbers")),
        }
    };
}

pub(super) fn with_source(
    allocation: &Array,
    view: &View,
    put: impl FnOnce(&dyn Source) -> bp5::Result<()>,
) -> Result<()> {
    by_scalar!(allocation.element, drain(allocation, view, put))
}

pub(super) fn with_destination(
    allocation: &Array,
    view: &View,
    read: impl FnOnce(&mut dyn Destination) -> bp5::Result<()>,
) -> Result<Array> {
    by_scalar!(allocation.element, fill(allocation, view, read))
}

fn drain<S: Element + DeviceRepr>(
    allocation: &Array,
    view: &View,
    put: impl FnOnce(&dyn Source) -> bp5::Result<()>,
) -> Result<()> {
    let stream = stream()?;
    let memory = stream.clone_htod(&numbers::<S>(allocation)).map_err(unsupported)?;
    let source = DeviceView::new(stream, &memory, &layout(allocation, view)?)?;
    Ok(put(&if is_complex(allocation) { source.complex()? } else { source })?)
}

fn fill<S: Element + DeviceRepr>(
    allocation: &Array,
    view: &View,
    read: impl FnOnce(&mut dyn Destination) -> bp5::Result<()>,
) -> Result<Array> {
    let stream = stream()?;
    let mut memory = stream.clone_htod(&numbers::<S>(allocation)).map_err(unsupported)?;
    let destination = DeviceViewMut::new(stream, &mut memory, &layout(allocation, view)?)?;
    read(&mut if is_complex(allocation) { destination.complex()? } else { destination })?;
    let cells = stream.clone_dtoh(&memory).map_err(unsupported)?;
    Ok(array_of_numbers(allocation.element, &allocation.shape, &cells))
}

pub(super) fn stream() -> Result<&'static Arc<CudaStream>> {
    STREAM.as_ref().ok_or_else(|| unsupported("a device buffer, with no GPU"))
}

fn is_complex(array: &Array) -> bool {
    matches!(array.element, Type::C64 | Type::C128)
}

/// The view over scalars: complex numbers have a last axis for their two parts.
fn layout(allocation: &Array, view: &View) -> bp5::Result<Layout> {
    let (parts, last_axis) = if is_complex(allocation) { (2, Some((2, 1))) } else { (1, None) };
    let axes = view.shape.iter().zip(&view.strides);
    let axes = axes.map(|(&extent, &stride)| (extent as u64, stride as i64 * parts));
    let (shape, strides): (Vec<_>, Vec<_>) = axes.chain(last_axis).unzip();
    Layout::strided(view.offset as u64 * parts as u64, &shape, &strides)
}
