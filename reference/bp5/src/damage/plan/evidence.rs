//! What a few small reads of the data say about where a step is thought to lie.

use std::ops::Range;

use super::habit::{Extents, Load};
use crate::damage::verify::{
    Proof, SMALL_BLOCK_BYTES, STRIPE_BYTES, has_stray_end, is_lesser, is_zero, stored_range,
    verify_at,
};
use crate::store::Files;
use crate::{Block, FileName};

/// Fewer zeros than this are common in data.
const TELLING_ZEROS: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    Against,
    Silent,
    /// Blocks of every rank that has any match their statistics, or decode.
    For,
}

/// Weighs the first and the last block of each rank that could tell. A few others have a veto.
pub(super) fn of_blocks(loads: &[Load<'_>], extents: &Extents, is_thorough: bool) -> Evidence {
    let of_rank = |(load, extents): (&Load<'_>, &Vec<(u64, Range<u64>)>)| {
        let weigh = |at: usize| of_block(load.blocks[at], &extents[at], is_thorough);
        let could_tell = |block: &Block<'_>| {
            block.has_data() && (block.has_operator() || stored_range(block).is_some())
        };
        let ends = outermost(&load.blocks, could_tell);
        let evidence = ends.iter().map(|&at| weigh(at)).min().unwrap_or(Evidence::Silent);
        let is_refuted = || {
            let (doubts, is_unclear) = doubts(&load.blocks, extents);
            let weigh =
                |at: usize| of_block(load.blocks[at], &extents[at], is_thorough || is_unclear);
            let mut unread = doubts.into_iter().filter(|at| is_unclear || !ends.contains(at));
            unread.any(|at| weigh(at) == Evidence::Against)
        };
        if evidence == Evidence::Against || is_refuted() { Evidence::Against } else { evidence }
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

/// The blocks that would show a flush in the wrong place: the outermost of each unbroken run, but
/// for those of equal elements, which also match when shifted. Also whether one of those lies
/// beside padding, where it could be taken for it.
fn doubts(blocks: &[Block<'_>], extents: &[(u64, Range<u64>)]) -> (Vec<usize>, bool) {
    let shift = |at: usize| extents[at].1.start.wrapping_sub(blocks[at].location());
    let breaks: Vec<_> = (1..blocks.len()).filter(|&at| shift(at) != shift(at - 1)).collect();
    let is_unclear = breaks.iter().any(|&at| !blocks[at - 1..=at].iter().all(is_varied));
    let starts = [0].into_iter().chain(breaks.iter().copied());
    let runs = starts.zip(breaks.iter().copied().chain([blocks.len()]));
    let of_run = |(start, end): (usize, usize)| {
        outermost(&blocks[start..end], is_varied).into_iter().map(move |at| start + at)
    };
    (runs.flat_map(of_run).collect(), is_unclear)
}

/// The statistics of those blocks that [`of_blocks`] weighs and that could tell one step from another.
pub(super) fn mark_of(load: &Load<'_>) -> Option<Vec<u8>> {
    let varied = outermost(&load.blocks, is_varied).into_iter().map(|at| &load.blocks[at]);
    // A lossy payload passes by decoding, whatever its statistics.
    let ranges = varied.filter(|block| !block.has_operator()).filter_map(stored_range);
    let mark: Vec<_> =
        ranges.flat_map(|it| [it.min.as_bytes(), it.max.as_bytes()].concat()).collect();
    (!mark.is_empty()).then_some(mark)
}

fn is_varied(block: &Block<'_>) -> bool {
    block.has_data() && stored_range(block).is_some_and(|range| range.min != range.max)
}

/// The places of the first and the last block of a kind.
fn outermost(blocks: &[Block<'_>], is_wanted: impl Fn(&Block<'_>) -> bool) -> Vec<usize> {
    let mut wanted = (0..blocks.len()).filter(|&at| is_wanted(&blocks[at]));
    [wanted.next(), wanted.next_back()].into_iter().flatten().collect()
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

/// Whether padding is plain to see: zeros from just after the `last` block to just before more data.
pub(super) fn is_seam(files: &Files, file: u64, last: &Range<u64>, padding: &Range<u64>) -> bool {
    let has_data = |bytes| files.read(FileName::Data(file), bytes).is_ok_and(|it| !is_zero(&it));
    padding.end - padding.start >= TELLING_ZEROS
        && is_blank(files, file, padding)
        && has_data(last.start.max(last.end.saturating_sub(8))..last.end)
        && has_data(padding.end..padding.end.saturating_add(16))
}
