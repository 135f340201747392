//! Holds one block's data against its metadata: a payload must decode, and statistics match.

use std::ops::Range;

use crate::reader::block::Statistics;
use crate::{
    Block, ElementType, Error, ErrorKind, FileName, MinMax, Result, Rule, Value, operators,
};

/// A multiple of the size of every number.
const CHUNK_BYTES: u64 = 1 << 20;
/// A larger block is read whole only where nothing less decides.
pub(crate) const SMALL_BLOCK_BYTES: u64 = 16 << 10;
/// What is read of each end of a larger one. A multiple of the size of every number.
const END_BYTES: u64 = 512;
/// By default, ADIOS2 starts whatever it adds to a data file at a multiple of this.
pub(crate) const STRIPE_BYTES: u64 = 4096;
/// It pads a segment to a multiple of this.
pub(crate) const PADDING_BYTES: u64 = 16;

/// What reading a block showed, if nothing was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    /// Its statistics hold, or its payload decodes.
    Verified,
    /// It has neither.
    Unverifiable { is_zero: bool },
}

/// What this build cannot read may well be sound, and statistics that are off lose no data.
pub(crate) fn is_lesser(problem: &Error) -> bool {
    problem.kind() == ErrorKind::Unsupported
        || matches!(problem.rule(), Some(Rule::StatisticsEdges | Rule::AbsentStatistics))
}

pub(crate) fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

/// A block's statistics as they are stored, be they NaN or the wrong way round.
pub(crate) fn stored_range(block: &Block<'_>) -> Option<MinMax> {
    let (element_type, order) = (block.variable.element_type(), block.variable.byte_order());
    if !element_type.is_number() || !element_type.is_ordered() {
        return None;
    }
    let size = element_type.size();
    let (min, max) = block.part.min_max().chunks_exact(2 * size).nth(block.index)?.split_at(size);
    let decode = |bytes| Value::decode(bytes, element_type, order);
    Some(MinMax { min: decode(min), max: decode(max) })
}

/// The range of some of a block's elements, as they lie in its file.
pub(crate) fn range_of(block: &Block<'_>, elements: &mut [u8]) -> Option<MinMax> {
    let element_type = block.variable.element_type();
    block.variable.byte_order().swap_with_native(elements, element_type.size());
    MinMax::of_bytes(elements, element_type)
}

/// Whether either end of a large block has an element beyond its statistics. Two small reads tell.
pub(crate) fn has_stray_end(block: Block<'_>, file: FileName, bytes: &Range<u64>) -> bool {
    let (Statistics::Known(stored), false) = (block.statistics(), block.has_operator()) else {
        return false;
    };
    let lies_outside = |start: u64| {
        let end = block.variable.dataset().files.read(file, start..start + END_BYTES);
        let Ok(mut end) = end else { return true };
        MinMax::merge(Some(stored.clone()), range_of(&block, &mut end)).as_ref() != Some(&stored)
    };
    [bytes.start, bytes.end - END_BYTES].into_iter().any(lies_outside)
}

/// Verifies a block on the assumption that it lies at `bytes`.
pub(crate) fn verify_at(block: Block<'_>, file: FileName, bytes: Range<u64>) -> Result<Proof> {
    let Some(seen) = see(block, file, bytes.clone())? else { return Ok(Proof::Verified) };
    match stored_range(&block) {
        Some(stored) => seen.judge(&block, &stored).map_err(|error| error.at(file, bytes.start)),
        None => Ok(Proof::Unverifiable { is_zero: seen.is_zero }),
    }
}

/// The range of a block's elements, whatever its statistics say.
pub(crate) fn true_range(block: Block<'_>) -> Result<Option<MinMax>> {
    let (file, bytes) = block.extent()?;
    Ok(see(block, file, bytes)?.and_then(|seen| seen.range))
}

/// Reads a block. None if it has a payload that decodes, and nothing more to hold it against.
fn see(block: Block<'_>, file: FileName, bytes: Range<u64>) -> Result<Option<Seen>> {
    let files = &block.variable.dataset().files;
    let mut seen = Seen { is_zero: true, ..Seen::default() };
    files.require(file, bytes.clone())?;
    if block.has_operator() {
        let payload = files.read(file, bytes.clone())?;
        let decoded = block.decode(file, bytes.start, &payload);
        let mut elements = decoded.map_err(|problem| unless_garbage(problem, &payload))?;
        // Statistics are those of the elements before they were encoded.
        let is_lossy = payload.first().is_some_and(|&number| operators::is_lossy(number));
        if is_lossy || stored_range(&block).is_none() {
            return Ok(None);
        }
        elements.chunks_mut(CHUNK_BYTES as usize).for_each(|chunk| seen.take(&block, chunk));
    } else {
        for start in bytes.clone().step_by(CHUNK_BYTES as usize) {
            seen.take(&block, &mut files.read(file, start..bytes.end.min(start + CHUNK_BYTES))?);
        }
    }
    Ok(Some(seen))
}

/// An operator that we cannot decode keeps to the header that all have: its third and fourth byte are 0.
fn unless_garbage(problem: Error, payload: &[u8]) -> Error {
    match (problem.file().zip(problem.offset()), payload) {
        (Some((file, offset)), &[_, _, third, fourth, ..])
            if problem.kind() == ErrorKind::Unsupported && [third, fourth] != [0, 0] =>
        {
            Error::damaged(Rule::Payload, "its payload has no operator's header").at(file, offset)
        }
        _ => problem,
    }
}

#[derive(Default)]
struct Seen {
    is_zero: bool,
    range: Option<MinMax>,
    pairwise: Pairwise,
}

impl Seen {
    fn take(&mut self, block: &Block<'_>, elements: &mut [u8]) {
        self.is_zero = self.is_zero && is_zero(elements);
        self.range = MinMax::merge(self.range.take(), range_of(block, elements));
        match block.variable.element_type() {
            ElementType::F32 => {
                elements
                    .as_chunks()
                    .0
                    .iter()
                    .for_each(|&x| self.pairwise.take(f32::from_ne_bytes(x).into()));
            }
            ElementType::F64 => {
                elements
                    .as_chunks()
                    .0
                    .iter()
                    .for_each(|&x| self.pairwise.take(f64::from_ne_bytes(x)));
            }
            _ => {}
        }
    }

    fn judge(self, block: &Block<'_>, stored: &MinMax) -> Result<Proof> {
        let nothing = MinMax::of_nothing(block.variable.element_type());
        // Equality of values, not of bits: other writers do not tell the two zeros apart.
        if self.range.as_ref().or(nothing.as_ref()) == Some(stored) {
            return Ok(Proof::Verified);
        }
        let describe = |range: Option<&MinMax>| match range {
            Some(MinMax { min, max }) if range != nothing.as_ref() => format!("{min} to {max}"),
            _ => "nothing".into(),
        };
        let (says, spans) = (describe(Some(stored)), describe(self.range.as_ref()));
        let problem = |rule| {
            Error::damaged(rule, format!("its statistics say {says}, but its data spans {spans}"))
        };
        let wide = |value: &Value| value.convert(ElementType::F64).ok()?.get::<f64>();
        let (min, max) = wide(&stored.min).zip(wide(&stored.max)).unwrap_or_default();
        let is_one_infinity = self.range.as_ref().is_some_and(|range| {
            range.min == range.max && wide(&range.min).is_some_and(f64::is_infinite)
        });
        let is_from_adios2 = block.variable.dataset().header.writer_version.is_some();

        match self.pairwise.explains(min, max) {
            // A reader takes these for unknown, so they mislead nobody.
            true if min.is_nan() || max.is_nan() => Ok(Proof::Verified),
            is_explained if is_explained || is_one_infinity => {
                Err(problem(Rule::StatisticsEdges)
                    .and("ADIOS2 gets them wrong for NaN and infinities"))
            }
            _ if is_from_adios2 && nothing.as_ref() == Some(stored) => {
                Err(problem(Rule::AbsentStatistics)
                    .and("ADIOS2 2.8 leaves them unset for spans and ghost cells"))
            }
            _ => Err(problem(Rule::Statistics)),
        }
    }
}

/// The extremes as C++'s `std::minmax_element` finds them, which ADIOS2 uses. It orders each pair
/// of elements first, so a NaN may stay the minimum for good, or make it forget the maximum so far.
#[derive(Default)]
struct Pairwise {
    extremes: Option<(f64, f64)>,
    unpaired: Option<f64>,
    has_nan: bool,
}

impl Pairwise {
    fn take(&mut self, element: f64) {
        self.has_nan |= element.is_nan();
        let Some(first) = self.unpaired.take() else { return self.unpaired = Some(element) };
        let (low, high) = if element < first { (element, first) } else { (first, element) };
        let (min, max) = self.extremes.unwrap_or((low, high));
        self.extremes =
            Some((if low < min { low } else { min }, if high < max { max } else { high }));
    }

    /// Whether a NaN in the block accounts for this stored range.
    fn explains(&self, min: f64, max: f64) -> bool {
        let found = match (self.extremes, self.unpaired) {
            (Some((min, max)), Some(last)) if last < min => (last, max),
            (Some((min, max)), Some(last)) => (min, if last < max { max } else { last }),
            (extremes, last) => extremes.or(last.zip(last)).unwrap_or_default(),
        };
        let same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
        // Other writers let one NaN spoil both.
        self.has_nan && (same(found.0, min) && same(found.1, max) || min.is_nan() && max.is_nan())
    }
}
