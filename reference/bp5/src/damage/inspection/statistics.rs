//! Finds statistics that were replaced by zeros in `md.0`.
//!
//! Blocks that hold only zeros have just such statistics, so only their data can tell.

use std::collections::BTreeSet;
use std::ops::Range;

use super::examined::{Examined, Flaw, Scope};
use super::zeros::{SECTOR_BYTES, zeroed_sectors};
use crate::damage::verify::{PADDING_BYTES, SMALL_BLOCK_BYTES, has_stray_end, verify_at};
use crate::{Block, Error, FileName, Rule};

/// One block in so many is looked at. A sector holds the statistics of at least twice as many.
const SAMPLING: usize = 16;
/// Compressed blocks up to this size are decoded for a look.
const MOST_DECODED: u64 = 4 << 20;

/// Sectors in a row that are zero, and the blocks whose statistics they touch.
struct Stretch {
    bytes: Range<u64>,
    /// By variable and number.
    blocks: BTreeSet<(usize, usize)>,
    /// The ranks of those blocks, unless the sectors hold nothing but one list of statistics.
    spoiled_ranks: BTreeSet<usize>,
}

/// The blocks to read, because a sample of them is not as zero as their statistics say.
pub(super) fn doubted(examined: &Examined) -> BTreeSet<(usize, usize)> {
    let is_refuted = |&block: &(usize, usize)| refutes_at_a_glance(examined.block(block));
    let is_doubted = |Stretch { blocks, .. }: &Stretch| {
        blocks.iter().step_by(SAMPLING).chain(blocks.last()).any(is_refuted)
    };
    stretches(examined).into_iter().filter(is_doubted).flat_map(|stretch| stretch.blocks).collect()
}

/// Blames `md.0`, and not the data, where most of the blocks of a stretch are at odds with it.
pub(super) fn reassign(examined: &mut Examined) {
    let refuted = |flaw: &Flaw| match (&flaw.scope, flaw.problem.rule()) {
        (&Scope::Block(place, number), Some(Rule::Statistics)) => Some((place, number)),
        _ => None,
    };
    if !examined.flaws.iter().any(|flaw| refuted(flaw).is_some()) {
        return;
    }
    for Stretch { bytes, blocks, spoiled_ranks } in stretches(examined) {
        let within = |flaw| refuted(flaw).filter(|block| blocks.contains(block));
        let flaws = examined.flaws.iter().enumerate();
        let flaws: Vec<_> = flaws.filter_map(|(at, flaw)| Some((at, within(flaw)?))).collect();
        let is_zeroed = 2 * flaws.len() > blocks.len() && bytes.end - bytes.start >= SECTOR_BYTES;
        let zeroed = |what: &str| {
            let message =
                format!("{what} zeros here, but the data of {} blocks is not", flaws.len());
            Error::damaged(Rule::Statistics, message).at(FileName::Metadata, bytes.start)
        };
        for &(at, (place, number)) in &flaws {
            let flaw = &mut examined.flaws[at];
            if is_zeroed {
                flaw.scope = Scope::Statistics(place, number);
                flaw.problem = examined.variables[place].place(zeroed("its statistics are"));
            } else {
                let hint = "they lie among zeros in md.0, which may be what has changed";
                flaw.problem = flaw.problem.clone().and(hint);
            }
        }
        if is_zeroed && spoiled_ranks.is_empty() {
            // It is now known what these zeros cost, even if they run on into the next step.
            examined.flaws.retain(|Flaw { scope, problem, .. }| {
                !matches!(scope, Scope::Step | Scope::Attributes)
                    || problem.file() != Some(FileName::Metadata)
                    || problem.offset().is_none_or(|offset| !bytes.contains(&offset))
            });
        }
        for rank in spoiled_ranks.into_iter().filter(|_| is_zeroed) {
            let problem = zeroed(&format!("statistics and more of rank {rank} are"));
            examined.add(Scope::Rank(rank), problem.within(format!("step {}", examined.number)));
        }
    }
}

fn refutes_at_a_glance(block: Block<'_>) -> bool {
    let Ok((file, bytes)) = block.extent() else { return false };
    match block.byte_length() <= if block.has_operator() { MOST_DECODED } else { SMALL_BLOCK_BYTES }
    {
        true => verify_at(block, file, bytes).is_err(),
        false => has_stray_end(block, file, &bytes),
    }
}

fn stretches(examined: &Examined) -> Vec<Stretch> {
    let Some(stored) = examined.stored() else { return Vec::new() };
    let (step, mut stretches) = (&stored.indexed.record.metadata, Vec::<Stretch>::new());
    for start in zeroed_sectors(stored, step.clone()) {
        let end = step.end.min(start + SECTOR_BYTES);
        match stretches.last_mut() {
            Some(last) if last.bytes.end == start => last.bytes.end = end,
            _ => stretches.push(Stretch {
                bytes: start..end,
                blocks: BTreeSet::new(),
                spoiled_ranks: BTreeSet::new(),
            }),
        }
    }
    for (place, variable) in examined.variables.iter().enumerate() {
        for part in variable.parts.iter().filter(|part| !part.min_max().is_empty()) {
            // The list is a slice of the step's bytes.
            let start = step.start
                + (part.min_max().as_ptr().addr() - stored.bytes().as_ptr().addr()) as u64;
            let (end, each) =
                (start + part.min_max().len() as u64, 2 * variable.element_type().size() as u64);
            let first = stretches.partition_point(|stretch| stretch.bytes.end <= start);
            for Stretch { bytes, blocks, spoiled_ranks } in
                stretches[first..].iter_mut().take_while(|stretch| stretch.bytes.start < end)
            {
                let touched = bytes.start.saturating_sub(start) / each
                    ..(bytes.end.min(end) - start).div_ceil(each);
                let numbers = touched.map(|index| part.first_block + index as usize);
                let has_data = |&number: &usize| {
                    variable.block(number).is_ok_and(|it| it.has_data() && it.byte_length() > 0)
                };
                blocks.extend(numbers.filter(has_data).map(|number| (place, number)));
                let is_padding = bytes.end == step.end && bytes.end < end + PADDING_BYTES;
                if bytes.start < start || (bytes.end > end && !is_padding) {
                    spoiled_ranks.insert(part.rank);
                }
            }
        }
    }
    stretches
}
