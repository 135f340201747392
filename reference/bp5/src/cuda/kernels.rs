//! Launches the kernels of `kernels.cu`. They ship as PTX, which the driver compiles for its GPU.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaFunction, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use super::DriverResult;
use super::cells::Cells;
use crate::{ByteOrder, ElementType, MinMax, Value};

const PTX: &str = include_str!("kernels.ptx");

/// Whole warps, as `extremes` needs.
const THREADS_PER_BLOCK: u32 = 256;
const WORDS_PER_THREAD: u32 = 8;

/// The kernels, and the stream on which they run.
pub(super) struct Kernels {
    pub stream: Arc<CudaStream>,
    gather: CudaFunction,
    scatter: CudaFunction,
    extremes: CudaFunction,
}

impl Kernels {
    pub fn load(stream: Arc<CudaStream>) -> DriverResult<Self> {
        let module = stream.context().load_module(Ptx::from_src(PTX))?;
        Ok(Self {
            gather: module.load_function("gather")?,
            scatter: module.load_function("scatter")?,
            extremes: module.load_function("extremes")?,
            stream,
        })
    }

    /// Packs some of a view's bytes.
    ///
    /// # Safety
    /// `cells` holds `bytes`, `packed` has room for them, and both last until the stream is done.
    pub unsafe fn gather(
        &self,
        cells: &Cells,
        bytes: &Range<u64>,
        packed: u64,
    ) -> DriverResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(&self.gather, cells, bytes, packed) }
    }

    /// Unpacks some of a view's bytes.
    ///
    /// # Safety
    /// As for [`gather`](Self::gather), and `cells` may be written.
    pub unsafe fn scatter(
        &self,
        cells: &Cells,
        bytes: &Range<u64>,
        packed: u64,
    ) -> DriverResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(&self.scatter, cells, bytes, packed) }
    }

    unsafe fn copy(
        &self,
        kernel: &CudaFunction,
        cells: &Cells,
        bytes: &Range<u64>,
        packed: u64,
    ) -> DriverResult<()> {
        let first = bytes.start / u64::from(cells.width());
        let count = (bytes.end - bytes.start) as u32 / cells.width();
        let mut launch = self.stream.launch_builder(kernel);
        // SAFETY: these are the parameters of both kernels, and the caller vouches for the memory.
        unsafe { launch.arg(cells).arg(&first).arg(&count).arg(&packed).launch(grid(count)) }?;
        Ok(())
    }

    /// Takes `length` bytes of packed elements into the two words at `found`.
    ///
    /// # Safety
    /// Both addresses are of that much device memory, which lasts until the stream is done.
    pub unsafe fn extremes(
        &self,
        packed: u64,
        length: usize,
        element_type: ElementType,
        found: u64,
    ) -> DriverResult<()> {
        let (width, ordering) = (element_type.size() as u32, Ordering::of(element_type));
        let count = length as u32 / width;
        let mut launch = self.stream.launch_builder(&self.extremes);
        launch.arg(&packed).arg(&width).arg(&count).arg(&ordering).arg(&found);
        // SAFETY: those are the kernel's parameters, and the caller vouches for the memory.
        unsafe { launch.launch(grid(count)) }?;
        Ok(())
    }
}

fn grid(words: u32) -> LaunchConfig {
    let blocks = words.div_ceil(THREADS_PER_BLOCK * WORDS_PER_THREAD);
    LaunchConfig {
        grid_dim: (blocks, 1, 1),
        block_dim: (THREADS_PER_BLOCK, 1, 1),
        shared_mem_bytes: 0,
    }
}

/// Matches `Ordering` in `kernels.cu`.
#[repr(C)]
struct Ordering {
    sign: u64,
    flip_if_negative: u64,
    infinity: u64,
}

// SAFETY: `Ordering` is plain data, laid out as the kernel declares it.
unsafe impl DeviceRepr for Ordering {}

impl Ordering {
    fn of(element_type: ElementType) -> Self {
        use ElementType::{F32, F64, I8, I16, I32, I64};
        let sign = 1 << (8 * element_type.size() - 1);
        let (sign, flip_if_negative, infinity) = match element_type {
            F32 => (sign, sign - 1, f32::INFINITY.to_bits().into()),
            F64 => (sign, sign - 1, f64::INFINITY.to_bits()),
            I8 | I16 | I32 | I64 => (sign, 0, u64::MAX),
            _ => (0, 0, u64::MAX),
        };
        Self { sign, flip_if_negative, infinity }
    }
}

/// The statistics that [`Kernels::extremes`] left in its two words.
pub(super) fn min_max(found: [u64; 2], element_type: ElementType) -> Option<MinMax> {
    let Ordering { sign, flip_if_negative, .. } = Ordering::of(element_type);
    let value = |key: u64| {
        let bits = key ^ sign ^ if key & sign == 0 { flip_if_negative } else { 0 };
        Value::decode(&bits.to_le_bytes()[..element_type.size()], element_type, ByteOrder::Little)
    };
    let (greatest, least) = (found[0], !found[1]);
    (least <= greatest).then(|| MinMax { min: value(least), max: value(greatest) })
}

#[cfg(test)]
mod tests {
    use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};

    const SOURCE: &str = include_str!("kernels.cu");

    fn first_line() -> String {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = SOURCE.lines().flat_map(str::bytes).fold(0xcbf2_9ce4_8422_2325, mix);
        format!("// Compiled by `ci/gpu.sh ptx` from kernels.cu, whose FNV-1a hash is {hash:016x}.")
    }

    #[test]
    fn the_ptx_is_as_new_as_its_source() {
        assert_eq!(super::PTX.lines().next(), Some(&*first_line()));
    }

    #[test]
    #[ignore = "rewrites kernels.ptx, and needs NVRTC"]
    fn compile_the_ptx() {
        let options = CompileOptions { arch: Some("compute_50"), ..CompileOptions::default() };
        let ptx = compile_ptx_with_opts(SOURCE, options).unwrap().to_src();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/cuda/kernels.ptx");
        std::fs::write(path, format!("{}\n{}\n", first_line(), ptx.trim_end())).unwrap();
    }
}
