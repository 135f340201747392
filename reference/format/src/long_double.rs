//! C's `long double`, whose layout a dataset does not record (`docs/spec/platforms.md`).

use std::fmt;

use crate::{ByteOrder, Error, Result, Rule};

/// What a 16-byte `long double` meant on the machine that wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LongDoubleFormat {
    /// The 80-bit type of x86 and x86-64, except under MSVC.
    X87,
    /// IEEE binary128, as on AArch64 and s390x Linux.
    Binary128,
}

/// The bytes of a `long double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LongDouble {
    bytes: [u8; 16],
    size: u8,
}

const EXPONENT_BIAS: i32 = 16383;
const EXPONENT_MASK: u128 = 0x7fff;

impl LongDouble {
    #[doc(hidden)]
    pub fn from_native(native: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes[..native.len()].copy_from_slice(native);
        Self { bytes, size: native.len() as u8 }
    }

    /// The 8, 12 or 16 bytes, in the host's byte order.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.size.into()]
    }

    /// The nearest `f64`. `format` is needed for 16 bytes; the other sizes have one meaning.
    pub fn to_f64(&self, format: Option<LongDoubleFormat>) -> Result<f64> {
        let mut bytes = self.bytes;
        ByteOrder::Little.swap_with_native(&mut bytes[..self.size.into()], self.size.into());
        let bits = u128::from_le_bytes(bytes);
        // Both wide formats are brought to a significand with its integer bit at position 112.
        let (sign_and_exponent, significand) = match Self::format(self.size.into(), format)? {
            None => return Ok(f64::from_bits(bits as u64)),
            Some(LongDoubleFormat::X87) => (bits >> 64, u128::from(bits as u64) << 49),
            Some(LongDoubleFormat::Binary128) => (bits >> 112, bits % (1 << 112) + (1 << 112)),
        };
        let magnitude = match sign_and_exponent & EXPONENT_MASK {
            EXPONENT_MASK if significand % (1 << 112) == 0 => f64::INFINITY,
            EXPONENT_MASK => f64::NAN,
            exponent => {
                let scaled = scale(significand as f64, exponent as i32 - EXPONENT_BIAS - 112);
                if scaled.is_infinite() {
                    let message = format!("the long double {bits:#x} does not fit f64");
                    return Err(Error::invalid(Rule::LongDouble, message));
                }
                scaled
            }
        };
        Ok(if sign_and_exponent & 0x8000 == 0 { magnitude } else { -magnitude })
    }

    /// The format of a `long double` of `size` bytes; none if it is a plain double.
    #[doc(hidden)]
    pub fn format(
        size: usize,
        named: Option<LongDoubleFormat>,
    ) -> Result<Option<LongDoubleFormat>> {
        match (size, named) {
            (8, _) => Ok(None),
            (12, _) => Ok(Some(LongDoubleFormat::X87)),
            (_, Some(format)) => Ok(Some(format)),
            (_, None) => Err(Error::unsupported(
                Rule::LongDouble,
                "a dataset does not record what a 16-byte long double means; name its format: \
                 x87 if x86-64 wrote it, binary128 if AArch64 or s390x did",
            )),
        }
    }
}

/// `number` times two to the `exponent`, in two steps since the factor alone may not fit.
fn scale(number: f64, exponent: i32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    let exponent = exponent.clamp(-2000, 2000);
    number * power(exponent / 2) * power(exponent - exponent / 2)
}

/// The number where its layout is certain, else its bytes in hexadecimal, most significant first.
impl fmt::Display for LongDouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ok(number) = self.to_f64(None) {
            return write!(f, "{number:?}");
        }
        let mut bytes = self.as_bytes().to_vec();
        ByteOrder::Big.swap_with_native(&mut bytes, self.size.into());
        f.write_str("0x")?;
        bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[cfg(test)]
mod tests {
    use super::LongDoubleFormat::{Binary128, X87};
    use super::*;

    fn of(bits: u128) -> LongDouble {
        LongDouble::from_native(&bits.to_ne_bytes())
    }

    #[test]
    fn sixteen_bytes_have_a_value_only_once_their_format_is_named() {
        assert_eq!(of(0xc000_a000 << 48).to_f64(Some(X87)).unwrap(), -2.5);
        assert_eq!(of(0xc000_4000 << 96).to_f64(Some(Binary128)).unwrap(), -2.5);
        assert_eq!(of(0xc000_4000 << 96).to_string(), "0xc0004000000000000000000000000000");
    }

    #[test]
    fn a_number_too_large_for_f64_is_not_taken_for_infinity() {
        assert_eq!(of(0x7fff << 112).to_f64(Some(Binary128)).unwrap(), f64::INFINITY);
        assert!(of(0x7ffe << 112).to_f64(Some(Binary128)).is_err());
    }
}
