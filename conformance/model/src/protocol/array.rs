//! Elements as they travel: exact bytes, and the memory that holds them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The type of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Type {
    /// Also stands for C's `char`.
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    /// Two `f32`: the real part, then the imaginary.
    C64,
    /// Two `f64`: the real part, then the imaginary.
    C128,
    /// Bytes other than zero, and then a zero.
    String,
    /// C's `long double`. It travels as the nearest `f64`.
    LongDouble,
}

impl Type {
    /// The integer, float and complex types.
    pub const NUMBERS: [Type; 12] = {
        use Type::*;
        [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, C64, C128]
    };

    /// The bytes in which one element travels, unless it is a string.
    pub fn size(self) -> Option<usize> {
        match self {
            Self::I8 | Self::U8 => Some(1),
            Self::I16 | Self::U16 => Some(2),
            Self::I32 | Self::U32 | Self::F32 => Some(4),
            Self::I64 | Self::U64 | Self::F64 | Self::C64 | Self::LongDouble => Some(8),
            Self::C128 => Some(16),
            Self::String => None,
        }
    }

    /// Whether an element has a real and an imaginary part.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Densely packed elements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Array {
    /// The type of the elements.
    #[serde(rename = "type")]
    pub element: Type,
    /// The extents; empty for a single value.
    pub shape: Vec<usize>,
    /// The elements in memory order, little-endian, as two hexadecimal digits to a byte.
    #[serde(rename = "hex", with = "const_hex::serde::no_prefix")]
    #[schemars(with = "String", pattern("^[0-9a-fA-F]*$"))]
    pub bytes: Vec<u8>,
}

impl Array {
    /// The bytes of each element; a string's include its closing zero.
    pub fn elements(&self) -> Vec<&[u8]> {
        match self.element.size() {
            Some(size) => self.bytes.chunks(size).collect(),
            None => self.bytes.split_inclusive(|&byte| byte == 0).collect(),
        }
    }
}

/// A caller's memory, to write from or to read into.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Buffer {
    /// Where to allocate it.
    pub memory: Memory,
    /// The whole allocation and its content.
    pub array: Array,
    /// The part of it to hand to the implementation; null for all of it.
    pub view: Option<View>,
}

/// Cells of an allocation: cell `i` is the element at `offset + Σ i[k] × strides[k]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct View {
    /// Which kind of view the numbers describe.
    pub kind: Strides,
    /// The view's extents.
    pub shape: Vec<usize>,
    /// The position of its first cell, in elements.
    pub offset: usize,
    /// The distance between neighbours along each axis, in elements.
    pub strides: Vec<isize>,
}

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Memory {
    /// Ordinary memory.
    #[default]
    Host,
    /// The memory of a CUDA device.
    Cuda,
}

/// How a buffer's cells lie in its allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strides {
    /// Densely packed. Such a buffer has no view.
    #[default]
    Contiguous,
    /// Densely packed in the other array order.
    Transposed,
    /// Every second cell along each axis.
    Sliced,
    /// Each axis runs backwards.
    Reversed,
    /// The slowest axis has a stride of zero.
    Broadcast,
    /// A box inside a larger array, with a margin of cells on every side: a memory selection.
    Ghost,
}
