//! The text that gives a field's type, such as `integer[DBCount]` (`docs/spec/layouts.md`).

use crate::ElementType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeText<'a> {
    /// `integer`, `float`, `string` and so on, or the name of a nested struct.
    pub base: &'a [u8],
    /// The product of the extents given as numbers; none if there are none.
    pub fixed_count: Option<u64>,
    /// Whether the field holds a pointer to its elements, not the elements.
    pub is_pointer: bool,
}

impl<'a> TypeText<'a> {
    pub fn decode(text: &'a [u8]) -> Self {
        let pointee = text.strip_prefix(b"*(").and_then(|text| text.strip_suffix(b")"));
        let text = pointee.unwrap_or(text);
        let mut parts = text.split(|&byte| byte == b'[');
        let base = parts.next().unwrap_or_default();
        let mut decoded = Self { base, fixed_count: None, is_pointer: pointee.is_some() };
        for extent in parts {
            let Some(extent) = extent.strip_suffix(b"]").and_then(decimal) else {
                // The extent is a sibling field. Its name may hold brackets, so look no further.
                decoded.is_pointer = true;
                break;
            };
            decoded.fixed_count = Some(extent.saturating_mul(decoded.fixed_count.unwrap_or(1)));
        }
        decoded
    }

    pub fn holds_pointers(&self) -> bool {
        self.is_pointer || self.base == b"string"
    }

    /// The type of elements of `size` bytes, unless they are structs or make no sense.
    pub fn element_type(&self, size: u64) -> Option<ElementType> {
        Some(match (self.base, size) {
            (b"integer", 1) => ElementType::I8,
            (b"integer", 2) => ElementType::I16,
            (b"integer", 4) => ElementType::I32,
            (b"integer", 8) => ElementType::I64,
            (b"unsigned integer", 1) => ElementType::U8,
            (b"unsigned integer", 2) => ElementType::U16,
            (b"unsigned integer", 4) => ElementType::U32,
            (b"unsigned integer", 8) => ElementType::U64,
            (b"float", 4) => ElementType::F32,
            (b"float", 8) => ElementType::F64,
            (b"float", 12 | 16) => ElementType::LongDouble(size as usize),
            (b"complex4", 8) => ElementType::C64,
            (b"complex8", 16) => ElementType::C128,
            (b"char", 1) => ElementType::Char,
            (b"string", _) => ElementType::String,
            _ => return None,
        })
    }

    /// The type text of a single value.
    pub fn encode(element_type: ElementType) -> &'static str {
        use ElementType::*;
        match element_type {
            I8 | I16 | I32 | I64 | Char => "integer",
            U8 | U16 | U32 | U64 => "unsigned integer",
            F32 | F64 | LongDouble(_) => "float",
            C64 => "complex4",
            C128 => "complex8",
            String => "string",
            Struct(_) => "char",
        }
    }
}

pub fn decimal(digits: &[u8]) -> Option<u64> {
    digits.first().filter(|first| first.is_ascii_digit())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_type_text() {
        let texts = ["float", "string", "char[5]", "T[2][3]", "T[Count]", "T[16][a[1]]", "*(T[3])"];
        let meaning = |text: &str| {
            let found = TypeText::decode(text.as_bytes());
            let (base, pointers) = (found.base.escape_ascii(), found.holds_pointers());
            format!("{text}: {base}, {:?}, pointers: {pointers}", found.fixed_count)
        };
        insta::assert_snapshot!(texts.map(meaning).join("\n"));
    }

    #[test]
    fn a_values_type_comes_back_from_its_text_and_size() {
        for code in 1..=14 {
            let stored = crate::field_name::type_of_code(code, 16).unwrap();
            let text = TypeText::decode(TypeText::encode(stored).as_bytes());
            assert_eq!(text.element_type(stored.size() as u64), Some(stored));
        }
        assert_eq!(TypeText::decode(b"integer").element_type(3), None);
    }
}
