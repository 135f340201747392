//! Elements as a person writes them.

use serde::{Deserialize, Serialize};

use crate::model::Element;
use crate::protocol::Type;

/// One element in a scenario file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a number, a string, [real, imaginary] or { hex = \"...\" }")]
pub enum Literal {
    Integer(i64),
    Float(f64),
    /// A string; for an integer type, digits that TOML cannot hold; or `min` or `max`.
    Text(String),
    Complex([f64; 2]),
    /// The exact bytes, little-endian.
    Bytes {
        hex: String,
    },
}

impl Literal {
    pub(crate) fn to_element(&self, element: Type) -> Result<Element, String> {
        let converted = match (self, element) {
            (Self::Bytes { hex }, _) => {
                const_hex::decode(hex).ok().and_then(|bytes| Element::from_bytes(element, &bytes))
            }
            (Self::Text(text), Type::String) => {
                Element::from_bytes(element, lengthened(text).as_bytes())
            }
            (Self::Text(text), _) if text == "min" => Element::limits(element).map(|[min, _]| min),
            (Self::Text(text), _) if text == "max" => Element::limits(element).map(|[_, max]| max),
            (Self::Text(digits), _) => {
                digits.parse().ok().and_then(|number| Element::integer(element, number))
            }
            (&Self::Integer(number), _) => Element::integer(element, number.into())
                .or_else(|| Element::float(element, number as f64, 0.0)),
            (&Self::Float(number), _) => Element::float(element, number, 0.0),
            (&Self::Complex([real, imaginary]), _) => {
                Element::float(element, real, imaginary).filter(|_| element.is_complex())
            }
        };
        converted.ok_or_else(|| {
            let spelling = serde_json::to_string(self).unwrap_or_default();
            format!("{spelling} is not a value of type {element}")
        })
    }

    /// The type of elements that begin with this one, where the scenario names none.
    pub(crate) fn natural_type(&self) -> Option<Type> {
        match self {
            Self::Text(text) if text != "min" && text != "max" => Some(Type::String),
            Self::Complex(_) => Some(Type::C128),
            _ => None,
        }
    }
}

/// In a name or a string, `{long}` stands for more letters than 16 bits count.
pub(crate) fn lengthened(text: &str) -> String {
    text.split("{long}")
        .map(str::to_owned)
        .reduce(|a, b| a + &"long".repeat(16_500) + &b)
        .unwrap_or_default()
}
