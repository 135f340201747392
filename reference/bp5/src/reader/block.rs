//! The blocks of a variable, and each rank's part of them.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::shape::is_inside;
use super::stored_step::StoredStep;
use crate::buffer::volume;
use crate::format::array_entry::ArrayEntry;
use crate::format::bytes::Cursor;
use crate::format::field_name::Declaration;
use crate::format::segments::NO_DATA;
use crate::format::variables::Content;
use crate::{
    ArrayOrder, ElementType, Error, FileName, MinMax, Result, Rule, Value, Variable, VariableKind,
    limits, operators,
};

/// What one rank wrote of a variable in one step. Tuples are row-major, and a value is one block.
pub(crate) struct Part {
    pub step: Arc<StoredStep>,
    pub rank: usize,
    /// Where the variable lies in `md.0`.
    pub offset: u64,
    /// The number, within the variable, of this part's first block.
    pub first_block: usize,
    pub entry: ArrayEntry,
    pub value: Option<Value>,
}

impl Part {
    pub fn new(
        step: &Arc<StoredStep>,
        rank: usize,
        declaration: &Declaration,
        content: Content,
        offset: u64,
    ) -> Result<Self> {
        let one_block = || ArrayEntry { locations: vec![0], ..ArrayEntry::default() };
        let (mut entry, value) = match content {
            Content::Array(entry) => (entry, None),
            Content::Value(value) if declaration.kind == VariableKind::GlobalValue => {
                (one_block(), Some(value))
            }
            Content::Value(value) => {
                let starts = vec![rank as u64];
                (ArrayEntry { dimensions: 1, starts, counts: vec![1], ..one_block() }, Some(value))
            }
        };
        if step.dataset.header.array_order == ArrayOrder::ColumnMajor {
            for tuples in [&mut entry.shape, &mut entry.counts, &mut entry.starts] {
                tuples.chunks_mut(entry.dimensions.max(1)).for_each(<[u64]>::reverse);
            }
        }
        let part = Self { step: step.clone(), rank, offset, first_block: 0, entry, value };

        let size = declaration.element_type.size() as u64;
        let overflows =
            |count: &&[u64]| volume(count).and_then(|cells| cells.checked_mul(size)).is_none();
        match part.entry.counts.chunks(part.entry.dimensions.max(1)).find(overflows) {
            Some(count) => {
                Err(part.error(Rule::ArrayEntry, format!("no file can hold a block of {count:?}")))
            }
            None => Ok(part),
        }
    }

    pub fn error(&self, rule: Rule, message: String) -> Error {
        Error::damaged(rule, message).at(FileName::Metadata, self.offset)
    }
}

/// One block of a variable: what one rank wrote in one call. A single value is a block too.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub(crate) variable: &'a Variable,
    pub(crate) part: &'a Part,
    /// The block's number within its part.
    pub(crate) index: usize,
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
    pub fn start(&self) -> Option<&'a [u64]> {
        self.variable.shape().map(|_| self.tuple(&self.part.entry.starts))
    }

    /// The block's extent along each axis.
    pub fn count(&self) -> &'a [u64] {
        self.tuple(&self.part.entry.counts)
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

    pub(crate) fn operator_number(&self) -> Result<Option<u8>> {
        if !self.has_operator() || self.byte_length() == 0 {
            return Ok(None);
        }
        let (file, bytes) = self.extent()?;
        let mut number = [0];
        self.part.step.dataset.files.read_into(file, bytes.start, &mut number)?;
        Ok(Some(number[0]))
    }

    pub(crate) fn has_operator(&self) -> bool {
        !self.part.entry.payload_sizes.is_empty()
    }

    /// Whether some of its cells lie outside the variable's shape.
    #[allow(dead_code)]
    pub(crate) fn overhangs(&self) -> bool {
        let placed = self.start().zip(self.variable.shape()).filter(|_| !self.count().contains(&0));
        placed.is_some_and(|(start, shape)| !is_inside(start, self.count(), shape))
    }

    /// Whether any bytes of a data file belong to the block.
    pub(crate) fn has_data(&self) -> bool {
        self.value().is_none() && self.byte_length() > 0 && self.location() != NO_DATA
    }

    /// The bytes in the block's elements.
    pub(crate) fn byte_length(&self) -> u64 {
        volume(self.count()).unwrap_or(0) * self.variable.element_type().size() as u64
    }

    /// The bytes that it takes in its data file.
    pub(crate) fn stored_length(&self) -> u64 {
        self.part.entry.payload_sizes.get(self.index).copied().unwrap_or_else(|| self.byte_length())
    }

    /// Where it starts, counted through its rank's segments.
    pub(crate) fn location(&self) -> u64 {
        self.part.entry.locations[self.index]
    }

    /// Where the block's elements or its payload lie.
    pub(crate) fn extent(&self) -> Result<(FileName, Range<u64>)> {
        if self.location() == NO_DATA {
            let what = match self.variable.declaration.is_derived {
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
        dataset.files.require(file, bytes.clone())?;
        let payload = dataset.files.read(file, bytes.clone())?;
        let payload =
            Cursor::new(&payload, file, bytes.start, dataset.header.byte_order, Rule::Payload);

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

    pub(crate) fn statistics(&self) -> Statistics {
        let element_type = self.variable.element_type();
        let (min, max) = match self.value() {
            _ if !element_type.is_ordered() => return Statistics::Unknown,
            _ if self.byte_length() == 0 => return Statistics::Nothing,
            Some(value) if is_nan(value) => return Statistics::Nothing,
            Some(value) => (value.clone(), value.clone()),
            None => {
                let size = element_type.size();
                let Some(pair) = self.part.entry.min_max.chunks_exact(2 * size).nth(self.index)
                else {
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

    fn tuple(&self, tuples: &'a [u64]) -> &'a [u64] {
        let dimensions = self.part.entry.dimensions;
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
