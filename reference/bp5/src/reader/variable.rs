//! One variable in one step: what it is. `block` adds its blocks, and `read` its elements.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::dataset::Dataset;
use super::part::Part;
use super::shape;
use crate::buffer::Extents;
use crate::fast::block_index::BlockIndex;
use crate::format::field_name::{Declaration, Signature};
pub use crate::format::struct_array::StructField;
use crate::{ByteOrder, ElementType, Error, Result, Rule, Value, VariableKind};

/// A variable as one step holds it. Its type, shape and operator are those of that step.
///
/// Shapes and positions are row-major. Those of a column-major dataset appear reversed, so the
/// arrays that its writer had are the transposes of those read.
#[derive(Clone)]
pub struct Variable {
    pub(crate) parts: Arc<Parts>,
}

/// Each rank's part of a variable, in the order of the blocks, and what they make together.
pub(crate) struct Parts {
    list: SmallVec<[Part; 1]>,
    step: usize,
    element_type: ElementType,
    shape: Option<Extents>,
    pub(super) index: BlockIndex,
}

impl Deref for Parts {
    type Target = [Part];

    fn deref(&self) -> &[Part] {
        &self.list
    }
}

impl Variable {
    /// `list` holds at least one part, in the order of the blocks.
    pub(super) fn assemble(
        step: usize,
        ranks: usize,
        mut list: SmallVec<[Part; 1]>,
    ) -> Result<Self> {
        let (first, mut first_block) = (list[0].signature(), 0);
        for part in &mut list {
            let this = part.signature();
            if !first.reads_like(this) {
                let message = format!("rank {} makes it {this}, not {first}", part.rank);
                return Err(part.error(Rule::TypeChange, message));
            }
            part.first_block = first_block;
            first_block += part.block_count();
        }
        let shape = shape::settle(first.kind, ranks, &mut list)?;
        let (element_type, index) = (first.element_type, BlockIndex::default());
        Ok(Self { parts: Arc::new(Parts { list, step, element_type, shape, index }) })
    }

    /// The variable's name. Bytes that are not UTF-8 are spelled `\xNN`.
    pub fn name(&self) -> &str {
        &self.declaration().name
    }

    /// How the blocks make up a whole.
    pub fn kind(&self) -> VariableKind {
        self.declaration().kind
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.parts.element_type
    }

    /// The shape: empty for a global value, the rank count for a local value, none for a local array.
    pub fn shape(&self) -> Option<&[u64]> {
        self.parts.shape.as_deref()
    }

    /// A global value, as the lowest rank wrote it. Local values are in their [`blocks`](Self::blocks).
    pub fn value(&self) -> Option<&Value> {
        self.parts[0].value.as_ref().filter(|_| self.kind() == VariableKind::GlobalValue)
    }

    /// How many blocks all ranks wrote.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.parts.last().map_or(0, |last| last.first_block + last.block_count())
    }

    /// The members of a struct array's elements; none for any other variable.
    pub fn fields(&self) -> Result<Vec<StructField>> {
        let Some(id) = self.declaration().struct_layout else { return Ok(Vec::new()) };
        let size = self.element_type().size() as u64;
        let fields =
            self.dataset().layouts.with(id, |layout| StructField::decode_all(layout, size));
        fields
            .map_err(|error| self.place(error.at(crate::FileName::Metadata, self.parts[0].offset)))
    }

    pub(crate) fn signature(&self) -> Signature {
        self.parts[0].signature()
    }

    pub(super) fn declaration(&self) -> &Declaration {
        self.parts[0].declaration()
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
        within_variable(error, self.parts.step, self.name())
    }
}

pub(super) fn within_variable(error: Error, step: usize, name: &str) -> Error {
    error.within(format_args!("step {step}, variable {name:?}"))
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut variable = f.debug_struct("Variable");
        variable.field("name", &self.name()).field("element_type", &self.element_type());
        variable.field("shape", &self.shape()).finish_non_exhaustive()
    }
}
