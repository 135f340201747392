//! The one contract between the caller's memory and a dataset, wherever that memory is.
//!
//! Whatever its strides, a buffer meets the file as a run of packed elements. A source hands its
//! elements over in chunks. A destination is told which of its boxes to fill, and pulls the
//! elements for it in whatever chunks suit it. Readers and writers never see a stride.

mod bands;
mod host;

use std::thread::ScopedJoinHandle;

use smallvec::SmallVec;

use crate::{ArrayOrder, ElementType, MinMax, Result};

/// Memory that a block can be written from: an ndarray array or view of any strides, a vector, a
/// fixed-size array, a slice, or a view of GPU memory.
pub trait Source: Drain {}

/// Memory that can be read into: a mutable ndarray array or view of any strides, a vector, a
/// fixed-size array, a mutable slice, or a mutable view of GPU memory.
pub trait Destination: Fill {}

impl<T: Drain> Source for T {}
impl<T: Fill> Destination for T {}

/// One number per axis.
pub type Extents = SmallVec<[u64; 4]>;

pub trait Buffer {
    fn buffer_type(&self) -> ElementType;
    fn buffer_shape(&self) -> Extents;
}

/// Takes whole elements in the host's byte order.
pub type Sink<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

pub trait Drain: Buffer {
    /// Gives `sink` every element in `order`, and returns their statistics if asked for them.
    fn drain_to(
        &self,
        sink: &mut Sink<'_>,
        order: ArrayOrder,
        statistics: bool,
    ) -> Result<Option<MinMax>>;
}

pub trait Fill: Buffer {
    /// Fills the box at `start` of `count` cells, which lies inside the buffer and is not empty.
    fn fill_box(&mut self, start: &[u64], count: &[u64], elements: &dyn Elements) -> Result<()>;

    /// As [`fill_box`](Self::fill_box) for each in turn.
    fn fill_boxes(&mut self, boxes: &[Patch<'_>]) -> Result<()> {
        boxes.iter().try_for_each(|it| self.fill_box(&it.start, &it.count, it.elements))
    }

    /// Called after the last box of a read, even one that failed.
    fn finish_filling(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A box of a destination, and what is to fill it.
pub struct Patch<'a> {
    pub start: Extents,
    pub count: Extents,
    pub elements: &'a dyn Elements,
}

/// The elements for one box of a destination: packed, row-major, in its type and byte order.
pub trait Elements: Sync {
    /// Fills `out` with whole elements, from element number `first` on.
    fn read(&self, first: u64, out: &mut [u8]) -> Result<()>;
}

/// The number of elements in a box, or none if that overflows.
pub fn volume(count: &[u64]) -> Option<u64> {
    if count.contains(&0) {
        return Some(0);
    }
    count.iter().try_fold(1u64, |volume, &extent| volume.checked_mul(extent))
}

/// Whether a box has as many axes as a shape, and lies within it.
pub fn is_inside(start: &[u64], count: &[u64], shape: &[u64]) -> bool {
    let fits = |((&start, &count), &extent): ((&u64, &u64), &u64)| {
        start <= extent && count <= extent - start
    };
    start.len() == shape.len()
        && count.len() == shape.len()
        && start.iter().zip(count).zip(shape).all(fits)
}

/// The first failure among the threads that fill one buffer.
pub fn join_all(threads: Vec<ScopedJoinHandle<'_, Result<()>>>) -> Result<()> {
    threads.into_iter().try_for_each(|thread| {
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
