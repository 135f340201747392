//! Elements as C has them.

use super::api::{Error, Result};
use crate::adapters::swap_with_native;
use crate::protocol::{Array, Type};

/// Whether this host's `long double` is the x87 format in 16 bytes, the one converted here.
pub const HAS_LONG_DOUBLE: bool = cfg!(all(target_arch = "x86_64", not(target_env = "msvc")));

/// `adios2_get` takes a buffer for a string without asking how long it is.
const STRING_ROOM: usize = 1 << 17;
const LARGEST: usize = 1 << 25;
/// Watched bytes after the end of the elements, so that an overrun is seen and harms nothing.
const GUARD: usize = 1 << 12;
const GUARD_BYTE: u8 = 0xa5;

/// Aligned memory for ADIOS2 to read or fill.
pub struct Elements {
    element: Type,
    shape: Vec<usize>,
    length: usize,
    words: Vec<u128>,
}

impl Elements {
    /// Room for a string holds just one.
    pub fn zeroed(element: Type, shape: Vec<usize>) -> Result<Self> {
        let size =
            if element == Type::LongDouble { 16 } else { element.size().unwrap_or(STRING_ROOM) };
        let length = shape.iter().fold(size, |length, &extent| length.saturating_mul(extent));
        Self::of_length(element, shape, length)
    }

    /// This many bytes of zeros.
    pub fn of_length(element: Type, shape: Vec<usize>, length: usize) -> Result<Self> {
        if length > LARGEST {
            return Err(Error::Refused(format!("ADIOS2 wants a buffer of shape {shape:?}")));
        }
        let mut elements =
            Self { element, shape, length, words: vec![0; (length + GUARD).div_ceil(16)] };
        elements.bytes()[length..].fill(GUARD_BYTE);
        Ok(elements)
    }

    pub fn holding(array: &Array) -> Result<Self> {
        let mut native = array.bytes.clone();
        swap_with_native(array.element, &mut native);
        if array.element == Type::LongDouble {
            let doubles = native.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes));
            native = doubles.flat_map(|double| to_x87(double).to_ne_bytes()).collect();
        }
        let mut elements = match array.element {
            Type::String => Self::of_length(Type::String, array.shape.clone(), native.len())?,
            element => Self::zeroed(element, array.shape.clone())?,
        };
        if native.len() > elements.length {
            return Err(Error::Unsupported("more bytes than the shape holds"));
        }
        elements.bytes()[..native.len()].copy_from_slice(&native);
        Ok(elements)
    }

    /// Takes as many leading bytes as the elements need.
    pub fn set_to(&mut self, native: &[u8]) {
        let length = self.length.min(native.len());
        self.bytes()[..length].copy_from_slice(&native[..length]);
    }

    fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words)
    }

    pub fn pointer(&mut self) -> *mut std::ffi::c_void {
        self.words.as_mut_ptr().cast()
    }

    pub fn into_array(mut self) -> Result<Array> {
        let (element, length) = (self.element, self.length);
        let (native, guard) = self.bytes().split_at(length);
        if guard[..GUARD] != [GUARD_BYTE; GUARD] {
            return Err(Error::Broken("ADIOS2 wrote past the end of the buffer"));
        }
        let mut bytes = match element {
            Type::String => {
                native.split_inclusive(|&byte| byte == 0).next().unwrap_or(&[0]).to_vec()
            }
            Type::LongDouble => {
                let wide = native.as_chunks().0.iter().map(|&bytes| u128::from_ne_bytes(bytes));
                wide.flat_map(|bits| from_x87(bits).to_ne_bytes()).collect()
            }
            _ => native.to_vec(),
        };
        swap_with_native(element, &mut bytes);
        Ok(Array { element, shape: self.shape, bytes })
    }
}

const BIAS_DIFFERENCE: u128 = 16383 - 1023;
const FRACTION: u64 = (1 << 52) - 1;

/// Subnormal numbers become zero.
fn to_x87(double: f64) -> u128 {
    let bits = double.to_bits();
    let sign = u128::from(bits >> 63) << 79;
    let significand = u128::from(1 << 63 | (bits & FRACTION) << 11);
    match u128::from(bits >> 52 & 0x7ff) {
        0 => sign,
        0x7ff => sign | 0x7fff << 64 | significand,
        exponent => sign | (exponent + BIAS_DIFFERENCE) << 64 | significand,
    }
}

fn from_x87(bits: u128) -> f64 {
    let (exponent, significand) = ((bits >> 64 & 0x7fff) as i32, bits as u64);
    let magnitude = match exponent {
        0x7fff if significand << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        _ => significand as f64 / (1u64 << 63) as f64 * 2f64.powi(exponent - 16383),
    };
    if bits >> 79 & 1 == 1 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_survive_the_x87_format() {
        assert_eq!(to_x87(1.5), 0x3fff_c000_0000_0000_0000);
        for double in [0.0, -0.0, 1.5, -2.25, 1.0 / 3.0, f64::MAX, f64::NEG_INFINITY] {
            assert_eq!(from_x87(to_x87(double)).to_bits(), double.to_bits());
        }
    }

    #[test]
    fn an_overrun_is_noticed() {
        let mut elements = Elements::zeroed(Type::I32, vec![2]).ok().unwrap();
        elements.bytes()[8] = 0;
        assert!(matches!(elements.into_array(), Err(Error::Broken(_))));
    }
}
