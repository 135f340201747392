//! Arrays on a GPU (`reading.md`, "Buffers"). Needs the feature `cuda`.
//!
//! A file knows nothing of devices. A block is [`download`]ed before it is put, and a box is
//! [`upload`]ed after it is read, each with one copy that follows the work queued on the stream.

use std::sync::Arc;

use bp5_format::{ArrayOrder, Element, ElementType, Error, ErrorKind, Result, Rule};
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DriverError};
use ndarray::{ArrayD, ArrayViewD};

use crate::cells::array_of;
use crate::variable::volume;

/// What some bytes of device memory hold, as DLPack and the CUDA array interface describe it.
#[derive(Clone, Debug)]
pub struct DeviceArray {
    /// The type of the elements.
    pub element_type: ElementType,
    /// The extent along each axis.
    pub shape: Vec<u64>,
    /// The distance between neighbours along each axis, in elements.
    pub strides: Vec<i64>,
}

/// Copies an array from the device.
pub fn download<T: Element>(
    stream: &Arc<CudaStream>,
    memory: &impl DevicePtr<u8>,
    array: &DeviceArray,
) -> Result<ArrayD<T>> {
    let order = array.check::<T>(&array.shape, memory.len())?;
    let bytes = stream.clone_dtoh(memory).map_err(failure)?;
    stream.synchronize().map_err(failure)?;
    let cells = bytemuck::pod_collect_to_vec(&bytes);
    Ok(match order {
        ArrayOrder::RowMajor => array_of(&array.shape, cells)?,
        ArrayOrder::ColumnMajor => {
            array_of(&array.shape.iter().rev().copied().collect::<Vec<_>>(), cells)?.reversed_axes()
        }
    })
}

/// Copies `cells` into an array on the device.
pub fn upload<T: Element>(
    stream: &Arc<CudaStream>,
    cells: ArrayViewD<'_, T>,
    memory: &mut impl DevicePtrMut<u8>,
    array: &DeviceArray,
) -> Result<()> {
    let shape: Vec<u64> = cells.shape().iter().map(|&extent| extent as u64).collect();
    let dense: Vec<T> = match array.check::<T>(&shape, memory.len())? {
        ArrayOrder::RowMajor => cells.iter().copied().collect(),
        ArrayOrder::ColumnMajor => cells.t().iter().copied().collect(),
    };
    stream.memcpy_htod(bytemuck::cast_slice::<T, u8>(&dense), memory).map_err(failure)?;
    stream.synchronize().map_err(failure)
}

impl DeviceArray {
    /// Checks type, shape and contiguity, and gives the order in which the cells fill the memory.
    fn check<T: Element>(&self, shape: &[u64], bytes: usize) -> Result<ArrayOrder> {
        if self.element_type != T::TYPE || self.shape != shape || self.strides.len() != shape.len()
        {
            let message = format!("{shape:?} of {} do not fit {self:?}", T::TYPE);
            return Err(Error::invalid(Rule::BufferMismatch, message));
        }
        let fills =
            volume(shape).and_then(|n| n.checked_mul(size_of::<T>() as u64)) == Some(bytes as u64);
        let axes = || shape.iter().zip(&self.strides);
        if fills && (bytes == 0 || is_dense(axes().rev())) {
            Ok(ArrayOrder::RowMajor)
        } else if fills && is_dense(axes()) {
            Ok(ArrayOrder::ColumnMajor)
        } else {
            let message = format!("{self:?} does not fill its {bytes} bytes without gaps");
            Err(Error::invalid(Rule::DeviceBuffer, message))
        }
    }
}

/// Whether each axis, from the fastest on, steps over exactly those before it.
fn is_dense<'a>(mut axes: impl Iterator<Item = (&'a u64, &'a i64)>) -> bool {
    let step_over = |cells: u64, (&extent, &stride): (&u64, &i64)| {
        (extent == 1 || u64::try_from(stride) == Ok(cells)).then_some(cells * extent)
    };
    axes.try_fold(1, step_over).is_some()
}

fn failure(cause: DriverError) -> Error {
    Error::new(ErrorKind::Device, format!("the CUDA driver reports {:?}", cause.0))
}

#[cfg(test)]
mod tests {
    use cudarc::driver::CudaContext;
    use ndarray::array;

    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn cells_cross_in_the_order_of_the_strides() {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let cells = array![[1i8, 2, 3], [4, 5, 6]].into_dyn();
        for (strides, bytes) in [([3, 1], [1, 2, 3, 4, 5, 6]), ([1, 2], [1, 4, 2, 5, 3, 6])] {
            let (shape, strides) = (vec![2, 3], strides.into());
            let array = DeviceArray { element_type: ElementType::I8, shape, strides };
            let mut memory = stream.alloc_zeros::<u8>(6).unwrap();
            upload(&stream, cells.view(), &mut memory, &array).unwrap();
            assert_eq!(stream.clone_dtoh(&memory).unwrap(), bytes);
            assert_eq!(download::<i8>(&stream, &memory, &array).unwrap(), cells);
        }
    }

    #[test]
    fn only_dense_arrays_of_the_right_type_and_shape_pass() {
        let check = |element_type, shape: &[u64], strides: &[i64], bytes| {
            let array = DeviceArray { element_type, shape: shape.into(), strides: strides.into() };
            array.check::<f32>(&[2, 3], bytes).map_err(|error| error.rule().unwrap())
        };
        assert_eq!(check(ElementType::F32, &[2, 3], &[3, 1], 24), Ok(ArrayOrder::RowMajor));
        assert_eq!(check(ElementType::F32, &[2, 3], &[1, 2], 24), Ok(ArrayOrder::ColumnMajor));
        assert_eq!(check(ElementType::I32, &[2, 3], &[3, 1], 24), Err(Rule::BufferMismatch));
        assert_eq!(check(ElementType::F32, &[3, 2], &[2, 1], 24), Err(Rule::BufferMismatch));
        assert_eq!(check(ElementType::F32, &[2, 3], &[4, 1], 28), Err(Rule::DeviceBuffer));
        assert_eq!(check(ElementType::F32, &[2, 3], &[-3, 1], 24), Err(Rule::DeviceBuffer));
        assert_eq!(check(ElementType::F32, &[2, 3], &[3, 1], 20), Err(Rule::DeviceBuffer));
    }
}
