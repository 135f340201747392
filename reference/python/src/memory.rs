//! Where the cells of another package's array are, whichever protocol told us.

use std::ops::Range;
use std::ptr;

use bp5::cuda::Layout;
use bp5::ndarray::{ArrayBase, ArrayD, Axis, IxDyn, RawData, ShapeBuilder, StrideShape};
use bp5::{ElementType, with_element};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Aligned numbers in the host's byte order. Strides count elements.
#[derive(Clone)]
pub struct Memory {
    pub address: usize,
    pub element_type: ElementType,
    pub shape: Vec<u64>,
    strides: Vec<i64>,
    pub place: Place,
    pub is_writable: bool,
}

#[derive(Clone, Copy)]
pub enum Place {
    Host,
    /// Work on the cells may be queued on this stream, or without one on any of their context.
    Device {
        stream: Option<usize>,
    },
}

impl Memory {
    /// Without strides, the cells are packed and row-major.
    pub fn new(
        address: usize,
        element_type: ElementType,
        shape: Vec<u64>,
        byte_strides: Option<Vec<i64>>,
        place: Place,
        is_writable: bool,
    ) -> PyResult<Self> {
        let size = element_type.size() as i64;
        let mut strides = byte_strides.unwrap_or_else(|| packed_strides(&shape, size));
        if strides.len() != shape.len() {
            let message = format!("the shape {shape:?} cannot have the strides {strides:?}");
            return Err(PyValueError::new_err(message));
        }
        let mut is_aligned =
            address.is_multiple_of(with_element!(element_type, T => align_of::<T>(), _ => 1));
        for (stride, &extent) in strides.iter_mut().zip(&shape) {
            is_aligned &= extent <= 1 || *stride % size == 0;
            *stride = if extent > 1 { *stride / size } else { 0 };
        }
        if !is_aligned && !shape.contains(&0) {
            return Err(PyValueError::new_err("the buffer's elements are not aligned"));
        }
        Ok(Self { address, element_type, shape, strides, place, is_writable })
    }

    /// ADIOS2's scripts pass a whole vector for a shorter block, and mean its first cells.
    pub fn leading(&self, count: &[u64]) -> Self {
        match (&self.shape[..], count) {
            (&[extent], &[count]) if count < extent => Self { shape: vec![count], ..self.clone() },
            _ => self.unfolded(count),
        }
    }

    /// ADIOS2's scripts fold leading axes into one: steps into the first, or all into a flat array.
    /// They also leave out axes of one cell. Any other difference is left for the library to refuse.
    pub fn unfolded(&self, shape: &[u64]) -> Self {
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

    /// The addresses from the lowest cell's to the end of the highest. There must be cells.
    pub fn span(&self) -> Range<i128> {
        let (size, first) = (self.element_type.size() as i128, self.address as i128);
        let mut span = first..first + size;
        for (&extent, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (i128::from(extent - 1) * i128::from(stride)).saturating_mul(size);
            span = span.start.saturating_add(reach.min(0))..span.end.saturating_add(reach.max(0));
        }
        span
    }

    pub fn layout(&self) -> bp5::Result<Layout> {
        Layout::strided(0, &self.shape, &self.strides)
    }

    fn extents(&self) -> Vec<usize> {
        self.shape.iter().map(|&extent| extent as usize).collect()
    }

    /// An array without cells may have any address, which a view must not.
    pub fn empty<T>(&self) -> Option<ArrayD<T>> {
        let extents = self.shape.contains(&0).then(|| self.extents())?;
        ArrayD::from_shape_vec(extents, Vec::new()).ok()
    }

    /// What ndarray makes a view from: strides without signs, and the lowest address.
    pub fn unsigned<T>(&self) -> (StrideShape<IxDyn>, *mut T) {
        let reach = |(&extent, &stride): (&u64, &i64)| (extent as i64 - 1) * stride.min(0);
        let back: i64 = self.shape.iter().zip(&self.strides).map(reach).sum();
        let strides: Vec<_> = self.strides.iter().map(|s| s.unsigned_abs() as usize).collect();
        let first = ptr::with_exposed_provenance_mut::<T>(self.address);
        (IxDyn(&self.extents()).strides(IxDyn(&strides)), first.wrapping_offset(back as isize))
    }

    /// Gives the strides of such a view their signs back.
    pub fn signed<S: RawData>(&self, mut view: ArrayBase<S, IxDyn>) -> ArrayBase<S, IxDyn> {
        let reversed = (0..self.shape.len()).filter(|&axis| self.strides[axis] < 0);
        reversed.for_each(|axis| view.invert_axis(Axis(axis)));
        view
    }
}

/// Row-major strides, the last of which is `innermost`.
fn packed_strides(shape: &[u64], innermost: i64) -> Vec<i64> {
    let stride = |axis: usize| {
        shape[axis + 1..]
            .iter()
            .fold(innermost, |stride, &extent| stride.wrapping_mul(extent as i64))
    };
    (0..shape.len()).map(stride).collect()
}
