//! Moves a view's elements through a ring, so that the GPU copies some chunks while the file
//! takes or gives others. Packed views are copied as they are; the rest go through a kernel.

use std::num::NonZero;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use cudarc::driver::result::{memcpy_dtoh_async, memcpy_htod_async};

use super::cells::Cells;
use super::kernels::{self, Kernels};
use super::ring::{Ring, SLOT_BYTES, SLOTS, Slot, address};
use super::{DriverResult, failure};
use crate::buffer::{Elements, Sink, join_all};
use crate::{ElementType, MinMax, Result};

/// One thread reads the page cache several times more slowly than the bus carries it away.
static READERS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(SLOTS));

/// The bytes of one chunk, and how many they are.
fn chunk(cells: &Cells, number: u64) -> (Range<u64>, usize) {
    let start = number * SLOT_BYTES as u64;
    let length = (cells.byte_length() - start).min(SLOT_BYTES as u64);
    (start..start + length, length as usize)
}

fn chunk_count(cells: &Cells) -> u64 {
    cells.byte_length().div_ceil(SLOT_BYTES as u64)
}

/// Gives `sink` the bytes of `cells`. With a type to `compare` them as, also finds their statistics.
///
/// # Safety
/// `cells` can be read in the ring's context until the ring is finished or dropped.
pub(super) unsafe fn download(
    ring: &mut Ring,
    cells: &Cells,
    compare: Option<ElementType>,
    sink: &mut Sink<'_>,
) -> Result<Option<MinMax>> {
    let Ring { kernels, slots, found } = ring;
    kernels.stream.memset_zeros(found).map_err(failure)?;
    let found_address = address(found);
    let request = |slot: &mut Slot, number| {
        let (bytes, length) = chunk(cells, number);
        let in_place = cells.packed_address().map(|address| address + bytes.start);
        let packed = in_place.unwrap_or_else(|| address(&slot.staged));
        // SAFETY: the chunk lies in `cells` and fits the slot, whose pinned memory is not touched
        // again until `copied` has happened.
        unsafe {
            if in_place.is_none() {
                kernels.gather(cells, &bytes, packed)?;
            }
            if let Some(element_type) = compare {
                kernels.extremes(packed, length, element_type, found_address)?;
            }
            memcpy_dtoh_async(slot.pinned(length)?, packed, kernels.stream.cu_stream())?;
        }
        slot.copied.record(&kernels.stream)
    };

    let chunks = chunk_count(cells);
    for (slot, number) in slots.iter_mut().zip(0..chunks) {
        request(slot, number).map_err(failure)?;
    }
    for number in 0..chunks {
        let slot = &mut slots[(number % SLOTS as u64) as usize];
        sink(slot.pinned(chunk(cells, number).1).map_err(failure)?)?;
        if number + (SLOTS as u64) < chunks {
            request(slot, number + SLOTS as u64).map_err(failure)?;
        }
    }

    let Some(element_type) = compare else { return Ok(None) };
    let mut words = [0; 2];
    let fetched = kernels.stream.memcpy_dtoh(found, &mut words);
    fetched.and(kernels.stream.synchronize()).map_err(failure)?;
    Ok(kernels::min_max(words, element_type))
}

/// Queues the filling of `cells` from `elements` of `size` bytes each.
///
/// # Safety
/// `cells` can be written in the ring's context until the ring is finished or dropped.
pub(super) unsafe fn upload(
    ring: &mut Ring,
    cells: &Cells,
    elements: &dyn Elements,
    size: usize,
) -> Result<()> {
    let (chunks, next) = (chunk_count(cells), AtomicU64::new(0));
    let kernels = &ring.kernels;
    let work = |slots: &mut [Slot]| loop {
        let number = next.fetch_add(1, Ordering::Relaxed);
        if number >= chunks {
            return Ok(());
        }
        // The slot that has rested longest comes first, even from one box to the next.
        slots.rotate_left(1);
        let (slot, (bytes, length)) = (&mut slots[0], chunk(cells, number));
        let pinned = slot.pinned(length).map_err(failure);
        let read = pinned.and_then(|out| elements.read(bytes.start / size as u64, out));
        // SAFETY: the chunk lies in `cells`, for which the caller vouches.
        let sent =
            read.and_then(|()| unsafe { send(kernels, slot, cells, &bytes) }.map_err(failure));
        sent.inspect_err(|_| next.store(chunks, Ordering::Relaxed))?;
    };

    let readers = chunks.min(*READERS as u64) as usize;
    if readers == 1 {
        return work(&mut ring.slots);
    }
    thread::scope(|scope| {
        let shares = ring.slots.chunks_mut(SLOTS / readers).take(readers);
        let threads: Vec<_> = shares.map(|slots| scope.spawn(|| work(slots))).collect();
        join_all(threads)
    })
}

/// # Safety
/// As for [`upload`], and `bytes` is a chunk of `cells`.
unsafe fn send(
    kernels: &Kernels,
    slot: &mut Slot,
    cells: &Cells,
    bytes: &Range<u64>,
) -> DriverResult<()> {
    let in_place = cells.packed_address().map(|address| address + bytes.start);
    let packed = in_place.unwrap_or_else(|| address(&slot.staged));
    let pinned = slot.pinned((bytes.end - bytes.start) as usize)?;
    // SAFETY: the chunk fits the slot, whose pinned memory is not touched again until `copied` has
    // happened. The stream orders the uses of its staged memory.
    unsafe {
        memcpy_htod_async(packed, pinned, kernels.stream.cu_stream())?;
        if in_place.is_none() {
            kernels.scatter(cells, bytes, packed)?;
        }
    }
    slot.copied.record(&kernels.stream)
}
