//! Holds array data against the metadata: payloads must decode, and statistics match.

use crate::reader::block::Statistics;
use crate::{Block, ElementType, Error, ErrorKind, MinMax, Result, Rule, Value, operators};

/// A multiple of the size of every number.
const CHUNK_BYTES: u64 = 1 << 20;

/// What this build cannot read may well be sound, and statistics spoiled by NaN lose no data.
pub(crate) fn is_lesser(problem: &Error) -> bool {
    problem.kind() == ErrorKind::Unsupported || problem.rule() == Some(Rule::StatisticsEdges)
}

/// The first damage, or else the first lesser problem, which must not hide what `next` would find.
pub(crate) fn gravest(first: Result<()>, next: impl FnOnce() -> Result<()>) -> Result<()> {
    match first {
        Ok(()) => next(),
        Err(lesser) if is_lesser(&lesser) => {
            Err(next().err().filter(|problem| !is_lesser(problem)).unwrap_or(lesser))
        }
        damage => damage,
    }
}

/// Returns the first damage, or else the first lesser problem. `progress` is told of bytes read.
pub(crate) fn verify_blocks<'a>(
    blocks: impl Iterator<Item = Block<'a>>,
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    let (mut chunk, mut verified) = (Vec::new(), Ok(()));
    for block in blocks.filter(Block::has_data) {
        let place = |problem: Error| {
            block.variable.place(problem.within(format_args!("block {}", block.number())))
        };
        verified = gravest(verified, || verify_block(block, &mut chunk, progress).map_err(place));
    }
    verified
}

fn verify_block(
    block: Block<'_>,
    chunk: &mut Vec<u8>,
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    let (variable, element_type) = (block.variable, block.variable.element_type());
    let (mut found, mut has_nan) = (None, false);
    let mut take = |elements: &mut [u8]| {
        if element_type.is_number() && element_type.is_ordered() {
            variable.byte_order().swap_with_native(elements, element_type.size());
            found = MinMax::merge(found.take(), MinMax::of_bytes(elements, element_type));
            has_nan = has_nan || holds_nan(elements, element_type);
        }
        progress(elements.len() as u64);
    };

    let (file, bytes) = block.extent()?;
    if let Some(operator) = block.operator_number()? {
        block.decode_payload()?.chunks_mut(CHUNK_BYTES as usize).for_each(&mut take);
        // Statistics are those of the elements before they were encoded.
        if operators::is_lossy(operator) {
            return Ok(());
        }
    } else {
        for offset in bytes.clone().step_by(CHUNK_BYTES as usize) {
            chunk.resize(CHUNK_BYTES.min(bytes.end - offset) as usize, 0);
            variable.dataset().files.read_into(file, offset, chunk)?;
            take(chunk);
        }
    }

    let stored = match block.statistics() {
        Statistics::Unknown => return Ok(()),
        Statistics::Known(stored) => Some(stored),
        Statistics::Nothing => None,
    };
    // Equality of values, not of bits: other writers do not tell the two zeros apart.
    if stored == found {
        return Ok(());
    }
    let describe = |of: &Option<MinMax>| {
        of.as_ref().map_or("nothing".into(), |of| format!("{} to {}", of.min, of.max))
    };
    let message = format!(
        "its statistics say {}, but its data spans {}",
        describe(&stored),
        describe(&found)
    );
    let is_infinite = |value: &Value| {
        value
            .convert(ElementType::F64)
            .is_ok_and(|wide| wide.get::<f64>().is_some_and(f64::is_infinite))
    };
    let problem = match has_nan
        || found.is_some_and(|found| is_infinite(&found.min) && found.min == found.max)
    {
        true => Error::damaged(Rule::StatisticsEdges, message)
            .and("ADIOS2 gets them wrong for NaN and infinities"),
        false => Error::damaged(Rule::Statistics, message),
    };
    Err(problem.at(file, bytes.start))
}

fn holds_nan(elements: &[u8], element_type: ElementType) -> bool {
    // No early exit, so that the scan compiles to vector instructions.
    match element_type {
        ElementType::F32 => elements
            .as_chunks()
            .0
            .iter()
            .fold(false, |seen, &x| seen | f32::from_ne_bytes(x).is_nan()),
        ElementType::F64 => elements
            .as_chunks()
            .0
            .iter()
            .fold(false, |seen, &x| seen | f64::from_ne_bytes(x).is_nan()),
        _ => false,
    }
}
