//! Conversion between numeric types, which happens only when the caller asks for it.
//!
//! A value fits an integer type if it is exactly one of its values, and an integer fits a float
//! likewise. A float fits a narrower float by rounding, unless it overflows. A complex number fits
//! a real type if its imaginary part is zero.

use crate::{ByteOrder, ElementType, LongDoubleFormat, Result, Value};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversion {
    pub from: ElementType,
    pub to: ElementType,
    pub long_double: Option<LongDoubleFormat>,
}

impl Conversion {
    /// Converts elements in the host's byte order. `out` has room for as many as `elements` holds.
    pub fn apply(&self, elements: &[u8], out: &mut [u8]) -> Result<()> {
        let elements = elements.chunks_exact(self.from.size());
        for (element, out) in elements.zip(out.chunks_exact_mut(self.to.size())) {
            let value = match Value::decode(element, self.from, ByteOrder::NATIVE) {
                Value::LongDouble(number) => Value::F64(number.to_f64(self.long_double)?),
                value => value,
            };
            out.copy_from_slice(value.convert(self.to)?.as_bytes());
        }
        Ok(())
    }
}
