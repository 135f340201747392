//! How a stored element becomes what the caller gets: which of its bytes, and as which type.

use crate::convert::Conversion;
use crate::fast::runs::Span;
use crate::{
    ByteOrder, ElementType, Error, ErrorKind, LongDouble, Result, Rule, Selection, Variable,
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Projection {
    /// The wanted bytes of each stored element: all of them, or one field of a struct.
    pub bytes: Span,
    /// The type of the numbers in those bytes.
    pub stored: ElementType,
    pub byte_order: ByteOrder,
    /// How many numbers that is, if they make an added last axis.
    pub last_axis: Option<u64>,
    pub conversion: Option<Conversion>,
}

impl Projection {
    /// The selected part of each element, in its own type.
    pub fn new(variable: &Variable, selection: &Selection) -> Result<Self> {
        let (stored, byte_order) = (variable.element_type(), variable.byte_order());
        let size = stored.size() as u64;
        let bytes = Span { extent: size, start: 0, count: size };
        let whole = Self { bytes, stored, byte_order, last_axis: None, conversion: None };
        let Some(name) = &selection.field else { return Ok(whole) };

        let fields = variable.fields()?;
        let Some(field) = fields.iter().find(|field| &field.name == name) else {
            let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
            let message = format!("there is no field {name:?} among {names:?}");
            return Err(Error::new(ErrorKind::NotFound, message).citing(Rule::StructArray));
        };
        let count = field.count.unwrap_or(1) * field.element_type.size() as u64;
        let bytes = Span { start: field.offset, count, ..bytes };
        Ok(Self { bytes, stored: field.element_type, last_axis: field.count, ..whole })
    }

    /// The same bytes, untouched.
    pub fn raw(self) -> Result<Self> {
        match self.stored {
            ElementType::String => Err(self.mismatch(ElementType::U8)),
            _ => Ok(Self { stored: ElementType::U8, last_axis: Some(self.bytes.count), ..self }),
        }
    }

    /// The same numbers as `wanted`, if they are that already or the selection allows converting.
    pub fn to(self, wanted: ElementType, selection: &Selection) -> Result<Self> {
        let conversion =
            Some(Conversion { from: self.stored, to: wanted, long_double: selection.long_double });
        match self.stored {
            stored if stored.read_as() == wanted => Ok(self),
            ElementType::LongDouble(size) if wanted == ElementType::F64 || selection.converted => {
                LongDouble::format(size, selection.long_double)?;
                Ok(Self { conversion, ..self })
            }
            stored if stored.is_number() && selection.converted => Ok(Self { conversion, ..self }),
            _ => Err(self.mismatch(wanted)),
        }
    }

    fn mismatch(&self, wanted: ElementType) -> Error {
        let advice = match self.stored {
            ElementType::String => "take its value",
            ElementType::Struct(_) => "select a field, or read its bytes",
            _ => "read that type, or ask for conversion",
        };
        let message = format!("it holds {}, but the buffer is of {wanted}; {advice}", self.stored);
        Error::new(ErrorKind::WrongType, message).citing(Rule::BufferMismatch)
    }
}
