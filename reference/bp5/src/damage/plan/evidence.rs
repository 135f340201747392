//! What a few small reads of the data say about where a step is thought to lie.

use std::ops::Range;

use super::habit::{Extents, Load};
use crate::damage::verify::{
    Proof, STRIPE_BYTES, is_lesser, is_zero, range_of, stored_range, verify_at,
};
use crate::reader::block::Statistics;
use crate::store::Files;
use crate::{Block, FileName, MinMax};

/// A larger block is read whole only where nothing less decides.
const SMALL_BLOCK_BYTES: u64 = 16 << 10;
/// What is read of each end of a larger one. A multiple of the size of every number.
const END_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    Against,
    Silent,
    /// Blocks of every rank that has any match their statistics, or decode.
    For,
}

/// Weighs the first and the last block of each rank that could tell.
pub(super) fn of_blocks(loads: &[Load<'_>], extents: &Extents, is_thorough: bool) -> Evidence {
    let of_rank = |(load, extents): (&Load<'_>, &Vec<_>)| {
        let could_tell = |(block, _): &(&Block<'_>, _)| {
            block.has_data() && (block.has_operator() || stored_range(block).is_some())
        };
        let mut telling = load.blocks.iter().zip(extents).filter(could_tell);
        let samples = [telling.next(), telling.next_back()].into_iter().flatten();
        samples
            .map(|(block, extent)| of_block(*block, extent, is_thorough))
            .min()
            .unwrap_or(Evidence::Silent)
    };
    let mut found = None;
    for evidence in
        loads.iter().zip(extents).filter(|(load, _)| !load.blocks.is_empty()).map(of_rank)
    {
        found = Some(found.map_or(evidence, |so_far| evidence.min(so_far)));
        if evidence == Evidence::Against {
            break;
        }
    }
    found.unwrap_or(Evidence::Silent)
}

fn of_block(block: Block<'_>, (file, bytes): &(u64, Range<u64>), is_thorough: bool) -> Evidence {
    let file = FileName::Data(*file);
    if is_thorough || bytes.end - bytes.start <= SMALL_BLOCK_BYTES {
        return match verify_at(block, file, bytes.clone()) {
            Ok(Proof::Verified) => Evidence::For,
            Err(problem) if !is_lesser(&problem) => Evidence::Against,
            _ => Evidence::Silent,
        };
    }
    let (Statistics::Known(stored), false) = (block.statistics(), block.has_operator()) else {
        return Evidence::Silent;
    };
    let lies_outside = |start: u64| {
        let end = block.variable.dataset().files.read(file, start..start + END_BYTES);
        let Ok(mut end) = end else { return true };
        MinMax::merge(Some(stored.clone()), range_of(&block, &mut end)).as_ref() != Some(&stored)
    };
    match [bytes.start, bytes.end - END_BYTES].into_iter().any(lies_outside) {
        true => Evidence::Against,
        false => Evidence::Silent,
    }
}

/// Whether a data file has zeros here, as it does where a writer skipped ahead.
pub(super) fn is_blank(files: &Files, file: u64, bytes: &Range<u64>) -> bool {
    let start = bytes.start..bytes.end.min(bytes.start.saturating_add(STRIPE_BYTES));
    files.read(FileName::Data(file), start).is_ok_and(|bytes| is_zero(&bytes))
}
