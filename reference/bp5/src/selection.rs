//! What to read of a variable.

use crate::LongDoubleFormat;
use crate::buffer::Extents;

/// Which part of a variable to read, and how to present its elements.
///
/// ```
/// use bp5::Selection;
///
/// let corner = Selection::all().region(&[0, 0], &[8, 8]);
/// let start_of_third_block = Selection::block(2).region(&[0], &[10]);
/// let velocities_as_any_type = Selection::all().field("velocity").converted();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Selection {
    pub(crate) block: Option<usize>,
    pub(crate) region: Option<(Extents, Extents)>,
    pub(crate) field: Option<String>,
    pub(crate) converted: bool,
    pub(crate) long_double: Option<LongDoubleFormat>,
}

impl Selection {
    /// The whole shape that the variable has in the step.
    pub fn all() -> Self {
        Self::default()
    }

    /// One block as it was written. Blocks are numbered from 0 by rank, then in the order written.
    pub fn block(number: usize) -> Self {
        Self { block: Some(number), ..Self::default() }
    }

    /// Only the box of `count` cells at `start`, counted within the shape or the block.
    pub fn region(self, start: &[u64], count: &[u64]) -> Self {
        Self { region: Some((start.into(), count.into())), ..self }
    }

    /// One field of a struct array. A field that is itself an array adds a last axis.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Lets the destination have another numeric type. A value that does not fit is an error; see
    /// [`Value::convert`](crate::Value::convert).
    pub fn converted(self) -> Self {
        Self { converted: true, ..self }
    }

    /// Names the format of 16-byte long doubles, so that they can be read as `f64`.
    pub fn long_double(self, format: LongDoubleFormat) -> Self {
        Self { long_double: Some(format), ..self }
    }
}
