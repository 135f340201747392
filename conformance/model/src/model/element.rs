//! One element of any type, held as its exact bytes.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::protocol::Type;

/// The bytes in which an element travels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element(SmallVec<[u8; 16]>);

/// An element of an integer or a real type. Only two of one type are ever compared.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Real(f64),
}

impl Element {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Zero, or the empty string.
    pub fn zero(element: Type) -> Self {
        Self(SmallVec::from_elem(0, element.size().unwrap_or(1)))
    }

    /// What fills the cells of a buffer that nothing should touch.
    pub fn filler(element: Type) -> Self {
        Self(SmallVec::from_elem(0x5a, element.size().unwrap_or(0)))
    }

    /// A string is given without its closing zero.
    pub fn from_bytes(element: Type, bytes: &[u8]) -> Option<Self> {
        match element.size() {
            Some(size) => (bytes.len() == size).then(|| Self(bytes.into())),
            None => (!bytes.contains(&0)).then(|| Self([bytes, &[0]].concat().into())),
        }
    }

    pub fn integer(element: Type, number: i128) -> Option<Self> {
        let [min, max] = integer_range(element)?;
        (min..=max).contains(&number).then(|| Self::of_bits(element, number as u128))
    }

    /// Takes as many of the lowest bits as the type has.
    pub(super) fn of_bits(element: Type, bits: u128) -> Self {
        Self(SmallVec::from_buf_and_len(bits.to_le_bytes(), element.size().unwrap_or(0)))
    }

    pub(super) fn string(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat().into())
    }

    /// A real type takes only the real part.
    pub fn float(element: Type, real: f64, imaginary: f64) -> Option<Self> {
        let mut bytes = SmallVec::new();
        for &part in &[real, imaginary][..1 + usize::from(element.is_complex())] {
            match element {
                Type::F32 | Type::C64 => bytes.extend_from_slice(&(part as f32).to_le_bytes()),
                Type::F64 | Type::C128 | Type::LongDouble => {
                    bytes.extend_from_slice(&part.to_le_bytes());
                }
                _ => return None,
            }
        }
        Some(Self(bytes))
    }

    /// The least and the greatest finite value of a type.
    pub fn limits(element: Type) -> Option<[Self; 2]> {
        if let Some(range) = integer_range(element) {
            return Some(range.map(|number| Self::of_bits(element, number as u128)));
        }
        let max = if matches!(element, Type::F32 | Type::C64) { f32::MAX.into() } else { f64::MAX };
        Some([Self::float(element, -max, max)?, Self::float(element, max, -max)?])
    }

    pub fn number(&self, element: Type) -> Option<Number> {
        match parts(element, &self.0)[..] {
            [number] => Some(number),
            _ => None,
        }
    }
}

impl Number {
    /// Orders numbers, unless one is NaN.
    pub fn compare(self, other: Self) -> Ordering {
        self.partial_cmp(&other).unwrap_or(Ordering::Equal)
    }

    pub fn is_nan(self) -> bool {
        matches!(self, Self::Real(real) if real.is_nan())
    }
}

/// The one or two numbers in an element's bytes; none for a string or the wrong length.
pub fn parts(element: Type, bytes: &[u8]) -> Vec<Number> {
    if element.size() != Some(bytes.len()) {
        return Vec::new();
    }
    if let Some([_, max]) = integer_range(element) {
        let unsigned = bytes.iter().rfold(0, |number, &byte| number << 8 | i128::from(byte));
        let wrap = if unsigned > max { 1 << (8 * bytes.len()) } else { 0 };
        return vec![Number::Integer(unsigned - wrap)];
    }
    if matches!(element, Type::F32 | Type::C64) {
        let single = |&part| Number::Real(f32::from_le_bytes(part).into());
        return bytes.as_chunks().0.iter().map(single).collect();
    }
    bytes.as_chunks().0.iter().map(|&part| Number::Real(f64::from_le_bytes(part))).collect()
}

fn integer_range(element: Type) -> Option<[i128; 2]> {
    let values = 1i128 << (8 * element.size().filter(|&size| size <= 8)?);
    match element {
        Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some([-values / 2, values / 2 - 1]),
        Type::U8 | Type::U16 | Type::U32 | Type::U64 => Some([0, values - 1]),
        _ => None,
    }
}
