//! Finds a block whose end was lost and has come back as zeros.
//!
//! When ADIOS2 appends to a data file that was cut short, it fills the file with zeros up to the
//! next stripe, and a block that ended there looks whole again. So in a dataset that ADIOS2 has
//! appended to, a block that ends in zeros just before a later step is held to its statistics.

use crate::{Block, Error, ErrorKind, MinMax, Result, Rule, Value, Variable};

/// ADIOS2 starts what it appends to a data file at a multiple of this.
const STRIPE_BYTES: u64 = 4096;
/// A multiple of the size of every number.
const CHUNK_BYTES: usize = 1 << 20;

pub(super) fn require_none(variable: &Variable) -> Result<()> {
    let parts = variable.dataset().layouts.has_repeats().then_some(&variable.parts[..]);
    for part in parts.unwrap_or_default() {
        let limit = part.step.data_limit(part.rank);
        if !limit.is_multiple_of(STRIPE_BYTES) {
            continue;
        }
        for block in variable.blocks_of(part).filter(|b| b.has_data() && !b.has_operator()) {
            match contradiction(block, limit) {
                Ok(Some(refilled)) => return Err(refilled),
                Err(failure) if failure.kind() == ErrorKind::Io => return Err(failure),
                // Other damage is for a read of the block to report.
                Ok(None) | Err(_) => {}
            }
        }
    }
    Ok(())
}

/// `limit` is where the later steps begin in the block's file.
fn contradiction(block: Block<'_>, limit: u64) -> Result<Option<Error>> {
    let (file, bytes) = block.extent()?;
    if limit - bytes.end >= STRIPE_BYTES {
        return Ok(None);
    }
    let Some(stored) = block.min_max() else { return Ok(None) };
    let (element_type, dataset) = (block.variable.element_type(), block.variable.dataset());
    let (size, order) = (element_type.size(), dataset.header.byte_order);
    if dataset.files.read(file, bytes.end - size as u64..bytes.end)?.iter().any(|&byte| byte != 0) {
        return Ok(None);
    }

    let mut found = None;
    for start in bytes.clone().step_by(CHUNK_BYTES) {
        let mut chunk =
            dataset.files.read(file, start..bytes.end.min(start + CHUNK_BYTES as u64))?;
        // Beside a NaN, ADIOS2's statistics prove nothing.
        let is_nan = |element| super::block::is_nan(&Value::decode(element, element_type, order));
        if chunk.chunks_exact(size).any(is_nan) {
            return Ok(None);
        }
        order.swap_with_native(&mut chunk, size);
        found = MinMax::merge(found, MinMax::of_bytes(&chunk, element_type));
    }
    Ok(found.filter(|found| *found != stored).map(|found| {
        let message = format!(
            "its statistics say {} to {}, but its data spans {} to {}; the file may have been cut \
             short and then appended to",
            stored.min, stored.max, found.min, found.max
        );
        Error::damaged(Rule::Statistics, message).at(file, bytes.start)
    }))
}
