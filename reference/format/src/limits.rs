//! What a reader refuses however sound the file, so that a few bytes cannot claim the machine.
//!
//! Most counts need no limit of their own: each is checked against the bytes that must hold its
//! items before anything is allocated for them.

use bytemuck::Zeroable;

use crate::{Error, Result};

/// The most dimensions of an array.
pub const DIMENSIONS: usize = 32;

/// The deepest nesting of structs in a layout. ADIOS2 nests two deep.
pub const NESTING: usize = 16;

/// The most bytes of a new array that may lie outside every block, beyond
/// [`SPARSENESS`] times those inside. Reading into the caller's buffer has no such limit.
pub const UNCOVERED_BYTES: u64 = 64 << 20;

/// See [`UNCOVERED_BYTES`].
pub const SPARSENESS: u64 = 1024;

/// The most bytes that one byte of an operator's payload may stand for. Blosc 2 reaches this on an
/// array of zeros, with 32 bytes for each 2 GiB.
pub const INFLATION: u64 = 1 << 26;

/// Whether a new array of so many `cells` is in proportion to those of them that are `stored`.
#[doc(hidden)]
pub fn is_justified<T>(cells: u64, stored: u64) -> bool {
    cells
        <= stored.saturating_mul(SPARSENESS).saturating_add(UNCOVERED_BYTES / size_of::<T>() as u64)
}

/// A vector of zeros, or an error where the allocator would abort.
#[doc(hidden)]
pub fn zeros<T: Zeroable>(length: u64, what: &str) -> Result<Vec<T>> {
    let zeros = usize::try_from(length).ok().and_then(|n| bytemuck::try_zeroed_vec(n).ok());
    zeros.ok_or_else(|| {
        let bytes = u128::from(length) * size_of::<T>() as u128;
        Error::too_large(format!("{what} needs {bytes} bytes, more memory than is available"))
    })
}
