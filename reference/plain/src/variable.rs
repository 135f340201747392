//! What the ranks' records mean together (`variables.md`, "What the kinds mean").

use bp5_format::array_entry::{ArrayEntry, JOINED};
use bp5_format::field_name::Declaration;
use bp5_format::index::Header;
use bp5_format::struct_array::StructField;
use bp5_format::variables::Content;
use bp5_format::{ArrayOrder, ElementType, Error, FileName, Result, Rule, Value, VariableKind};

use crate::Statistics;

/// What one rank's record says of a variable.
pub(crate) struct Part {
    pub step: usize,
    pub rank: usize,
    /// Where it says so in `md.0`.
    pub offset: u64,
    pub declaration: Declaration,
    pub content: Content,
}

/// A variable in one step. Its tuples are row-major, whatever the writer's were.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name, kind and type.
    pub declaration: Declaration,
    /// Empty for a global value, and none for a local array.
    pub shape: Option<Vec<u64>>,
    /// By rank, and then in the order written.
    pub blocks: Vec<Block>,
    /// The one member of a struct array's elements that is to be read.
    pub member: Option<StructField>,
}

/// What one rank wrote with one call.
#[derive(Clone, Debug)]
pub struct Block {
    /// The rank that wrote it.
    pub rank: usize,
    /// Where it starts in the variable's shape. All zeros in a local array.
    pub start: Vec<u64>,
    /// Its extent along each axis.
    pub count: Vec<u64>,
    /// Its least and greatest element.
    pub statistics: Statistics,
    /// A single value lies in the record itself.
    pub value: Option<Value>,
    pub(crate) step: usize,
    pub(crate) offset: u64,
    pub(crate) location: u64,
    pub(crate) payload_length: Option<u64>,
}

impl Variable {
    /// `parts` are at least one, by step and then by rank. `ranks` counts all, with a part or not.
    pub(crate) fn assemble(parts: &[Part], ranks: usize, header: &Header) -> Result<Self> {
        let (first, mut blocks) = (&parts[0], Vec::new());
        let wanted = first.declaration.signature(first.dimensions());
        for part in parts {
            let found = part.declaration.signature(part.dimensions());
            if !found.reads_like(wanted) {
                return Err(part.error(Rule::TypeChange, format!("it is {found}, and {wanted}")));
            }
            blocks.extend(part.blocks(header)?);
        }
        let shape = match first.declaration.kind {
            VariableKind::GlobalValue => Some(Vec::new()),
            VariableKind::LocalValue => Some(vec![ranks as u64]),
            VariableKind::GlobalArray => {
                // The lowest rank's, of the last step if several are flattened.
                let last = parts[parts.len() - 1].step;
                Some(parts[parts.partition_point(|part| part.step < last)].shape(header)?)
            }
            VariableKind::JoinedArray => Some(join(first, &mut blocks, header)?),
            _ => None,
        };
        Ok(Self { declaration: first.declaration.clone(), shape, blocks, member: None })
    }

    /// One block as a variable of its own, whose shape is the block's count (`reading.md`,
    /// "Selections"). So every selection comes down to a box.
    pub fn block(&self, number: usize) -> Result<Self> {
        let Some(block) = self.blocks.get(number) else {
            let message = format!("there is no block {number} among {}", self.blocks.len());
            return Err(Error::invalid(Rule::SelectionBounds, message));
        };
        Ok(Self {
            declaration: self.declaration.clone(),
            shape: Some(block.count.clone()),
            blocks: vec![Block { start: vec![0; block.count.len()], ..block.clone() }],
            member: self.member.clone(),
        })
    }

    /// The type of what a read gives.
    pub fn element_type(&self) -> ElementType {
        self.member.as_ref().map_or(self.declaration.element_type, |member| member.element_type)
    }

    /// The blocks that make up the whole: all, or of a global value only the lowest rank's.
    pub(crate) fn counted_blocks(&self) -> &[Block] {
        match self.declaration.kind {
            VariableKind::GlobalValue => &self.blocks[..1],
            _ => &self.blocks,
        }
    }

    /// The statistics over its blocks (`variables.md`, "Statistics").
    pub fn statistics(&self) -> Statistics {
        let of_blocks = self.counted_blocks().iter().map(|block| block.statistics.clone());
        of_blocks.fold(Statistics::Nothing, Statistics::merge)
    }
}

/// Stacks the blocks along the joined axis, and gives the shape that they make.
fn join(first: &Part, blocks: &mut [Block], header: &Header) -> Result<Vec<u64>> {
    let mut shape = first.shape(header)?;
    let refuse = |problem: &str| first.error(Rule::JoinedArray, problem.into());
    let joined: Vec<_> = (0..shape.len()).filter(|&axis| shape[axis] == JOINED).collect();
    let [axis] = joined[..] else { return Err(refuse("not exactly one axis is joined")) };
    shape[axis] = 0;
    for block in blocks {
        block.start[axis] = shape[axis];
        shape[axis] = shape[axis]
            .checked_add(block.count[axis])
            .ok_or_else(|| refuse("its blocks stack beyond 2^64"))?;
    }
    Ok(shape)
}

impl Part {
    fn dimensions(&self) -> usize {
        match &self.content {
            Content::Value(_) => 0,
            Content::Array(entry) => entry.dimensions,
        }
    }

    fn shape(&self, header: &Header) -> Result<Vec<u64>> {
        match &self.content {
            Content::Array(entry) if entry.shape.len() == entry.dimensions => {
                Ok(reoriented(&entry.shape, header))
            }
            _ => Err(self.error(Rule::GlobalArray, "the array has no shape".into())),
        }
    }

    fn blocks(&self, header: &Header) -> Result<Vec<Block>> {
        match &self.content {
            Content::Value(value) => Ok(vec![self.value_block(value)]),
            Content::Array(entry) => {
                (0..entry.block_count()).map(|n| self.array_block(entry, n, header)).collect()
            }
        }
    }

    /// A global value has no axes. A local value is its rank's cell of an array.
    fn value_block(&self, value: &Value) -> Block {
        let (start, count) = match self.declaration.kind {
            VariableKind::LocalValue => (vec![self.rank as u64], vec![1]),
            _ => (vec![], vec![]),
        };
        let (statistics, value) = (Statistics::of_value(value), Some(value.clone()));
        let Self { step, rank, offset, .. } = *self;
        Block {
            rank,
            start,
            count,
            statistics,
            value,
            step,
            offset,
            location: 0,
            payload_length: None,
        }
    }

    /// `variables.md`, "Array entry". Each list has its items for one block after another.
    fn array_block(&self, entry: &ArrayEntry, number: usize, header: &Header) -> Result<Block> {
        let axes = number * entry.dimensions..(number + 1) * entry.dimensions;
        let count = reoriented(&entry.counts[axes.clone()], header);
        let start = match (self.declaration.kind, entry.starts.get(axes)) {
            (VariableKind::GlobalArray, Some(start)) => reoriented(start, header),
            (VariableKind::GlobalArray, None) => {
                return Err(self.error(Rule::GlobalArray, "its blocks have no starts".into()));
            }
            _ => vec![0; count.len()],
        };
        let element_type = self.declaration.element_type;
        if volume(&count).and_then(|cells| cells.checked_mul(element_type.size() as u64)).is_none()
        {
            return Err(
                self.error(Rule::ArrayEntry, format!("no file can hold a block of {count:?}"))
            );
        }
        let pair = entry.min_max.chunks(2 * element_type.size()).nth(number);
        let statistics = Statistics::of_block(pair, &count, element_type, header.byte_order);
        let (location, payload_length) =
            (entry.locations[number], entry.payload_sizes.get(number).copied());
        let Self { step, rank, offset, .. } = *self;
        Ok(Block {
            rank,
            start,
            count,
            statistics,
            value: None,
            step,
            offset,
            location,
            payload_length,
        })
    }

    fn error(&self, rule: Rule, message: String) -> Error {
        Error::damaged(rule, message).at(FileName::Metadata, self.offset)
    }
}

/// A stored tuple as a row-major one, or back (`variables.md`, "Array order").
pub(crate) fn reoriented(tuple: &[u64], header: &Header) -> Vec<u64> {
    match header.array_order {
        ArrayOrder::RowMajor => tuple.to_vec(),
        ArrayOrder::ColumnMajor => tuple.iter().rev().copied().collect(),
    }
}

/// The cells in a box, unless they are past counting.
pub(crate) fn volume(count: &[u64]) -> Option<u64> {
    let cells = count.iter().try_fold(1u64, |cells, &extent| cells.checked_mul(extent));
    if count.contains(&0) { Some(0) } else { cells }
}
