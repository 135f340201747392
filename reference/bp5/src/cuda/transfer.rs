//! Moves a view's elements through a ring, so that the GPU copies some chunks while the file
//! takes or gives others. Packed views are copied as they are; the rest go through a kernel.

use std::num::NonZero;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use cudarc::driver::CudaStream;
use cudarc::driver::result::{memcpy_dtoh_async, memcpy_htod_async};

use super::cells::Cells;
use super::failure;
use super::kernels::{self, Kernels};
use super::ring::{Ring, SLOT_BYTES, SLOTS, Slot, address};
use crate::buffer::{Elements, Sink, join_all};
use crate::{ElementType, MinMax, Result};

/// One thread reads the page cache several times more slowly than the bus carries it away.
static READERS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(SLOTS));

/// The host scans so many bytes in less time than it takes to ask the GPU and hear back.
const SCANNED_ON_HOST: u64 = 64 << 10;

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
    let Ring { kernels, slots, found, .. } = ring;
    let on_device = compare.filter(|_| cells.byte_length() > SCANNED_ON_HOST);
    if on_device.is_some() {
        kernels.stream.memset_zeros(found).map_err(failure)?;
    }
    let found_address = address(found);
    let request = |slot: &mut Slot, number| {
        let (bytes, length) = chunk(cells, number);
        let in_place = cells.packed_address().map(|address| address + bytes.start);
        let packed = in_place.unwrap_or(slot.staged);
        // SAFETY: the chunk lies in `cells` and fits the slot, whose pinned memory is not touched
        // again until `done` has happened.
        unsafe {
            if in_place.is_none() {
                kernels.gather(cells, &bytes, packed)?;
            }
            if let Some(element_type) = on_device {
                kernels.extremes(packed, length, element_type, found_address)?;
            }
            memcpy_dtoh_async(slot.pinned(length)?, packed, kernels.stream.cu_stream())?;
        }
        slot.done.record(&kernels.stream)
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
    if on_device.is_none() {
        let whole = slots[0].pinned(chunk(cells, 0).1).map_err(failure)?;
        return Ok(MinMax::of_bytes(whole, element_type));
    }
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
    let streams = (&ring.kernels, &*ring.bus);
    let read = |byte: u64, out: &mut [u8]| elements.read(byte / size as u64, out);
    let work = |slots: &mut [Slot]| loop {
        let number = next.fetch_add(1, Ordering::Relaxed);
        if number >= chunks {
            return Ok(());
        }
        // The slot that has rested longest comes first, even from one box to the next.
        slots.rotate_left(1);
        // SAFETY: the chunk lies in `cells`, for which the caller vouches.
        let sent = unsafe { send(streams, &mut slots[0], cells, number, read) };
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

/// Reads one chunk into a slot, and queues its way from there to `cells`.
///
/// # Safety
/// As for [`upload`], and `number` is that of a chunk of `cells`.
unsafe fn send(
    (kernels, bus): (&Kernels, &CudaStream),
    slot: &mut Slot,
    cells: &Cells,
    number: u64,
    read: impl FnOnce(u64, &mut [u8]) -> Result<()>,
) -> Result<()> {
    let (staged, (bytes, length)) = (slot.staged, chunk(cells, number));
    let pinned = slot.pinned(length).map_err(failure)?;
    read(bytes.start, pinned)?;
    // All that writes to the cells is on one stream, so that a later block wins over an earlier.
    // SAFETY: the chunk fits the slot, which is not touched again until `done` has happened.
    let queued = unsafe {
        match cells.packed_address() {
            Some(first) => {
                memcpy_htod_async(first + bytes.start, pinned, kernels.stream.cu_stream())
            }
            None => memcpy_htod_async(staged, pinned, bus.cu_stream())
                .and_then(|()| slot.done.record(bus))
                .and_then(|()| kernels.stream.wait(&slot.done))
                .and_then(|()| kernels.scatter(cells, &bytes, staged)),
        }
    };
    queued.and_then(|()| slot.done.record(&kernels.stream)).map_err(failure)
}
