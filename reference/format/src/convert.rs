//! A number in another type, exactly or not at all.

use crate::{Complex, ElementType, Error, Result, Rule, Value};

impl Value {
    /// The same number in another type, or an error if it does not fit.
    ///
    /// ```
    /// use bp5_format::{ElementType, Value};
    ///
    /// assert_eq!(Value::F64(3.0).convert(ElementType::U8)?, Value::U8(3));
    /// assert!(Value::F64(3.5).convert(ElementType::U8).is_err());
    /// # Ok::<(), bp5_format::Error>(())
    /// ```
    pub fn convert(&self, to: ElementType) -> Result<Self> {
        let converted = match *self {
            Self::F32(real) => from_complex(f64::from(real).into(), to),
            Self::F64(real) => from_complex(real.into(), to),
            Self::C64(Complex { re, im }) => from_complex(Complex::new(re.into(), im.into()), to),
            Self::C128(number) => from_complex(number, to),
            _ => self.integer().and_then(|integer| from_integer(integer, to)),
        };
        let misfit = || format!("the {} {self} does not fit {to}", self.element_type());
        converted.ok_or_else(|| Error::invalid(Rule::BufferMismatch, misfit()))
    }
}

fn from_integer(integer: i128, to: ElementType) -> Option<Value> {
    Some(match to.read_as() {
        ElementType::I8 => Value::I8(integer.try_into().ok()?),
        ElementType::I16 => Value::I16(integer.try_into().ok()?),
        ElementType::I32 => Value::I32(integer.try_into().ok()?),
        ElementType::I64 => Value::I64(integer.try_into().ok()?),
        ElementType::U8 => Value::U8(integer.try_into().ok()?),
        ElementType::U16 => Value::U16(integer.try_into().ok()?),
        ElementType::U32 => Value::U32(integer.try_into().ok()?),
        ElementType::U64 => Value::U64(integer.try_into().ok()?),
        ElementType::F32 | ElementType::C64 if integer as f32 as i128 == integer => {
            from_complex((integer as f64).into(), to)?
        }
        ElementType::F64 | ElementType::C128 if integer as f64 as i128 == integer => {
            from_complex((integer as f64).into(), to)?
        }
        _ => return None,
    })
}

fn from_complex(number: Complex<f64>, to: ElementType) -> Option<Value> {
    let narrow = |wide: f64| Some(wide as f32).filter(|n| n.is_finite() == wide.is_finite());
    match to {
        ElementType::C128 => Some(Value::C128(number)),
        ElementType::C64 => Some(Value::C64(Complex::new(narrow(number.re)?, narrow(number.im)?))),
        _ if number.im != 0.0 => None,
        ElementType::F64 => Some(Value::F64(number.re)),
        ElementType::F32 => narrow(number.re).map(Value::F32),
        _ if number.re.fract() == 0.0 => from_integer(number.re as i128, to),
        _ => None,
    }
}
