//! What a few small reads of the data say about where a step is thought to lie.

use std::ops::Range;

use super::habit::{Extents, Load};
use crate::damage::verify::{
    Proof, SMALL_BLOCK_BYTES, STRIPE_BYTES, has_stray_end, is_lesser, is_zero, stored_range,
    verify_at,
};
use crate::store::Files;
use crate::{Block, FileName};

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
    if has_stray_end(block, file, bytes) { Evidence::Against } else { Evidence::Silent }
}

/// Whether a data file has zeros here, as it does where a writer skipped ahead.
pub(super) fn is_blank(files: &Files, file: u64, bytes: &Range<u64>) -> bool {
    let start = bytes.start..bytes.end.min(bytes.start.saturating_add(STRIPE_BYTES));
    files.read(FileName::Data(file), start).is_ok_and(|bytes| is_zero(&bytes))
}
