//! Attribute records, in both encodings (`docs/spec/attributes.md`).

use std::sync::LazyLock;

use crate::bytes::Cursor;
use crate::field_name::{Declaration, code_of_type, decode_name, type_of_code};
use crate::layout::{Field, Layout, Struct};
use crate::layout_id::LayoutId;
use crate::record::{Framing, Record, RecordEncoder};
use crate::{Attribute, ByteOrder, ElementType, Result, Rule};

pub const GENERIC_STRUCT_NAME: &str = "GenericAttributes";
pub const NAMED_STRUCT_NAME: &str = "Attributes";

/// The first byte of a generic attribute's name is one of these plus its type code.
const SINGLE_TAG: u8 = 0x30;
const ARRAY_TAG: u8 = 0x42;

/// The layout of attribute records, understood.
#[derive(Clone, Debug)]
pub struct AttributeLayout {
    framing: Framing,
    encoding: Encoding,
}

#[derive(Clone, Debug)]
enum Encoding {
    /// The record lists what changed, numbers apart from strings. Names are in the record.
    Generic { numbers: List, strings: List },
    /// The record repeats every attribute. Names are in the layout.
    Named(Vec<NamedField>),
}

/// Where a list of generic attributes lies in the record, and each member within an item.
#[derive(Clone, Copy, Debug)]
struct List {
    count_at: u64,
    items_at: u64,
    item_size: u64,
    name_at: u64,
    /// The count of bytes for numbers, and of elements for strings.
    length_at: u64,
    values_at: u64,
}

#[derive(Clone, Debug)]
struct NamedField {
    name: String,
    element_type: ElementType,
    at: u64,
    /// Only an array has a count.
    count_at: Option<u64>,
}

impl AttributeLayout {
    pub fn decode(layout: &Layout<'_>) -> Result<Self> {
        let encoding = match &layout.top.fields[..] {
            [number_count, numbers, string_count, strings]
                if layout.top.name == GENERIC_STRUCT_NAME.as_bytes() =>
            {
                Encoding::Generic {
                    numbers: List::decode(layout, number_count, numbers)?,
                    strings: List::decode(layout, string_count, strings)?,
                }
            }
            _ if layout.top.name == NAMED_STRUCT_NAME.as_bytes() => {
                Encoding::Named(NamedField::decode_all(layout)?)
            }
            _ => {
                let error = layout.error("the layout is not that of an attribute record");
                return Err(error.citing(Rule::AttributeEncodings));
            }
        };
        Ok(Self { framing: Framing::of(layout), encoding })
    }

    /// The attributes that a record sets, in order.
    pub fn decode_record(&self, bytes: Cursor<'_>) -> Result<Vec<(String, Attribute)>> {
        let record = Record::decode(bytes, self.framing)?;
        match &self.encoding {
            Encoding::Generic { numbers, strings } => {
                Ok([numbers.read(&record, false)?, strings.read(&record, true)?].concat())
            }
            Encoding::Named(fields) => fields.iter().map(|field| field.read(&record)).collect(),
        }
    }
}

impl List {
    fn decode(layout: &Layout<'_>, count: &Field<'_>, items: &Field<'_>) -> Result<Self> {
        let item = layout.struct_of(items)?;
        match &item.fields[..] {
            [name, length, values] if count.size == 8 && length.size == 8 && item.size >= 16 => {
                Ok(Self {
                    count_at: count.offset,
                    items_at: items.offset,
                    item_size: item.size,
                    name_at: name.offset,
                    length_at: length.offset,
                    values_at: values.offset,
                })
            }
            _ => Err(layout.field_error(items, "is not a list of attributes")),
        }
    }

    fn read(&self, record: &Record<'_>, of_strings: bool) -> Result<Vec<(String, Attribute)>> {
        let count = record.word(self.count_at, "the attribute count")?;
        let items = record.items(self.items_at, count, self.item_size, "the attribute list")?;
        items.map(|item| self.read_item(record, item, of_strings)).collect()
    }

    fn read_item(
        &self,
        record: &Record<'_>,
        item: u64,
        is_string: bool,
    ) -> Result<(String, Attribute)> {
        let tagged = record.text(item + self.name_at, "an attribute's name")?;
        let length = record.word(item + self.length_at, "an attribute's length")?;
        let (&tag, name) = tagged.split_first().unwrap_or((&0, b""));
        let name = decode_name(name);
        let start = record.at(item)?.citing(Rule::AttributeValue);
        let error = |problem: String| start.error(format!("the attribute {name:?} {problem}"));

        let is_array = tag >= ARRAY_TAG;
        let code = tag.wrapping_sub(if is_array { ARRAY_TAG } else { SINGLE_TAG });
        let size =
            if is_array { long_double_size(length, record.framing()) } else { length.min(32) };
        let element_type = type_of_code(code.into(), size)
            .filter(|found| !matches!(found, ElementType::Struct(_)))
            .filter(|&found| (found == ElementType::String) == is_string)
            .ok_or_else(|| error(format!("has the type tag {tag:#04x}")))?;

        let unit = if is_string { 1 } else { element_type.size() as u64 };
        if length % unit != 0 || (!is_array && length != unit) {
            return Err(error(format!("of type {element_type} has the length {length}")));
        }
        let values = read_values(record, item + self.values_at, length / unit, element_type)?;
        Ok((name, Attribute { is_array, ..values }))
    }
}

/// An array of long doubles records only its total size, so this is the likeliest element size.
fn long_double_size(total: u64, framing: Framing) -> u64 {
    let usual = if framing.pointer_size() == 4 { 12 } else { 16 };
    if total.is_multiple_of(usual) { usual } else { 8 }
}

impl NamedField {
    fn decode_all(layout: &Layout<'_>) -> Result<Vec<Self>> {
        let (mut decoded, mut rest) = (Vec::new(), &layout.top.fields[..]);
        while let Some(first) = rest.first() {
            let found = Self::decode(rest).filter(|_| (decoded.len() as u64) < layout.top.size);
            let field = found.ok_or_else(|| layout.field_error(first, "is no attribute"))?;
            rest = &rest[if field.count_at.is_some() { 2 } else { 1 }..];
            decoded.push(field);
        }
        Ok(decoded)
    }

    fn decode(fields: &[Field<'_>]) -> Option<Self> {
        match fields {
            [value, ..] if value.name.starts_with(b"BPg") => {
                let Declaration { name, element_type, struct_layout, .. } =
                    Declaration::decode_typed(&value.name)?;
                struct_layout.is_none().then_some(Self {
                    name,
                    element_type,
                    at: value.offset,
                    count_at: None,
                })
            }
            [count, values, ..] if count.size == 8 => Some(Self {
                name: decode_name(values.name.strip_prefix(b"BPG_")?),
                element_type: values.decoded_type().element_type(values.size)?,
                at: values.offset,
                count_at: Some(count.offset),
            }),
            _ => None,
        }
    }

    fn read(&self, record: &Record<'_>) -> Result<(String, Attribute)> {
        let element_type = self.element_type;
        let attribute = match self.count_at {
            Some(at) => read_values(
                record,
                self.at,
                record.word(at, "an attribute's length")?,
                element_type,
            )?,
            None => Attribute { element_type, ..record.value(self.at, element_type)?.into() },
        };
        Ok((self.name.clone(), attribute))
    }
}

fn read_values(
    record: &Record<'_>,
    at: u64,
    count: u64,
    element_type: ElementType,
) -> Result<Attribute> {
    let items =
        record.items(at, count, record.framing().width(element_type), "an attribute's values")?;
    let values = items.map(|at| record.value(at, element_type)).collect::<Result<_>>()?;
    Ok(Attribute::array(element_type, values))
}

const ITEM_SIZE: u64 = 24;

/// The ID and description of the generic encoding, which is the one written.
pub static GENERIC_LAYOUT: LazyLock<(LayoutId, Vec<u8>)> = LazyLock::new(|| {
    let item = |name: &str, length: &str, element: &str, size| {
        let values = Field::new("Values", format!("{element}[{length}]"), size, 16);
        let fields =
            vec![Field::new("name", "string", 8, 0), Field::new(length, "integer", 8, 8), values];
        Struct::new(name, ITEM_SIZE, fields)
    };
    let lists = vec![
        Field::new("PrimAttrCount", "integer", 8, 0),
        Field::new("PrimAttrs", "PrimAttr[PrimAttrCount]", ITEM_SIZE, 8),
        Field::new("StrAttrCount", "integer", 8, 16),
        Field::new("StrAttrs", "StrAttr[StrAttrCount]", ITEM_SIZE, 24),
    ];
    let items = [
        item("StrAttr", "ElementCount", "string", 8),
        item("PrimAttr", "TotalElementSize", "char", 1),
    ];
    let description = Layout::encode(&Struct::new(GENERIC_STRUCT_NAME, 32, lists), &items);
    (LayoutId::of(&description), description)
});

/// A record of [`GENERIC_LAYOUT`] that sets these attributes.
pub fn encode<'a>(attributes: impl IntoIterator<Item = (&'a String, &'a Attribute)>) -> Vec<u8> {
    encode_as(GENERIC_LAYOUT.0, ByteOrder::Little, attributes)
}

/// As [`encode`], for the same layout as a 64-bit host of either byte order describes it.
pub fn encode_as<'a>(
    id: LayoutId,
    order: ByteOrder,
    attributes: impl IntoIterator<Item = (&'a String, &'a Attribute)>,
) -> Vec<u8> {
    let is_number =
        |(_, attribute): &(_, &Attribute)| attribute.element_type != ElementType::String;
    let (numbers, strings): (Vec<_>, Vec<_>) = attributes.into_iter().partition(is_number);

    let mut record = RecordEncoder::new(id, 32).in_order(order);
    for (list_at, list) in [(0, numbers), (16, strings)] {
        record.word(list_at, list.len() as u64);
        let first = record.array(list_at + 8, list.len() * ITEM_SIZE as usize);
        for (item, (name, attribute)) in (first..).step_by(ITEM_SIZE as usize).zip(list) {
            let Attribute { element_type, values, is_array } = attribute;
            let tag = code_of_type(*element_type) + if *is_array { ARRAY_TAG } else { SINGLE_TAG };
            record.text(item, &[&[tag], name.as_bytes()].concat());

            let is_string = *element_type == ElementType::String;
            let (width, unit) =
                if is_string { (8, 1) } else { (element_type.size(), element_type.size()) };
            record.word(item + 8, (values.len() * unit) as u64);
            let first = record.array(item + 16, values.len() * width);
            (first..).step_by(width).zip(values).for_each(|(at, value)| record.value(at, value));
        }
    }
    record.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileName;
    use crate::testing::{cursor, hex, refusals};

    fn decode(description: &[u8], record: &[u8]) -> Result<Vec<(String, Attribute)>> {
        let layout =
            AttributeLayout::decode(&Layout::decode(cursor(description, FileName::Layouts))?)?;
        layout.decode_record(cursor(record, FileName::Metadata))
    }

    #[test]
    fn the_generic_encoding() {
        let attributes = [("n".to_owned(), [1u16, 2][..].into()), ("u".to_owned(), "m".into())];
        let bytes = encode(attributes.iter().map(|(name, value)| (name, value)));
        let decode = |bytes: &[u8]| decode(&GENERIC_LAYOUT.1, bytes);
        assert_eq!(decode(&bytes).unwrap(), attributes);
        let patches = [(24, &[9][..]), (64, &[3]), (80, b"6"), (80, b"P"), (80, b"z")];
        insta::assert_snapshot!(hex(&bytes) + &refusals(&bytes, &patches, decode));
    }

    #[test]
    fn the_older_encoding_has_its_names_in_the_layout() {
        let fields = vec![
            Field::new("BPg_4_3_one", "integer", 4, 0),
            Field::new("BPG_list_ElemCount", "integer", 8, 8),
            Field::new("BPG_list", "unsigned integer[BPG_list_ElemCount]", 1, 16),
        ];
        let description = Layout::encode(&Struct::new(NAMED_STRUCT_NAME, 24, fields), &[]);
        let mut record = RecordEncoder::new(LayoutId([7; 12]), 24);
        record.value(0, &(-5).into());
        record.word(8, 1);
        record.bytes(16, &[9]);
        let expected = [("one".to_owned(), (-5).into()), ("list".to_owned(), [9u8][..].into())];
        assert_eq!(decode(&description, &record.finish()).unwrap(), expected);
    }
}
