//! Where a block goes in its array, and how it is stored.

use crate::buffer::{Extents, is_inside, volume};
use crate::format::array_entry::JOINED;
use crate::{ElementType, Error, ErrorKind, Result, Rule, VariableKind, limits};

/// What encodes a block's elements on their way to the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operator {
    /// Lossless compression by bzip2.
    Bzip2,
}

/// Where a block goes in its array, and how it is stored. Its extents are those of its buffer.
///
/// ```
/// use bp5::{ElementType, Operator, Placement};
///
/// let lower_half = Placement::global(&[100, 80], &[50, 0]);
/// let more_rows = Placement::joined(0).operator(Operator::Bzip2);
/// let narrowed = Placement::whole().stored_as(ElementType::F32);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Placement<'a> {
    position: Position<'a>,
    count: Option<&'a [u64]>,
    stored_as: Option<ElementType>,
    pub(super) operator: Option<Operator>,
    pub(super) may_overhang: bool,
    pub(super) has_data: bool,
}

#[derive(Clone, Copy, Debug)]
enum Position<'a> {
    Whole,
    Global { shape: &'a [u64], start: &'a [u64] },
    Local,
    Joined { axis: usize },
}

impl<'a> Placement<'a> {
    /// The block is all of a global array.
    pub fn whole() -> Self {
        Self::at(Position::Whole)
    }

    /// The block lies at `start` in a global array of `shape`.
    pub fn global(shape: &'a [u64], start: &'a [u64]) -> Self {
        Self::at(Position::Global { shape, start })
    }

    /// The block is one of a local array.
    pub fn local() -> Self {
        Self::at(Position::Local)
    }

    /// The block is stacked on the array's others along `axis`.
    pub fn joined(axis: usize) -> Self {
        Self::at(Position::Joined { axis })
    }

    /// Refuses a buffer whose shape is not `count`.
    pub fn count(self, count: &'a [u64]) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Converts the elements to another numeric type. A value that does not fit is an error; see
    /// [`Value::convert`](crate::Value::convert).
    pub fn stored_as(self, element_type: ElementType) -> Self {
        Self { stored_as: Some(element_type), ..self }
    }

    /// Encodes the block. Within a step, all or none of a rank's blocks of an array have an operator.
    pub fn operator(self, operator: Operator) -> Self {
        Self { operator: Some(operator), ..self }
    }

    /// Lets the block reach beyond the shape, and the shape differ from that of other blocks of the
    /// step, as ADIOS2 does. Readers take the shape of the lowest rank's first block, and reach the
    /// cells outside it only by selecting their block.
    pub fn may_overhang(self) -> Self {
        Self { may_overhang: true, ..self }
    }

    /// Stores the block's place and statistics, but not its elements. Reading it is an error.
    pub fn statistics_only(self) -> Self {
        Self { has_data: false, ..self }
    }

    fn at(position: Position<'a>) -> Self {
        Self {
            position,
            count: None,
            stored_as: None,
            operator: None,
            may_overhang: false,
            has_data: true,
        }
    }

    pub(super) fn element_type(&self, of_buffer: ElementType) -> Result<ElementType> {
        match self.stored_as.unwrap_or(of_buffer) {
            stored if stored.is_number() => Ok(stored),
            stored => {
                let message = format!("a buffer of {of_buffer} cannot be stored as {stored}");
                Err(Error::new(ErrorKind::WrongType, message).citing(Rule::BufferMismatch))
            }
        }
    }

    /// The array's kind and shape and the start of a block of `count`, as an entry holds them.
    pub(super) fn resolve(&self, count: &[u64]) -> Result<(VariableKind, Extents, Extents)> {
        if let Some(expected) = self.count.filter(|&expected| expected != count) {
            let message = format!(
                "the block has the count {expected:?}, but the buffer has the shape {count:?}"
            );
            return Err(Error::invalid(Rule::BufferMismatch, message));
        }
        if count.is_empty() {
            return Err(Error::invalid(
                Rule::ArrayEntry,
                "an array needs an axis; put a value instead",
            ));
        }
        if count.len() > limits::DIMENSIONS
            || volume(count).is_none_or(|cells| cells > u64::MAX / 16)
        {
            return Err(Error::too_large(format!(
                "a block of {count:?} has too many axes or cells"
            )));
        }
        let none = Extents::new;
        let unbounded = |shape: &[u64]| Extents::from_elem(u64::MAX, shape.len());
        match self.position {
            Position::Whole => {
                Ok((VariableKind::GlobalArray, count.into(), Extents::from_elem(0, count.len())))
            }
            // ADIOS2 gives the greatest extents special meanings.
            Position::Global { shape, start }
                if (is_inside(start, count, shape)
                    || (self.may_overhang && is_inside(start, count, &unbounded(shape))))
                    && shape.iter().all(|&extent| extent < JOINED - 1) =>
            {
                Ok((VariableKind::GlobalArray, shape.into(), start.into()))
            }
            Position::Global { shape, start } => {
                let message = format!(
                    "the block of {count:?} at {start:?} does not lie inside the shape {shape:?}"
                );
                Err(Error::invalid(Rule::GlobalArray, message))
            }
            Position::Local => Ok((VariableKind::LocalArray, none(), none())),
            Position::Joined { axis } if axis < count.len() => {
                let mut shape = Extents::from_slice(count);
                shape[axis] = JOINED;
                Ok((VariableKind::JoinedArray, shape, none()))
            }
            Position::Joined { axis } => Err(Error::invalid(
                Rule::JoinedArray,
                format!("a block of {count:?} has no axis {axis} to join on"),
            )),
        }
    }
}
