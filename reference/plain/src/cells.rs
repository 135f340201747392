//! From a box to the bytes of its blocks, and into an array: steps 7 and 8 of `reading.md`.

use std::ops::Range;

use bp5_format::bytes::Cursor;
use bp5_format::segments::NO_DATA;
use bp5_format::struct_array::StructField;
use bp5_format::{
    Element, ElementType, Error, FileName, LongDouble, Result, Rule, Value, limits, payload,
};
use ndarray::{ArrayD, ArrayViewMutD, Slice};

use crate::variable::{reoriented, volume};
use crate::{Block, Reader, Variable};

/// Turns a payload into the bytes of its block (`operators.md`), as `bp5::operators::decode` does.
pub type Decode = fn(Cursor<'_>, &payload::Block<'_>) -> Result<Vec<u8>>;

/// The [`Decode`] of a reader that has no operator.
pub fn no_operators(payload: Cursor<'_>, _: &payload::Block<'_>) -> Result<Vec<u8>> {
    let message = format!("this reader lacks operator {}", { payload }.u8("the operator")?);
    Err(payload.place(Error::unsupported(Rule::UnknownOperator, message)))
}

/// Where a block meets a box: the cells along each axis, in the variable's own coordinates.
type Meeting<'a> = (&'a Block, Vec<Range<u64>>);

impl Reader {
    /// Reads a box into a new array. Cells that no block covers are zero.
    ///
    /// `T` is the variable's type; `i8` for a `char`, and `f64` for a long double. Strings are not
    /// read but lie in their blocks' [`value`](Block::value).
    pub fn read<T: Element>(
        &self,
        variable: &Variable,
        start: &[u64],
        count: &[u64],
    ) -> Result<ArrayD<T>> {
        // A shape costs a file nothing, so only blocks that are there can justify memory
        // (`reading.md`, "Untrusted counts").
        let mut stored = 0u64;
        for (block, cells) in meetings(variable, start, count)? {
            if block.value.is_none() {
                self.locate(variable, block)?;
            }
            let count: Vec<_> = cells.iter().map(|cells| cells.end - cells.start).collect();
            stored = stored.saturating_add(with_member_axis(variable, &count).iter().product());
        }
        let shape = with_member_axis(variable, count);
        let cells = volume(&shape).filter(|&cells| limits::is_justified::<T>(cells, stored));
        let cells = limits::zeros(cells.ok_or_else(|| too_large(&shape))?, "the array")?;
        let mut array = array_of(&shape, cells)?;
        self.read_into(variable, start, count, array.view_mut())?;
        Ok(array)
    }

    /// Step 8 (`reading.md`, "Buffers"). Copies each block's share of a box, so the later wins.
    pub fn read_into<T: Element>(
        &self,
        variable: &Variable,
        start: &[u64],
        count: &[u64],
        mut out: ArrayViewMutD<'_, T>,
    ) -> Result<()> {
        let meetings = meetings(variable, start, count)?;
        let (found, shape) = (variable.element_type(), with_member_axis(variable, count));
        let wanted = match found {
            // `platforms.md`, "Long double": one of 16 bytes is ambiguous, and so is refused.
            ElementType::LongDouble(size) => {
                LongDouble::format(size, None).map(|_| ElementType::F64)?
            }
            _ => found.read_as(),
        };
        if T::TYPE != wanted || !out.shape().iter().map(|&extent| extent as u64).eq(shape.clone()) {
            let message =
                format!("{shape:?} of {found} do not fit {:?} of {}", out.shape(), T::TYPE);
            return Err(Error::invalid(Rule::BufferMismatch, message));
        }
        for (block, cells) in meetings {
            let counted_from = |corner: &[u64], axis: usize| match cells.get(axis) {
                Some(cells) => Slice::from(
                    (cells.start - corner[axis]) as usize..(cells.end - corner[axis]) as usize,
                ),
                None => Slice::from(..),
            };
            let whole = self.read_block::<T>(variable, block)?;
            let share = whole.slice_each_axis(|it| counted_from(&block.start, it.axis.index()));
            out.slice_each_axis_mut(|it| counted_from(start, it.axis.index())).assign(&share);
        }
        Ok(())
    }

    /// `data.md`, "Block": the elements, densely packed, in the writer's byte order.
    fn read_block<T: Element>(&self, variable: &Variable, block: &Block) -> Result<ArrayD<T>> {
        let cells = match &block.value {
            Some(value) => vec![number(value.clone())?],
            None => {
                let bytes = self.block_bytes(variable, block)?;
                let element_type = variable.element_type();
                let (offset, count) =
                    variable.member.as_ref().map_or((0, None), |it| (it.offset, it.count));
                let wanted = offset as usize
                    ..offset as usize + count.unwrap_or(1) as usize * element_type.size();
                bytes
                    .chunks(variable.declaration.element_type.size())
                    .flat_map(|element| element[wanted.clone()].chunks(element_type.size()))
                    .map(|bytes| number(Value::decode(bytes, element_type, self.header.byte_order)))
                    .collect::<Result<_>>()?
            }
        };
        array_of(&with_member_axis(variable, &block.count), cells)
    }

    /// Step 7. With an operator, what lies in the file is a payload (`operators.md`).
    fn block_bytes(&self, variable: &Variable, block: &Block) -> Result<Vec<u8>> {
        let (file, extent) = self.locate(variable, block)?;
        let bytes = self.files.read(file, extent.clone())?;
        if block.payload_length.is_none() {
            return Ok(bytes);
        }
        let payload =
            Cursor::new(&bytes, file, extent.start, self.header.byte_order, Rule::Payload);
        let block = payload::Block {
            element_type: variable.declaration.element_type,
            count: &reoriented(&block.count, &self.header),
            writer_version: self.header.writer_version,
        };
        (self.decode)(payload, &block)
    }

    /// `data.md`, "Segments": from a block's location to its bytes in a data file.
    pub(crate) fn locate(
        &self,
        variable: &Variable,
        block: &Block,
    ) -> Result<(FileName, Range<u64>)> {
        let in_record = |error: Error| Err(error.at(FileName::Metadata, block.offset));
        if block.location == NO_DATA {
            return in_record(Error::unsupported(Rule::DataElsewhere, "no data was stored"));
        }
        let raw_length =
            volume(&block.count).unwrap_or(0) * variable.declaration.element_type.size() as u64;
        let length = block.payload_length.unwrap_or(raw_length);
        if raw_length / limits::INFLATION > length {
            let message = format!("a payload of {length} bytes claims to hold {raw_length}");
            return in_record(Error::damaged(Rule::Payload, message));
        }
        let step = &self.steps[block.step];
        let Some(extent) = step.record.segments(block.rank).locate(block.location, length) else {
            return in_record(Error::damaged(Rule::Segments, "a block overruns its segment"));
        };
        let number = step.file_of_rank[block.rank];
        let file = FileName::Data(number);
        if let Some(next) =
            self.data_start(number, block.step + 1).filter(|&next| next < extent.end)
        {
            let message = "a later step starts here, before a block of this one ends";
            return Err(Error::damaged(Rule::DataOrder, message).at(file, next));
        }
        self.files.require(file, &extent, Rule::BlockExtent)?;
        Ok((file, extent))
    }

    /// `data.md`, "Alignment and order": where in a data file the steps from `first` on begin.
    pub(crate) fn data_start(&self, file: u64, first: usize) -> Option<u64> {
        let of_later_steps = self.steps[first..].iter().flat_map(|step| {
            let ranks =
                (0..step.file_of_rank.len()).filter(|&rank| step.file_of_rank[rank] == file);
            ranks.flat_map(|rank| step.record.segments(rank).positions())
        });
        of_later_steps.min()
    }

    /// `variables.md`, "Struct arrays". A member of several elements reads with an added last axis.
    pub fn member(&self, variable: &Variable, name: &str) -> Result<Variable> {
        let size = variable.declaration.element_type.size() as u64;
        let members = match variable.declaration.struct_layout {
            Some(id) => StructField::decode_all(&self.layout(id)?, size)?,
            None => Vec::new(),
        };
        match members.into_iter().find(|member| member.name == name) {
            None => Err(Error::invalid(Rule::StructArray, format!("there is no member {name:?}"))),
            member => Ok(Variable { member, ..variable.clone() }),
        }
    }
}

/// `reading.md`, "Selections": the blocks that meet a box. What overhangs the shape meets none.
fn meetings<'a>(variable: &'a Variable, start: &[u64], count: &[u64]) -> Result<Vec<Meeting<'a>>> {
    let Some(shape) = &variable.shape else {
        return Err(Error::invalid(Rule::LocalArray, "a local array is read block by block"));
    };
    let fits =
        |axis: usize| start[axis].checked_add(count[axis]).is_some_and(|end| end <= shape[axis]);
    if start.len() != shape.len() || count.len() != shape.len() || !(0..shape.len()).all(fits) {
        let message = format!("the box of {count:?} at {start:?} does not lie inside {shape:?}");
        return Err(Error::invalid(Rule::SelectionBounds, message));
    }
    let meet = |block: &'a Block| {
        let along = |axis: usize| {
            let block_end = block.start[axis].saturating_add(block.count[axis]);
            start[axis].max(block.start[axis])..block_end.min(start[axis] + count[axis])
        };
        let cells: Vec<_> = (0..shape.len()).map(along).collect();
        (!cells.iter().any(Range::is_empty)).then_some((block, cells))
    };
    Ok(variable.counted_blocks().iter().filter_map(meet).collect())
}

fn with_member_axis(variable: &Variable, count: &[u64]) -> Vec<u64> {
    count.iter().copied().chain(variable.member.as_ref().and_then(|member| member.count)).collect()
}

fn number<T: Element>(value: Value) -> Result<T> {
    let value = if let Value::LongDouble(wide) = value { wide.to_f64(None)?.into() } else { value };
    value
        .get()
        .ok_or_else(|| Error::invalid(Rule::BufferMismatch, format!("{value} is no {}", T::TYPE)))
}

pub(crate) fn array_of<T>(shape: &[u64], cells: Vec<T>) -> Result<ArrayD<T>> {
    let extents: Option<Vec<usize>> = shape.iter().map(|&extent| extent.try_into().ok()).collect();
    extents
        .and_then(|extents| ArrayD::from_shape_vec(extents, cells).ok())
        .ok_or_else(|| too_large(shape))
}

fn too_large(shape: &[u64]) -> Error {
    Error::too_large(format!("a new array of {shape:?} is too large for what the blocks hold"))
}
