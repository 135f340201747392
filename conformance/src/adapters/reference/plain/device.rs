//! A buffer's whole allocation crosses to or from the GPU, and any view of it is taken on the host.

use bp5::Element;
use bp5_plain::cuda::{self, DeviceArray};
use ndarray::ArrayView1;

use super::super::device::stream;
use super::super::{Result, unsupported};

/// Places `cells` on the device, and gives what the plain reference downloads from there.
pub(super) fn download<T: Element>(cells: &[T]) -> Result<Vec<T>> {
    let memory = stream()?.clone_htod(bytemuck::cast_slice::<T, u8>(cells)).map_err(unsupported)?;
    Ok(cuda::download(stream()?, &memory, &dense(cells))?.into_iter().collect())
}

/// Has the plain reference upload `cells`, and gives what is then on the device.
pub(super) fn upload<T: Element>(cells: &[T]) -> Result<Vec<T>> {
    let mut memory = stream()?.alloc_zeros::<u8>(size_of_val(cells)).map_err(unsupported)?;
    cuda::upload(stream()?, ArrayView1::from(cells).into_dyn(), &mut memory, &dense(cells))?;
    Ok(bytemuck::pod_collect_to_vec(&stream()?.clone_dtoh(&memory).map_err(unsupported)?))
}

fn dense<T: Element>(cells: &[T]) -> DeviceArray {
    DeviceArray { element_type: T::TYPE, shape: vec![cells.len() as u64], strides: vec![1] }
}
