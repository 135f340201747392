//! The blocks of a variable: their places, their statistics, and where their bytes lie.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::part::Part;
use crate::buffer::{is_inside, volume};
use crate::fast::block_index::Extent;
use crate::fast::runs::Runs;
use crate::format::bytes::Cursor;
use crate::format::segments::NO_DATA;
use crate::{
    ArrayOrder, ElementType, Error, ErrorKind, FileName, MinMax, Result, Rule, Value, Variable,
    VariableKind, limits, operators,
};

/// One block of a variable: what one rank wrote in one call. A single value is a block too.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub(crate) variable: &'a Variable,
    pub(crate) part: &'a Part,
    /// The block's number within its part.
    pub(crate) index: usize,
}

impl Variable {
    /// The blocks, by rank and then in the order written.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.parts.iter().flat_map(|part| self.blocks_of(part))
    }

    pub(crate) fn blocks_of<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = Block<'a>> {
        (0..part.block_count()).map(move |index| Block { variable: self, part, index })
    }

    /// The block with this number.
    #[inline]
    pub fn block(&self, number: usize) -> Result<Block<'_>> {
        if number >= self.block_count() {
            return Err(self.no_block(number));
        }
        Ok(self.nth_block(number))
    }

    #[cold]
    fn no_block(&self, number: usize) -> Error {
        let message = format!("there is no block {number} among its {}", self.block_count());
        self.place(Error::new(ErrorKind::NotFound, message).citing(Rule::SelectionBounds))
    }

    #[inline]
    pub(crate) fn nth_block(&self, number: usize) -> Block<'_> {
        let part = &self.parts[self.parts.partition_point(|part| part.first_block <= number) - 1];
        Block { variable: self, part, index: number - part.first_block }
    }

    /// The numbers of some blocks among which are all that meet a box; none if all are to be tried.
    pub(super) fn candidates(&self, wanted: Extent<'_>) -> Option<Vec<usize>> {
        let extent_of = |number| {
            let block = self.nth_block(number);
            (block.start().unwrap_or_default(), block.count())
        };
        let is_partial = self.shape() != Some(wanted.1);
        is_partial.then(|| self.parts.index.candidates(self.block_count(), extent_of, wanted))?
    }

    /// The statistics of all blocks, from the metadata alone. None if those of any block are
    /// unknown, or if no block has anything to compare.
    pub fn min_max(&self) -> Option<MinMax> {
        let counted = if self.kind() == VariableKind::GlobalValue { 1 } else { usize::MAX };
        let mut merged = None;
        for block in self.blocks().take(counted) {
            match block.statistics() {
                Statistics::Known(min_max) => merged = MinMax::merge(merged, Some(min_max)),
                Statistics::Nothing => {}
                Statistics::Unknown => return None,
            }
        }
        merged
    }

    /// Whether the statistics of every block are known, if only to say that it is empty or all NaN.
    pub fn has_statistics(&self) -> bool {
        self.blocks().all(|block| !matches!(block.statistics(), Statistics::Unknown))
    }
}

impl<'a> Block<'a> {
    /// The number by which [`Selection::block`](crate::Selection::block) picks this block.
    pub fn number(&self) -> usize {
        self.part.first_block + self.index
    }

    /// The rank that wrote the block.
    pub fn rank(&self) -> usize {
        self.part.rank
    }

    /// Where the block starts in the variable's shape; none in a local array. It may reach beyond
    /// the shape, and that part is read only by selecting the block.
    #[inline]
    pub fn start(&self) -> Option<&'a [u64]> {
        self.variable.shape().map(|_| self.tuple(self.part.starts()))
    }

    /// The block's extent along each axis.
    #[inline]
    pub fn count(&self) -> &'a [u64] {
        self.tuple(self.part.counts())
    }

    /// The value, if the variable is a global or local value.
    pub fn value(&self) -> Option<&'a Value> {
        self.part.value.as_ref()
    }

    /// The block's statistics. None if they are unknown, or if it has nothing to compare.
    pub fn min_max(&self) -> Option<MinMax> {
        match self.statistics() {
            Statistics::Known(min_max) => Some(min_max),
            Statistics::Unknown | Statistics::Nothing => None,
        }
    }

    /// The name of the operator that encoded the block, such as `bzip2`. This reads the data file.
    pub fn operator(&self) -> Result<Option<String>> {
        Ok(self.operator_number()?.map(|number| operators::name(number).into_owned()))
    }

    /// Whether its operator may have changed its values. This too reads the data file.
    pub fn is_lossy(&self) -> Result<bool> {
        Ok(self.operator_number()?.is_some_and(operators::is_lossy))
    }

    pub(crate) fn operator_number(&self) -> Result<Option<u8>> {
        if !self.has_operator() || self.byte_length() == 0 {
            return Ok(None);
        }
        let (file, bytes) = self.extent()?;
        let mut number = [0];
        let dataset = self.variable.dataset();
        dataset.confirmed(dataset.read(file, &Runs::one(bytes), 0, &mut number))?;
        Ok(Some(number[0]))
    }

    pub(crate) fn has_operator(&self) -> bool {
        !self.part.payload_sizes().is_empty()
    }

    /// Whether some of its cells lie outside the variable's shape.
    pub(crate) fn overhangs(&self) -> bool {
        let placed = self.start().zip(self.variable.shape()).filter(|_| !self.count().contains(&0));
        placed.is_some_and(|(start, shape)| !is_inside(start, self.count(), shape))
    }

    /// Whether any bytes of a data file belong to the block.
    pub(crate) fn has_data(&self) -> bool {
        self.value().is_none() && self.byte_length() > 0 && self.location() != NO_DATA
    }

    /// Whether it has data, or is empty and still has a payload.
    pub(crate) fn takes_space(&self) -> bool {
        self.value().is_none() && self.stored_length() > 0 && self.location() != NO_DATA
    }

    /// The bytes in the block's elements.
    pub(crate) fn byte_length(&self) -> u64 {
        volume(self.count()).unwrap_or(0) * self.variable.element_type().size() as u64
    }

    /// The bytes that it takes in its data file.
    pub(crate) fn stored_length(&self) -> u64 {
        self.part.payload_sizes().get(self.index).copied().unwrap_or_else(|| self.byte_length())
    }

    /// Where it starts, counted through its rank's segments.
    pub(crate) fn location(&self) -> u64 {
        self.part.locations().get(self.index).copied().unwrap_or(0)
    }

    /// Where the block's elements or its payload lie.
    pub(crate) fn extent(&self) -> Result<(FileName, Range<u64>)> {
        if self.location() == NO_DATA {
            let what = match self.variable.declaration().is_derived {
                true => "it is a derived variable whose values were not stored",
                false => "only its statistics were stored",
            };
            return Err(Error::unsupported(Rule::DataElsewhere, what)
                .at(FileName::Metadata, self.part.offset));
        }
        let length = self.stored_length();
        if self.byte_length() / limits::INFLATION > length {
            let message =
                format!("a payload of {length} bytes claims to hold {}", self.byte_length());
            return Err(self.part.error(Rule::Payload, message));
        }
        self.part.step.locate(self.part.rank, self.location(), length)
    }

    /// The elements that the block's payload stands for, in the writer's byte order.
    pub(crate) fn decode_payload(&self) -> Result<Vec<u8>> {
        let (file, bytes) = self.extent()?;
        let dataset = &self.part.step.dataset;
        dataset.require(file, bytes.clone())?;
        self.decode(file, bytes.start, &dataset.read_new(file, bytes)?)
    }

    /// As [`decode_payload`](Self::decode_payload), from bytes that lie at `offset` in `file`.
    pub(crate) fn decode(&self, file: FileName, offset: u64, payload: &[u8]) -> Result<Vec<u8>> {
        let dataset = &self.part.step.dataset;
        let payload = Cursor::new(payload, file, offset, dataset.header.byte_order, Rule::Payload);
        let mut count = self.count().to_vec();
        if dataset.header.array_order == ArrayOrder::ColumnMajor {
            count.reverse();
        }
        let (element_type, writer_version) =
            (self.variable.element_type(), dataset.header.writer_version);
        operators::decode(
            payload,
            &operators::Block { element_type, count: &count, writer_version },
        )
    }

    /// As [`decode_payload`](Self::decode_payload), for a read of a part, which others tend to follow.
    pub(super) fn decode_and_keep(&self) -> Result<Arc<Vec<u8>>> {
        let key = (self.part.offset, self.index, self.byte_length());
        let decode = || Ok((self.decode_payload()?.into(), self.byte_length() as usize));
        self.variable.dataset().decoded.get_or_make(&key, decode)
    }

    pub(crate) fn statistics(&self) -> Statistics {
        let element_type = self.variable.element_type();
        let (min, max) = match self.value() {
            _ if !element_type.is_ordered() => return Statistics::Unknown,
            _ if self.byte_length() == 0 => return Statistics::Nothing,
            Some(value) if is_nan(value) => return Statistics::Nothing,
            Some(value) => (value.clone(), value.clone()),
            None => {
                let size = element_type.size();
                let Some(pair) = self.part.min_max().chunks_exact(2 * size).nth(self.index) else {
                    return Statistics::Unknown;
                };
                let decode = |bytes| {
                    Value::decode(bytes, element_type, self.part.step.dataset.header.byte_order)
                };
                (decode(&pair[..size]), decode(&pair[size..]))
            }
        };
        let stored = MinMax { min, max };
        match stored.min.compare(&stored.max) {
            Some(Ordering::Less | Ordering::Equal) => Statistics::Known(stored),
            // +0 and -0, from a writer that cannot tell them apart.
            Some(Ordering::Greater) if stored.min == stored.max => {
                Statistics::Known(MinMax { min: stored.max, max: stored.min })
            }
            Some(Ordering::Greater) if is_float(element_type) => Statistics::Nothing,
            // ADIOS2 lets NaN into its statistics, and then the other one cannot be trusted either.
            _ => Statistics::Unknown,
        }
    }

    #[inline]
    fn tuple(&self, tuples: &'a [u64]) -> &'a [u64] {
        let dimensions = self.part.dimensions;
        &tuples[self.index * dimensions..][..dimensions]
    }
}

pub(crate) enum Statistics {
    Known(MinMax),
    /// The block is empty or all NaN.
    Nothing,
    Unknown,
}

fn is_float(element_type: ElementType) -> bool {
    matches!(element_type, ElementType::F32 | ElementType::F64)
}

pub(super) fn is_nan(value: &Value) -> bool {
    is_float(value.element_type()) && value.compare(value).is_none()
}

impl fmt::Debug for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut block = f.debug_struct("Block");
        block
            .field("rank", &self.rank())
            .field("start", &self.start())
            .field("count", &self.count());
        block.finish_non_exhaustive()
    }
}
