//! One variable in one step.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ndarray::ArrayD;
use smallvec::SmallVec;

use super::block::Statistics;
use super::part::Part;
use super::plan::{self, Plan};
use super::{Dataset, refill, shape};
use crate::buffer::Extents;
use crate::fast::block_index::{BlockIndex, Extent};
use crate::format::field_name::{Declaration, Signature};
pub use crate::format::struct_array::StructField;
use crate::{
    Block, ByteOrder, Destination, Element, ElementType, Error, ErrorKind, MinMax, Result, Rule,
    Selection, Step, Value, VariableKind,
};

/// A variable as one step holds it. Its type, shape and operator are those of that step.
///
/// Shapes and positions are row-major. Those of a column-major dataset appear reversed, so the
/// arrays that its writer had are the transposes of those read.
#[derive(Clone)]
pub struct Variable {
    pub(crate) declaration: Declaration,
    pub(crate) parts: Arc<Parts>,
    step: usize,
    shape: Option<Extents>,
}

/// Each rank's part of a variable, in the order of the blocks.
pub(crate) struct Parts {
    list: SmallVec<[Part; 1]>,
    index: BlockIndex,
}

impl Deref for Parts {
    type Target = [Part];

    fn deref(&self) -> &[Part] {
        &self.list
    }
}

impl Variable {
    /// `found` holds at least one part, in the order of the blocks.
    pub(crate) fn assemble(
        step: &Step,
        found: SmallVec<[(&Declaration, Result<Part>); 1]>,
    ) -> Result<Self> {
        let declaration = found[0].0;
        let assemble = || {
            let (mut parts, mut first_block) =
                (SmallVec::<[Part; 1]>::with_capacity(found.len()), 0);
            for (other, part) in found {
                let mut part = part?;
                part.first_block = first_block;
                let first = declaration.signature(parts.first().unwrap_or(&part).dimensions);
                let this = other.signature(part.dimensions);
                if !first.reads_like(this) {
                    return Err(part.error(
                        Rule::TypeChange,
                        format!("rank {} makes it {this}, not {first}", part.rank),
                    ));
                }
                first_block += part.block_count();
                parts.push(part);
            }
            let shape = shape::settle(step, declaration.kind, &mut parts)?;
            let variable = Self {
                declaration: declaration.clone(),
                parts: Arc::new(Parts { list: parts, index: BlockIndex::default() }),
                step: step.number,
                shape,
            };
            refill::require_none(&variable).map(|()| variable)
        };
        assemble().map_err(|error| {
            error.within(format_args!("step {}, variable {:?}", step.number, declaration.name))
        })
    }

    /// The variable's name. Bytes that are not UTF-8 are spelled `\xNN`.
    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    /// How the blocks make up a whole.
    pub fn kind(&self) -> VariableKind {
        self.declaration.kind
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.declaration.element_type
    }

    /// The shape: empty for a global value, the rank count for a local value, none for a local array.
    pub fn shape(&self) -> Option<&[u64]> {
        self.shape.as_deref()
    }

    /// A global value, as the lowest rank wrote it. Local values are in their [`blocks`](Self::blocks).
    pub fn value(&self) -> Option<&Value> {
        self.parts[0].value.as_ref().filter(|_| self.kind() == VariableKind::GlobalValue)
    }

    /// How many blocks all ranks wrote.
    pub fn block_count(&self) -> usize {
        self.parts.last().map_or(0, |last| last.first_block + last.block_count())
    }

    /// The blocks, by rank and then in the order written.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.parts.iter().flat_map(|part| self.blocks_of(part))
    }

    pub(crate) fn blocks_of<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = Block<'a>> {
        (0..part.block_count()).map(move |index| Block { variable: self, part, index })
    }

    /// The block with this number.
    pub fn block(&self, number: usize) -> Result<Block<'_>> {
        if number >= self.block_count() {
            let message = format!("there is no block {number} among its {}", self.block_count());
            return Err(
                self.place(Error::new(ErrorKind::NotFound, message).citing(Rule::SelectionBounds))
            );
        }
        Ok(self.nth_block(number))
    }

    pub(super) fn nth_block(&self, number: usize) -> Block<'_> {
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

    /// The members of a struct array's elements; none for any other variable.
    pub fn fields(&self) -> Result<Vec<StructField>> {
        let Some(id) = self.declaration.struct_layout else { return Ok(Vec::new()) };
        let size = self.element_type().size() as u64;
        let fields =
            self.dataset().layouts.with(id, |layout| StructField::decode_all(layout, size));
        fields
            .map_err(|error| self.place(error.at(crate::FileName::Metadata, self.parts[0].offset)))
    }

    /// Reads into a new array. Cells that no block covers are zero; where blocks overlap, the later wins.
    ///
    /// `T` must be the variable's type, unless the selection is [`converted`](Selection::converted).
    /// A `char` reads as `i8`, and a long double as `f64`.
    pub fn read<T: Element>(&self, selection: &Selection) -> Result<ArrayD<T>> {
        let plan = Plan::new(self, selection, Some(T::TYPE))?;
        plan::read_new(&[plan], false)
    }

    /// Reads into the caller's buffer, which has exactly the selection's
    /// [shape](Self::selection_shape) and any strides. Cells that no block covers stay as they are.
    pub fn read_into(
        &self,
        selection: &Selection,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let plan = Plan::new(self, selection, Some(destination.buffer_type()))?;
        plan::read_into(&[plan], false, destination)
    }

    /// Reads elements of any type but string as they are stored, in the dataset's
    /// [`byte_order`](crate::Reader::byte_order). An added last axis counts each element's bytes.
    pub fn read_bytes(&self, selection: &Selection) -> Result<ArrayD<u8>> {
        plan::read_new(&[Plan::new(self, selection, None)?], false)
    }

    /// The shape of what a selection reads.
    pub fn selection_shape(&self, selection: &Selection) -> Result<Vec<u64>> {
        Plan::shape_of(self, selection).map(Extents::into_vec)
    }

    pub(crate) fn signature(&self) -> Signature {
        self.declaration.signature(self.parts[0].dimensions)
    }

    pub(crate) fn dataset(&self) -> &Dataset {
        &self.parts[0].step.dataset
    }

    pub(crate) fn byte_order(&self) -> ByteOrder {
        self.dataset().header.byte_order
    }

    /// About how much memory it adds to that of its step, once its blocks are indexed.
    pub(super) fn weight(&self) -> usize {
        size_of_val(&self.parts[..]) + size_of::<usize>() * self.block_count()
    }

    pub(crate) fn place(&self, error: Error) -> Error {
        error.within(format_args!("step {}, variable {:?}", self.step, self.name()))
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut variable = f.debug_struct("Variable");
        variable.field("name", &self.name()).field("element_type", &self.element_type());
        variable.field("shape", &self.shape()).finish_non_exhaustive()
    }
}
