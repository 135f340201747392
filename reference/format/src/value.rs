//! Single values and attributes, whose type is known only at run time.

use std::cmp::Ordering;
use std::fmt;

use num_complex::Complex;

use crate::{ByteOrder, Element, ElementType, LongDouble, with_element};

/// One element of any type but a struct.
///
/// It displays as the shortest text that reads back exactly, strings quoted and escaped.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the numeric variants are their own description")]
pub enum Value {
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    F32(f32),
    F64(f64),
    C64(Complex<f32>),
    C128(Complex<f64>),
    /// A string that is valid UTF-8.
    String(String),
    /// A string that is not; the format declares no encoding.
    RawString(Vec<u8>),
    /// A `long double`, still undecoded.
    LongDouble(LongDouble),
}

impl Value {
    /// The type under which the value is stored.
    pub fn element_type(&self) -> ElementType {
        match self {
            Self::I8(_) => ElementType::I8,
            Self::I16(_) => ElementType::I16,
            Self::I32(_) => ElementType::I32,
            Self::I64(_) => ElementType::I64,
            Self::U8(_) => ElementType::U8,
            Self::U16(_) => ElementType::U16,
            Self::U32(_) => ElementType::U32,
            Self::U64(_) => ElementType::U64,
            Self::F32(_) => ElementType::F32,
            Self::F64(_) => ElementType::F64,
            Self::C64(_) => ElementType::C64,
            Self::C128(_) => ElementType::C128,
            Self::String(_) | Self::RawString(_) => ElementType::String,
            Self::LongDouble(number) => ElementType::LongDouble(number.as_bytes().len()),
        }
    }

    /// The number, if it has exactly the type `T`.
    pub fn get<T: Element>(&self) -> Option<T> {
        (self.element_type() == T::TYPE).then(|| bytemuck::pod_read_unaligned(self.as_bytes()))
    }

    /// The bytes of a string, or those of a number in the host's order.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::I8(number) => bytemuck::bytes_of(number),
            Self::I16(number) => bytemuck::bytes_of(number),
            Self::I32(number) => bytemuck::bytes_of(number),
            Self::I64(number) => bytemuck::bytes_of(number),
            Self::U8(number) => bytemuck::bytes_of(number),
            Self::U16(number) => bytemuck::bytes_of(number),
            Self::U32(number) => bytemuck::bytes_of(number),
            Self::U64(number) => bytemuck::bytes_of(number),
            Self::F32(number) => bytemuck::bytes_of(number),
            Self::F64(number) => bytemuck::bytes_of(number),
            Self::C64(number) => bytemuck::bytes_of(number),
            Self::C128(number) => bytemuck::bytes_of(number),
            Self::String(text) => text.as_bytes(),
            Self::RawString(bytes) => bytes,
            Self::LongDouble(number) => number.as_bytes(),
        }
    }

    /// `bytes` is one element: a whole string, or a number of at most 16 bytes.
    #[doc(hidden)]
    pub fn decode(bytes: &[u8], element_type: ElementType, order: ByteOrder) -> Self {
        if element_type == ElementType::String {
            return String::from_utf8(bytes.to_vec())
                .map_or_else(|invalid| Self::RawString(invalid.into_bytes()), Self::String);
        }
        let native = &mut [0; 16][..bytes.len()];
        native.copy_from_slice(bytes);
        order.swap_with_native(native, element_type.scalar_size());
        with_element!(element_type,
            T => bytemuck::pod_read_unaligned::<T>(native).into(),
            _ => Self::LongDouble(LongDouble::from_native(native)),
        )
    }

    /// Appends a number's little-endian bytes.
    #[doc(hidden)]
    pub fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(self.as_bytes());
        ByteOrder::Little.swap_with_native(&mut out[start..], self.element_type().scalar_size());
    }

    /// The order of two real numbers of one type, with -0 before +0. NaN has no place in it.
    #[doc(hidden)]
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::F32(a), Self::F32(b)) => a.partial_cmp(b).map(|_| a.total_cmp(b)),
            (Self::F64(a), Self::F64(b)) => a.partial_cmp(b).map(|_| a.total_cmp(b)),
            _ => Some(self.integer()?.cmp(&other.integer()?)),
        }
    }

    #[doc(hidden)]
    pub fn integer(&self) -> Option<i128> {
        Some(match *self {
            Self::I8(number) => number.into(),
            Self::I16(number) => number.into(),
            Self::I32(number) => number.into(),
            Self::I64(number) => number.into(),
            Self::U8(number) => number.into(),
            Self::U16(number) => number.into(),
            Self::U32(number) => number.into(),
            Self::U64(number) => number.into(),
            _ => return None,
        })
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::F32(number) => write!(f, "{number:?}"),
            Self::F64(number) => write!(f, "{number:?}"),
            Self::C64(number) => write!(f, "({:?}, {:?})", number.re, number.im),
            Self::C128(number) => write!(f, "({:?}, {:?})", number.re, number.im),
            Self::String(text) => write!(f, "{text:?}"),
            Self::RawString(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::LongDouble(number) => number.fmt(f),
            _ => self.integer().map_or(Ok(()), |integer| integer.fmt(f)),
        }
    }
}

/// The value of an attribute: one [`Value`], or an array of them, which may be empty.
///
/// ```
/// use bp5_format::Attribute;
///
/// assert_eq!(Attribute::from(0.25).to_string(), "0.25");
/// assert_eq!(Attribute::from(&["x", "y"][..]).to_string(), r#"["x", "y"]"#);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub(crate) element_type: ElementType,
    pub(crate) values: Vec<Value>,
    pub(crate) is_array: bool,
}

impl Attribute {
    /// An array attribute. A writer refuses it unless every value has this type.
    pub fn array(element_type: ElementType, values: Vec<Value>) -> Self {
        Self { element_type, values, is_array: true }
    }

    /// The type of the values.
    pub fn element_type(&self) -> ElementType {
        self.element_type
    }

    /// The values; exactly one unless this [`is_array`](Self::is_array).
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Whether this is an array. An array of one element is not a single value.
    pub fn is_array(&self) -> bool {
        self.is_array
    }
}

impl<T: Into<Value>> From<T> for Attribute {
    fn from(value: T) -> Self {
        let value = value.into();
        Self { element_type: value.element_type(), values: vec![value], is_array: false }
    }
}

impl<T: Element> From<&[T]> for Attribute {
    fn from(numbers: &[T]) -> Self {
        Self::array(T::TYPE, numbers.iter().map(|&number| number.into()).collect())
    }
}

impl From<&[&str]> for Attribute {
    fn from(texts: &[&str]) -> Self {
        Self::array(ElementType::String, texts.iter().map(|&text| text.into()).collect())
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.values.iter().map(Value::to_string).collect();
        let (open, close) = if self.is_array { ("[", "]") } else { ("", "") };
        write!(f, "{open}{}{close}", values.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex32;

    use super::*;

    #[test]
    fn the_parts_of_a_complex_number_are_swapped_one_by_one() {
        let number = Value::from(Complex32::new(1.0, -2.0));
        let bytes = [1f32, -2.0].map(f32::to_be_bytes).concat();
        assert_eq!(Value::decode(&bytes, number.element_type(), ByteOrder::Big), number);
    }

    #[test]
    fn integers_beyond_those_of_f64_compare_exactly() {
        let [less, more] = [u64::MAX - 1, u64::MAX].map(Value::from);
        assert_eq!(less.compare(&more), Some(Ordering::Less));
    }
}
