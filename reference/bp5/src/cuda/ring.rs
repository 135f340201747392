//! The pinned and device memory that transfers pass through, kept from one call to the next.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use cudarc::driver::{
    CudaContext, CudaEvent, CudaSlice, CudaStream, DevicePtr, DeviceRepr, PinnedHostSlice,
    ValidAsZeroBits, sys,
};

use super::DriverResult;
use super::kernels::Kernels;
use crate::locked;

/// A multiple of every element's size.
pub(super) const SLOT_BYTES: usize = 2 << 20;
/// Also the most threads that one read uses.
pub(super) const SLOTS: usize = 16;

static IDLE: Mutex<Vec<Ring>> = Mutex::new(Vec::new());
static ALLOCATED: AtomicU64 = AtomicU64::new(0);

/// How many bytes of pinned and device memory this module has allocated so far, freed or not.
///
/// The first transfer in a context takes 32 MiB of each. Later ones reuse that, unless they run at
/// the same time.
pub fn allocated_bytes() -> u64 {
    ALLOCATED.load(Ordering::Relaxed)
}

/// Frees the memory kept for later transfers, and lets go of its contexts.
pub fn release_buffers() {
    locked(&IDLE).clear();
}

pub(super) struct Ring {
    /// A new context may get the handle of a destroyed one, but never its id.
    context_id: u64,
    pub kernels: Kernels,
    /// Carries chunks to the GPU while the kernels' stream scatters earlier ones.
    pub bus: Arc<CudaStream>,
    pub slots: Vec<Slot>,
    /// The two words in which the GPU keeps a block's extremes.
    pub found: CudaSlice<u64>,
}

/// Room for one chunk on its way, packed, on either side of the bus.
pub(super) struct Slot {
    pinned: PinnedHostSlice<u8>,
    _device: CudaSlice<u8>,
    /// The address of the room on the device.
    pub staged: u64,
    /// Recorded after the GPU's last use of either room.
    pub done: CudaEvent,
}

impl Ring {
    /// A ring for this transfer alone, once the work queued on the caller's stream is done.
    ///
    /// The ring has a stream of its own, since the caller's may be one that differs by thread.
    pub fn after(caller: &CudaStream) -> DriverResult<Self> {
        caller.synchronize()?;
        let mut context_id = 0;
        // SAFETY: the stream keeps its context alive.
        unsafe { sys::cuCtxGetId(caller.context().cu_ctx(), &mut context_id) }.result()?;
        let mut idle = locked(&IDLE);
        match idle.iter().position(|ring| ring.context_id == context_id) {
            Some(position) => Ok(idle.swap_remove(position)),
            None => Self::new(caller.context(), context_id),
        }
    }

    /// Waits for the ring's work, and keeps the ring for another transfer.
    pub fn finish(self) -> DriverResult<()> {
        self.kernels.stream.synchronize()?;
        locked(&IDLE).push(self);
        Ok(())
    }

    fn new(context: &Arc<CudaContext>, context_id: u64) -> DriverResult<Self> {
        let (stream, bus) = (context.new_stream()?, context.new_stream()?);
        let slots = (0..SLOTS).map(|_| Slot::new(&stream)).collect::<DriverResult<_>>()?;
        let found = on_device(&stream, 2)?;
        // The memory comes in this stream's order, of which the bus knows nothing.
        stream.synchronize()?;
        Ok(Self { context_id, kernels: Kernels::load(stream)?, bus, slots, found })
    }
}

impl Drop for Ring {
    /// Even after a failure, nothing may be left running on the caller's memory or on the slots.
    fn drop(&mut self) {
        let _already_reported = self.bus.synchronize().and(self.kernels.stream.synchronize());
    }
}

impl Slot {
    fn new(stream: &Arc<CudaStream>) -> DriverResult<Self> {
        // No flags: the default is write-combined memory, which the processor reads very slowly.
        // SAFETY: the bytes are set at once, through a pointer to the whole allocation.
        let pinned = unsafe {
            let mut pinned = stream.context().alloc_pinned_with_flags::<u8>(SLOT_BYTES, 0)?;
            pinned.as_mut_ptr()?.write_bytes(0, SLOT_BYTES);
            pinned
        };
        ALLOCATED.fetch_add(SLOT_BYTES as u64, Ordering::Relaxed);
        let (device, done) = (on_device(stream, SLOT_BYTES)?, stream.context().new_event(None)?);
        Ok(Self { pinned, staged: address(&device), _device: device, done })
    }

    /// The first `length` pinned bytes, once the GPU is done with them. This also makes the
    /// slot's context that of the thread.
    pub fn pinned(&mut self, length: usize) -> DriverResult<&mut [u8]> {
        self.done.synchronize()?;
        Ok(&mut self.pinned.as_mut_slice()?[..length])
    }
}

fn on_device<T: DeviceRepr + ValidAsZeroBits>(
    stream: &Arc<CudaStream>,
    length: usize,
) -> DriverResult<CudaSlice<T>> {
    let memory = stream.alloc_zeros(length)?;
    ALLOCATED.fetch_add(memory.num_bytes() as u64, Ordering::Relaxed);
    Ok(memory)
}

/// The address of memory that only the ring's own streams use.
pub(super) fn address<T>(memory: &CudaSlice<T>) -> u64 {
    memory.device_ptr(memory.stream()).0
}
