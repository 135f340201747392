//! Finds a step whose metadata was partly replaced by zeros, as after a crash of its file system.
//!
//! Zeros are valid counts, starts and statistics, so such a step may still decode. Each clue here
//! has an innocent cause as well. It takes two of them to call a record damaged.

use std::cell::LazyCell;
use std::ops::Range;

use super::claim::Claim;
use super::examined::{Examined, Scope};
use crate::damage::verify::{PADDING_BYTES, STRIPE_BYTES, is_zero, stored_range};
use crate::reader::stored_step::StoredStep;
use crate::{Block, Error, FileName, Rule, Variable, VariableKind};

/// The least that a disk loses at once.
pub(super) const SECTOR_BYTES: u64 = 512;
/// Some builds of ADIOS2 pad a segment to this, the size of their `max_align_t`.
const WIDE_PADDING_BYTES: u64 = 32;
/// Many a sound step ends in fewer zeros than this: the start and location of its last block.
const UNUSUAL_TAIL_BYTES: u64 = 64;

/// The step's `claims` are in order.
pub(super) fn find(examined: &Examined, claims: &[Claim]) -> Vec<(Scope, Error)> {
    let Some(stored) = examined.stored() else { return Vec::new() };
    let damaged = |offset, clues: &[&str]| {
        let message = format!("step {}: {}", examined.number, clues.join(", and "));
        Error::damaged(Rule::ArrayEntry, message).at(FileName::Metadata, offset)
    };
    if let Some(offset) = zeros_into_next_step(stored) {
        let problem = damaged(offset, &["zeros run from here over the start of the next step"]);
        return vec![(Scope::Attributes, problem.clone()), (Scope::Step, problem)];
    }

    let mut clues = vec![Vec::new(); stored.ranks()];
    for variable in &examined.variables {
        odd_blocks(variable, |rank, clue| clues[rank].push(clue));
    }
    // The blocks of a variable that does not decode are not here to be counted.
    let is_complete = !examined.flaws.iter().any(|flaw| {
        matches!(flaw.scope, Scope::Variable(_)) && flaw.problem.file() != Some(FileName::Metadata)
    });
    let blocks = LazyCell::new(|| examined.blocks_by_rank());
    let start = |rank| stored.cursor().offset() + stored.table.variable_record_offset(rank);
    let zeros_in = |rank| {
        let first = zeroed_sectors(stored, start(rank)..start(rank + 1)).next();
        first.filter(|at| at + UNUSUAL_TAIL_BYTES <= stored.indexed.record.metadata.end)
    };
    // ADIOS2 2.8 stores another number as the size of a rank's data.
    let has_true_sizes = stored.dataset.header.writer_version.is_none_or(|it| it >= (2, 9));
    for (rank, record) in stored.variable_records().flatten().filter(|_| is_complete) {
        let size = record.data_size().ok().filter(|_| has_true_sizes).unwrap_or(0);
        let is_foreign = |claim: &Claim| examined.block(claim.block).rank() != rank;
        // This clue takes long to find, and decides nothing alone.
        if (!clues[rank].is_empty() || zeros_in(rank).is_some())
            && has_hole(stored, rank, &blocks[rank], size, claims, is_foreign)
        {
            clues[rank].push("its blocks do not add up to the data that it wrote");
        }
    }

    let judge = |(rank, mut clues): (usize, Vec<&str>)| {
        clues.sort_unstable();
        clues.dedup();
        let zeros = clues.first().and_then(|_| zeros_in(rank));
        clues.extend(zeros.map(|_| "its record holds a run of zeros here"));
        let problem = || damaged(zeros.unwrap_or(start(rank)), &clues);
        (clues.len() > 1)
            .then(|| (Scope::Rank(rank), problem().and(format_args!("rank {rank} wrote it"))))
    };
    clues.into_iter().enumerate().filter_map(judge).collect()
}

fn odd_blocks(variable: &Variable, mut note: impl FnMut(usize, &'static str)) {
    for block in
        variable.blocks().filter(|block| block.value().is_none() && block.byte_length() == 0)
    {
        if stored_range(&block).is_some_and(|range| range.min == range.max) {
            note(block.rank(), "empty blocks have statistics");
        }
    }
    for part in variable.parts.iter().filter(|part| part.value.is_none()) {
        if part.block_count() == 0 {
            note(part.rank, "an array has no block");
        }
        if variable.kind() == VariableKind::GlobalArray
            && piles_up(part.starts())
            && fits_without_overlap(variable)
        {
            note(part.rank, "many blocks lie on top of each other at the origin");
        }
    }
}

fn piles_up(starts: &[u64]) -> bool {
    let mut runs = starts.split(|&start| start != 0);
    runs.any(|zeros| (SECTOR_BYTES as usize / 8..starts.len()).contains(&zeros.len()))
}

/// Blocks that were meant to overlap usually hold more cells than their shape.
fn fits_without_overlap(variable: &Variable) -> bool {
    let cells = |extents: &[u64]| extents.iter().copied().fold(1, u64::saturating_mul);
    let filled = || variable.blocks().filter(Block::has_data);
    let at_origin =
        filled().filter(|block| block.start().is_some_and(|at| at.iter().all(|&x| x == 0)));
    let written = filled().map(|block| cells(block.count())).fold(0, u64::saturating_add);
    at_origin.count() > 1 && written <= variable.shape().map_or(0, cells)
}

/// Whether some of a rank's data is neither a block, nor padding, nor a block of another rank.
fn has_hole(
    stored: &StoredStep,
    rank: usize,
    blocks: &[Block<'_>],
    size: u64,
    claims: &[Claim],
    is_foreign: impl Fn(&Claim) -> bool,
) -> bool {
    let is_filled = |location| {
        let (file, hole) = (stored.data_file(rank), stored.claimed(rank, location, 0));
        hole.is_none_or(|hole| {
            let next = claims.partition_point(|it| (it.file(), it.start) < (file, hole.start));
            claims.get(next).is_some_and(|it| {
                it.file() == file && is_foreign(it) && it.start - hole.start < PADDING_BYTES
            })
        })
    };
    let ends = blocks.iter().map(|block| block.location().saturating_add(block.stored_length()));
    let starts =
        blocks.iter().map(|block| (block.location(), block.variable.element_type().size()));
    // A size of 0 says nothing.
    let mut gaps = [0].into_iter().chain(ends).zip(starts.chain([(size, 0)]));
    gaps.any(|(end, (next, alignment))| {
        let is_padding = |unit| end.checked_next_multiple_of(unit) == Some(next);
        next.saturating_sub(end) >= PADDING_BYTES + alignment as u64
            && ![WIDE_PADDING_BYTES, SECTOR_BYTES, STRIPE_BYTES].into_iter().any(is_padding)
            && !is_filled(end)
    })
}

/// Where in these bytes of a step a sector starts that is zero, as far as the step goes.
pub(super) fn zeroed_sectors(stored: &StoredStep, bytes: Range<u64>) -> impl Iterator<Item = u64> {
    let step = stored.cursor();
    let starts =
        (bytes.start.next_multiple_of(SECTOR_BYTES)..bytes.end).step_by(SECTOR_BYTES as usize);
    starts.filter(move |start| {
        let rest = &step.rest()[(start - step.offset()) as usize..];
        is_zero(&rest[..rest.len().min(SECTOR_BYTES as usize)])
    })
}

/// No step opens with a zero, so a sector that holds this step's end and such a word is lost.
fn zeros_into_next_step(stored: &StoredStep) -> Option<u64> {
    let step = &stored.indexed.record.metadata;
    let last_sector = step.start.max(step.end - step.end % SECTOR_BYTES)..step.end;
    let offset = zeroed_sectors(stored, last_sector).next()?;
    let next = stored.dataset.files.read(FileName::Metadata, step.end..step.end + 8).ok()?;
    is_zero(&next).then_some(offset)
}
