//! The types that an array element, a value or an attribute can have.

use std::fmt;

use num_complex::Complex;

/// The type of a variable's or an attribute's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    /// `i8`
    I8,
    /// `i16`
    I16,
    /// `i32`
    I32,
    /// `i64`
    I64,
    /// `u8`
    U8,
    /// `u16`
    U16,
    /// `u32`
    U32,
    /// `u64`
    U64,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `Complex<f32>`
    C64,
    /// `Complex<f64>`
    C128,
    /// C's `char`, whose sign the format does not record. It reads as `i8`.
    Char,
    /// Bytes other than zero, in no declared encoding. Never the type of an array.
    String,
    /// C's `long double`, of this many bytes.
    LongDouble(usize),
    /// A struct of this many bytes.
    Struct(usize),
}

impl ElementType {
    /// The bytes in one element; 0 for a string, which has no fixed size.
    pub fn size(self) -> usize {
        match self {
            Self::String => 0,
            Self::I8 | Self::U8 | Self::Char => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
            Self::LongDouble(size) | Self::Struct(size) => size,
        }
    }

    /// The width of the units whose bytes change places with the byte order.
    pub(crate) fn scalar_size(self) -> usize {
        match self {
            Self::C64 | Self::C128 => self.size() / 2,
            Self::Struct(_) => 1,
            _ => self.size(),
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C64 => "c64",
            Self::C128 => "c128",
            Self::Char => "char",
            Self::String => "string",
            Self::LongDouble(_) => "long double",
            Self::Struct(_) => "struct",
        })
    }
}
