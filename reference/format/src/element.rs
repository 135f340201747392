//! The types that an array element, a value or an attribute can have.

use std::fmt;

use num_complex::Complex;

use crate::Value;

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

    /// The Rust type that reads this one unconverted.
    #[doc(hidden)]
    pub fn read_as(self) -> Self {
        if self == Self::Char { Self::I8 } else { self }
    }

    /// Whether the elements are numbers that an [`Element`] can hold.
    #[doc(hidden)]
    pub fn is_number(self) -> bool {
        !matches!(self, Self::String | Self::LongDouble(_) | Self::Struct(_))
    }

    /// Whether blocks of this type can have a minimum and a maximum.
    #[doc(hidden)]
    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::C64 | Self::C128 | Self::Char | Self::String | Self::Struct(_))
    }

    /// The lowest and the greatest finite number of a real type.
    #[doc(hidden)]
    pub fn limits(self) -> Option<[Value; 2]> {
        macro_rules! of {
            ($($variant:ident $type:ty),*) => {
                match self {
                    $(Self::$variant => Some([<$type>::MIN.into(), <$type>::MAX.into()]),)*
                    _ => None,
                }
            };
        }
        of!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64)
    }

    /// The width of the units whose bytes change places with the byte order.
    #[doc(hidden)]
    pub fn scalar_size(self) -> usize {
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

/// A Rust type that arrays are written from and read into: any integer of up to 64 bits, `f32`,
/// `f64`, or a [`Complex`] of either.
pub trait Element: bytemuck::Pod + Send + Sync + fmt::Debug + Into<Value> + sealed::Sealed {
    /// The type under which these elements are stored.
    const TYPE: ElementType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($variant:ident $type:ty),*) => {$(
        impl sealed::Sealed for $type {}

        impl Element for $type {
            const TYPE: ElementType = ElementType::$variant;
        }

        impl From<$type> for Value {
            fn from(element: $type) -> Self {
                Self::$variant(element)
            }
        }
    )*};
}

elements!(
    I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
    F32 f32, F64 f64, C64 Complex<f32>, C128 Complex<f64>
);

/// Evaluates an expression with `T` naming the [`Element`] that reads an [`ElementType`].
///
/// ```
/// use bp5_format::{ElementType, with_element};
///
/// let size = |found| with_element!(found, T => Some(size_of::<T>()), _ => None);
/// assert_eq!(size(ElementType::C64), Some(8));
/// assert_eq!(size(ElementType::String), None);
/// ```
#[macro_export]
macro_rules! with_element {
    ($element_type:expr, $T:ident => $number:expr, _ => $other:expr $(,)?) => {
        match $element_type {
            $crate::ElementType::I8 | $crate::ElementType::Char => {
                type $T = i8;
                $number
            }
            $crate::ElementType::I16 => {
                type $T = i16;
                $number
            }
            $crate::ElementType::I32 => {
                type $T = i32;
                $number
            }
            $crate::ElementType::I64 => {
                type $T = i64;
                $number
            }
            $crate::ElementType::U8 => {
                type $T = u8;
                $number
            }
            $crate::ElementType::U16 => {
                type $T = u16;
                $number
            }
            $crate::ElementType::U32 => {
                type $T = u32;
                $number
            }
            $crate::ElementType::U64 => {
                type $T = u64;
                $number
            }
            $crate::ElementType::F32 => {
                type $T = f32;
                $number
            }
            $crate::ElementType::F64 => {
                type $T = f64;
                $number
            }
            $crate::ElementType::C64 => {
                type $T = $crate::Complex<f32>;
                $number
            }
            $crate::ElementType::C128 => {
                type $T = $crate::Complex<f64>;
                $number
            }
            _ => $other,
        }
    };
}
