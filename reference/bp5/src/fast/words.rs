//! A list of words in a step's metadata, used where it lies if this host can.
//!
//! Taking up a variable then copies nothing, however many blocks it has.

use std::ops::Range;

use crate::ByteOrder;
use crate::format::bytes::Cursor;

pub(crate) enum Words {
    /// These bytes of the step, which are aligned and in the host's byte order.
    InPlace(Range<u32>),
    Decoded(Box<[u64]>),
}

impl Words {
    pub const NONE: Self = Self::InPlace(0..0);

    /// `list` is a part of `step`.
    pub fn of(list: Cursor<'_>, step: Cursor<'_>) -> Self {
        let is_aligned = bytemuck::try_cast_slice::<u8, u64>(list.rest()).is_ok();
        let Range { start, end } = place(list, step);
        match (is_aligned && list.order() == ByteOrder::NATIVE, u32::try_from(end)) {
            (true, Ok(end)) => Self::InPlace(start as u32..end),
            _ => Self::Decoded(list.words().collect()),
        }
    }

    #[inline]
    pub fn get<'a>(&'a self, step: &'a [u8]) -> &'a [u64] {
        match self {
            Self::InPlace(bytes) if bytes.is_empty() => &[],
            Self::InPlace(at) => bytemuck::cast_slice(&step[at.start as usize..at.end as usize]),
            Self::Decoded(words) => words,
        }
    }
}

/// Which bytes of `step` a part of it is.
pub(crate) fn place(part: Cursor<'_>, step: Cursor<'_>) -> Range<usize> {
    let start = (part.offset() - step.offset()) as usize;
    start..start + part.rest().len()
}
